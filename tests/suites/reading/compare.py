"""Compares the page text and `read` with Chromium's accessibility tree and `innerText`.

It lists each word, number and control that Chromium has and we lack or alter. A difference whose cause is known,
such as text that is there for screen readers only, is counted under that cause. Any other makes the exit status 1.
"""

import argparse
import re
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from chromium import Chromium
from driver import LOOPBACK_ONLY, TAG, Browser, Page, Tag, serve
from reference import Node, Reference

HEIGHT = 720
MAX_FINDS, MAX_PARTS = 25, 12
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
# What we write that is not the page's.
OUR_MARKS = re.compile(
    r"\+\d+ (more|characters)|\(drawn at .*|\d+x\d+ at \d+,\d+"
    r"|\((meter|progress): [^)]*\)|^\d+\. |and \d+ like it|-?[\d.]+ to [\d.]+",
    re.M,
)
NODE_TEXTS = """[...document.querySelectorAll('*')].flatMap(each => [...each.attributes, ...each.childNodes])
  .map(node => node.nodeValue?.slice(0, 5000)).join('\\n')"""


def letters(text: str) -> str:
    """What is left of a text without its case, spacing and signs. A field's value has its line breaks escaped."""
    return re.sub(r"[\W_]+", "", text.replace("\\n", " ").casefold())


class Comparison:
    def __init__(self, browser: Browser, chromium: Chromium, url: str, screens: int) -> None:
        self.browser = browser
        browser.navigate(url)
        self.pages = [browser.wait(1)]
        self.reference = Reference(chromium)
        for _ in range(screens - 1):
            if not re.search(r"\(screen (\d+) of (?!\1\))", browser.page.heading):
                break
            self.pages.append(browser.call("scroll", direction="down"))
        reached = self.reference.evaluate("scrollY") + HEIGHT
        self.is_whole = self.reference.evaluate("document.documentElement.scrollHeight") <= reached + 2
        self.nodes = [node for node in self.reference.nodes if node.top < reached - 40 or self.is_whole]
        self.shown = "".join(letters(TAG.sub("", page.text)) for page in self.pages)
        self.finds = MAX_FINDS
        self.counts: Counter[str] = Counter()
        self.explained: Counter[str] = Counter()
        self.faults: list[str] = []

    def run(self) -> None:
        content, is_all_read = self.read()
        for node in self.nodes:
            if node.is_control:
                self.check_control(node)
            elif node.role in ("progressbar", "meter") and node.value:
                self.check_text(node, node.value.removesuffix(".0"), None)
            elif node.role in ("StaticText", "image") and letters(node.name):
                self.check_text(node, node.name, content if is_all_read and node.role != "image" else None)
        self.check_numbers()
        self.reference.close()

    def read(self) -> tuple[str, bool]:
        """The letters of what `read` gives, and whether that was all of it."""
        parts: list[str] = []
        while len(parts) < MAX_PARTS and self.browser.attempt("read", part=len(parts) + 1):
            parts.append(re.sub(r"^Part \d+ of.*\n", "", self.browser.outcome))
        if not parts:
            self.faults.append(self.browser.outcome)
        is_all = 0 < len(parts) < MAX_PARTS and "past the limit" not in parts[-1]
        return letters(re.sub(r"\]\([^)\s]*\)", "", "".join(parts))), is_all

    def reach(self, text: str) -> bool:
        """Uses `find` for what lies further along a panel."""
        self.finds -= 1
        if self.finds < 0 or not self.browser.attempt("find", text=text.strip()[:80]):
            return False
        self.pages.append(self.browser.page)
        self.shown += letters(TAG.sub("", self.browser.page.text))
        return True

    def check_text(self, node: Node, text: str, content: str | None) -> None:
        self.counts["texts"] += 1
        # A long text may be parted between two screens.
        words = [letters(word) for word in text.split()] if len(text) > 60 else [letters(text)]
        is_shown = all(word in self.shown for word in words)
        is_read = content is None or all(word in content for word in words)
        if is_shown and is_read:
            return
        about = self.reference.describe(node)
        if about["why"]:
            self.explained[about["why"]] += 1
        elif not is_shown and node.role == "image" and self.is_in_control(node):
            self.explained["an icon beside a control's label"] += 1
        elif not is_shown and not (self.reach(text) and all(word in self.shown for word in words)):
            self.fault("the page text lacks", node, about)
        elif not is_read and about.get("aside"):
            self.explained["outside the main content, which is all that `read` gives"] += 1
        elif not is_read:
            self.fault("`read` lacks", node, about)

    def is_in_control(self, image: Node) -> bool:
        return any(
            node.is_control and image.name in node.name and abs(node.top - image.top) < 60 for node in self.nodes
        )

    def tags_for(self, names: list[str]) -> list[Tag]:
        wanted = [letters(name)[:60] for name in names if letters(name)]
        tags = (tag for page in self.pages for tag in page.tags)
        return [tag for tag in tags if any(name in letters(tag.before[-100:] + tag.text) for name in wanted)]

    def check_control(self, node: Node) -> None:
        self.counts["controls"] += 1
        tags = self.tags_for([node.name])
        about = {} if tags else self.reference.describe(node)
        if about.get("why"):
            self.explained[about["why"]] += 1
            return
        # The page text goes by what a control shows, and the tree by the name that it was given.
        shown = [about.get("text", ""), *about.get("labels", [])]
        names = [node.name, *(text.strip().split("\n")[0] for text in shown)]
        if not any(map(letters, names)):
            self.explained["a control with no name to compare"] += 1
            return
        tags = self.tags_for(names) or (self.tags_for(names) if self.reach(names[0] or names[-1]) else [])
        if not tags:
            self.fault("no tag for", node, about)
        elif node.disabled and not any("disabled" in tag.text for tag in tags):
            self.fault("not said to be disabled:", node, about)
        elif node.checked and not any(tag.mark == {"true": "x", "false": " "}.get(node.checked, "-") for tag in tags):
            self.fault(f"not marked as checked={node.checked}:", node, about)
        elif node.role == "textbox" and letters(node.value)[:40] not in self.shown:
            self.fault(f"the value {node.value[:40]!r} is missing from", node, about)

    def check_numbers(self) -> None:
        """A number of ours that no one node has was joined to another, or cut. `innerText` joins them too."""
        named = "\n".join(
            f"{node.name}\n{node.value}" for node in self.reference.nodes if node.role == "StaticText" or node.value
        )
        theirs = set(NUMBER.findall(f"{named}\n{self.reference.evaluate(NODE_TEXTS)}"))
        lines = {line for page in self.pages for line in OUR_MARKS.sub("", TAG.sub("", page.text)).splitlines()}
        for line in sorted(lines):
            for number in NUMBER.findall(re.sub(r"\S*…", "", line)):
                self.counts["numbers"] += 1
                # Raised cents get a point.
                if number not in theirs and not theirs.issuperset(re.split(r"[.,](?=\d\d$)", number)):
                    self.faults.append(f"Chromium has no number {number}, as in {line[:120]!r}")

    def fault(self, what: str, node: Node, about: dict[str, object]) -> None:
        self.faults.append(f"{what} {node.role} {node.name[:80]!r} {about.get('markup', '')}")


