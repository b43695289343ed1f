//! The built-in tools.

use super::{
    Param,
    ParamKind::{self, Count, Flag, Number, OneOf, Tag, Text},
    Reach::{Chat, Page, View},
    Tool,
};

pub fn tool(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

const fn need(name: &'static str, kind: ParamKind) -> Param {
    Param { name, kind, required: true }
}

const fn may(name: &'static str, kind: ParamKind) -> Param {
    Param { name, kind, required: false }
}

const ID: Param = need("id", Tag);

pub static TOOLS: &[Tool] = &[
    Tool {
        name: "click",
        about: "Click an element.",
        params: &[ID, may("button", OneOf(&["left", "right", "middle"])), may("count", Count)],
        reach: Page,
    },
    Tool {
        name: "type",
        about: "Replace a field's content; submit presses Enter. Dates and times in ISO form.",
        params: &[ID, need("text", Text), may("submit", Flag)],
        reach: Page,
    },
    Tool {
        name: "select",
        about: "Choose a list's option by label.",
        params: &[ID, need("option", Text)],
        reach: Page,
    },
    Tool {
        name: "press",
        about: "Press a key, like Enter, ArrowDown or Control+a.",
        params: &[need("key", Text)],
        reach: Page,
    },
    Tool { name: "hover", about: "Point at an element.", params: &[ID], reach: Page },
    Tool {
        name: "drag",
        about: "Drag an element onto another, or to a pixel.",
        params: &[ID, may("to_id", Tag), may("x", Number), may("y", Number)],
        reach: Page,
    },
    Tool {
        name: "scroll",
        about: "Scroll the page, or the panel that holds id.",
        params: &[need("direction", OneOf(&["up", "down", "left", "right"])), may("id", Tag)],
        reach: View,
    },
    Tool {
        name: "find",
        about: "Search the whole page for literal text, in any case. Lists matches and shows the nth.",
        params: &[need("text", Text), may("nth", Count)],
        reach: View,
    },
    Tool {
        name: "read",
        about: "Get the main content, a paper's DOI and abstract, or a PDF's text, as Markdown with link URLs, 3,000 tokens a part.",
        params: &[may("tab", Count), may("part", Count)],
        reach: View,
    },
    Tool { name: "navigate", about: "Open a URL.", params: &[need("url", Text), may("new_tab", Flag)], reach: Page },
    Tool { name: "search", about: "Search the web.", params: &[need("query", Text)], reach: View },
    Tool { name: "back", about: "Go back.", params: &[], reach: Page },
    Tool { name: "wait", about: "Wait, then see the page again.", params: &[need("seconds", Number)], reach: View },
    Tool { name: "switch_tab", about: "Go to a tab.", params: &[need("tab", Count)], reach: View },
    Tool { name: "close_tab", about: "Close a tab.", params: &[need("tab", Count)], reach: Page },
    Tool {
        name: "dialog",
        about: "Answer the open alert, confirm or prompt.",
        params: &[need("accept", Flag), may("text", Text)],
        reach: Page,
    },
    Tool {
        name: "upload",
        about: "Give one of the user's files to a file input or its button.",
        params: &[ID, need("path", Text)],
        reach: Page,
    },
    Tool { name: "look", about: "Get a screenshot.", params: &[], reach: View },
    Tool {
        name: "click_at",
        about: "Click a pixel of the screenshot, where there is no tag.",
        params: &[need("x", Number), need("y", Number)],
        reach: Page,
    },
    Tool { name: "note", about: "Keep a fact for later steps.", params: &[need("text", Text)], reach: Chat },
    Tool {
        name: "ask_user",
        about: "Ask the user and wait for the answer. Set secret for a password, code or card number.",
        params: &[need("question", Text), may("secret", Flag)],
        reach: Chat,
    },
    Tool {
        name: "done",
        about: "Finish, with the answer in Markdown.",
        params: &[need("answer", Text), may("success", Flag)],
        reach: Chat,
    },
];
