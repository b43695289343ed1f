//! The name of a tool as a type, so that code can match on it. In JSON it is the plain name.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! tool_names {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum ToolName {
            $($variant,)*
            /// One that a library user added, or a later version.
            Other(String),
        }

        impl ToolName {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<&str> for ToolName {
            fn from(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::Other(other.into()),
                }
            }
        }
    };
}

tool_names! {
    Click "click" Type "type" Select "select" Press "press" Hover "hover" Drag "drag" Scroll "scroll" Find "find"
    Read "read" Navigate "navigate" Search "search" Back "back" Wait "wait" SwitchTab "switch_tab" CloseTab "close_tab"
    Dialog "dialog" Upload "upload" Look "look" ClickAt "click_at" Note "note" AskUser "ask_user" Done "done"
    Browse "browse" Todo "todo" Assign "assign" Approve "approve" RequestChanges "request_changes"
}

impl Default for ToolName {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl From<String> for ToolName {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<ToolName> for String {
    fn from(name: ToolName) -> Self {
        name.as_str().into()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{TOOLS, WORKER_TOOLS};

    #[test]
    fn every_tool_of_ours_has_a_variant() {
        for tool in TOOLS.iter().chain(WORKER_TOOLS) {
            assert!(!matches!(ToolName::from(tool.name), ToolName::Other(_)), "{}", tool.name);
        }
    }
}
