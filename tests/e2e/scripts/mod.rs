//! Scripts in a real browser.

mod page;
