//! The keyboard: replaces a field's content key by key, so that masks and code boxes work.

use chromiumoxide_cdp::cdp::browser_protocol::input::InsertTextParams;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Browser,
    error::{PageError, PageResult},
    keys::Key,
    page::ElementRef,
    pointer::{AimResult, Click, aim, delivered},
};
use crate::platform::SELECT_ALL;

/// Of a longer text only the end is typed. The start goes in at once, as a paste would.
const MAX_KEYS: usize = 200;
const MAX_TEXT: usize = 100_000;
/// How many presses may go into emptying a mask, or into moving a slider.
const MAX_BACKSPACES: usize = 40;
const MAX_SLIDER_STEPS: usize = 300;
/// Further than this from its goal, a slider is moved in its large steps.
const LARGE_STEP_DISTANCE: f64 = 10.0;

/// How text gets into an element. See `typingMethod` in `fields.js`.
#[derive(PartialEq, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub(super) enum TypingMethod {
    Keys,
    Cell,
    Value,
    Slider,
}

#[derive(Deserialize)]
pub(super) struct TextInput {
    filled: bool,
    multiline: bool,
    pub boxed: bool,
    editor: bool,
}

impl Browser {
    /// Returns what the field holds afterwards, where that is not `text`.
    pub(super) async fn type_into(
        &mut self,
        target: &ElementRef,
        text: &str,
        submit: bool,
    ) -> PageResult<Option<String>> {
        check_length(text)?;
        let mut with_text = target.argument_with(json!({"text": text}));
        match target.world.call("typingMethod", target.as_argument()).await? {
            TypingMethod::Keys => {
                self.click(target, Click::SINGLE).await?;
                let field = self.open_field(target).await?;
                self.type_keys(target, &field, text).await?;
                with_text["boxed"] = field.boxed.into();
            }
            TypingMethod::Cell => {
                self.open_cell(target).await?;
                let field = self.open_field(target).await?;
                self.type_keys(target, &field, text).await?;
            }
            TypingMethod::Slider => self.slide(target, text).await?,
            TypingMethod::Value => {
                aim(target, AimResult::ToPoint).await?;
                self.shared
                    .connection
                    .as_input(target.world.call::<IgnoredAny>("setValue", with_text.clone()).await)?;
            }
        }
        // Enter also waits, since a list of suggestions decides what it means.
        self.settle().await?;
        let shown = target.world.call("valueIfDifferent", with_text).await.unwrap_or(None);
        if submit {
            self.press_enter(target).await?;
        }
        Ok(shown)
    }

    /// A grid opens a cell's editor on a double click.
    pub(super) async fn open_cell(&mut self, target: &ElementRef) -> PageResult<()> {
        self.click(target, Click::DOUBLE).await?;
        self.settle().await
    }

    pub(super) async fn press_enter(&mut self, target: &ElementRef) -> PageResult<()> {
        target.world.begin().await?;
        self.press("Enter").await?;
        self.settle().await
    }

    /// Empties the field that was just clicked, once it has the focus.
    pub(super) async fn open_field(&self, target: &ElementRef) -> PageResult<TextInput> {
        let field: TextInput = target.world.call("focusField", target.as_argument()).await?;
        if field.filled {
            self.clear(target).await?;
        }
        Ok(field)
    }

    /// Types at the caret of the focused `field`.
    pub(super) async fn type_keys(&self, target: &ElementRef, field: &TextInput, text: &str) -> PageResult<()> {
        // A line break is never sent as Enter, which would submit a form or send a chat message.
        let text = text.replace("\r\n", "\n").replace(['\r', '\n'], if field.multiline { "\n" } else { " " });
        // An editor would indent each line again and close each bracket, or lose its caret at a break.
        if field.editor && text.contains('\n') {
            if !target.world.call::<bool>("paste", json!({"text": text})).await? {
                self.insert(&text).await?;
            }
            return Ok(());
        }
        let pasted =
            text.char_indices().nth_back(MAX_KEYS).and(text.char_indices().next_back()).map_or(0, |(last, _)| last);
        if pasted > 0 {
            self.insert(&text[..pasted]).await?;
        }
        for (at, c) in text[pasted..].char_indices() {
            if is_keyless(c) {
                self.insert(c.encode_utf8(&mut [0; 4])).await?;
            } else {
                self.press_keys([Key::of_char(c)]).await?;
            }
            let (typed, rest) = text.split_at(pasted + at + c.len_utf8());
            if field.boxed {
                delivered(target.world.call::<()>("nextFrame", Value::Null).await)?;
            } else if at == 0
                && is_prose(rest)
                && target.world.call("tookTextUnchanged", json!({"text": typed})).await.unwrap_or(false)
            {
                self.press_keys(rest.chars().map(Key::of_char)).await?;
                break;
            }
        }
        Ok(())
    }

    async fn clear(&self, target: &ElementRef) -> PageResult<()> {
        let mut keys = vec![SELECT_ALL];
        let mut before = usize::MAX;
        // A mask that keeps its own state ignores the selection, and gives up one character a press.
        for _ in 0..MAX_BACKSPACES {
            self.press_keys(keys.drain(..).chain(["Backspace"]).filter_map(Key::parse)).await?;
            match target.world.call("focusedLength", Value::Null).await? {
                0 => return Ok(()),
                left if left >= before => break,
                left => before = left,
            }
        }
        // The field puts something back, such as a zero, so that is typed over.
        self.press(SELECT_ALL).await
    }

    /// Moves an ARIA slider with its keys, to `text` or as near as its steps allow.
    async fn slide(&self, target: &ElementRef, text: &str) -> PageResult<()> {
        let wanted: f64 = text.trim().parse().map_err(|_| PageError::refused("it takes a number"))?;
        aim(target, AimResult::ToPoint).await?;
        let value = async || {
            let value: Option<f64> = target.world.call("sliderValue", target.as_argument()).await?;
            value.ok_or_else(|| PageError::refused("it does not say what its value is"))
        };
        let mut now = value().await?;
        for (up, down, near) in [("PageUp", "PageDown", LARGE_STEP_DISTANCE), ("ArrowUp", "ArrowDown", 0.0)] {
            let rising = wanted > now;
            for _ in 0..MAX_SLIDER_STEPS {
                if (wanted - now).abs() <= near || (wanted > now) != rising {
                    break;
                }
                self.press(if rising { up } else { down }).await?;
                if std::mem::replace(&mut now, value().await?) == now {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn press(&self, chord: &str) -> PageResult<()> {
        let key = Key::parse(chord)
            .ok_or_else(|| PageError::refused("no key has that name; try Enter, ArrowDown or Control+a"))?;
        self.press_keys([key]).await
    }

    async fn press_keys(&self, keys: impl IntoIterator<Item = Key>) -> PageResult<()> {
        self.send_input(keys.into_iter().flat_map(|key| key.events()).collect()).await
    }

    async fn insert(&self, text: &str) -> PageResult<()> {
        self.send_input(vec![InsertTextParams::new(text)]).await
    }
}

pub(super) fn check_length(text: &str) -> PageResult<()> {
    if text.len() > MAX_TEXT {
        return Err(PageError::refused(format!("the text is over {MAX_TEXT} bytes")));
    }
    Ok(())
}

fn is_keyless(c: char) -> bool {
    c.is_control() || c.len_utf16() > 1
}

/// A mask may leave the first digits alone and only then begin to move the caret, so numbers go key after key.
fn is_prose(text: &str) -> bool {
    !text.contains(is_keyless) && text.chars().filter(char::is_ascii_digit).count() * 3 < text.chars().count()
}
