//! The one place where a secret's value reaches a page.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{
    Browser,
    error::{PageError, PageResult},
    page::ElementRef,
    pointer::{Click, delivered},
    typing::TypingMethod,
};

impl Browser {
    /// Like `type_into`, for a text with placeholders. The origin is asked of the very document that
    /// then gets the value, and a world dies with its document, so no navigation can come between.
    pub(super) async fn type_secret(&mut self, target: &ElementRef, placeholder: &str, submit: bool) -> PageResult<()> {
        if target.world.call::<TypingMethod>("typingMethod", target.as_argument()).await? != TypingMethod::Keys {
            return Err(PageError::refused("only a text field takes a secret"));
        }
        let origin: String = target.world.call("ownOrigin", Value::Null).await?;
        let text = self.shared.settings.secrets.fill(placeholder, &origin).await.map_err(PageError::refused)?;
        self.click(target, Click::SINGLE).await?;
        let boxed = self.open_field(target).await?.boxed;
        let argument = json!({"text": text, "placeholder": placeholder, "boxed": boxed});
        delivered(target.world.call::<IgnoredAny>("typeSecret", argument).await)?;
        self.settle().await?;
        if submit {
            self.press_enter(target).await?;
        }
        Ok(())
    }
}
