//! Scripts in recipes, on pages that are given as text.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{ListTarget, code, parameters};
use crate::{
    protocol::{Action, ActionKind, printable_with_tabs},
    replay::{
        Recipe, RecipeError, RecipeStep, Resolution, context,
        tests::{page, parse},
    },
};

const SAMPLE: &str = include_str!("../../../tests/recipes/version-2.toml");

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect()
}

fn recipe_with(code: &str) -> Recipe {
    let step = RecipeStep::of(&ActionKind::Script { code }.into(), &Default::default(), &[]);
    Recipe { steps: vec![step], files: pairs(&[("file", "may.csv")]), ..Recipe::default() }
}

fn templated(code: &str) -> Result<String, RecipeError> {
    let mut recipe = recipe_with(&format!("{code}\n['O\\'Dea', 1.08]"));
    recipe = recipe.with_parameters(&pairs(&[("who", "O'Dea"), ("rate", "1.08")]))?;
    Ok(recipe.steps[0].code().unwrap().rsplit_once('\n').unwrap().0.into())
}

#[test]
fn a_recipe_of_version_2_is_written_as_it_was_read() {
    assert_eq!(parse(SAMPLE).unwrap().to_toml(), SAMPLE);
}

#[test]
fn a_program_that_reads_only_version_1_refuses_a_recipe_with_a_script() {
    let error = crate::config::TomlFile::new("a.toml", recipe_with("return 1").to_toml()).table(1).unwrap_err();
    assert!(error.to_string().contains("this file is version 2, and this webagent-tui reads version 1. Upgrade"));
}

