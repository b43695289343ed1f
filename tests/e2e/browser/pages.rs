//! Plays the cases in `tests/pages`, each a page that is hard to read or to act on.
//!
//! A case has a `page`, its `steps`, the `reports` that the page must have sent, and optionally the
//! `downloads` that must be saved (`*` may start a name). `Step` lists what a step can be.
//!
//! They run on a full browser, whose launch costs more than most cases, so each is a `browse` task of an MCP server
//! that the next case can use again.

use std::{
    fs,
    sync::{Mutex, Once},
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::{App, McpClient, Model, Reply, Site, Turn, call, done, has, lacks};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages");
/// The files that a case may upload.
const UPLOADS: [&str; 2] = ["letter.txt", "ledger.csv"];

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
cases! { reading:
    small_digits set_numbers ratings icon_shapes list_markers layout_tables turned_away blurred table_shapes as_drawn plain_rows
    table_spans graphics generated_words option_groups control_states boxless redrawn fading
    hover_reveals wheel_panels small_fixed virtual_rows field_values dense_links labels
}
cases! { acting:
    far_frame reused_row_text ambush refusals typing_kinds mouse_kinds late_effects popups leaving downloads
    partly_covered past_the_middle late_keys widget_inputs slow_typing
}
cases! { input:
    held_keys partial_edits searched_lists several_files drop_zones filled_rows
}
cases! { effects:
    page_messages refused_fields copied_text printing page_tools leaving_fields own_options far_errors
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
    /// It needs a tab with no history, and so a browser that no case has used.
    #[serde(default)]
    fresh: bool,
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
    /// It has been in no request of this case.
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
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

fn load(file: &str) -> Vec<Case> {
    serde_json::from_slice(&fs::read(format!("{FOLDER}/{file}.json")).unwrap()).unwrap()
}

/// An MCP server with its browser.
struct Player {
    client: McpClient,
    model: Model,
    app: App,
}

static IDLE: Mutex<Vec<Player>> = Mutex::new(Vec::new());

impl Player {
    fn start() -> Self {
        let model = Model::new();
        let app = App::new(["mcp", "--mode", "auto", "--allow-private", "--downloads", "saved"]).full_browser();
        let app = app.model(&model).args(UPLOADS.map(|name| format!("--file={FOLDER}/{name}")));
        Self { client: McpClient::start(&app), model, app }
    }

    /// Keeps it for another case, unless this one has left more than a single tab that can be navigated.
    fn release(mut self, site: &Site) {
        // A static is never dropped, which would leave the temporary folders behind.
        extern "C" fn close_idle() {
            // The exiting thread has already lost its thread-local storage, which a channel needs.
            drop(thread::spawn(|| IDLE.lock().unwrap().drain(..).for_each(|player| player.client.hang_up())).join());
        }
        static AT_EXIT: Once = Once::new();
        // SAFETY: `close_idle` is a plain function that lives as long as the process.
        AT_EXIT.call_once(|| assert_eq!(unsafe { libc::atexit(close_idle) }, 0));

        let page = self.client.tool("navigate", json!({"url": site.url("nothing")})).unwrap_or_else(|error| error);
        if page.contains("Tab 1 of 1") && page.contains("Not found") {
            IDLE.lock().unwrap().push(self);
        }
    }

    /// Lists the saved downloads, and deletes them.
    fn take_downloads(&self) -> Vec<String> {
        let files = fs::read_dir(self.app.folder().join("saved")).into_iter().flatten().map(Result::unwrap);
        let files = files.inspect(|file| fs::remove_file(file.path()).unwrap());
        let mut names: Vec<_> = files.map(|file| file.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn play(case: &Case) {
    let site = Site::serve(FOLDER);
    let idle = if case.fresh { None } else { IDLE.lock().unwrap().pop() };
    let mut player = idle.unwrap_or_else(Player::start);
    let task = json!({"goal": "Do the task.", "url": site.url(&case.page)});
    player.client.send("tools/call", json!({"name": "browse", "arguments": task}));
    let first = player.model.turn();
    let last = case.steps.iter().fold(first.clone(), |turn, step| step.play(&player.model, &first, turn));
    assert_eq!(site.await_reports(case.reports.len()), case.reports, "after:\n{}", last.fresh());
    player.model.reply(done("finished"));
    has(player.client.answer().to_string(), "Status: done");
    assert_eq!(site.reports(), case.reports);

    let saved = player.take_downloads();
    let fits =
        |(name, wanted): (&String, &String)| wanted.strip_prefix('*').map_or(name == wanted, |end| name.ends_with(end));
    assert!(saved.len() == case.downloads.len() && saved.iter().zip(&case.downloads).all(fits), "saved {saved:?}");
    player.release(&site);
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
            Self::See { see } => has(fresh, see.as_str().unwrap()),
            Self::Hidden { hidden } => lacks(fresh, hidden),
            Self::Unseen { unseen } => model.turns()[first.index..].iter().for_each(|turn| lacks(turn.fresh(), unseen)),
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
                has(turn.fresh(), until);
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
        call(&self.action, arguments.into())
    }
}
