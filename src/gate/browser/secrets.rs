//! The one place where a secret's value reaches a page.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{
    Browser,
    fault::{Attempt, Fault},
    page::Target,
    pointer::delivered,
};
use crate::protocol::Button;

impl Browser {
    /// Like `type_into`, for a text with placeholders. The origin is asked of the very document that
    /// then gets the value, and a world dies with its document, so no navigation can come between.
    pub(super) async fn type_secret(&mut self, target: &Target, placeholder: &str, submit: bool) -> Attempt<()> {
        if target.world.call::<Value>("wayToType", target.wanted()).await?["way"] != "keys" {
            return Err(Fault::refused("only a text field takes a secret"));
        }
        let origin: String = target.world.call("ownOrigin", Value::Null).await?;
        let text = self.shared.settings.secrets.fill(placeholder, &origin).await.map_err(Fault::refused)?;
        self.click(target, Button::Left, 1).await?;
        let boxed = self.open_field(target).await?.boxed;
        let order = json!({"text": text, "placeholder": placeholder, "boxed": boxed});
        delivered(target.world.call::<IgnoredAny>("typeSecret", order).await)?;
        self.settle().await?;
        if submit {
            target.world.begin().await?;
            self.press("Enter").await?;
            self.settle().await?;
        }
        Ok(())
    }
}
