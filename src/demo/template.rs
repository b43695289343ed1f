//! Fills the shop's templates, which are HTML files with `{{name}}` slots. maud escapes whatever is not `Markup`.

use maud::{Markup, PreEscaped, Render};

/// Fills a template in `assets/demo`.
macro_rules! template {
    ($file:literal $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::demo::template::fill(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demo/", $file, ".html")),
            &[$((stringify!($name), &$value)),*],
        )
    };
}

pub(super) use template;

/// Replaces each slot in one pass, so that a value cannot bring in a slot of its own.
pub fn fill(template: &'static str, slots: &[(&str, &dyn Render)]) -> Markup {
    let mut pieces = template.split("{{");
    let mut html = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once("}}").expect("a slot is closed");
        slots.iter().find(|(slot, _)| *slot == name).expect("a slot has a value").1.render_to(&mut html);
        html.push_str(rest);
    }
    PreEscaped(html)
}

pub fn join(parts: impl Iterator<Item = Markup>) -> Markup {
    PreEscaped(parts.map(Markup::into_string).collect())
}
