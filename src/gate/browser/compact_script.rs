//! Shortens a script that is sent to every document.

/// Without indentation and the comments that start a line, and in ASCII, since one other character makes the browser
/// pass all of it on in UTF-16. Line ends stay. A line inside a template literal is treated like any other.
pub fn compact(source: &str) -> String {
    let mut script = String::with_capacity(source.len());
    let mut in_comment = false;
    for line in source.lines().map(str::trim_start) {
        let mut code = line;
        if in_comment || line.starts_with("/**") {
            let rest = line.split_once("*/").map(|(_, rest)| rest.trim_start());
            (in_comment, code) = (rest.is_none(), rest.unwrap_or_default());
        }
        if code.is_empty() || code.starts_with("//") {
            continue;
        }
        if code.is_ascii() {
            script.push_str(code);
        } else {
            for unit in code.encode_utf16() {
                match u8::try_from(unit).ok().filter(u8::is_ascii) {
                    Some(byte) => script.push(byte.into()),
                    None => script.push_str(&format!("\\u{unit:04x}")),
                }
            }
        }
        script.push('\n');
    }
    script
}

#[cfg(test)]
mod tests {
    use super::compact;

    #[test]
    fn only_comments_that_start_a_line_are_dropped() {
        let source = "// A.\n/**\n * B.\n */\nf(\n  /** C. */ a\n  * /** @type {D} */ (b), 'x://y');\n\n/** E. */\n";
        assert_eq!(compact(source), "f(\na\n* /** @type {D} */ (b), 'x://y');\n");
    }

    #[test]
    fn other_characters_become_escapes() {
        assert_eq!(compact("'é…😀'"), "'\\u00e9\\u2026\\ud83d\\ude00'\n");
    }
}