def sign_in(browser: Browser, url: str, *entries: str) -> Page:
    browser.navigate(url)
    for number, entry in enumerate(entries, 1):
        label, _, text = entry.partition("=")
        browser.type(re.compile(re.escape(label)), text, submit=number == len(entries))
    return browser.page


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("pages", nargs="+", metavar="PAGE", help="an address, or FOLDER:PATH for a file to serve")
    parser.add_argument("--screens", type=int, default=4, help="how far to scroll each page")
    parser.add_argument(
        "--sign-in", nargs=3, action="append", default=[], metavar=("URL", "LABEL=NAME", "LABEL=PASSWORD")
    )
    given = parser.parse_args()
    totals: Counter[str] = Counter()
    explained: Counter[str] = Counter()
    with ExitStack() as stack:
        files = [page.split(":", 1) for page in given.pages if not page.startswith("http")]
        sites = {folder: stack.enter_context(serve(Path(folder))) for folder in {folder for folder, _ in files}}
        addresses = [page for page in given.pages if page.startswith("http")]
        is_local = all(re.match(r"https?://(127\.0\.0\.1|localhost)\b", address) for address in addresses)
        chromium = stack.enter_context(Chromium(*[LOOPBACK_ONLY.removeprefix("--browser-arg=")] if is_local else []))
        browser = stack.enter_context(Browser(given.binary, "--cdp", chromium.endpoint, "--allow-private"))
        for entries in given.sign_in:
            sign_in(browser, *entries)
        for url in [f"{sites[folder]}/{path}" for folder, path in files] + addresses:
            comparison = Comparison(browser, chromium, url, given.screens)
            comparison.run()
            print("FAIL" if comparison.faults else "ok  ", url, flush=True)
            for fault, count in Counter(comparison.faults).items():
                print(f"     {fault}" + (f" ({count} times)" if count > 1 else ""))
            totals += comparison.counts + Counter(pages=1, differences=len(comparison.faults))
            explained += comparison.explained
    print(", ".join(f"{totals[name]} {name}" for name in ("pages", "texts", "controls", "numbers", "differences")))
    for cause, count in explained.most_common():
        print(f"{count:6} explained: {cause}")
    return 1 if totals["differences"] else 0


if __name__ == "__main__":
    sys.exit(main())
