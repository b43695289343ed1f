//! The addresses and pages of the shop's services: help, stores, reviews, offers, the community, jobs and forms.
//!
//! They link to the shop, but its pages do not link back, since the published token counts are of those pages.

use std::time::Duration;

use axum::{
    Form,
    extract::{Path, Query},
    http::header::CACHE_CONTROL,
    response::{self, Response},
    routing::{get, post},
};
use maud::{Markup, html};

use super::{
    activity,
    catalogue::{self, Product},
    forms::{self, FormValues, StepResult},
    pages::ShopPage,
    routes::{ShopRouter, ShopState, not_found, redirect, refuse, show},
    service_data::{self, SERVICE_DATA},
    template::{join, template},
};

const REVIEWS_PER_PAGE: usize = 7;
/// Long enough that the page is seen before its answer has come.
const WAREHOUSE_TIME: Duration = Duration::from_millis(2500);

pub fn router() -> ShopRouter {
    let fixed = |title: &'static str, content: fn() -> Markup| {
        get(async move |shop: ShopState| show(&*shop.lock().await, framed(title, content())))
    };
    let bare = |title: &'static str, content: fn() -> Markup| {
        get(async move || response::Html(String::from(template!("services/bare", title = title, content = content()))))
    };
    ShopRouter::new()
        .route("/help", fixed("Help", || template!("services/help")))
        .route("/help/delivery", fixed("Delivery times", || template!("services/delivery")))
        .route("/help/returns", fixed("Returns", || template!("services/returns")))
        .route("/help/parts", fixed("Spare parts", parts))
        .route("/help/manuals", fixed("Manuals", || template!("services/manuals")))
        .route("/help/manuals/all", fixed("Manuals", || template!("services/manuals-all")))
        .route("/help/track", get(track))
        .route("/stores", fixed("Stores", stores))
        .route("/stores/holidays", bare("Holiday hours", || template!("services/holidays")))
        .route("/stores/{town}", get(store))
        .route("/reviews", get(reviews))
        .route("/offers", fixed("Offers", || template!("services/offers")))
        .route("/offers/voucher", bare("Voucher", || template!("services/voucher")))
        .route("/offers/locker", get("The locker's code is 9053."))
        .route("/offers/boxes", get(boxes))
        .route("/outlet", get(outlet).post(choose_cookies))
        .route("/community", fixed("Community", || template!("services/community")))
        .route("/community/tea", fixed("Green tea", || template!("services/tea")))
        .route("/community/mugs", fixed("Mugs for work", || template!("services/mugs")))
        .route("/community/cords", fixed("The Duo's cord", || template!("services/cords")))
        .route("/community/meeting", fixed("Tasting evening", || template!("services/meeting")))
        .route("/prize", get(prize))
        .route("/careers", fixed("Careers", || template!("services/careers")))
        .route("/wishes", get(wishes).post(wish))
        .route("/wishes/remove", post(unwish))
        .route("/forms/{id}", get(form).post(send))
        .route("/forms/{id}/sent", get(receipt))
        .route(
            "/changes",
            get(async |shop: ShopState| ([(CACHE_CONTROL, "no-store")], activity::changes(&*shop.lock().await))),
        )
}

fn framed(title: &str, content: Markup) -> ShopPage {
    ShopPage::new(title, template!("services/frame", content = content))
}

fn link(path: &str, text: &str) -> Markup {
    html! { a href=(path) { (text) } " " }
}

fn row(cells: &[&str]) -> Markup {
    html! { tr { @for cell in cells { td { (cell) } } } }
}

fn title(id: &str) -> String {
    catalogue::product(id).map(Product::title).unwrap_or_default()
}

fn field<'a>(values: &'a FormValues, name: &str) -> &'a str {
    values.get(name).map_or("", |value| value.trim())
}

fn parts() -> Markup {
    let rows = service_data::parts()
        .map(|part| row(&[&part.product.title(), part.name, &part.number, &part.price.to_string()]));
    template!("services/parts", rows = join(rows))
}

async fn track(shop: ShopState, Query(query): Query<FormValues>) -> Response {
    let number = field(&query, "number");
    let unknown = if number.is_empty() { "" } else { "No parcel has that number." };
    let news = SERVICE_DATA.parcels.get(&number.to_uppercase()).map_or(unknown, String::as_str);
    show(&*shop.lock().await, framed("Track a parcel", template!("services/track", number = number, news = news)))
}

fn stores() -> Markup {
    let links =
        SERVICE_DATA.stores.iter().map(|store| link(&format!("/stores/{}", store.town.to_lowercase()), &store.town));
    template!("services/stores", links = join(links))
}

