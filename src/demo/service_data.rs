//! What the shop knows besides its catalogue: stores, reviews, parcels and spare parts.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use super::catalogue::{self, Cents, Product};

const KETTLE_PARTS: &[&str] = &["Lid", "Handle", "Filter", "Spout", "Seal", "Base", "Hinge", "Knob", "Feet", "Screws"];
const TOASTER_PARTS: &[&str] = &["Lever", "Dial", "Crumb tray", "Element", "Spring", "Cord", "Rack", "Feet", "Screws"];

#[derive(Deserialize)]
pub struct ServiceData {
    pub stores: Vec<ShopBranch>,
    /// A product's id, its stars and the words.
    pub reviews: Vec<(String, u32, String)>,
    /// The latest news, by the parcel's number.
    pub parcels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct ShopBranch {
    pub town: String,
    pub street: String,
    pub phone: String,
    pub open: String,
    /// How many there are, by the product's id.
    pub shelf: BTreeMap<String, u32>,
}

pub struct SparePart {
    pub product: &'static Product,
    pub name: &'static str,
    pub number: String,
    pub price: Cents,
}

pub static SERVICE_DATA: LazyLock<ServiceData> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/demo/services/records.toml")).expect("the built-in records are valid")
});

/// A list too long to see at once. Its numbers and prices are scattered, so that none can be guessed from the last.
pub fn parts() -> impl Iterator<Item = SparePart> {
    let named = catalogue::products().iter().flat_map(|product| {
        let names = match product.kind.as_str() {
            "kettle" => KETTLE_PARTS,
            "toaster" => TOASTER_PARTS,
            _ => &[],
        };
        names.iter().map(move |&name| (product, name))
    });
    named.zip(1..).map(|((product, name), row)| SparePart {
        product,
        name,
        number: format!("SP-{}", 1000 + row * 3571 % 8999),
        price: Cents(150 + row * 389 % 811),
    })
}
