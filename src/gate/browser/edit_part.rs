//! Adds to a field or replaces a part of it, and leaves the rest as it is, formatting included.

use std::ops::Range;

use serde_json::{Value, json};

use super::{
    Browser,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::Click,
    typing::{TextInput, TypingMethod, check_length},
};
use crate::{platform::TO_END_OF_TEXT, secrets::Secrets};

/// Where in a field the text goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Part<'a> {
    End,
    /// In place of these words.
    Quoted(&'a str),
}

impl<'a> Part<'a> {
    /// Gives nothing if the arguments of `type` mean the whole content.
    pub fn new(append: Option<bool>, replace: Option<&'a str>) -> PageResult<Option<Self>> {
        match (append == Some(true), replace) {
            (true, Some(_)) => Err(PageError::refused("give append or replace, not both")),
            (true, None) => Ok(Some(Self::End)),
            (false, replace) => Ok(replace.map(Self::Quoted)),
        }
    }

    /// Its bytes in `content`. The words are looked for as the model sees them, with secrets masked, so that neither a
    /// hit nor a miss tells anything about a secret.
    fn locate(self, content: &str, secrets: &Secrets) -> PageResult<Range<usize>> {
        let Self::Quoted(words) = self else { return Ok(content.len()..content.len()) };
        let masked = secrets.mask(content);
        let absent = || PageError::refused("it does not hold the text in replace; `read` shows it whole");
        let shown = match occurrences(&masked, words).as_slice() {
            [] => return Err(absent()),
            [only] => only.clone(),
            all => return Err(PageError::refused(format!("it holds that {} times; quote more of it", all.len()))),
        };
        let is_shown_one = |real: &Range<usize>| {
            secrets.mask(&content[..real.start]) == masked[..shown.start]
                && secrets.mask(&content[real.end..]) == masked[shown.end..]
        };
        occurrences(content, words).into_iter().find(is_shown_one).ok_or_else(absent)
    }
}

impl Browser {
    /// Returns what the field holds afterwards, where that is not what was meant.
    pub(super) async fn edit_part(
        &mut self,
        target: &ElementRef,
        part: Part<'_>,
        text: &str,
        submit: bool,
    ) -> PageResult<Option<String>> {
        check_length(text)?;
        let (world, secrets) = (&target.world, self.shared.settings.secrets.clone());
        if secrets.has_placeholder(text) {
            return Err(PageError::refused("a secret can only be a field's whole content"));
        }
        let method: TypingMethod = world.call("typingMethod", target.as_argument()).await?;
        let need = json!({"isNeeded": part != Part::End});
        // A miss is best reported before the page has had any input.
        if let Some(content) = world.call::<Option<String>>("editableText", target.argument_with(need.clone())).await? {
            part.locate(&content, &secrets)?;
        }
        match method {
            TypingMethod::Keys => self.click(target, Click::SINGLE).await?,
            TypingMethod::Cell => self.open_cell(target).await?,
            TypingMethod::Value | TypingMethod::Slider => return Err(PageError::refused("it takes a whole value")),
        }
        let field: TextInput = world.call("focusField", target.as_argument()).await?;
        let content = async || world.call::<Option<String>>("editableText", need.clone()).await;
        let mut meant = None;
        match (content().await?, part) {
            (Some(before), _) => {
                let Range { start, end } = part.locate(&before, &secrets)?;
                let whole = meant.insert([&before[..start], text, &before[end..]].concat());
                let [from, to] = [start, end].map(|byte| before[..byte].encode_utf16().count());
                let range = if part == Part::End { Value::Null } else { json!({"from": from, "to": to}) };
                if !world.call::<bool>("selectPart", range).await? {
                    self.type_keys(target, &self.open_field(target).await?, whole).await?;
                } else if text.is_empty() && start < end {
                    self.press("Backspace").await?;
                } else {
                    self.type_keys(target, &field, text).await?;
                }
            }
            (None, Part::End) => {
                self.press(TO_END_OF_TEXT).await?;
                self.type_keys(target, &field, text).await?;
            }
            (None, Part::Quoted(_)) => {
                return Err(PageError::refused("its text cannot be read; type all of it"));
            }
        }
        self.settle().await?;
        let mut shown = None;
        if let (Some(meant), Ok(Some(now))) = (meant, content().await)
            && !without_space(&now).eq(without_space(&meant))
        {
            shown = world.call("valueIfDifferent", target.argument_with(json!({"text": meant}))).await.unwrap_or(None);
        }
        if submit {
            self.press_enter(target).await?;
        }
        Ok(shown)
    }
}

fn without_space(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace())
}

/// Where `words` stand in `text`: exactly, or else apart from white space, which a reading of the page does not keep.
fn occurrences(text: &str, words: &str) -> Vec<Range<usize>> {
    let exact: Vec<_> = text.match_indices(words).map(|(at, _)| at..at + words.len()).collect();
    let wanted: String = without_space(words).collect();
    if !exact.is_empty() || wanted.is_empty() {
        return exact;
    }
    let kept = text.char_indices().filter(|(_, c)| !c.is_whitespace());
    let origins: Vec<_> = kept.flat_map(|(at, c)| at..at + c.len_utf8()).collect();
    let space = |quoted: Option<char>, beside: Option<char>| {
        beside.filter(|c| c.is_whitespace() && quoted.is_some_and(char::is_whitespace)).map_or(0, char::len_utf8)
    };
    let in_text = |at: usize| {
        let (start, end) = (origins[at], origins[at + wanted.len() - 1] + 1);
        start - space(words.chars().next(), text[..start].chars().next_back())
            ..end + space(words.chars().next_back(), text[end..].chars().next())
    };
    without_space(text).collect::<String>().match_indices(&wanted).map(|(at, _)| in_text(at)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn located<'a>(content: &'a str, words: &str, secrets: &Secrets) -> Result<(&'a str, &'a str), String> {
        let range = Part::Quoted(words).locate(content, secrets).map_err(|error| error.to_string())?;
        Ok((&content[..range.start], &content[range]))
    }

    #[test]
    fn words_are_found_whatever_the_space_between_them() {
        let found = located("Zoë\u{a0}opens\n  at nine.", " opens at", &Secrets::default());
        assert_eq!(found, Ok(("Zoë", "\u{a0}opens\n  at")));
    }

    #[test]
    fn words_that_stand_twice_are_refused() {
        assert!(located("one, one", "one", &Secrets::default()).unwrap_err().contains("2 times"));
    }

    #[test]
    fn a_secret_in_the_field_is_never_matched() {
        let secrets = Secrets::default();
        secrets.capture_from_window("heron-4471-otter");
        let content = "Key heron-4471-otter for the otter";
        assert_eq!(located(content, "4471", &secrets), located(content, "9999", &secrets));
        assert_eq!(located(content, "otter", &secrets), Ok(("Key heron-4471-otter for the ", "otter")));
    }
}