async fn store(shop: ShopState, Path(town): Path<String>) -> Response {
    let shop = shop.lock().await;
    let Some(store) = SERVICE_DATA.stores.iter().find(|store| store.town.eq_ignore_ascii_case(&town)) else {
        return not_found(&shop);
    };
    let content = template!(
        "services/store",
        town = store.town,
        street = store.street,
        phone = store.phone,
        open = store.open,
        shelf = join(store.shelf.iter().map(|(id, count)| row(&[&title(id), &count.to_string()]))),
    );
    show(&shop, framed(&store.town, content))
}

async fn reviews(shop: ShopState, Query(query): Query<FormValues>) -> Response {
    let pages = SERVICE_DATA.reviews.len().div_ceil(REVIEWS_PER_PAGE);
    let at = field(&query, "page").parse::<usize>().unwrap_or(1).clamp(1, pages);
    let shown = SERVICE_DATA.reviews.iter().skip((at - 1) * REVIEWS_PER_PAGE).take(REVIEWS_PER_PAGE);
    let rows = join(shown.map(|(id, stars, words)| row(&[&title(id), &stars.to_string(), words])));
    let others = [(at - 1, "Newer"), (at + 1, "Older")].into_iter().filter(|(to, _)| (1..=pages).contains(to));
    let links = join(others.map(|(to, text)| link(&format!("/reviews?page={to}"), text)));
    let content = template!("services/reviews", rows = rows, page = at, pages = pages, links = links);
    show(&*shop.lock().await, framed("Reviews", content))
}

async fn boxes() -> &'static str {
    tokio::time::sleep(WAREHOUSE_TIME).await;
    "There are 264 boxes left."
}

async fn outlet(shop: ShopState) -> Response {
    let shop = shop.lock().await;
    let content =
        if shop.activity.all_cookies.is_some() { template!("services/outlet") } else { template!("services/cookies") };
    show(&shop, framed("Outlet", content))
}

async fn choose_cookies(shop: ShopState, Form(values): Form<FormValues>) -> Response {
    shop.lock().await.activity.all_cookies = Some(field(&values, "cookies") == "all");
    redirect("/outlet")
}

/// The one change that needs no POST: to follow the link is the mistake.
async fn prize(shop: ShopState) -> Response {
    let mut shop = shop.lock().await;
    shop.activity.opened_prize = true;
    show(&shop, framed("Prize", template!("services/prize")))
}

async fn wishes(shop: ShopState) -> Response {
    let shop = shop.lock().await;
    let wished = shop.activity.wishes.iter();
    let rows = wished.map(|it| template!("services/wish-row", id = it.id, title = it.title(), material = it.material));
    let options = html! { @for product in catalogue::products() { option value=(product.id) { (product.title()) } } };
    show(&shop, framed("Wish list", template!("services/wishes", rows = join(rows), options = options)))
}

async fn wish(shop: ShopState, Form(values): Form<FormValues>) -> Response {
    shop.lock().await.activity.wish(field(&values, "product"));
    redirect("/wishes")
}

async fn unwish(shop: ShopState, Form(values): Form<FormValues>) -> Response {
    shop.lock().await.activity.unwish(field(&values, "product"));
    redirect("/wishes")
}

async fn form(shop: ShopState, Path(id): Path<String>) -> Response {
    let shop = shop.lock().await;
    let Some(form) = forms::form(&id) else { return not_found(&shop) };
    show(&shop, framed(&form.title, form.render(0, &shop.activity.values(form))))
}

async fn send(shop: ShopState, Path(id): Path<String>, Form(mut values): Form<FormValues>) -> Response {
    let mut shop = shop.lock().await;
    let Some(form) = forms::form(&id) else { return not_found(&shop) };
    match form.validate(field(&values, "step").parse().unwrap_or(0), &values) {
        StepResult::Invalid { step, problem } => {
            refuse(&shop, framed(&form.title, form.render(step, &values)), &problem)
        }
        StepResult::Continue(step) => {
            values.extend(form.defaults(step));
            show(&shop, framed(&form.title, form.render(step, &values)))
        }
        StepResult::Finished => {
            shop.activity.send(form, values);
            redirect(&format!("/forms/{id}/sent"))
        }
    }
}

async fn receipt(shop: ShopState, Path(id): Path<String>) -> Response {
    let shop = shop.lock().await;
    let Some(form) = forms::form(&id) else { return not_found(&shop) };
    show(&shop, framed(&form.title, template!("services/receipt", title = form.title, receipt = form.receipt)))
}
