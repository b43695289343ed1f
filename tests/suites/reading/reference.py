"""What Chromium says that a page holds: its accessibility tree and its `innerText`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chromium import Chromium

CONTROL_ROLES = {
    "button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio", "radio",
    "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem", "DisclosureTriangle", "Date",
    "DateTime", "InputTime", "ColorWell",
}  # fmt: skip

DESCRIBE = Path(__file__).with_name("describe.js").read_text().partition("export ")[2]


@dataclass(frozen=True)
class Node:
    role: str
    name: str
    value: str
    checked: str | None
    disabled: bool
    id: int
    top: float

    @property
    def is_control(self) -> bool:
        return self.role in CONTROL_ROLES


class Reference:
    """The main frame of the tab, as it is when this is made."""

    def __init__(self, chromium: Chromium) -> None:
        self._chromium, self._session = chromium, chromium.attach()
        snapshot = self._call("DOMSnapshot.captureSnapshot", computedStyles=[])
        document, strings = snapshot["documents"][0], snapshot["strings"]
        ids, layout = document["nodes"]["backendNodeId"], document["layout"]
        tops = {ids[index]: bounds[1] for index, bounds in zip(layout["nodeIndex"], layout["bounds"], strict=True)}
        tree = {each["nodeId"]: each for each in self._call("Accessibility.getFullAXTree")["nodes"]}
        self.nodes = [node for each in tree.values() if (node := self._node(each, tree, tops))]
        # The tree leaves out what is hidden from screen readers, and `innerText` has it.
        inner_text, known = self.evaluate("document.body.innerText").casefold(), {node.id for node in self.nodes}
        for index, text in zip(layout["nodeIndex"], layout["text"], strict=True):
            words = " ".join(strings[text].split()) if text >= 0 and document["nodes"]["nodeType"][index] == 3 else ""
            if words and ids[index] not in known and words.casefold() in inner_text:
                self.nodes.append(Node("StaticText", words, "", None, False, ids[index], tops[ids[index]]))

    def evaluate(self, expression: str) -> Any:
        return self._call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def describe(self, node: Node) -> dict[str, Any]:
        """Why nobody sees it, if so, and what it shows."""
        try:
            handle = self._call("DOM.resolveNode", backendNodeId=node.id)["object"]["objectId"]
        except RuntimeError:
            return {"why": "gone meanwhile"}
        reply = self._call("Runtime.callFunctionOn", functionDeclaration=DESCRIBE, objectId=handle, returnByValue=True)
        return dict(reply["result"].get("value") or {"why": ""})

    def close(self) -> None:
        self._chromium.call("Target.detachFromTarget", sessionId=self._session)

    def _call(self, method: str, **params: object) -> Any:
        return self._chromium.call(method, self._session, **params)

    @staticmethod
    def _node(raw: Any, tree: dict[str, Any], tops: dict[int, float]) -> Node | None:
        def field(name: str) -> str:
            return str(raw.get(name, {}).get("value", ""))

        if raw["ignored"] or field("role") == "InlineTextBox":
            return None
        # Text that a style sheet draws has no node of its own.
        owner = raw
        while "backendDOMNodeId" not in owner:
            owner = tree[owner["parentId"]]
        state = {each["name"]: each["value"].get("value") for each in raw.get("properties", [])}
        own = owner["backendDOMNodeId"]
        checked, disabled = state.get("checked"), bool(state.get("disabled"))
        return Node(field("role"), field("name"), field("value"), checked, disabled, own, tops.get(own, 0))
