//! Finds the tool calls that a small model writes into its text instead of making them.

use serde_json::{Deserializer, Value};

use super::arguments_text;
use crate::protocol::Call;

const OPEN: &str = "<tool_call>";
/// What models put around a call, longest first.
const WRAPPERS: &[&str] = &["</tool_call>", OPEN, "```tool_call", "```json", "```"];
/// Each opening bracket starts a parse, so hostile text could make the search quadratic.
const MAX_FALSE_STARTS: usize = 200;

/// The text after a leading `<think>` block. A call that was only thought about is no call.
pub fn without_thoughts(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, said)| said.trim_start()),
        // Some chat templates open the block themselves, so only its end is in the reply.
        None => text
            .split_once("\n</think>")
            .filter(|(before, _)| !before.contains("<think>"))
            .map_or(text, |(_, said)| said.trim_start()),
    }
}

/// Splits `text` into its prose and its calls, which have no ids yet.
pub fn extract(text: &str, tools: &[&str]) -> (String, Vec<Call>) {
    if let Some(found) = in_tags(text) {
        return found;
    }
    let mut prose = String::new();
    let mut calls = Vec::new();
    let mut rest = text;
    let mut false_starts = 0;
    while let Some(start) = rest.find(['{', '[']).filter(|_| false_starts < MAX_FALSE_STARTS) {
        let (before, from) = rest.split_at(start);
        let tagged = before.trim_end().ends_with(OPEN);
        let mut values = Deserializer::from_str(from).into_iter::<Value>();
        let (found, length) = match values.next() {
            Some(Ok(value)) => {
                let after = &from[values.byte_offset()..];
                let alone = prose.is_empty() && strip_opening(before).is_empty() && strip_opening(after).is_empty();
                (calls_in(&value, tools, tagged || alone), values.byte_offset())
            }
            // The model is told that its call was broken. Later calls may depend on it, so they go.
            _ if tagged || broken_call(from).is_some_and(|call| tools.contains(&call.name.as_str())) => {
                let unnamed = || Call { id: String::new(), name: "unnamed".into(), arguments: from.into() };
                (Some(vec![broken_call(from).unwrap_or_else(unnamed)]), from.len())
            }
            _ => {
                false_starts += 1;
                (None, 1)
            }
        };
        match found {
            Some(found) => {
                prose.push_str(strip_opening(before));
                calls.extend(found);
                rest = strip_closing(&from[length..]);
                if !prose.is_empty() && !prose.ends_with(' ') {
                    prose.push(' ');
                }
            }
            None => {
                prose.push_str(&rest[..start + length]);
                rest = &from[length..];
            }
        }
    }
    // A call that was begun and holds nothing must not pass for the task's answer.
    if let Some(before) = rest.trim_end().strip_suffix(OPEN) {
        calls.push(Call { id: String::new(), name: "unnamed".into(), arguments: OPEN.into() });
        rest = before;
    }
    if calls.is_empty() {
        return (text.into(), calls);
    }
    ((prose + rest).trim().into(), calls)
}

/// Qwen's form: `<tool_call><function=click><parameter=id>3</parameter></function></tool_call>`.
fn in_tags(text: &str) -> Option<(String, Vec<Call>)> {
    let (before, rest) = text.split_once("<function=")?;
    let prose = before.trim_end().strip_suffix(OPEN).or(before.trim().is_empty().then_some(""))?;
    let call = |written: &str| {
        let (name, body) = written.split_once('>').unwrap_or(("unnamed", ""));
        let arguments = body.split_once("</function>").and_then(|(body, _)| parameters(body));
        let arguments = arguments.unwrap_or_else(|| format!("<function={written}"));
        Call { id: String::new(), name: name.trim().into(), arguments }
    };
    Some((prose.trim().into(), rest.split("<function=").map(call).collect()))
}

fn parameters(body: &str) -> Option<String> {
    let mut parts = body.split("<parameter=");
    if let Some(json) = parts.next().map(str::trim).filter(|before| !before.is_empty()) {
        return Some(json.into());
    }
    let parameter = |part: &str| {
        let (name, value) = part.trim_end().strip_suffix("</parameter>")?.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some((name.trim().to_owned(), Value::from(value.strip_suffix('\n').unwrap_or(value))))
    };
    parts.map(parameter).collect::<Option<_>>().map(|fields| Value::Object(fields).to_string())
}

fn strip_opening(mut text: &str) -> &str {
    while let Some(less) = WRAPPERS.iter().find_map(|wrapper| text.trim_end().strip_suffix(wrapper)) {
        text = less;
    }
    text.trim_end()
}

