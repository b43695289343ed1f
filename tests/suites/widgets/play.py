"""Plays the tasks in one browser, and says how each went."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import gitea_tasks
import widget_tasks
from driver import Browser, Failure
from hosts import Gitea, Widgets


class WaitingBrowser(Browser):
    """Waits when an outcome says that the page is not ready, as a model would, and at no other time."""

    def attempt(self, tool: str, **arguments: object) -> bool:
        worked = super().attempt(tool, **arguments)
        if worked and "The page is still" in self.outcome:
            self.wait(10)
        return worked


def main() -> int:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("filters", nargs="*", help="play only the tasks whose name holds one of these")
    parser.add_argument("--show", action="store_true", help="print every call and its answer")
    parser.add_argument("--site", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--gitea", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()

    def wanted(name: str) -> bool:
        return not options.filters or any(part in name for part in options.filters)

    on_widgets = {name: task for name, task in widget_tasks.TASKS.items() if wanted(name)}
    on_gitea = {name: task for name, task in gitea_tasks.TASKS.items() if wanted(name)}
    if not on_widgets and not on_gitea:
        parser.error("no task has such a name")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="webagent-widgets-")))
        upload = folder / gitea_tasks.UPLOAD_NAME
        upload.write_text(gitea_tasks.UPLOAD_TEXT)
        widgets = stack.enter_context(Widgets.serve(options.site))
        browser = stack.enter_context(WaitingBrowser(options.binary, "--allow-private", "--file", str(upload)))
        passed = [
            play(name, browser, partial(widgets.visit, browser, name.split("/")[0], task), options.show)
            for name, task in on_widgets.items()
        ]
        if on_gitea:
            gitea = stack.enter_context(Gitea.serve(options.gitea, folder))
            passed += [
                play(name, browser, partial(gitea_tasks.visit, browser, gitea, task), options.show)
                for name, task in on_gitea.items()
            ]
    print(f"{passed.count(True)} passed, {passed.count(False)} failed")
    return 0 if all(passed) else 1


def play(name: str, browser: Browser, task: Callable[[], None], show: bool) -> bool:
    browser.log.clear()
    start, problem = time.monotonic(), ""
    try:
        task()
    except (Failure, LookupError) as error:
        problem = f"  {error!r}"
    verdict, seconds = "FAIL" if problem else "ok", time.monotonic() - start
    print(f"{verdict:4} {name:44} {len(browser.log):2} calls {seconds:5.1f} s{problem}")
    for answer in browser.log if show else browser.log[-1:] if problem else []:
        print(answer, end="\n\n")
    sys.stdout.flush()
    return not problem


if __name__ == "__main__":
    sys.exit(main())
