//! The few styles in use: the terminal's own foreground, background and ANSI accents, which every
//! theme keeps legible. Yellow and blue fail on light and dark themes, so no words are set in them.

use ratatui::style::Style;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
/// Focus, keys and the user's own words.
pub const ACCENT: Style = Style::new().cyan();
/// Something waits for the user.
pub const WAITING: Style = Style::new().magenta();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const WARNING: Style = Style::new().yellow().bold();
/// The element that a proposal would act on.
pub const MARKED: Style = Style::new().magenta().bold().reversed();
pub const MATCH: Style = Style::new().reversed();
/// The two sides of a change, with [`ARROW`] between them.
pub const OLD: Style = Style::new().red();
pub const NEW: Style = Style::new().green().bold();
pub const ARROW: &str = " → ";
