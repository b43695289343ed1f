"""Records each hard page's case, then does it again by `replay` and by the exported Playwright script.

The page must report the same each time. A task in the practice shop adds parameters and a secret, and one in its back
office adds scripts and files.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

from driver import LOOPBACK_ONLY, Browser, Failure, Files, serve

PAGES = Path(__file__).resolve().parents[2] / "pages"
# What is known not to work, with the reason. One that starts to work fails the suite, so that the list stays true.
GAPS: dict[tuple[str, str], str] = {
    ("closed-shadow", "playwright"): "Playwright cannot see into a closed shadow root",
    ("nested-shadows", "playwright"): "Playwright cannot see into a closed shadow root",
    ("replaced-builtins", "playwright"): "Playwright's own page script breaks where built-ins are replaced",
    ("partly-covered", "playwright"): "Playwright clicks only an element's middle",
}

OFFICE_SCRIPT = """await page.tag(NEXT_TAG).click();
const skus = await page.like(SKU_TAG).allInnerTexts();
await each(await files.rows("may.csv"), async row => {
  await page.goto(`/office?q=${row.sku}`);
  await page.getByRole("link", { name: row.sku }).click();
  await page.getByLabel("Price").fill(row.price);
  await page.getByLabel("Supplier").selectOption("Oakham Works");
  await page.getByLabel("On sale").uncheck();
  await page.getByRole("button", { name: "Save" }).click();
});
await page.goto("/office?page=2");
await files.write("stock.csv", await page.table());
await page.getByRole("link", { name: "Stocktake" }).click();
await page.getByLabel("Stock list").setInputFiles("stock.csv");
await page.getByRole("button", { name: "Hand in" }).click();
return `${skus[0]} to ${skus.at(-1)}, Oakham Works`;"""

reports: list[str] = []


class Site(Files):
    """The same helpers as the site of the end-to-end tests."""

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query, keep_blank_values=True).items()}
        time.sleep(int(query.get("delay", 0)) / 1000)
        file, headers, status = PAGES / url.path.lstrip("/"), {"Content-Type": "text/html; charset=utf-8"}, 200
        if url.path == "/report":
            reports.append(query.get("v", ""))
            body = b"<title>Received</title><p>Received</p>"
        elif url.path == "/redirect":
            status, body, headers["Location"] = 302, b"", query["to"]
        elif not file.is_file():
            status, body = 404, b"<p>Not found</p>"
        elif file.suffix == ".html":
            body = file.read_bytes().replace(b"{{OTHER}}", f"http://localhost:{self.connection.getsockname()[1]}".encode())
        else:
            body, headers["Content-Type"] = file.read_bytes(), self.guess_type(str(file))
        if "attach" in query:
            headers["Content-Disposition"] = f'attachment; filename="{query["attach"]}"'
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    do_POST = do_GET


class Recording:
    """A run's exports, in a folder where Node finds Playwright."""

    def __init__(self, binary: Path, folder: Path, browser: Browser, *parameters: str) -> None:
        self.binary, self.folder = binary, folder
        for name in ("script.mjs", "recipe.toml"):
            self.run([binary, "export", "last", "--output", name, *parameters], WEBAGENT_HOME=browser.home)

    def replay(self, *options: str) -> str:
        command = [self.binary, "replay", "recipe.toml", "--mode", "auto", "--downloads", ".", LOOPBACK_ONLY, *options]
        return self.run(command, WEBAGENT_HOME=str(self.folder / "home"))

    def playwright(self, *options: str) -> str:
        return self.run(["node", "script.mjs", LOOPBACK_ONLY, *options])

    def run(self, command: list[Any], **variables: str) -> str:
        ended = subprocess.run(
            command, cwd=self.folder, env={**os.environ, **variables}, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, timeout=120, check=False,
        )  # fmt: skip
        if ended.returncode:
            raise Failure(f"status {ended.returncode}: {(ended.stderr + ended.stdout).strip()[-600:]}")
        return ended.stdout


Checks = Iterator[tuple[str, Callable[[], None]]]


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{found!r} is not {wanted!r}")


def files_of(step: dict[str, Any]) -> list[str]:
    names = step.get("path", [])
    return [str(PAGES / name) for name in (names.splitlines() if isinstance(names, str) else names)]


def take(browser: Browser, step: dict[str, Any]) -> None:
    arguments = {name: value for name, value in step.items() if name not in ("action", "on", "to", "until", "think")}
    if "path" in step:
        arguments["path"] = "\n".join(files_of(step))
    for _ in range(12 if "until" in step else 1):
        if "until" in step and step["until"] in browser.page.text:
            return
        for name, label in (("id", "on"), ("to_id", "to")):
            if label in step:
                arguments[name] = [tag for tag in browser.page.tags if step[label] in tag.text][-1].id
        browser.attempt(step["action"], **arguments)


def hard_page(case: dict[str, Any], binary: Path, folder: Path) -> Checks:
    steps = [step for step in case["steps"] if "action" in step]
    options = ["--allow-private", *{f"--file={file}" for step in steps for file in files_of(step)}]
    with serve(PAGES, Site) as origin:
        with Browser(binary, "--url", f"{origin}/{case['page']}", *options) as browser:
            browser.wait()
            for step in steps:
                take(browser, step)
            recording = Recording(binary, folder, browser)

        def check(again: Callable[[], str]) -> None:
            reports.clear()
            before = set(folder.iterdir()) | {folder / "home"}
            again()
            expect(reports, case["reports"])
            expect(len(set(folder.iterdir()) - before), len(case.get("downloads", [])))

        yield "replay", partial(check, partial(recording.replay, *options))
        yield "playwright", partial(check, recording.playwright)


