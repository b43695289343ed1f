"""Tasks in widget libraries. Each returns what the widgets' own state must then hold."""

from collections.abc import Callable
from re import compile as like

from driver import Browser, Failure
from hosts import State, expect

Task = Callable[[Browser], State]
TASKS: dict[str, Task] = {}


def on(page: str) -> Callable[[Task], Task]:
    return lambda task: TASKS.setdefault(f"{page}/{task.__name__}", task)


def click(b: Browser, *labels: str) -> None:
    for label in labels:
        b.click(label)


def scroll_to(b: Browser, text: str, direction: str = "down") -> None:
    """Scrolls the page's one panel until it shows `text`."""
    for _ in range(20):
        if text in b.page.text:
            return
        b.call("scroll", direction=direction, id=b.id(like(r"\(panel")))
    raise Failure(f"Scrolling never showed {text!r}.")


@on("mui")
def selects(b: Browser) -> State:
    b.select("Plan", "Team")
    b.page.search(r"\] Plan = Team")
    b.select("Extras", "Audit")
    b.click("Backups")
    b.press("Escape")
    b.page.search(r"\] Extras = Backups, Audit")
    return {"plan": "Team", "extras": ["Audit", "Backups"]}


@on("mui")
def autocompletes(b: Browser) -> State:
    b.select("Country", "Uruguay")
    for start, country in ("ja", "Japan"), ("ke", "Kenya"):
        b.type("Visited", start)
        b.click(country)
    b.click(b.page.after("Japan")[0])
    return {"country": "Uruguay", "visited": ["Kenya"]}


@on("mui")
def sliders_and_rating(b: Browser) -> State:
    b.type("Volume", "65")
    b.type("Highest price", "55")
    b.click("4 Stars")
    expect(b.page.tag("Lowest price").value, "20")
    return {"volume": 65, "price": [20, 55], "rating": 4}


@on("mui")
def date_by_typing(b: Browser) -> State:
    b.type("Day", "25")
    b.type("Year", "2033")
    return {"due": "2033-03-25"}


@on("mui")
def date_by_calendar(b: Browser) -> State:
    b.click(like("Choose date"))
    click(b, "Next month", "17")
    return {"due": "2031-04-17"}


@on("mui")
def toggles(b: Browser) -> State:
    click(b, "Alerts", "I agree", "Courier")
    expect([tag.label for tag in b.page.tags if tag.checked], ["2 Stars", "Alerts", "I agree", "Courier"])
    return {"alerts": True, "agreed": True, "delivery": "courier"}


@on("mui")
def tabs_pages_and_accordion(b: Browser) -> State:
    b.click("Billing").search("The next invoice is 42.00")
    b.hover("Bin").search("Kept for 30 days")
    click(b, "4", "Go to next page", "Advanced")
    b.type("Proxy", "proxy.example:8080")
    return {"tab": 1, "page": 5, "proxy": "proxy.example:8080"}


@on("mui")
def dialog_and_menu(b: Browser) -> State:
    expect(b.click("Rename").all("Actions"), [])
    b.type("New name", "Apollo")
    b.click("Save")
    b.select("Actions", "Archive")
    return {"name": "Apollo", "action": "Archive"}


@on("radix")
def long_select(b: Browser) -> State:
    b.select("Country", "Vietnam").search(r"\] Country = Vietnam")
    return {"country": "Vietnam"}


@on("radix")
def menu_and_submenu(b: Browser) -> State:
    click(b, "File", "Autosave", "File")
    expect(b.page.tag("Autosave").checked, True)
    b.hover("Export")
    b.click("As CSV")
    return {"autosave": True, "action": "As CSV"}


@on("radix")
def context_menu(b: Browser) -> State:
    b.click("report.txt", button="right")
    b.click("Move to bin")
    return {"action": "Move to bin"}


@on("radix")
def toggles_and_tabs(b: Browser) -> State:
    expect(sum(tag.checked is not None for tag in b.page.tags), 4)
    click(b, "Offline", "Newsletter", "Compact", "Devices")
    b.page.search("Two laptops")
    return {"offline": True, "newsletter": True, "density": "Compact", "tab": "Devices"}


@on("radix")
def sliders(b: Browser) -> State:
    b.type("Opacity", "27")
    b.type("Budget", "503")
    return {"opacity": 27, "budget": 503}


@on("radix")
def popover_and_alert(b: Browser) -> State:
    b.click("Size")
    b.type("Width", "640")
    b.press("Escape")
    click(b, "Delete all", "Yes, delete")
    return {"width": "640", "deleted": True}


@on("react-select")
def single(b: Browser) -> State:
    b.page.search(r"\] Home = Australia")
    b.select("Home", "Peru").search(r"\] Home = Peru")
    b.select("Language", "Welsh")
    return {"Home": "Peru", "Language": "Welsh"}


@on("react-select")
def several(b: Browser) -> State:
    for country in "Peru", "Chile", "Nepal":
        b.select("Stops", country)
    b.click("Remove Chile")
    return {"Stops": ["Peru", "Nepal"]}


