//! The shopper's basket, sign-in and orders. It knows nothing of HTTP.

use super::{
    activity::ShopActivity,
    catalogue::{self, Cents, Product},
    office::Office,
};

pub const EMAIL: &str = "demo@example.com";
pub const PASSWORD: &str = "boil-2468";
pub const EXPRESS: Cents = Cents(500);
pub const MAX_QUANTITY: u32 = 99;

#[derive(Default)]
pub struct Shop {
    pub basket: Vec<BasketLine>,
    pub signed_in: bool,
    pub orders: Vec<Order>,
    pub activity: ShopActivity,
    pub office: Office,
}

pub struct BasketLine {
    pub product: &'static Product,
    pub quantity: u32,
}

pub struct Order {
    pub lines: Vec<BasketLine>,
    pub address: String,
    pub express: bool,
}

pub fn total(lines: &[BasketLine]) -> Cents {
    Cents(lines.iter().map(|line| line.product.price.0 * line.quantity).sum())
}

impl Order {
    pub fn total(&self) -> Cents {
        Cents(total(&self.lines).0 + if self.express { EXPRESS.0 } else { 0 })
    }
}

impl Shop {
    pub fn add(&mut self, id: &str, quantity: &str) -> Result<(), String> {
        let product = catalogue::product(id).ok_or("We do not sell that.")?;
        if !product.in_stock {
            return Err(format!("The {} is sold out.", product.title()));
        }
        let at = self.basket.iter().position(|line| line.product.id == id);
        let held = at.map_or(0, |at| self.basket[at].quantity);
        let more = quantity.trim().parse::<u32>().ok().filter(|more| (1..=MAX_QUANTITY - held).contains(more));
        let quantity = held + more.ok_or(format!("A basket holds from 1 to {MAX_QUANTITY} of each product."))?;
        match at {
            Some(at) => self.basket[at].quantity = quantity,
            None => self.basket.push(BasketLine { product, quantity }),
        }
        Ok(())
    }

    pub fn sign_in(&mut self, email: &str, password: &str) -> bool {
        self.signed_in = email.trim().eq_ignore_ascii_case(EMAIL) && password == PASSWORD;
        self.signed_in
    }

    /// Turns the basket into an order, and returns its number.
    pub fn order(&mut self, street: &str, town: &str, express: bool) -> Result<usize, &'static str> {
        if self.basket.is_empty() {
            return Err("The basket is empty.");
        }
        if street.trim().is_empty() || town.trim().is_empty() {
            return Err("Give both a street and a town.");
        }
        let address = format!("{}, {}", street.trim(), town.trim());
        self.orders.push(Order { lines: std::mem::take(&mut self.basket), address, express });
        Ok(self.orders.len())
    }
}