/// Drops the wrappers that close a call, and leaves those that open the next.
fn strip_closing(text: &str) -> &str {
    let text = text.trim_start();
    let closed = text.strip_prefix("```").filter(|rest| !rest.starts_with(char::is_alphabetic)).unwrap_or(text);
    closed.trim_start().trim_start_matches("</tool_call>").trim_start()
}

/// An answer may quote JSON. So amid prose a call needs both a tool's name and `arguments`, and
/// where it is plainly `meant` as a call, one of the two will do.
fn calls_in(value: &Value, tools: &[&str], meant: bool) -> Option<Vec<Call>> {
    if let Some(items) = value.get("tool_calls").unwrap_or(value).as_array() {
        let calls = items.iter().map(|item| call(item, tools, meant));
        return calls.collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty());
    }
    call(value, tools, meant).map(|call| vec![call])
}

fn call(value: &Value, tools: &[&str], meant: bool) -> Option<Call> {
    let mut fields = value.get("function").filter(|inner| inner.is_object()).unwrap_or(value).as_object()?.clone();
    let name = ["name", "tool", "action", "function"].iter().find_map(|&key| fields.shift_remove(key))?;
    let name = name.as_str()?;
    let given = ["arguments", "parameters", "args"].iter().find_map(|&key| fields.get(key));
    let arguments = match (given, tools.contains(&name)) {
        (Some(given), known) if known || meant => arguments_text(given),
        (None, true) if meant => Value::Object(fields).to_string(),
        _ => return None,
    };
    Some(Call { id: String::new(), name: name.into(), arguments })
}

/// Text that starts like a call and is not JSON. Its arguments stay unreadable, so it cannot run.
fn broken_call(text: &str) -> Option<Call> {
    let mut rest = text.trim_start_matches('[');
    for token in ["{", "\"name\"", ":", "\""] {
        rest = rest.trim_start().strip_prefix(token)?;
    }
    let name = rest.split_once('"')?.0;
    Some(Call { id: String::new(), name: name.into(), arguments: text.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLICK: &str = r#"{"name": "click", "arguments": {"id": 3}}"#;

    fn check(text: &str, prose: &str, expected: &[&str]) {
        let (said, calls) = extract(without_thoughts(&text.replace("CLICK", CLICK)), &["click", "back"]);
        let calls: Vec<_> = calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect();
        assert_eq!(said, prose.replace("CLICK", CLICK), "{text}");
        assert_eq!(calls, expected, "{text}");
    }

    #[test]
    fn calls_are_found_however_they_are_wrapped() {
        let click = r#"click {"id":3}"#;
        check("CLICK", "", &[click]);
        check("Next [@3]:\n```json\nCLICK\n```\nThen see.", "Next [@3]: Then see.", &[click]);
        check("<tool_call>\nCLICK\n</tool_call><tool_call>{\"name\": \"back\"}", "", &[click, "back {}"]);
        check("[CLICK, CLICK]", "", &[click, click]);
        check(r#"{"tool_calls": [{"function": {"name": "click", "arguments": "{\"id\":3}"}}]}"#, "", &[click]);
        check(r#"{"action": "click", "id": 3}"#, "", &[click]);
        let tagged = "<tool_call>\n<function=click>\n<parameter=id>\n3\n</parameter>\n</function>\n</tool_call>";
        check(
            &format!("So. {tagged}<tool_call><function=back></function>"),
            "So.",
            &[r#"click {"id":"3"}"#, "back {}"],
        );
        check(r#"<function=click>{"id":3}</function>"#, "", &[click]);
        check(r#"<tool_call>{"name": "fly", "arguments": {}}</tool_call>"#, "", &["fly {}"]);
    }

    #[test]
    fn a_call_that_is_only_mentioned_is_not_extracted() {
        for text in
            [r#"It has {"name": "click", "version": 8}."#, r#"{"name": "Ada"}"#, "[] {} [1] {a", r#"{"x": CLICK}"#]
        {
            check(text, text, &[]);
        }
        check("<think>CLICK</think> No.", "No.", &[]);
        check("Perhaps CLICK\n</think>\nNo.", "No.", &[]);
        check("Write <function=back></function> there.", "Write <function=back></function> there.", &[]);
        check(&"[{".repeat(100_000), &"[{".repeat(100_000), &[]);
    }

    #[test]
    fn half_a_call_stays_unreadable() {
        let half = r#"{"name": "click", "arguments": {"id": 3"#;
        check(half, "", &[&format!("click {half}")]);
        check("Now: <tool_call>\n", "Now:", &["unnamed <tool_call>"]);
        check("<tool_call><function=click><parameter=id>3", "", &["click <function=click><parameter=id>3"]);
        check("<tool_call>{click 3}", "", &["unnamed {click 3}"]);
    }
}
