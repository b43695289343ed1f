"""Tasks of several steps in small applications."""

import re

from driver import Browser, Failure, Tag

from solvers import awaited, entries, fields, holding, screens, seek, solves, starting, suggestion
from solvers.widgets import pick_date


def book(b: Browser, wish: str) -> None:
    def measure(offer: tuple[re.Match[str], Tag]) -> int:
        duration, button = offer
        return int(duration[1]) * 60 + int(duration[2]) if wish in ("shortest", "longest") else price(button)

    def price(button: Tag) -> int:
        return int(button.label.split("$")[1])

    offers = [offer for offer in entries(b, r"(\d+)h (\d+)m") if offer[1].label.startswith("Book")]
    _, best = (min if wish in ("shortest", "cheapest") else max)(offers, key=measure)
    b.click(seek(b, lambda page: [tag for tag in page.tags if tag.id == best.id]))


@solves("buy-ticket", r"with the (\w+)")
def ticket(b: Browser, wish: str) -> None:
    book(b, wish)


@solves("book-flight book-flight-nodelay", r"the (\w+) one-way flight from: (.*) to: (.*) on (\S+)\.")
def flight(b: Browser, wish: str, origin: str, destination: str, date: str) -> None:
    start, end, day = fields(b)
    for field, place in ((start, origin), (end, destination)):
        b.type(field, place)
        b.click(suggestion(b, holding(place)))
    pick_date(b, day, date)
    b.click("Search")
    book(b, wish)


@solves("search-engine", r'enter "(.*?)".* the (\d)')
def search(b: Browser, words: str, nth: str) -> None:
    b.type(fields(b)[0], words)
    b.click("Search")
    index = int(nth) - 1
    while index >= len(results := b.page.all(re.compile("[A-Z]"), "@")) > 0:
        index -= len(results)
        b.click(">")
    b.click(results[index])


@solves("phone-book", r"Find (.*) in the .* their (\w+)")
def contact(b: Browser, name: str, detail: str) -> None:
    while f"## {name}" not in b.page.lines:
        b.click(">")
    b.click(b.page.after(f"{detail.title()}:")[0])


@solves("order-food", r"each item: (.*)|Order (\d) items that are (.*)")
def food(b: Browser, dishes: str | None, count: str | None, kind: str | None) -> None:
    if dishes:
        for dish in dishes.split(", "):
            b.call("find", text=dish, nth=2)
            b.click(next(tag for tag in b.page.after(f"\n{dish.strip()}") if tag.label == "+"))
    else:
        mark = f"(image: {kind})"
        plus = seek(b, lambda page: [tag for tag in page.after(mark) if tag.label == "+"] if mark in page.text else [])
        for _ in range(int(count or 0)):
            b.click(plus)
    b.click(seek(b, lambda page: page.all("Order!")))


def press_icon(b: Browser, icon: Tag) -> None:
    """Under the pointer these icons load another picture, and have no width to click until it has come."""
    b.hover(icon)
    b.click(awaited(b, lambda page: [tag for tag in page.tags if tag.id == icon.id]))


@solves("social-media", r'user (\S+), click on the "(.*)"')
def post(b: Browser, user: str, action: str) -> None:
    icon = f"({action.lower()})" if action in ("Reply", "Retweet", "Like") else "(more)"
    press_icon(b, next(tag for author, tag in entries(b, r"@\S+") if author[0] == user and tag.label == icon))
    if icon == "(more)":
        b.click(seek(b, lambda page: page.all(starting(action))))


@solves("social-media-all social-media-some", r'"(\w+)" button on (\w+) posts? by (\S+)')
def posts(b: Browser, action: str, count: str, user: str) -> None:
    left = -1 if count == "all" else int(count)
    for author, tag in entries(b, r"@\S+"):
        if left and author[0] == user and tag.label == f"({action.lower()})":
            press_icon(b, tag)
            left -= 1
    b.click("Submit")


@solves("terminal", r"extension (\.\S+)|no file extension")
def terminal(b: Browser, extension: str | None) -> None:
    b.type(fields(b)[0], "ls", submit=True)
    files = b.page.search(r"\$ ls\n(.*)")[1].split()
    file = next(name for name in files if (name.endswith(extension) if extension else "." not in name))
    b.type(fields(b)[0], f"rm {file}", submit=True)


@solves("daily-calendar", r'a ([\d.]+) (min|hour)s? event named "(.*)", between (\d+)([AP]M) and')
def event(b: Browser, length: str, unit: str, name: str, hour: str, half: str) -> None:
    count = round(float(length) * (2 if unit == "hour" else 1 / 30))
    opens = half_hour(hour, half)
    for page in screens(b):
        # A half hour that an event covers has no tag.
        free, slot = {}, None
        for number, line in enumerate(page.lines[1:], 1):
            clock = re.match(r"(\d+)([ap]m)", line)
            slot = half_hour(*clock.groups()) if clock else None if slot is None or slot % 2 else slot + 1
            for tag in page.all(holding("half hour")):
                if tag.line == number:
                    free[slot] = tag
        for first in range(opens, opens + 9 - count):
            if all(first + step in free for step in range(count)):
                b.drag(free[first], free[first + count - 1])
                b.type("Event name", name)
                b.click(seek(b, lambda page: page.all("Create")))
                return
    raise Failure("The calendar has no room.")


def half_hour(hour: str, half: str) -> int:
    return 2 * (int(hour) % 12 + (12 if half.lower() == "pm" else 0))