#[test]
fn a_bad_script_step_is_refused_with_its_cause() {
    for (old, new, cause) in [
        ("page.tag(4)", "page.tag(5)", "step 2: `page.tag(5)` needs a number that `tags` or `lists` describes"),
        ("page.like(9)", "page.like(n)", "`page.like(n)` needs a number"),
        ("\"ignore\"", "\"retry\"", "unknown variant `retry`"),
        ("place = 1", "plaice = 1", "unknown field `plaice`"),
        ("return await page.title();", "", "`code` is empty"),
        ("file = ", "rate = ", "`rate` is both a parameter and a file"),
        ("do = \"navigate\"", "do = \"navigate\"\non_failure = \"ignore\"", "`navigate` has no `on_failure`"),
    ] {
        let problem = parse(&SAMPLE.replace(old, new)).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn a_value_becomes_a_parameter_only_in_texts_and_numbers() {
    for (code, wanted) in [
        (r#"a("O'Dea", 1.08, 11.08)"#, r#"a(param("who"), Number(param("rate")), 11.08)"#),
        (r#"a("to `O'Dea`\n")"#, r#"a(`to \`${param("who")}\`\n`)"#),
        (r#"`${b({c: "O'Dea"})} O'Dea`"#, r#"`${b({c: param("who")})} ${param("who")}`"#),
        (r#"a("/?q=O%27Dea")"#, r#"a(`/?q=${encodeURIComponent(param("who"))}`)"#),
        (r#"x = a / 2 + "O'Dea" / /"['/]/"#, r#"x = a / 2 + param("who") / /"['/]/"#),
        ("({\"O'Dea\": 1}) // O'Dea\n/* 1.08 */ 'O\\'Deal'", "({\"O'Dea\": 1}) // O'Dea\n/* 1.08 */ 'O\\'Deal'"),
        ("files.write('may.csv', files.rows('/in/may.csv'))", "files.write('may.csv', files.rows(param(\"file\")))"),
    ] {
        assert_eq!(templated(code).unwrap(), wanted);
    }
}

#[test]
fn a_value_that_cannot_follow_its_parameter_is_refused() {
    assert!(matches!(templated("a(/O'Dea/)"), Err(RecipeError::InRegex { .. })));
    assert!(matches!(templated("list.map(param => param)"), Err(RecipeError::OwnParam { .. })));
}

#[test]
fn a_parameter_that_is_used_as_a_number_must_be_one() {
    let error = parse(SAMPLE).unwrap().filled(&pairs(&[("rate", "8%")]), &["/a.csv".into()]).unwrap_err();
    assert_eq!(error.to_string(), "The parameter `rate` must be a number, such as 1.5, and not \"8%\".");
}

#[test]
fn the_recipe_of_a_replay_keeps_its_parameters() {
    let named = pairs(&[("who", "Ada")]);
    let first = recipe_with("a('Ada', 'may.csv')").with_parameters(&named).unwrap();
    let replayed = first.clone().filled(&[], &["/may.csv".into()]).unwrap();
    assert_eq!(recipe_with(replayed.steps[0].code().unwrap()).with_parameters(&[]).unwrap(), first);
}

#[test]
fn a_given_file_takes_the_place_of_the_one_most_like_it() {
    let recipe = Recipe { files: pairs(&[("file", "may.csv"), ("file_2", "logo.png")]), ..Recipe::default() };
    for (given, set, wanted) in [
        ("/b.png /a.csv", &[][..], "file=a.csv file_2=b.png"),
        ("/b.png /a.xlsx", &[], "file_2=b.png file=a.xlsx"),
        ("/a.csv /may.csv /b.png", &[], "file=may.csv file_2=b.png"),
        ("/a.txt /b.txt", &[("file_2", "a.txt")], "file_2=logo.png file=b.txt"),
        ("/a.txt /b.txt", &[], "It is not clear which file takes the place of may.csv. Add --param file=FILE."),
        ("/a.csv", &[], "It needs a file in place of logo.png. Add --file."),
    ] {
        let chosen = recipe.choose_files(&pairs(set), &given.split(' ').map(Into::into).collect::<Vec<_>>());
        let line =
            |chosen: Vec<_>| chosen.iter().map(|(name, file)| format!("{name}={file}")).collect::<Vec<_>>().join(" ");
        assert_eq!(chosen.map_or_else(|error| error.to_string(), line), wanted);
    }
}

#[test]
fn code_in_a_fence_or_in_one_function_becomes_a_body() {
    for (given, body) in [
        ("```js\na();\n```", "a();"),
        ("// Note\nasync page => { a(); b(); };", "// Note\nreturn async page => { a(); b(); };"),
        ("(async () => { a() })()", "return (async () => { a() })()"),
        ("async function a() { b() }\nawait a()", "async function a() { b() }\nawait a()"),
        ("(await a()).b(); c()", "(await a()).b(); c()"),
    ] {
        assert_eq!(code::as_body(given), body);
    }
}

#[test]
fn a_script_follows_a_new_start_page() {
    let mut recipe = recipe_with("a('http://a.example/x', `http://a.example${b}`, 'http://a.example.org')");
    recipe.url = Some("http://a.example/".into());
    recipe.move_to("http://localhost:81/");
    assert_eq!(
        recipe.steps[0].code(),
        Some("a('http://localhost:81/x', `http://localhost:81${b}`, 'http://a.example.org')")
    );
}

#[test]
fn a_script_gets_the_tags_that_its_elements_have_now() {
    let (then, _) = page("[Export]/-[A-1>p1] Jug/-[A-2>p2] Pot");
    let (now, _) = page("[Help][Print]/-[B-7>p7] Tray/[Export]");
    let code = "page.tag(1).click(); page.like(3); log('page.tag(1)')";
    let step = RecipeStep::of(&ActionKind::Script { code }.into(), &then, &[]);
    let twins: Vec<_> = step.targets().map(|target| Some(context::twins(&target.query(&now), &now))).collect();
    let Ok(Resolution::At(Action { args, .. })) = step.aim(&now, &twins) else { panic!("not found") };
    assert_eq!(args["code"], json!("page.tag(4).click(); page.like(3); log('page.tag(1)')"));
}

#[test]
fn a_list_is_found_by_what_its_rows_share() {
    for (then, later) in [
        ("[Home>a]/-[!Jug>jug][Ann>ann]/-[Pot>pot][Bo>bo]", "[Home>a][Help>h]/-[!Cup>cup][Cy>cy]"),
        ("-[Jug>jug][!Ann>ann]/-[Pot>pot][Bo>bo]", "-[Cup>cup][!Cy>cy]"),
        ("-Jug [Edit][!Delete]/-Pot [Edit][Delete]", "[Delete]/-Cup [Copy][Edit][!Delete]"),
        ("-Jug [Edit][!Delete]/-Pot [Edit][Delete]", "-Cup [Edit][Archive]"),
        ("## Staff/-A [Edit]/## Guests/-B [!Edit]/-C [Edit]", "## Staff/-D [Edit]/## Guests/-E [!Edit]"),
        ("## Staff/-A [Edit]/## Guests/-B [!Edit]/-C [Edit]", "## Staff/-D [Edit]/## Guests"),
    ] {
        let ((recorded, example), (now, meant)) = (page(then), page(later));
        let list = ListTarget::of(recorded.element(example.unwrap()).unwrap(), &recorded);
        assert_eq!(list.find(&now).ok().map(|element| element.tag), meant, "{list:?} on {later}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn any_code_survives_being_saved(code in r"a(\$|\{|\}|'|'''|`|/|\*|é| |\t|\x22|\x22{3}|\\|\n|\x7f|\u{202e}|\\u\{){0,10}a") {
        let recipe = recipe_with(&code).with_parameters(&[]).unwrap();
        let saved = recipe.to_toml();
        prop_assert_eq!(&printable_with_tabs(&saved), &saved);
        prop_assert_eq!(parse(&saved).unwrap().steps, recipe.steps);
    }

    #[test]
    fn any_value_reaches_a_script_as_one_text(value in r"(\$\{|\}|'|`|\*/|a|;|\x22|\\|\n|\u{2028}|😀){0,8}") {
        let filled = parameters::with_values("param('v')", &[("v".into(), value.clone())].into());
        prop_assert_eq!(code::texts(&filled), ["v", "v", &value]);
    }
}
