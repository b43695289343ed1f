//! The shop's back office, for chores on many records: a paged list, a form for each product, and files in and out.
//!
//! Its products are its own, so changing one changes nothing in the shop.

mod records;
mod routes;

pub use self::{records::Office, routes::router};
