//! Plays the cases in `tests/pages`, each a page that is hard to read or to act on.
//!
//! A case has a `page`, its `steps`, the `reports` that the page must have sent, and optionally the
//! `downloads` that must be saved (`*` may start a name). `Step` lists what a step can be.

use std::{fs, thread, time::Duration};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::{App, Model, Reply, Site, Turn, call, done, lacks};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages");

/// A module for a JSON file, with a test for each of its cases.
macro_rules! cases {
    ($file:ident: $($name:ident)*) => {
        mod $file {
            $(#[test]
            fn $name() {
                let cases = super::load(stringify!($file));
                super::play(cases.iter().find(|case| case.name.replace('-', "_") == stringify!($name)).unwrap());
            })*

            #[test]
            fn every_case_has_a_test() {
                let names: Vec<_> = super::load(stringify!($file)).iter().map(|case| case.name.replace('-', "_")).collect();
                assert_eq!(names, [$(stringify!($name)),*]);
            }
        }
    };
}

cases! { samples:
    scripted_click styled_checkbox replaced_builtins cross_origin_frame nested_frames closed_shadow broken_emoji
    huge_page covered_button far_wrapped_link sticky_header shifting_form reused_rows controlled_input
    controlled_select value_inputs rich_text masked_phone exact_text late_listbox hover_menu icon_buttons side_panel
    virtual_list table_rows slow_route restless_page drag_and_drop dialogs new_tab download inline_pdf upload_button
    password_value hidden_text forged_tag
}
cases! { seeing:
    hidden_more under_layers stray_banner stray_banner_wide side_by_side made_clickable nested_shadows drawn_text
    shown_password article app_shell unnamed_controls long_textarea mouse_only widget_parts notes_and_columns
    last_row
}
cases! { acting:
    far_frame reused_row_text ambush refusals typing_kinds mouse_kinds late_effects popups leaving downloads
    partly_covered past_the_middle late_keys widget_inputs slow_typing
}
cases! { bad:
    million_nodes deep_nesting huge_text hanging_frame redirect_storm endless_script bad_links
}

#[derive(Deserialize)]
struct Case {
    name: String,
    page: String,
    steps: Vec<Step>,
    reports: Vec<String>,
    #[serde(default)]
    downloads: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Step {
    /// A text, or several in this order on one line, is in the latest outcomes or page.
    See {
        see: Value,
    },
    /// It is not there.
    Hidden {
        hidden: String,
    },
    /// It has been in no request so far.
    Unseen {
        unseen: String,
    },
    /// The latest outcomes and page have fewer characters.
    Under {
        under: usize,
    },
    /// This label has the tag that it had at first.
    Same {
        same: String,
    },
    /// Several calls in one reply.
    Batch {
        batch: Vec<Call>,
    },
    Call(Call),
}

#[derive(Deserialize)]
struct Call {
    action: String,
    /// The labels that give `id` and `to_id`.
    on: Option<String>,
    to: Option<String>,
    /// The call is repeated, 12 times at most, until this shows.
    until: Option<String>,
    /// Seconds that the model takes over this reply.
    #[serde(default)]
    think: f64,
    /// A file in the folder.
    path: Option<String>,
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

fn load(file: &str) -> Vec<Case> {
    serde_json::from_slice(&fs::read(format!("{FOLDER}/{file}.json")).unwrap()).unwrap()
}

fn play(case: &Case) {
    let (site, model) = (Site::serve(FOLDER), Model::new());
    let app = App::auto(&model, &site.url(&case.page)).full_browser();
    let downloads = app.folder().join("saved");
    let files =
        case.steps.iter().filter_map(|step| if let Step::Call(call) = step { call.path.as_ref() } else { None });
    let app = app.args(["--allow-private", "--downloads"]).args([&downloads]);
    let app = app.args(files.map(|file| format!("--file={FOLDER}/{file}")));
    let running = app.spawn();
    let first = model.turn();
    let mut turn = first.clone();
    for step in &case.steps {
        turn = step.play(&model, &first, turn);
    }
    assert_eq!(site.await_reports(case.reports.len()), case.reports, "after:\n{}", turn.fresh());
    model.reply(done("finished"));
    running.finish().exits(0);
    assert_eq!(site.reports(), case.reports);

    let entries = fs::read_dir(&downloads).into_iter().flatten();
    let mut saved: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    saved.sort();
    let fits =
        |(name, wanted): (&String, &String)| wanted.strip_prefix('*').map_or(name == wanted, |end| name.ends_with(end));
    assert!(saved.len() == case.downloads.len() && saved.iter().zip(&case.downloads).all(fits), "saved {saved:?}");
}

impl Step {
    fn play(&self, model: &Model, first: &Turn, mut turn: Turn) -> Turn {
        let fresh = turn.fresh();
        match self {
            Self::See { see: Value::Array(texts) } => {
                let in_order =
                    |line| texts.iter().try_fold(line, |rest: &str, text| Some(rest.split_once(text.as_str()?)?.1));
                assert!(fresh.lines().find_map(in_order).is_some(), "{texts:?} is on no line of:\n{fresh}");
            }
            Self::See { see } => crate::support::has(fresh, see.as_str().unwrap()),
            Self::Hidden { hidden } => lacks(fresh, hidden),
            Self::Unseen { unseen } => model.turns().iter().for_each(|turn| lacks(turn.fresh(), unseen)),
            Self::Under { under } => assert!(fresh.chars().count() < *under, "{} characters are shown", fresh.len()),
            Self::Same { same } => assert_eq!(turn.tag(same), first.tag(same)),
            Self::Batch { batch } => {
                return model.step(batch.iter().map(|call| call.reply(&turn)).reduce(Reply::and).unwrap());
            }
            Self::Call(call @ Call { until: Some(until), .. }) => {
                for _ in 0..12 {
                    if !turn.fresh().contains(until) {
                        turn = model.step(call.reply(&turn));
                    }
                }
                crate::support::has(turn.fresh(), until);
            }
            Self::Call(call) => return model.step(call.reply(&turn)),
        }
        turn
    }
}

impl Call {
    fn reply(&self, turn: &Turn) -> Reply {
        thread::sleep(Duration::from_secs_f64(self.think));
        let tags = [("id", &self.on), ("to_id", &self.to)];
        let mut arguments = self.arguments.clone();
        arguments
            .extend(tags.iter().filter_map(|(name, label)| Some(((*name).into(), turn.tag(label.as_ref()?).into()))));
        arguments.extend(self.path.iter().map(|file| ("path".into(), format!("{FOLDER}/{file}").into())));
        call(&self.action, arguments.into())
    }
}
