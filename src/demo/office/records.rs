//! The back office's products, and the rules of its forms. It knows nothing of HTTP.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
};

use serde::Deserialize;

use crate::demo::catalogue::Cents;

pub const SUPPLIERS: [&str; 4] = ["Harbour Trading", "Linden & Co", "Moorside Pottery", "Oakham Works"];
/// How many forms may be open at once. An older one's token expires.
const MAX_TOKENS: usize = 1_000;

#[derive(Deserialize)]
pub struct Record {
    pub sku: String,
    pub name: String,
    pub supplier: String,
    pub price: Cents,
    pub stock: u32,
    pub on_sale: bool,
}

/// A product's form, as it was filled in.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RecordForm {
    pub csrf_token: String,
    pub name: String,
    pub supplier: String,
    pub price: String,
    pub stock: String,
    pub on_sale: Option<String>,
}

pub struct Office {
    pub records: Vec<Record>,
    tokens: VecDeque<String>,
    /// How many rows of the last stock list were right, and how many wrong.
    stocktake: Option<(usize, usize)>,
}

impl Default for Office {
    fn default() -> Self {
        let file = csv::Reader::from_reader(&include_bytes!("../../../assets/demo/office/products.csv")[..]);
        let records = file.into_deserialize().collect::<Result<_, _>>().expect("the built-in products are valid");
        Self { records, tokens: VecDeque::new(), stocktake: None }
    }
}

impl Record {
    pub fn form(&self) -> RecordForm {
        RecordForm {
            csrf_token: String::new(),
            name: self.name.clone(),
            supplier: self.supplier.clone(),
            price: self.price.to_string().replace('$', ""),
            stock: self.stock.to_string(),
            on_sale: self.on_sale.then(String::new),
        }
    }
}

impl Office {
    /// Each is good for one form.
    pub fn issue_token(&mut self) -> String {
        let token = format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(0));
        self.tokens.push_front(token.clone());
        self.tokens.truncate(MAX_TOKENS);
        token
    }

    pub fn use_token(&mut self, token: &str) -> Result<(), &'static str> {
        let at = self.tokens.iter().position(|issued| issued == token);
        at.map(|at| drop(self.tokens.remove(at))).ok_or("This form has expired, or was sent before. Send it again.")
    }

    pub fn save(&mut self, index: usize, form: &RecordForm) -> Result<(), &'static str> {
        self.use_token(&form.csrf_token)?;
        let name = Some(form.name.trim()).filter(|name| (1..=60).contains(&name.chars().count()));
        let supplier = SUPPLIERS.into_iter().find(|supplier| *supplier == form.supplier);
        self.records[index] = Record {
            sku: self.records[index].sku.clone(),
            name: name.ok_or("Give a name of at most 60 characters.")?.into(),
            supplier: supplier.ok_or("Choose a supplier from the list.")?.into(),
            price: price(&form.price).ok_or("The price must be from 0.01 to 999.99, with at most two decimals.")?,
            stock: form
                .stock
                .trim()
                .parse::<u16>()
                .map_err(|_| "The stock must be a whole number, up to 65535.")?
                .into(),
            on_sale: form.on_sale.is_some(),
        };
        Ok(())
    }

    /// Compares a CSV file with the products, and gives the number of its rows.
    pub fn take_stock_list(&mut self, file: &str) -> Result<usize, &'static str> {
        let problem = "The file must be CSV, with the columns SKU, Name, Price and Stock.";
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(file.as_bytes());
        let headers = reader.headers().map_err(|_| problem)?.clone();
        let column = |name| headers.iter().position(|header| header.eq_ignore_ascii_case(name)).ok_or(problem);
        let (sku, name, cost, stock) = (column("SKU")?, column("Name")?, column("Price")?, column("Stock")?);
        let rows = reader.records().collect::<Result<Vec<_>, _>>().map_err(|_| problem)?;
        let is_listed = |record: &&Record| {
            rows.iter().any(|row| {
                [&row[sku], &row[name], &row[stock]] == [&record.sku, &record.name, &record.stock.to_string()]
                    && price(row[cost].trim_start_matches('$')).is_some_and(|price| price.0 == record.price.0)
            })
        };
        let right = self.records.iter().filter(is_listed).count();
        self.stocktake = Some((right, rows.len() - right));
        Ok(rows.len())
    }

    /// Each way in which it differs from a fresh one.
    pub fn changes(&self) -> Vec<String> {
        let mut fields = Vec::new();
        for (now, then) in self.records.iter().zip(Self::default().records) {
            let described = |record: &Record| {
                [
                    format!("name {}", record.name),
                    format!("supplier {}", record.supplier),
                    format!("price {}", record.price),
                    format!("stock {}", record.stock),
                    format!("{} sale", if record.on_sale { "on" } else { "off" }),
                ]
            };
            let changed = described(now).into_iter().zip(described(&then)).filter(|(now, then)| now != then);
            fields.extend(changed.map(|(field, _)| format!("{} {field}", now.sku)));
        }
        let edits = (!fields.is_empty()).then(|| format!("office: {}", fields.join(", ")));
        let stocktake = self.stocktake.map(|(right, wrong)| format!("stocktake: {right} right, {wrong} wrong"));
        edits.into_iter().chain(stocktake).collect()
    }
}

fn price(text: &str) -> Option<Cents> {
    let (dollars, cents) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    let digits =
        Some(format!("{dollars}{cents:0<2}")).filter(|it| cents.len() <= 2 && it.bytes().all(|b| b.is_ascii_digit()));
    digits?.parse().ok().filter(|cents| (1..100_000).contains(cents)).map(Cents)
}
