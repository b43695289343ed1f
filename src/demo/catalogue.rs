//! What the shop sells, and how a search picks from it.

use std::{cmp::Reverse, fmt, sync::LazyLock};

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Product {
    pub id: String,
    pub name: String,
    pub kind: String,
    pub material: String,
    pub size: String,
    pub price: Cents,
    /// In tenths, out of 50.
    pub rating: u32,
    pub warranty_years: u32,
    pub in_stock: bool,
    pub colour: String,
    pub about: String,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Cents(pub u32);

impl fmt::Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}.{:02}", self.0 / 100, self.0 % 100)
    }
}

impl maud::Render for Cents {
    fn render_to(&self, html: &mut String) {
        self.to_string().render_to(html);
    }
}

#[derive(Deserialize)]
struct Catalogue {
    products: Vec<Product>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/demo/products.toml")).expect("the built-in catalogue is valid")
});

pub fn products() -> &'static [Product] {
    &CATALOGUE.products
}

pub fn product(id: &str) -> Option<&'static Product> {
    CATALOGUE.products.iter().find(|product| product.id == id)
}

impl Product {
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.kind)
    }

    pub fn stars(&self) -> String {
        format!("{}.{}", self.rating / 10, self.rating % 10)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProductSearch {
    pub q: String,
    pub sort: String,
    pub in_stock: Option<String>,
}

impl ProductSearch {
    /// The products that have every word, where a plural finds its singular.
    pub fn results(&self) -> Vec<&'static Product> {
        let words = self.q.to_lowercase();
        let matches = |product: &&Product| {
            let text = format!("{} {} {}", product.title(), product.material, product.size).to_lowercase();
            words.split_whitespace().all(|word| text.contains(word.strip_suffix('s').unwrap_or(word)))
                && (product.in_stock || self.in_stock.is_none())
        };
        let mut found: Vec<_> = CATALOGUE.products.iter().filter(matches).collect();
        match self.sort.as_str() {
            "price" => found.sort_by_key(|product| product.price.0),
            "rating" => found.sort_by_key(|product| Reverse(product.rating)),
            "name" => found.sort_by_key(|product| &product.name),
            _ => {}
        }
        found
    }
}
