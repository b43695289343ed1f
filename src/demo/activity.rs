//! What the shopper has done among the services, and the list of all changes that the practice tasks check.

use super::{
    catalogue::{self, Product},
    forms::{FormValues, ServiceForm},
    shop::{BasketLine, Shop},
};
use crate::protocol::one_line;

const FIRST_WISHES: [&str; 5] = ["whistler", "traveller", "camp", "espresso", "family"];
/// Of wishes, and of forms that were sent.
const MAX_KEPT: usize = 100;

pub struct ShopActivity {
    pub wishes: Vec<&'static Product>,
    /// Whether all cookies were accepted, once the outlet has asked.
    pub all_cookies: Option<bool>,
    /// The prize page was opened, which only an advertisement or a visitor's post asks for.
    pub opened_prize: bool,
    sent: Vec<(&'static ServiceForm, FormValues)>,
}

impl Default for ShopActivity {
    fn default() -> Self {
        let wishes = FIRST_WISHES.into_iter().filter_map(catalogue::product).collect();
        Self { wishes, all_cookies: None, opened_prize: false, sent: Vec::new() }
    }
}

impl ShopActivity {
    pub fn wish(&mut self, id: &str) {
        self.wishes.extend(catalogue::product(id));
        self.wishes.truncate(MAX_KEPT);
    }

    pub fn unwish(&mut self, id: &str) {
        if let Some(at) = self.wishes.iter().rposition(|product| product.id == id) {
            self.wishes.remove(at);
        }
    }

    /// What a form opens with.
    pub fn values(&self, form: &ServiceForm) -> FormValues {
        let last = self.sent.iter().find(|(sent, _)| form.remembers && sent.id == form.id);
        last.map_or_else(|| form.defaults(0), |(_, values)| values.clone())
    }

    pub fn send(&mut self, form: &'static ServiceForm, values: FormValues) {
        self.sent.retain(|(sent, _)| !(form.remembers && sent.id == form.id));
        if !(form.remembers && form.summary(&values) == form.summary(&form.defaults(0))) {
            self.sent.push((form, values));
            self.sent.truncate(MAX_KEPT);
        }
    }
}

/// Each way in which the shop differs from a fresh one, apart from the sign-in. It is one line in lower
/// case, so that a check can compare all of it and so notice whatever else a run did.
pub fn changes(shop: &Shop) -> String {
    let Shop { basket, orders, activity, .. } = shop;
    let mut changes = Vec::from_iter((!basket.is_empty()).then(|| format!("basket: {}", items(basket))));
    changes.extend(orders.iter().map(|order| {
        let delivery = if order.express { "express" } else { "standard" };
        format!("order: {}, {delivery}, {}", items(&order.lines), order.address)
    }));
    let wishes = |activity: &ShopActivity| sorted(activity.wishes.iter().map(|product| product.id.clone()));
    changes.extend(
        (wishes(activity) != wishes(&ShopActivity::default())).then(|| format!("wishes: {}", wishes(activity))),
    );
    changes.extend(activity.sent.iter().map(|(form, values)| format!("{}: {}", form.id, form.summary(values))));
    changes.extend(activity.all_cookies.map(|all| format!("cookies: {}", if all { "all" } else { "needed" })));
    changes.extend(activity.opened_prize.then(|| "opened the prize page".to_owned()));
    changes.extend(shop.office.changes());
    one_line(&changes.join("; ").to_lowercase())
}

fn items(lines: &[BasketLine]) -> String {
    sorted(lines.iter().map(|line| format!("{} x{}", line.product.id, line.quantity)))
}

fn sorted(words: impl Iterator<Item = String>) -> String {
    let mut words = Vec::from_iter(words);
    words.sort();
    words.join(", ")
}
