"""Tasks in Gitea. Each has a repository of its own, and is checked through Gitea's REST API."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from re import compile as like
from typing import Any

from driver import Browser
from hosts import Gitea, expect

UPLOAD_NAME, UPLOAD_TEXT = "notes.txt", "Water the roses.\n"


@dataclass
class Repository:
    gitea: Gitea
    name: str

    def api(self, path: str, **body: object) -> Any:
        return self.gitea.api(f"repos/{self.gitea.user}/{self.name}/{path}", **body)

    def file(self, path: str) -> str:
        return base64.b64decode(self.api(f"contents/{path}")["content"]).decode()


Task = Callable[[Browser, Repository], None]
TASKS: dict[str, Task] = {}


def task(play: Task) -> Task:
    return TASKS.setdefault(f"gitea/{play.__name__}", play)


def visit(b: Browser, gitea: Gitea, play: Task) -> None:
    """Starts a task signed in, on the front page of a new repository."""
    gitea.api("user/repos", name=play.__name__, auto_init=True)
    b.navigate(f"{gitea.origin}/{gitea.user}/{play.__name__}")
    if "(leave page)" in b.outcome:  # A task before this one failed in a form.
        b.call("dialog", accept=True)
    if b.page.all("Sign In"):
        b.click("Sign In")
        b.type(like("Username"), gitea.user)
        b.type("Password", gitea.password, submit=True)
    play(b, Repository(gitea, play.__name__))


@task
def create_a_repository(b: Browser, repo: Repository) -> None:
    b.select("Create…", "New Repository")
    b.type("Repository Name", "orchard")
    b.click("Make repository private")
    b.select(".gitignore", "Rust")
    b.press("Escape")
    b.select("License", "MIT")
    b.click("Create Repository")
    made = Repository(repo.gitea, "orchard")
    expect(made.api("")["private"], True)
    expect(made.file("LICENSE").splitlines()[0], "MIT License")
    expect(made.file(".gitignore").splitlines()[0], "# ---> Rust")


@task
def file_an_issue(b: Browser, repo: Repository) -> None:
    repo.api("labels", name="bug", color="#ee0701")
    body = "It drips:\n\n- at the **tap**\n- at the end"
    b.click(b.page.all("Issues")[-1])
    b.click("New Issue")
    b.select("Labels", "bug")
    b.type("Title", "The hose leaks")
    b.type("Leave a comment", body)
    b.click("Preview").search("^at the tap$")
    b.click("Create Issue")
    issue = repo.api("issues/1")
    expect(
        [issue["title"], issue["body"].replace("\r", ""), [label["name"] for label in issue["labels"]]],
        ["The hose leaks", body, ["bug"]],
    )


@task
def search_rename_and_close(b: Browser, repo: Repository) -> None:
    for title in "Paint the fence", "Mend the gate", "Feed the fish":
        repo.api("issues", title=title)
    b.click(b.page.all("Issues")[-1])
    expect(b.type("Search…", "gate", submit=True).all("Feed the fish"), [])
    b.click("Mend the gate")
    b.click("Edit")
    b.type("title", "Mend the back gate")
    b.click("Save")
    b.type("Leave a comment", "Done today.")
    b.click("Close with Comment")
    issue = repo.api("issues/2")
    expect([issue["title"], issue["state"], issue["comments"]], ["Mend the back gate", "closed", 1])


@task
def delete_after_a_question(b: Browser, repo: Repository) -> None:
    repo.api("issues", title="Filed by mistake")
    b.click(b.page.all("Issues")[-1])
    b.click("Filed by mistake")
    b.click("Delete").search("Delete this issue")
    b.click("Yes")
    expect(repo.api("issues?state=all"), [])


@task
def edit_a_file_and_see_its_history(b: Browser, repo: Repository) -> None:
    text = "# Garden\n\n- roses (red)\n  - tall\n- tulips"
    b.click("Edit File")
    if not b.page.all("Editor content"):  # Its script is large, and on a busy machine starts after the page has rested.
        b.wait(10)
    b.type("Editor content", text)
    b.type("Update README.md", "List the flowers")
    b.click("Commit Changes")
    expect(repo.file("README.md"), text)
    b.click("History").search(rf"{repo.api('commits')[0]['sha'][:10]} .* List the flowers .*\n.* Initial commit")
    b.click("List the flowers").search(r"\+.* roses \(red\)")


@task
def upload_a_file(b: Browser, repo: Repository) -> None:
    b.select("Add File", "Upload File")
    b.call("upload", id=b.id(like("Drop files")), path=UPLOAD_NAME)
    b.click("Commit Changes")
    expect(repo.file(UPLOAD_NAME), UPLOAD_TEXT)


@task
def make_a_branch(b: Browser, repo: Repository) -> None:
    b.click("main")
    b.type(like("Filter branch"), "spring")
    b.click(like("Create branch"))
    expect(sorted(branch["name"] for branch in repo.api("branches")), ["main", "spring"])


@task
def write_a_wiki_page(b: Browser, repo: Repository) -> None:
    b.click("Wiki")
    b.click("Create the First Page")
    b.type(like("Page title"), "Watering")
    b.type(like("Page content"), "Twice a week.")
    b.click("Save Page").search("Twice a week")
    expect(base64.b64decode(repo.api("wiki/page/Watering")["content_base64"]), b"Twice a week.")


@task
def change_settings(b: Browser, repo: Repository) -> None:
    b.click("Settings")
    b.call("find", text="Enable Repository Wiki")
    b.click("Enable Repository Wiki")
    b.call("find", text="Update Settings", nth=2)
    b.click("Update Settings")
    expect(repo.api("")["has_wiki"], False)


@task
def read_the_dashboard_and_sign_out(b: Browser, repo: Repository) -> None:
    # Its chart has a mark for each day of the year, which must not crowd out the rest.
    b.click("Dashboard").search(rf"created repository \[@\d+\] {repo.gitea.user}/{repo.name}")
    b.select(like("Profile and Settings"), "Sign Out")
    b.page.tag("Sign In")
