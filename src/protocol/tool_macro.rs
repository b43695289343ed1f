//! Expands the list in `tools.rs` into the three views of a tool.
//!
//! The entry `Hover(id: Tag) { name: "hover", .. }` gives the definition `Tool::Hover`, the name `ToolName::Hover` and
//! the typed call `ActionKind::Hover { id }`.

macro_rules! define_tools {
    ($(
        $(#[$doc:meta])*
        $list:ident {$(
            $variant:ident $(( $($param:ident: $type:ty),* ))? {
                name: $name:literal, reach: $reach:ident, risk: $risk:ident, about: $about:literal
            }
        )*}
    )*) => {
        $(
            $(#[$doc])*
            pub static $list: &[Tool] = &[$(Tool::$variant),*];
        )*

        #[allow(non_upper_case_globals, reason = "named like the variants that they define")]
        impl<'a> Tool {$($(
            pub const $variant: Tool = Tool {
                name: $name,
                about: $about,
                params: &[$($(Param {
                    name: stringify!($param),
                    kind: <$type as Argument<'a>>::KIND,
                    required: <$type as Argument<'a>>::REQUIRED,
                }),*)?],
                reach: Reach::$reach,
            };
        )*)*}

        /// A call with typed arguments, borrowed from an `Action`.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum ActionKind<'a> {
            $($($variant $({ $($param: $type),* })?,)*)*
            /// A tool of a library user or of a later version, or stored arguments that do not fit their tool.
            Other { name: &'a str, args: &'a Map<String, Value> },
        }

        impl<'a> ActionKind<'a> {
            pub fn risk_source(self) -> RiskSource {
                match self {
                    $($(Self::$variant { .. } => RiskSource::$risk,)*)*
                    Self::Other { .. } => RiskSource::Unknown,
                }
            }

            pub(super) fn from_call(tool: &ToolName, args: &'a Map<String, Value>) -> Option<Self> {
                Some(match tool {
                    $($(ToolName::$variant => Self::$variant $({
                        $($param: Argument::read(args.get(stringify!($param)))?),*
                    })?,)*)*
                    ToolName::Other(_) => return None,
                })
            }

            pub(super) fn to_call(self) -> (ToolName, Map<String, Value>) {
                let mut args = Map::new();
                let tool = match self {
                    $($(Self::$variant $({ $($param),* })? => {
                        $($(args.extend($param.write().map(|value| (stringify!($param).to_owned(), value)));)*)?
                        ToolName::$variant
                    })*)*
                    Self::Other { name, args } => return (name.into(), args.clone()),
                };
                (tool, args)
            }
        }

        /// A tool without its arguments. In JSON it is the plain name.
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum ToolName {
            $($($variant,)*)*
            /// A tool of a library user or of a later version.
            Other(String),
        }

        impl ToolName {
            pub fn as_str(&self) -> &str {
                match self {
                    $($(Self::$variant => $name,)*)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<&str> for ToolName {
            fn from(name: &str) -> Self {
                match name {
                    $($($name => Self::$variant,)*)*
                    other => Self::Other(other.into()),
                }
            }
        }
    };
}

pub(super) use define_tools;
