//! The Rust types that a tool's arguments can have, and their JSON forms.

use serde_json::Value;

use super::{ParamKind, Tag};

/// A type that can stand in the argument list of a tool in `tools.rs`.
pub(super) trait Argument<'a>: Sized {
    const KIND: ParamKind;
    const REQUIRED: bool = true;

    /// Gives nothing if `value` does not fit. `Action::new` has already coerced what a model wrote.
    fn read(value: Option<&'a Value>) -> Option<Self>;

    /// Gives nothing if the argument is left out.
    fn write(self) -> Option<Value>;
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const KIND: ParamKind = T::KIND;
    const REQUIRED: bool = false;

    fn read(value: Option<&'a Value>) -> Option<Self> {
        if value.is_none_or(Value::is_null) { Some(None) } else { T::read(value).map(Some) }
    }

    fn write(self) -> Option<Value> {
        self?.write()
    }
}

/// Implements [`Argument`] from a kind, a function that reads JSON and one that writes it.
macro_rules! argument {
    ($type:ty, $kind:expr, $read:expr, $write:expr) => {
        impl<'a> Argument<'a> for $type {
            const KIND: ParamKind = $kind;

            fn read(value: Option<&'a Value>) -> Option<Self> {
                value.and_then($read)
            }

            fn write(self) -> Option<Value> {
                Some(self).map($write)
            }
        }
    };
}

argument!(&'a str, ParamKind::Text, Value::as_str, Value::from);
argument!(bool, ParamKind::Flag, Value::as_bool, Value::from);
argument!(u32, ParamKind::Count, |value| value.as_u64()?.try_into().ok(), Value::from);
argument!(usize, ParamKind::Count, |value| value.as_u64()?.try_into().ok(), Value::from);
argument!(Tag, ParamKind::Tag, |value| u32::read(Some(value)).map(Tag), |tag| tag.0.into());
argument!(f64, ParamKind::Number, Value::as_f64, |number| {
    // Coercion writes a whole number without `.0`, as in a model's call.
    Self::KIND.coerce(&number.into()).unwrap_or(number.into())
});

/// Defines an enum whose variants are the words that an argument may be.
macro_rules! choice {
    ($name:ident { $($variant:ident: $word:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }
        }

        argument!(
            $name,
            ParamKind::OneOf(&[$($word),*]),
            |value| [$(Self::$variant),*].into_iter().find(|choice| value == choice.as_str()),
            |choice| choice.as_str().into()
        );
    };
}

choice!(Button { Left: "left", Right: "right", Middle: "middle" });
choice!(Direction { Up: "up", Down: "down", Left: "left", Right: "right" });
