//! Recipes on pages that are given as text.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::protocol::{Action, Element, ElementKind, Observation, Span, Tag};

const SAMPLE: &str = include_str!("../../tests/recipes/version-1.toml");

pub(super) fn parse(text: &str) -> Result<Recipe, String> {
    Recipe::parse(&crate::config::TomlFile::new("a.toml", text)).map_err(|error| error.to_string())
}

/// Lines are separated by `/`, and one that starts with `-` is a row. `[Save]` is a button, `[Home>a]`
/// a link to `a`, and `!` marks the one that is meant.
pub(super) fn page(text: &str) -> (Observation, Option<Tag>) {
    let (mut page, mut meant) = (Observation { url: "https://shop.example/".into(), ..Observation::default() }, None);
    for line in text.split('/') {
        let (mut spans, first) = (Vec::new(), page.elements.len());
        for (at, piece) in line.trim_start_matches('-').split(['[', ']']).enumerate() {
            let (label, link) =
                piece.trim_start_matches('!').split_once('>').unwrap_or((piece.trim_start_matches('!'), ""));
            if at % 2 == 1 {
                let tag = Tag(page.elements.len() as u32 + 1);
                let href = (!link.is_empty()).then(|| format!("https://shop.example/{link}"));
                let (kind, role) =
                    if href.is_some() { (ElementKind::Link, "link") } else { (ElementKind::Control, "button") };
                page.elements.push(Element {
                    tag,
                    kind,
                    role: role.into(),
                    label: label.into(),
                    href,
                    ..Element::default()
                });
                meant = meant.or(piece.starts_with('!').then_some(tag));
                spans.push(Span::Tag(tag));
            }
            spans.extend((!label.is_empty()).then(|| Span::Text(format!("{label}  "))));
        }
        let words = spans.iter().filter_map(|span| if let Span::Text(text) = span { Some(text.trim()) } else { None });
        let context = if line.starts_with('-') { words.collect::<Vec<_>>().join(" ") } else { String::new() };
        page.elements[first..].iter_mut().for_each(|element| element.context.clone_from(&context));
        page.lines.push(spans);
    }
    (page, meant)
}

#[test]
fn an_element_is_found_by_what_it_is_or_not_at_all() {
    let cases: &[(&str, &[&str])] = &[
        (
            "-Ana $5.00 [Delete]/-Ben $7.00 [!Delete]",
            &[
                "-[Edit][!DELETE] ben 9.50/-Ana [Delete]",
                "Ben [!Delete]/Ana [Delete]",
                "-Ana [Delete]",
                "-Ben Two [Delete]",
                "-Ben [Delete]/-Ben [Delete]",
                "-Ben [Remove]",
            ],
        ),
        ("-Invoice 1001 [!Pay]", &["[!Pay]", "-Invoice 1002 [Pay]", "-Invoice 1002 [Pay]/-Invoice 1001 [!Pay]"]),
        ("-Refund $10.00 [Go]/-Refund $20.00 [!Go]", &["-Refund $20.00 [!Go]", "-Refund $10.00 [Go]"]),
        ("-Slot 10:30 [!Book]/-Slot 11:30 [Book]", &["-Slot 11:30 [Book]"]),
        ("-Ana 2 hours ago [!Open]/-Ben 1 day ago [Open]", &["-Ana 3 days ago [!Open]"]),
        ("[!Pay $10.00]", &["[Pay $900.00]", "[Pay $10.00]/[Pay $10.00]"]),
        ("[!Basket (1)>basket]", &["[!Basket (4)>basket]", "[Offers>basket]", "[Basket (4)>other]"]),
        ("[!(trash)>bin]", &["[!(x9f)>bin]", "[(trash)>edit]"]),
        ("[!Help>help]/[Help>help]", &["[!Help>help]", "[Help>a]/[Help>b]"]),
        ("[More>a][!More>b]", &["[!More>b][More>a]", "[More>a]"]),
        ("# Billing/[Edit]/# Shipping/[!Edit]", &["# Shipping/Note/[!Edit]/# Billing/[Edit]", "# Billing/[Edit]"]),
        ("## Keys/[!Edit]/## Returns/[Edit]", &["## Keys/## Returns/[Edit]", "## Keys/### Spare/[Edit]"]),
        ("## Returns/[!Edit]", &["## Keys/[Edit]", "## Keys/[Edit]/## Returns/[!Edit]", "[!Edit]"]),
        ("Keys/[!Edit]/Returns/[Edit]", &["Returns/[Edit]/Keys/[!Edit]", "Keys/Returns/[Edit]"]),
        ("## Staff/-Ben [!Delete]/## Guests/-Ben [Delete]", &["## Staff/-Cy [Delete]/## Guests/-Ben [Delete]"]),
        ("## Staff/-Ben [!Delete]/## Guests/-Ana [Delete]", &["## Staff/-Ana [Delete]/## Guests/-Ben [Delete]"]),
        (
            "## Ana/### Home/[Edit]/## Ben/### Home/[!Edit]",
            &["## Ben/### Home/[!Edit]/## Ana/### Home/[Edit]", "## Ana/### Home/[Edit]"],
        ),
        ("[+][!+][+]", &["Intro/[+][!+][+]", "[+][+]", "-Ana [+]/-Ben [+]/-Cy [+]"]),
    ];
    for (then, later_pages) in cases {
        let (recorded, meant) = page(then);
        let target = Target::of(recorded.element(meant.unwrap()).unwrap(), &recorded, &[], false);
        for later in later_pages.iter().chain([then]) {
            let (now, meant) = page(later);
            assert_eq!(
                target.find(&now, &context::twins(&target.query(&now), &now)).ok().map(|element| element.tag),
                meant,
                "{target:?} on {later}"
            );
        }
    }
}

