//! A script's `page` in a real browser. Each test plays a table of cases in one script.

use serde_json::{Value, json};

use crate::support::{App, Model, Site, Turn, call, done, has};

/// A function's body, and the JSON of what it returns or else `!` and a part of its error.
type Case<'a> = (&'a str, &'a str);

fn site() -> Site {
    Site::serve("tests/e2e/scripts/pages")
}

/// A script that opens `page` anew for each case.
fn script(page: &str, cases: &[Case]) -> String {
    let bodies: String = cases.iter().map(|(body, _)| format!("async () => {{ {body} }},\n")).collect();
    format!(
        "const results = [], shown = () => page.getByRole('status').innerText();
        for (const run of [{bodies}]) {{
          await page.goto('{page}');
          results.push(await run().catch(error => '!' + error.message) ?? null);
        }}
        return results;"
    )
}

#[track_caller]
fn check(turn: &Turn, cases: &[Case]) {
    let outcome = turn.outcomes().concat();
    let returned = outcome.split_once("Returned (untrusted data): ").unwrap_or_else(|| panic!("{outcome}")).1;
    let results: Vec<Value> = serde_json::from_str(returned.lines().next().unwrap()).unwrap();
    let fits = |expected: &str, result: &Value| match expected.strip_prefix('!') {
        Some(part) => result.as_str().is_some_and(|error| error.starts_with('!') && error.contains(part)),
        None => serde_json::from_str::<Value>(expected).unwrap() == *result,
    };
    let wrong = cases.iter().zip(&results).filter(|((_, expected), result)| !fits(expected, result));
    let wrong: String =
        wrong.map(|((body, expected), result)| format!("\n{body}\n  gave {result}\n  not {expected}")).collect();
    assert!(wrong.is_empty() && results.len() == cases.len(), "{wrong}");
}

#[track_caller]
fn play_with(page: &str, cases: &[Case], setup: impl FnOnce(App, &Site) -> App) {
    let (site, model) = (site(), Model::replying([call("script", json!({"code": script(page, cases)}))]));
    setup(App::auto(&model, &site.url(page)).args(["--allow-private"]), &site).run().exits(0);
    check(&model.turns()[1], cases);
}

#[track_caller]
fn play(page: &str, cases: &[Case]) {
    play_with(page, cases, |app, _| app);
}

