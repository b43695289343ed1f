//! Scripts in a real browser.

mod loops;
mod page;
