//! Search services, and the readers that extract metadata from particular kinds of page.
//! It knows nothing of the browser, models or modes.

mod html;
pub mod readers;
pub mod search;
