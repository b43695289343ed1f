//! What the web offers beyond a page's controls: search services, and readers for kinds of page.
//! It knows nothing of the browser, models or modes.

mod html;
pub mod readers;
pub mod search;