@contextmanager
def shop(binary: Path, folder: Path) -> Iterator[str]:
    variables = {**os.environ, "WEBAGENT_HOME": str(folder / "home")}
    with subprocess.Popen([binary, "demo", "--serve"], stdout=subprocess.PIPE, text=True, env=variables) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def shop_task(binary: Path, folder: Path) -> Checks:
    secret = ["--secret", "SHOP_PASSWORD@127.0.0.1"]
    os.environ["SHOP_PASSWORD"] = "boil-2468"
    with shop(binary, folder) as url, Browser(binary, "--url", url, *secret) as browser:
        browser.wait()
        browser.click("Sign in")
        browser.type("Email", "demo@example.com")
        browser.type(re.compile("Password"), "{{SHOP_PASSWORD}}", submit=True)
        browser.type("Search", "kettle", submit=True)
        browser.click("In stock only")
        browser.click(re.compile("Classic"))
        browser.type("Quantity", "2")
        browser.click("Add to basket")
        browser.click(re.compile("Basket"))
        browser.click(re.compile("(?i).*check ?out"))
        browser.type("Street", "1 Test Street")
        browser.type("Town", "Springfield")
        browser.click(re.compile("Express"))
        browser.click("Place order")
        recording = Recording(binary, folder, browser, "--param", "product=Classic")
    street = "2 \"Quote\" `Row` ${x} $$ \\"

    def check(again: Callable[..., str]) -> None:
        with shop(binary, folder) as url:
            printed = again("--url", url, "--param", "product=Whistler", "--param", f"street={street}")
            with urlopen(f"{url}account") as account:
                expect(account.read().decode().count('href="/orders/'), 1)
        expect([part for part in ("Whistler", street, "Springfield") if part not in printed], [])

    def refuses(again: Callable[..., str], cause: str) -> None:
        with shop(binary, folder) as url:
            try:
                again("--url", url, "--param", "product=Nothing")
            except Failure as failure:
                if re.search(f"(?s)status 1: .*{cause}", str(failure)):
                    return
                raise
        raise Failure("It found a product that is not there.")

    yield "replay", partial(check, partial(recording.replay, *secret))
    yield "playwright", partial(check, recording.playwright)
    yield "replay stops", partial(refuses, partial(recording.replay, *secret), "there is no link")
    yield "playwright stops", partial(refuses, recording.playwright, "0 elements fit")


def office_task(binary: Path, folder: Path) -> Checks:
    may, june = folder / "may.csv", folder / "june.txt"
    may.write_text("sku,price\nK-1001,1.10\n")
    june.write_text('\ufeffsku;price\r\nK-1030;"3.00"\r\nK-1050;5\r\n', encoding="utf-8")
    with shop(binary, folder) as url, Browser(binary, "--url", f"{url}office", "--file", str(may)) as browser:
        browser.wait()
        code = OFFICE_SCRIPT.replace("SKU_TAG", str(browser.id("K-1002")))
        browser.call("script", code=code.replace("NEXT_TAG", str(browser.id("Next"))))
        recording = Recording(binary, folder, browser, "--param", "supplier=Oakham Works")

    def check(again: Callable[..., str]) -> None:
        with shop(binary, folder) as url:
            printed = again("--url", f"{url}office", "--file", str(june), "--param", "supplier=Linden & Co")
            with urlopen(f"{url}changes") as changes:
                found = re.findall(r"k-\d+ price \S+\d|stocktake.*", changes.read().decode())
        expect(found, ["k-1030 price $3.00", "k-1050 price $5.00", "stocktake: 20 right, 0 wrong"])
        expect([part for part in ("2 of 2 done", "K-1021 to K-1040, Linden & Co") if part not in printed], [])

    yield "replay", partial(check, recording.replay)
    yield "playwright", partial(check, recording.playwright)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=Path, required=True)
    parser.add_argument("binary", type=Path)
    parser.add_argument("filters", nargs="*")
    args = parser.parse_args()
    files = ("samples", "acting", "seeing", "input")
    cases = [case for name in files for case in json.loads((PAGES / f"{name}.json").read_text())]
    # A batch tests what happens between a model's look and its action, which no recording has.
    cases = [case for case in cases if case["reports"] or case.get("downloads")]
    cases = [case for case in cases if not any("batch" in step for step in case["steps"])]
    pages = [(case["name"], partial(hard_page, case)) for case in cases]
    plays = [("shop", shop_task), ("office", office_task), *pages]
    counts: dict[str, list[bool]] = {}
    surprises = 0
    for name, play in plays:
        if args.filters and not any(part in name for part in args.filters):
            continue
        with tempfile.TemporaryDirectory(prefix="webagent-suite-") as folder:
            (Path(folder) / "node_modules").symlink_to(args.modules)
            for way, check in play(args.binary.resolve(), Path(folder)):
                try:
                    check()
                    problem = ""
                except Failure as failure:
                    problem = str(failure)
                gap = GAPS.get((name, way))
                surprises += bool(problem) != bool(gap)
                counts.setdefault(way, []).append(not problem)
                verdict = f"known gap: {gap}" if problem and gap else f"FAILED {problem}" if problem else "ok"
                print(f"{name}, {way}: {verdict}{' (listed as a gap)' if gap and not problem else ''}", flush=True)
    print("; ".join(f"{way}: {sum(passed)} of {len(passed)}" for way, passed in counts.items()))
    return 1 if surprises or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
