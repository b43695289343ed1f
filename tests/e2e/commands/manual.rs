//! Completions and the man page, which must come out whatever the settings hold.

use std::{fs, process::Command};

use crate::support::{App, has};

fn with_broken_settings(args: &[&str]) -> String {
    let app = App::new(args.iter().copied()).env("WEBAGENT_MODE", "no such mode");
    fs::write(app.home().join("config.toml"), "[[[").unwrap();
    app.run().exits(0).stdout
}

#[test]
fn bash_completes_each_part_of_a_command_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("script"), with_broken_settings(&["completions", "bash"])).unwrap();
    let complete = r#". ./script; COMP_WORDS=(webagent-tui "$@"); COMP_CWORD=$#
        $(complete -p webagent-tui | sed 's/.*-F \([^ ]*\).*/\1/') webagent-tui "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"
        echo "${COMPREPLY[@]}""#;
    for (line, offered) in [("doc", "doctor"), ("run --js", "--json"), ("run --mode g", "guarded")] {
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", complete, "bash"]).args(line.split(' ')).current_dir(&folder).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), offered, "{line}");
    }
}

#[test]
fn other_shells_get_their_own_script() {
    has(with_broken_settings(&["completions", "zsh"]), "#compdef webagent-tui");
    has(with_broken_settings(&["completions", "fish"]), "complete -c webagent-tui");
}

#[test]
fn the_man_page_covers_the_help() {
    let page = with_broken_settings(&["man"]).replace("\\-", "-");
    let help = with_broken_settings(&["--help"]);
    let commands = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands = commands.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let options = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let (commands, options): (Vec<_>, Vec<_>) = (commands.filter(|name| *name != "help").collect(), options.collect());
    assert!(commands.contains(&"doctor") && options.contains(&"max-cost"), "{help}");
    commands.iter().for_each(|name| has(&page, &format!("\\fB{name}\\fR")));
    options.iter().chain(&["markdown"]).for_each(|name| has(&page, &format!("\\fB--{name}")));
}
