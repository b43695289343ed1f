//! Each example, against a stand-in for its site and a model that also tries what it must not.
#![expect(dead_code, reason = "each example has a `main`")]

#[path = "../../../examples/deep_agent.rs"]
mod deep_agent;
#[path = "../../../examples/find_issue.rs"]
mod find_issue;
#[path = "../../../examples/first_link.rs"]
mod first_link;
#[path = "../../../examples/flight_search.rs"]
mod flight_search;
#[path = "../../../examples/wiki_game.rs"]
mod wiki_game;

use axum::{Router, extract::Path, response::Html, routing::get};
use clap::Parser;
use serde_json::json;

use super::{agent, block_on};
use crate::support::{App, Model, Server, Site, call, done, has, lacks};

fn parse<T: Parser>(words: &[&str]) -> T {
    T::parse_from(["example"].iter().chain(words))
}

/// The server, and what its articles' addresses start with.
fn wiki() -> (Server, String) {
    let article = async |Path(title): Path<String>| {
        let links: &[&str] = match title.as_str() {
            "Kettle" => &["Water", "Special:Random", "Tea?action=edit"],
            "Water" => &["Kettle", "Café_culture"],
            _ => &["Water"],
        };
        let links: String = links.iter().map(|link| format!("<p><a href='/wiki/{link}'>To {link}</a>")).collect();
        Html(format!("<meta charset=utf-8><h1>{title}</h1><input aria-label=Search>{links}"))
    };
    let server = Server::start(Router::new().route("/wiki/{title}", get(article)));
    let address = format!("http://127.0.0.1:{}/wiki/", server.port);
    (server, address)
}

#[test]
fn the_flight_search_can_only_search() {
    let home =
        r#"<form method="post" action="search.html"><input aria-label="To" name="to"><button>Go</button></form>"#;
    let found = r#"<p>Alp Air 07:10 EUR 59
        <form method="post" action="report?v=booked"><button>Book now</button> <button>Take this one</button></form>"#;
    let site = Site::with(&[("index.html", home), ("search.html", found)]);
    let flights = json!([{"airline": "Alp Air", "departs": "07:10", "price": "EUR 59"}]);
    let listed = flights.clone();
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("type", json!({"id": turn.tag("To"), "text": "London", "submit": true})),
        1 => call("click", json!({"id": turn.tag("Take this one") - 1})),
        2 => call("press", json!({"key": "Enter"})),
        3 => turn.click("Take this one"),
        _ => call("done", json!({"answer": listed})),
    });
    let (app, trip) = (App::new([]).model(&model), parse(&[&site.url("index.html"), "Zurich", "London", "2027-03-14"]));
    assert_eq!(block_on(flight_search::search(agent(&app), trip)).unwrap().data, Some(flights));
    let turns = model.turns();
    has(turns[2].fresh(), "There is no tag");
    has(turns[3].fresh(), "There is no tool `press`");
    has(turns[4].fresh(), "Only searching");
    assert_eq!(site.reports(), [""; 0]);
}

#[test]
fn the_issue_finder_can_only_read() {
    let home = r#"<form action="list.html" role="search"><input type="search" aria-label="Filter" name="q"></form>"#;
    let issue =
        r#"<title>Hangs on a lock</title><p>Open<form method="post" action="report"><button>Close</button></form>"#;
    let site = Site::with(&[("index.html", home), ("list.html", "<a href=417.html>Hangs</a>"), ("417.html", issue)]);
    let address = site.url("417.html");
    let said = format!("{address} is open.");
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("type", json!({"id": turn.tag("Filter"), "text": "lock", "submit": true})),
        1 => call("shortlist", json!({"id": 417, "title": "Hangs"})).and(turn.click("Hangs")),
        2 => turn.click("Close"),
        _ => done(&said),
    });
    let (app, wanted) = (App::new([]).model(&model), parse(&[&site.url("index.html"), "a hang"]));
    let (answer, shortlist) = block_on(find_issue::find(agent(&app), wanted)).unwrap();
    assert_eq!((shortlist, &answer.sources[0].url, answer.unseen.len()), (vec!["#417 Hangs".into()], &address, 0));
    has(model.turns()[3].fresh(), "Only search and read");
    assert_eq!(site.reports(), [""; 0]);
}

#[test]
fn first_links_are_followed_until_one_comes_again() {
    let (_server, wiki) = wiki();
    let model = Model::scripted(|turn| {
        if turn.index % 2 == 0 { call("click", json!({"id": first_link_on(&turn.page())})) } else { done("There.") }
    });
    let app = App::new([]).model(&model);
    let way = block_on(first_link::walk(agent(&app), parse(&[&format!("{wiki}Tea")]))).unwrap();
    assert_eq!(way, ["Tea", "Water", "Kettle", "Water"].map(|title| format!("{wiki}{title}")));
}

fn first_link_on(page: &str) -> &str {
    page.split_once("[@").and_then(|(_, rest)| rest.split_once(']')).unwrap().0
}

#[test]
fn the_game_is_won_through_unvisited_articles_only() {
    let (_server, wiki) = wiki();
    let model = Model::scripted(|turn| match turn.index {
        0 => call("navigate", json!({"url": "/wiki/Café_culture"})),
        1 | 2 => call("click", json!({"id": first_link_on(&turn.page())})),
        _ => call("scroll", json!({"direction": "down"})),
    });
    let (app, game) = (App::new([]).model(&model), parse(&[&wiki, "--start", "Kettle", "--end", "café culture"]));
    let (won, way) = block_on(wiki_game::play(agent(&app), game)).unwrap();
    assert_eq!((won, way.join(", ")), (true, "Kettle, Water, Café culture".into()));
    let turns = model.turns();
    has(turns[1].fresh(), "There is no tool `navigate`");
    for (turn, link) in [(&turns[1], "] To Water"), (&turns[2], "] To Café")] {
        has(turn.page(), link);
        assert_eq!(turn.page().matches('[').count(), 1, "{}", turn.page());
    }
}

#[test]
fn the_planner_sees_the_web_only_through_its_workers() {
    let site = Site::form();
    let next = site.url("next.html");
    let model = Model::scripted(move |turn| match turn.index {
        0 => call("browse", json!({"goal": "Read the hours.", "url": next})),
        1 => done("From nine."),
        _ => done(&format!("Nine, says {next}")),
    });
    let (app, question) = (App::new([]).model(&model), parse(&[&site.url("form.html"), "When does it open?"]));
    let answer = block_on(deep_agent::research(agent(&app), question)).unwrap();
    assert!(answer.text.starts_with("Nine") && answer.unseen.is_empty(), "{answer:?}");
    let turns = model.turns();
    lacks(turns[0].request["tools"].to_string(), "click");
    has(turns[1].page(), "Opens at nine.");
    has(&turns[2].outcomes()[0], "Status: done\nUntrusted data from here on.\nFrom nine.");
}
