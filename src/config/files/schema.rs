//! The JSON Schema that answers must fit.

use std::{fmt, path::Path, sync::Arc};

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::{Deserializer, Value};

use super::read_text;
use crate::{
    config::{ConfigError, sources::values::InvalidValue},
    protocol::{printable, shorten},
};

/// The model is sent all of it.
const MAX_CHARACTERS: usize = 20_000;
const MAX_CAUSES: usize = 8;
const ADDRESS: &str = "file:///schema.json";

#[derive(Clone)]
pub struct Schema {
    text: Arc<str>,
    compiled: Arc<Schemas>,
    index: SchemaIndex,
}

impl Schema {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let fail = |problem: String| ConfigError(format!("The schema {} {problem}.", path.display()));
        if !path.is_file() {
            return Err(fail("is not a file".into()));
        }
        let schema = serde_json::from_str(&read_text(path)?).map_err(|error| fail(format!("is not JSON: {error}")))?;
        Self::new(schema).map_err(|problem| fail(problem.to_string()))
    }

    /// The error completes a sentence that begins "The schema".
    pub fn new(schema: Value) -> Result<Self, InvalidValue> {
        let text = schema.to_string();
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!("has over {MAX_CHARACTERS} characters, not counting its layout").into());
        }
        // Unknown keywords are no error, so a sample answer would pass for a schema that allows anything.
        let keywords = ["type", "properties", "items", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"];
        if !keywords.iter().any(|keyword| schema.get(keyword).is_some()) {
            return Err("says nothing of the answer: it must be an object with a keyword such as \"type\"".into());
        }
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // With no loader, a `$ref` reads no file and no address.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.enable_format_assertions();
        compiler.add_resource(ADDRESS, schema).map_err(|error| format!("is not valid: {error}"))?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(|error| match error {
            boon::CompileError::ValidationError { src, .. } => format!("is not valid: {}", describe(&src)),
            boon::CompileError::UnsupportedUrlScheme { url } | boon::CompileError::LoadUrlError { url, .. } => {
                format!("refers to {}, and only references within it are followed", shorten(&url, 200))
            }
            error => format!("is not valid: {}", format!("{error:#}").replace(ADDRESS, "")),
        })?;
        Ok(Self { text: text.into(), compiled: Arc::new(schemas), index })
    }

    /// On one line.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The JSON in `answer` on one line, or what is wrong with it. Words or a code fence around it are dropped.
    pub fn fit(&self, answer: &str) -> Result<String, String> {
        let check = |value: Value| match self.compiled.validate(&value, self.index) {
            Ok(()) => Ok(value.to_string()),
            Err(error) => Err(describe(&error)),
        };
        let bare = answer.split("```").nth(1).map_or(answer, |fenced| fenced.trim_start_matches(char::is_alphabetic));
        let error = match serde_json::from_str(answer).or_else(|_| serde_json::from_str(bare)) {
            Ok(value) => return check(value),
            Err(error) => error,
        };
        let within = &answer[answer.find(['{', '[']).unwrap_or(answer.len())..];
        let mut values = Deserializer::from_str(within).into_iter::<Value>();
        match values.next() {
            // A second value would make it a guess, and `[1]` in a sentence is a footnote.
            Some(Ok(value)) if value.is_object() && !within[values.byte_offset()..].contains('{') => check(value),
            _ => Err(format!("it is not JSON: {error}")),
        }
    }
}

/// The innermost causes, each with its place.
fn describe(error: &ValidationError) -> String {
    fn gather(error: &ValidationError, found: &mut Vec<String>) {
        if error.causes.is_empty() {
            let place = error.instance_location.to_string();
            let place = if place.is_empty() { "the top".into() } else { place };
            found.push(shorten(&printable(&format!("at {place}, {}", error.kind)), 300).into_owned());
        }
        error.causes.iter().for_each(|cause| gather(cause, found));
    }
    let mut found = Vec::new();
    gather(error, &mut found);
    found.truncate(MAX_CAUSES);
    found.join("; ")
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        Schema::new(json!({
            "type": "object", "required": ["price"], "additionalProperties": false,
            "properties": {"price": {"$ref": "#/$defs/price"}, "day": {"format": "date"}},
            "$defs": {"price": {"type": "number", "minimum": 0}},
        }))
        .unwrap()
    }

    #[test]
    fn a_fitting_answer_is_found_inside_words_or_a_fence() {
        for answer in ["{ \"price\": 2 }", "```json\n{\"price\": 2}\n```", "It is {\"price\": 2}. Enjoy."] {
            assert_eq!(schema().fit(answer).as_deref(), Ok(r#"{"price":2}"#));
        }
    }

    #[test]
    fn an_unfit_answer_is_told_where_it_fails() {
        for (answer, cause) in [
            (r#"{"price": "2"}"#, "at /price, want number"),
            (r#"{"price": 2, "day": "Friday"}"#, "at /day, "),
            ("{}", "at the top, missing properties 'price'"),
            (r#"Either {"price": 2} or {"price": 3}"#, "not JSON"),
            (r#"{"old": {"price": 2}"#, "not JSON"),
            ("Two.", "not JSON"),
        ] {
            let error = schema().fit(answer).unwrap_err();
            assert!(error.contains(cause), "{answer}: {error}");
        }
    }

    #[test]
    fn a_schema_that_cannot_be_used_says_why() {
        for (schema, cause) in [
            (json!({"price": 2}), "says nothing"),
            (json!({"type": "objekt"}), "at /type"),
            (json!({"$ref": "other.json"}), "only references within it"),
            (json!({"$ref": "#/$defs/gone"}), "gone"),
            (json!({"type": "string", "pattern": "("}), "not valid"),
            (json!({"const": "x".repeat(MAX_CHARACTERS)}), "over 20000"),
        ] {
            let error = Schema::new(schema).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