#[test]
fn locators_mean_what_they_do_in_playwright() {
    play("find.html", &[
        ("return [await page.title(), page.url().split('/').pop()]", r#"["People", "find.html"]"#),
        ("return page.getByRole('link', {name: 'ana'}).allInnerTexts()", r#"["Ana", "Anabel"]"#),
        ("return page.getByRole('link', {name: 'Ana', exact: true}).getAttribute('href')", r#""form.html?id=1""#),
        ("return page.getByRole('link', {name: /^b/i}).innerText()", r#""Ben""#),
        ("return page.getByRole('link', {name: 'Previous'}).count()", "0"),
        ("return page.getByRole('heading', {level: 2}).textContent()", r#""Staff""#),
        ("return page.getByRole('columnheader').allTextContents()", r#"["Name", "Town", ""]"#),
        ("return page.getByRole('row', {name: 'Ben'}).getByRole('cell').nth(1).innerText()", r#""Porto""#),
        ("return page.getByRole('row').filter({hasText: 'Porto', hasNotText: 'Ben'}).locator('a').innerText()", r#""Ana""#),
        ("return page.getByRole('listitem').filter({has: page.getByRole('link')}).last().innerText()", r#""Next""#),
        ("return page.getByRole('combobox', {name: 'Size'}).getByRole('option').allInnerTexts()", r#"["Small", "Large"]"#),
        ("return page.getByLabel('Size', {exact: true}).inputValue()", r#""l""#),
        ("return [await page.getByPlaceholder('search').count(), await page.getByLabel('Search here').count()]", "[1, 1]"),
        ("return page.getByRole('button', {name: 'Close'}).isVisible()", "true"),
        ("return page.getByRole('button', {name: 'root'}).allInnerTexts()", r#"["In open root", "In closed root"]"#),
        ("return [await page.getByText('Porto').count(), await page.locator('#open button').count()]", "[2, 1]"),
        ("return page.locator('tr:has-text(\"Leeds\") a:visible').innerText()", r#""Anabel""#),
        ("return page.locator('tbody > tr:nth-child(3) >> text=ben').innerText()", r#""Ben""#),
        ("return page.locator('td:text-is(\"Leeds\") + td, a[href$=\"=3\"]').allInnerTexts()", r#"["Delete", "Ben"]"#),
        ("return page.getByText('Leeds').locator('..').locator('> th').innerText()", r#""Anabel""#),
        ("return page.locator('tr:not(:has(td:text(\"Porto\"))) a').innerText()", r#""Anabel""#),
        ("return (await page.text()).includes('[Ben](http')", "true"),
        ("await page.click('text=Later'); await page.waitForSelector('text=Arrived'); return page.innerText('#late')", r#""Arrived""#),
        (
            "for (const row of await page.locator('tr', {hasText: 'Porto'}).all()) await row.getByRole('button').click();
             return page.locator('tbody a').allInnerTexts()",
            r#"["Anabel"]"#,
        ),
        ("return JSON.stringify(await page.locator('tbody a').all())", r#""[\"Ana\",\"Anabel\",\"Ben\"]""#),
    ]);
}

#[test]
fn an_error_says_how_to_correct_the_script() {
    play(
        "find.html",
        &[
            (
                "await page.getByRole('button', {name: 'Delete'}).click()",
                r#"!matches 3 elements: button "Delete" in "Ana Porto Delete"; button"#,
            ),
            (
                "await page.getByRole('button', {name: 'New person'}).click({timeout: 1})",
                r#"!Nearest: link "New person""#,
            ),
            ("await page.getByLabel('Seize').fill('a', {timeout: 1})", r#"!Nearest: combobox "Size""#),
            (
                "await page.getByRole('row', {name: 'Bem'}).getByRole('link').click({timeout: 1})",
                r#"!matches getByRole("row", {name: "Bem"}) at"#,
            ),
            ("await page.getByText('Leads').waitFor({timeout: 1})", r#"!Nearest: cell "Leeds""#),
            ("await page.getByLabel('Size').selectOption('Huge', {timeout: 1})", "!It has: Small, Large"),
            ("await page.getByLabel('Size').fill(undefined)", "!fill needs a text, not undefined"),
            ("await page.locator('a:odd').count()", "!not a valid selector"),
            ("await page.locator('nav').table({timeout: 1})", "!no table there"),
            ("await page.evaluate(() => 1)", "!page.evaluate is not available. No code runs in the page"),
            ("await page.$$eval('a', () => 1)", "!allInnerTexts"),
            ("await page.locator('a').evaluateAll(() => 1)", "!locator.evaluateAll is not available"),
            ("await page.request.get('/')", "!page.request is not available"),
            ("await page.waitForURL('**/other', {timeout: 1})", "!does not match"),
        ],
    );
}

#[test]
fn a_script_learns_nothing_that_is_hidden() {
    play(
        "find.html",
        &[
            ("return page.getByText(/unseen|Ghost|white words/).count()", "0"),
            ("return /unseen|Ghost|white words|4242|9000/.test(await page.locator('body').textContent())", "false"),
            ("return page.locator('[type=hidden], tr[hidden], script, h2:has-text(\"unseen\")').count()", "0"),
            ("return page.getByLabel('Word').inputValue()", "!cannot read a password"),
            ("return page.getByLabel('Word').getAttribute('VALUE')", "null"),
            ("return page.getByText('Next').getAttribute('data-token')", "!only what a person can see"),
            ("return page.locator('input[value^=p], form:has([value^=t]), form:has([VALUE=\"t-4242\"])').count()", "0"),
            ("return page.locator('a[data-token^=k]').count()", "!only with ="),
            ("return page.locator('input:nth-child(1 of [value^=p])').count()", "!cannot be tested there"),
            (r"return page.locator('input[\\76 alue^=p]').count()", "!not a valid test"),
            ("return page.locator('//form[input[starts-with(@value, \"t\")]]').count()", "!XPath can only move"),
        ],
    );
}

#[test]
fn a_secret_can_be_typed_but_neither_read_nor_guessed() {
    let typed = "await page.getByLabel('Name').fill('{{WORD}}'); await page.getByText('Far down').click();";
    let read =
        format!("{typed} return [await page.getByLabel('Name').inputValue(), (await shown()).split('').join('')]");
    let guessed = format!(
        "{typed} const guesses = [page.getByText('far zq'), page.getByText(/far zq|never/), page.locator('output:has-text(\"zq\")')];
         return [...await Promise.all(guesses.map(guess => guess.count())), (await shown()).length]"
    );
    let cases = [(&*read, r#"["{{WORD}}", "far {{WORD}}"]"#), (&*guessed, "[0, 0, 0, 12]")];
    play_with("form.html", &cases, |app, site| {
        app.env("WORD", "zq7-horse-staple").args(["--secret".into(), format!("WORD@{}", site.host())])
    });
}

#[test]
fn actions_reach_their_elements() {
    play("form.html", &[
        ("await page.getByLabel('Name').fill(12.5); await page.getByText('Far', {exact: true}).click(); return shown()", r#""far 12.5""#),
        ("await page.getByText('Name:').fill(''); return page.inputValue('#who')", r#""""#),
        ("await page.getByLabel('Born').fill('2020-02-03'); return page.getByLabel('Born').inputValue()", r#""2020-02-03""#),
        ("const notes = page.getByLabel('Notes', {exact: true}); await notes.fill('a\\nb'); return notes.inputValue()", r#""a\nb""#),
        ("const box = page.getByLabel('Active'); await box.check(); await box.check(); return box.isChecked()", "true"),
        ("await page.getByText('Styled').uncheck(); return page.getByRole('checkbox', {name: 'Styled'}).isChecked()", "false"),
        ("await page.getByLabel('Locked').setChecked(true)", "!did not change its state"),
        (
            "const town = page.getByLabel('Town'), values = [];
             for (const wanted of ['Leeds', '3', {label: 'Porto'}, {value: '2'}, {index: 2}]) values.push(...await town.selectOption(wanted), await town.inputValue());
             return values.join('')",
            r#""2233112233""#,
        ),
        ("await page.getByLabel('Days').selectOption(['Tue', 'Wed']); return shown()", r#""Tue,Wed""#),
        ("await page.getByText('Plain words').hover(); return shown()", r#""mouseover""#),
        ("await page.getByText('Plain words').dblclick(); return shown()", r#""dblclick""#),
        ("await page.getByText('Card').dragTo(page.getByText('Bin')); return shown()", r#""dropped on bin""#),
        ("await page.getByRole('button', {name: 'Archive'}).click({timeout: 1})", "!it is disabled"),
        ("await page.getByLabel('Name').press('Enter'); return page.url().split('/').pop()", r#""find.html?who=old""#),
        ("await page.fill('#who', 'x'); await page.keyboard.press('Enter'); await page.goBack(); return page.title()", r#""Form""#),
        ("await page.fill('#who', 'x'); await page.goto('#a'); await page.reload(); return page.inputValue('#who')", r#""old""#),
        ("await Promise.all([page.waitForURL('**/find.html?*'), page.waitForNavigation(), page.click('text=Save')]); return page.title()", r#""People""#),
        (
            "const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
             await page.locator('input[type=file]').setInputFiles(download.suggestedFilename()); return shown()",
            r#""sums.csv""#,
        ),
    ]);
}

#[test]
fn a_dialog_is_answered_or_fails_its_action() {
    play(
        "form.html",
        &[
            ("await page.getByText('Remove').click()", r#"!The page asked "Sure?" and was told no"#),
            (
                "page.once('dialog', dialog => dialog.accept()); await page.getByText('Remove').click(); return shown()",
                r#""true""#,
            ),
            (
                "page.once('dialog', dialog => dialog.dismiss()); await page.getByText('Remove').click(); return shown()",
                r#""false""#,
            ),
            (
                "page.once('dialog', async it => { await null; await it.accept(it.message()) }); await page.getByText('Rename').click(); return shown()",
                r#""Which?""#,
            ),
            ("await page.getByText('Note', {exact: true}).click(); return shown()", r#""went on""#),
            ("await page.getByText('Guard').click(); await page.goto('find.html'); return page.title()", r#""People""#),
            (
                "await page.getByText('Guard').click(); await page.getByText('Save').click(); return page.title()",
                r#""People""#,
            ),
        ],
    );
}

#[test]
fn locators_search_the_frames() {
    play(
        "frames.html",
        &[
            (
                "return page.getByRole('button', {name: /^(Outer|Near|Unseen|Save)$/}).allInnerTexts()",
                r#"["Outer", "Near", "Save"]"#,
            ),
            (
                "return [await page.getByRole('button').nth(1).innerText(), await page.getByRole('button').last().innerText()]",
                r#"["Near", "Save"]"#,
            ),
            ("await page.getByText(/^(Outer|Near)$/).click()", r#"!matches 2 elements: button "Outer"; button "Near""#),
            ("return page.frameLocator('#near').getByRole('button').innerText()", r#""Near""#),
            (
                "await page.getByLabel('Name').fill('in'); await page.getByText('Far down').click(); return shown()",
                r#""far in""#,
            ),
        ],
    );
}

#[test]
fn a_rule_against_reading_binds_a_script() {
    let cases = [
        ("return page.getByRole('button').allInnerTexts()", r#"["Outer", "Near"]"#),
        ("return page.text()", "!forbids"),
        (
            "await page.goto(await page.locator('#far').getAttribute('src')); return page.getByRole('button').count()",
            "!forbids",
        ),
    ];
    play_with("frames.html", &cases, |app, site| {
        let other = site.host().replace("127.0.0.1", "localhost");
        app.with_file("rules.toml", format!("deny = ['read on {other}']"))
    });
}

#[test]
fn a_table_gives_rows_keyed_by_header() {
    let rows = r#"[{"Column 1": "", "Item": "Kettle", "Sales Q1": "1", "Sales Q2": "2", "Paid": "Yes", "Paid (2)": "007"},
                   {"Column 1": "", "Item": "Kettle", "Sales Q1": "none", "Sales Q2": "none", "Paid": "No", "Paid (2)": ""}]"#;
    play(
        "tables.html",
        &[
            ("return page.locator('#main').table()", rows),
            (
                "const rows = await page.getByText('Kettle').table(); return [rows[1].links.Item.replace(/^http.*\\//, ''), rows.footer[0].Item]",
                r#"["form.html?id=7", "Sum"]"#,
            ),
            ("return page.locator('#small').table()", r#"[{"Column 1": "a", "Column 2": "b"}]"#),
            (
                "return page.locator('#days').table()",
                r#"[{"Day": "Week", "Open": "Week"}, {"Day": "Mon", "Open": ""}, {"Day": "Tue", "Open": "[x]"}]"#,
            ),
            ("return page.getByRole('table').table()", "!matches 5 elements"),
            (
                "const rows = await page.locator('#live').table(); return [rows.length, rows.every((row, n) => row.Share == 'S' + n)]",
                "[20, true]",
            ),
            (
                "return (await page.locator('#wide').table()).map(row => row.A + row.E + row.H)",
                r#"["A1E1H1", "A2E2H2"]"#,
            ),
            (
                "const rows = await page.table(); return [rows.length, rows.every((row, n) => row.No == n && row.Double == 2 * n), rows.footer]",
                r#"[300, true, [{"No": "All", "Double": "89700"}]]"#,
            ),
            (
                "const rows = await page.locator('#pinned').table(); return [rows.length, rows.at(-1), rows.footer]",
                r#"[20, {"Column 1": "19"}, [{"Column 1": "All"}]]"#,
            ),
            (
                "const rows = await page.locator('#log').table(); return [rows.length, rows.every((row, n) => row.Line == n >> 1)]",
                "[300, true]",
            ),
            (
                "await page.goto('long.html?rows=5000'); const rows = await page.table(); return [rows.length, rows.at(-1)]",
                r#"[5000, {"Id": "4999", "Name": "Name 4999", "Sum": "1"}]"#,
            ),
        ],
    );
}

#[test]
fn like_finds_the_same_part_on_a_later_page() {
    let cases = |turn: &Turn| {
        let [title, edit, all, note] = ["Mug", "Edit", "All Pans", "Note"].map(|label| turn.tag(label));
        [
            (format!("return page.like({title}).allInnerTexts()"), r#"["Kettle", "Mug", "Pan", "Pot"]"#),
            (format!("await page.goto('?p=2'); return page.like({title}).allInnerTexts()"), r#"["Fork", "Spoon"]"#),
            (
                format!("await page.goto('?p=2'); return page.like({all}).allInnerTexts()"),
                r#"["All Forks", "All Spoons"]"#,
            ),
            (
                format!(
                    "return [await page.like({edit}).count(), await page.like({edit}).last().getAttribute('href')]"
                ),
                r##"[4, "#edit-Pot"]"##,
            ),
            (
                format!(
                    "await page.goto('?p=2'); await page.tag({note}).fill('a'); return page.tag({note}).inputValue()"
                ),
                r#""a""#,
            ),
            (
                format!("await page.goto('?p=2'); await page.tag({title}).click({{timeout: 1}})"),
                "!Nothing visible matches tag(",
            ),
            ("return page.like(999).count()".into(), "!tag 999"),
        ]
    };
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("script", json!({"code": script("cards.html", &borrowed(&cases(turn)))})),
        _ => done("Seen."),
    });
    App::auto(&model, &site().url("cards.html")).run().exits(0);
    check(&model.turns()[1], &borrowed(&cases(&model.turns()[0])));
}

fn borrowed<'a>(cases: &'a [(String, &'a str)]) -> Vec<Case<'a>> {
    cases.iter().map(|(body, expected)| (body.as_str(), *expected)).collect()
}

#[test]
fn an_error_after_a_wait_names_its_line() {
    let code = "\n\nawait page.getByText('Absent').waitFor({timeout: 200})";
    let model = Model::replying([call("script", json!({"code": code}))]);
    App::auto(&model, &site().url("find.html")).run().exits(0);
    has(model.turns()[1].outcomes().concat(), "stopped at line 3");
}