@on("react-select")
def loaded_and_created(b: Browser) -> State:
    b.select("Destination", "Norway")
    b.type("Labels", "urgent", submit=True)
    return {"Destination": "Norway", "Labels": ["urgent"]}


@on("flatpickr")
def another_year(b: Browser) -> State:
    expect(b.click("Arrival").tag("20").text, "20 (disabled)")
    b.select("Month", "August")
    b.type("Year", "2032")
    b.click("14")
    return {"Arrival": ["2032-08-14"]}


@on("flatpickr")
def range_over_two_months(b: Browser) -> State:
    click(b, "Stay", "18")
    b.click(like(".*next month"))
    b.click("12")
    return {"Stay": ["2031-06-18", "2031-07-12"]}


@on("flatpickr")
def time_and_typed_date(b: Browser) -> State:
    b.type("Birthday", "1990-12-31", submit=True)
    click(b, "Meeting", "21")
    b.type("Hour", "14")
    b.type("Minute", "45", submit=True)
    return {"Birthday": ["1990-12-31"], "Meeting": ["2031-03-21 14:45"]}


@on("ag-grid")
def sort(b: Browser) -> State:
    click(b, "Amount", "Amount")
    b.page.search(r"Amount \(descending\).*\n\[\$\d+\] A-1863 .* 5002 ")
    return {"first": "A-1863"}


@on("ag-grid")
def filter_rows(b: Browser) -> State:
    b.click("(filter)")
    b.select("Filtering operator", "Ends with")
    b.type("Filter Value", "land")
    return {"rows": 667, "first": "A-1009"}


@on("ag-grid")
def scroll_and_select(b: Browser) -> State:
    scroll_to(b, "A-1042")
    b.click(b.page.after("A-1042")[0])
    scroll_to(b, "R42", "right")
    b.page.search(r"A-1042 .* R42$")
    return {"selected": ["A-1042"]}


@on("ag-grid")
def edit_cells(b: Browser) -> State:
    b.call("type", id=b.id("2916"), text="75", submit=True)
    b.click(b.page.after("A-1002")[3], count=2)
    b.select(b.page.after("A-1002")[3], "Paid")
    b.press("Enter")
    return {"edits": [["A-1001", 75], ["A-1002", "Paid"]]}


@on("ag-grid")
def move_a_column(b: Browser) -> State:
    b.drag("Status", "Country")
    return {"columns": ["status", "country", "amount"]}


@on("codemirror")
def replace_code(b: Browser) -> State:
    code = 'function pair(a) {\n  if (a) {\n    return [a, "x"];\n  }\n}'
    expect(b.type("Script", code).tag("Script").value, code)
    return {"script": code}


@on("codemirror")
def replace_in_a_long_file(b: Browser) -> State:
    scroll_to(b, "const limit60 = 177;")
    b.click("Limits")
    b.press("Control+f")
    b.type("Find", "limit350 = 1047")
    b.type("Replace", "limit350 = 0")
    b.click("replace all")
    return {"limits": "\n".join(f"const limit{n + 1} = {0 if n == 349 else n * 3};" for n in range(400))}


@on("quill")
def replace_paragraphs(b: Browser) -> State:
    letter = "Dear all,\n\nThe shop opens at 9.\nRegards"
    b.type("Write a letter", letter)
    return {"text": letter + "\n"}


@on("quill")
def format_text(b: Browser) -> State:
    b.type("Write a letter", "Spring sale")
    b.press("Control+Shift+ArrowLeft")
    expect(b.click("bold").tag("bold").checked, True)
    b.select("Normal", "Heading 2")
    bold, heading = {"bold": True}, {"header": 2}
    return {
        "ops": [{"insert": "Spring "}, {"insert": "sale", "attributes": bold}, {"insert": "\n", "attributes": heading}]
    }


@on("quill")
def add_a_link(b: Browser) -> State:
    b.click("Write a letter")
    b.press("Control+a")
    b.click("link")
    b.type(b.page.all(kind="#")[-1], "https://example.com/", submit=True)
    return {"ops": [{"insert": "Dear customer", "attributes": {"link": "https://example.com/"}}, {"insert": "\n"}]}


@on("sortable")
def reorder(b: Browser) -> State:
    b.drag("Plan", "Test")
    b.drag("Ship", "Build")
    return {"todo": ["Ship", "Build", "Test", "Plan"]}


@on("sortable")
def move_to_another_list(b: Browser) -> State:
    b.drag("Plan", "Hire")
    return {"todo": ["Build", "Test", "Ship"], "done": ["Plan", "Hire"]}


@on("sortable")
def reorder_by_pointer_events(b: Browser) -> State:
    b.drag("Intro", "Chorus")
    return {"songs": ["Verse", "Chorus", "Intro", "Outro"]}


@on("bootstrap")
def modal_and_offcanvas(b: Browser) -> State:
    b.click("Invite")
    b.type("Email", "team@example.com")
    click(b, "Send", "Filters", "In stock", "Close")
    return {"email": "team@example.com", "stock": "on", "open": False}


@on("bootstrap")
def dropdown_and_button_group(b: Browser) -> State:
    b.select("Sort", "Oldest")
    b.click("Week")
    return {"sort": "Oldest", "view": "Week"}