#[test]
fn a_key_or_a_point_must_reach_what_it_reached() {
    let (mut then, _) = page("[Send][Map]");
    then.focus = Some(Tag(1));
    (then.elements[1].rect.x, then.elements[1].rect.width, then.elements[1].rect.height) = (100, 50, 50);
    let mut now = then.clone();
    (now.focus, now.elements[1].rect.x) = (Some(Tag(2)), 300);
    let aim = |step: RecipeStep| {
        let twins = step.targets().map(|target| Some(context::twins(&target.query(&now), &now)));
        step.aim(&now, &twins.collect::<Vec<_>>())
    };
    let again = |line| match aim(RecipeStep::of(&Action::parse(line).unwrap(), &then, &[])) {
        Ok(Resolution::At(action)) => action.line(),
        Ok(Resolution::AlreadySo) => String::new(),
        Err(miss) => miss.why(),
    };
    assert_eq!(again("press Enter"), "it would now go to [$2] \"Map\"");
    assert_eq!(again("click_at 110 20"), "click_at 310 20");
    assert_eq!(again("click_at 310 20"), "it would now go to [$2] \"Map\"");
}

#[test]
fn a_recipe_of_version_1_reads_the_same_however_it_was_saved() {
    let recipe = parse(SAMPLE).unwrap();
    assert_eq!(recipe.to_toml(), SAMPLE);
    let sloppy = SAMPLE
        .replace("do = \"click\"", "Do = 'Click'")
        .replace("= true", "= \"YES\"")
        .replace("[[step]]", "\n[[Step]]");
    assert_eq!(parse(&sloppy).as_ref(), Ok(&recipe));
}

#[test]
fn a_filled_recipe_follows_a_new_start_page() {
    let mut filled = parse(SAMPLE).unwrap().filled(&[("product".into(), "${search}".into())], &[]).unwrap();
    filled.move_to("http://localhost:81/");
    assert_eq!(filled.steps[0].line(), "navigate \"http://localhost:81/search?q=steel%20%26%20glass\"");
    assert_eq!(filled.steps[2].line(), "click button \"Add to basket\" in the row \"${search} *\"");
    assert_eq!(filled.wrong_end("http://localhost:81/orders/7?new"), None);
    assert_eq!(
        filled.wrong_end("http://localhost:81/login").unwrap(),
        "It ended on /login, and should have ended on /orders/*."
    );
}

#[test]
fn a_bad_recipe_is_refused_with_its_cause() {
    for (old, new, cause) in [
        ("version = 1", "version = 3", "a.toml, line 2: this file is version 3"),
        ("task = \"", "task = ", "line 3: this is not valid TOML"),
        ("task =", "tusk =", "line 3: unknown field `tusk`"),
        ("row =", "rwo =", "line 27: step 3: `click` has no `rwo`"),
        ("label = \"Password\"", "", "line 29: step 4: missing field `label`"),
        ("do = \"drag\"", "do = \"done\"", "step 5: `done` is not an action"),
        ("text = \"{{PASSWORD}}\"", "", "needs `text`"),
        ("text = \"{{PASSWORD}}\"", "text = 1.50", "`text` must be text in quotes"),
        ("[2, 3]", "2", "line 39: step 5: this must be a place and a count, such as [2, 3], in `nth`"),
        ("nth = [2, 3]", "fields = { id = 7 }", "expected a string, in `fields.id`"),
        ("ads.example", "ads.example/a", "is not a site"),
    ] {
        let problem = parse(&SAMPLE.replace(old, new)).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
    assert!(parse(&format!("a = {}", "[".repeat(100_000))).is_err());
}

#[test]
fn a_step_may_only_use_a_declared_parameter() {
    let error = parse(&SAMPLE.replace("${product}", "${produce}")).unwrap().filled(&[], &[]).unwrap_err();
    assert_eq!(error.to_string(), "There is no parameter `produce`. The recipe has: product, search.");
}

#[test]
fn a_count_of_twins_is_never_read_as_a_count_of_clicks() {
    let fields = [("@Data-id".into(), "7".into())].into();
    let target = Target { label: "Delete".into(), fields, count: Some(3), ..Target::default() };
    for args in [json!({}), json!({"count": 2})] {
        let args = args.as_object().unwrap().clone();
        let step = RecipeStep { tool: "click".into(), args, target: Some(target.clone()), ..RecipeStep::default() };
        let recipe = Recipe { steps: vec![step], ..Recipe::default() };
        assert_eq!(parse(&recipe.to_toml()).unwrap().steps, recipe.steps);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

    #[test]
    fn any_text_survives_being_saved_with_parameters(text in r"(\$|\{|\}|a|b| |\x22|\\|\n|\x7f|\u{202e}|\u{e0041}){0,8}") {
        let typing = |text: &str| RecipeStep {
            tool: "type".into(),
            args: json!({"text": text}).as_object().unwrap().clone(),
            target: Some(Target { label: text.into(), ..Target::default() }),
            ..RecipeStep::default()
        };
        let recipe = Recipe { steps: vec![typing(&text), typing("a")], ..Recipe::default() };
        let saved = recipe.clone().with_parameters(&[("named".into(), "a".into())]).unwrap().to_toml();
        prop_assert_eq!(&crate::protocol::printable(&saved), &saved);
        prop_assert_eq!(parse(&saved).unwrap().filled(&[], &[]).unwrap().steps, recipe.steps);
    }
}
