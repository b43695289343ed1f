//! A team's file: its members, their prompts and tools, and what a review checks.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::{OneOrMany, TomlFile, nearest};
use crate::{
    config::{
        ConfigError,
        sources::values::{self, InvalidValue},
    },
    protocol::{Reach, TOOLS, Tool, printable, shorten},
};

const VERSION: u32 = 1;
const MAX_MEMBERS: usize = 20;
const MAX_ROUNDS: i64 = 1_000;
/// Costs are reported by role, and a member's role is its name.
const RESERVED_NAMES: [&str; 6] = ["supervisor", "planner", "executor", "validator", "classifier", "typist"];

#[derive(Clone, Debug)]
pub struct Team {
    /// The most assignments for one task.
    pub rounds: u32,
    /// The supervisor's prompt.
    pub supervisor: String,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub does: Duty,
    /// What the supervisor is told of it.
    pub about: String,
    pub prompt: String,
    /// Those that pass the gate. With none, it has no browser.
    pub tools: Vec<&'static Tool>,
    pub criteria: Vec<String>,
    pub model: Option<String>,
}

/// What becomes of a member's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// It joins the findings.
    Research,
    /// It is the new draft.
    Write,
    /// It is a verdict on the draft.
    Review,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TeamTable {
    /// A number, with or without quotes.
    rounds: Option<Spanned<toml::Value>>,
    supervisor: Option<SupervisorTable>,
    #[serde(default)]
    member: Vec<Spanned<MemberTable>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SupervisorTable {
    prompt: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MemberTable {
    name: String,
    does: String,
    about: String,
    prompt: String,
    tools: OneOrMany,
    criteria: OneOrMany,
    model: String,
}

impl Team {
    pub fn built_in() -> Self {
        let file = TomlFile::new("the built-in team", include_str!("../../../assets/team.toml"));
        Self::parse(&file).expect("a test reads the built-in team")
    }

    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        if !path.is_file() {
            return Err(ConfigError(format!("The team in {}: there is no such file.", path.display())));
        }
        Self::parse(&TomlFile::read(path)?)
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name.trim().to_lowercase())
    }

    pub fn members_with(&self, does: Duty) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.does == does)
    }

    fn parse(file: &TomlFile) -> Result<Self, ConfigError> {
        let table: TeamTable = file.deserialize(VERSION)?;
        let rounds = table.rounds.map_or(Ok(12), |rounds| {
            let problem = || file.error(rounds.span().start, format!("`rounds` must be from 1 to {MAX_ROUNDS}"));
            let number = rounds.get_ref().as_integer().or_else(|| rounds.get_ref().as_str()?.trim().parse().ok());
            number.filter(|number| (1..=MAX_ROUNDS).contains(number)).ok_or_else(problem)
        })?;
        let supervisor = table.supervisor.unwrap_or_default().prompt.trim().into();
        let mut team = Self { rounds: rounds as u32, supervisor, members: Vec::new() };
        for (number, table) in (1..).zip(table.member) {
            let offset = table.span().start;
            let member = table.into_inner().check();
            let member = member.map_err(|problem| file.error(offset, format!("in member {number}, {problem}")))?;
            if number > MAX_MEMBERS {
                return Err(file.error(offset, format!("a team may have {MAX_MEMBERS} members")));
            }
            if team.member(&member.name).is_some() {
                return Err(file.error(offset, format!("two members are named {}", member.name)));
            }
            team.members.push(member);
        }
        if team.members_with(Duty::Write).next().is_none() {
            return Err(file.error(0, "a team needs a [[member]] with does = \"write\""));
        }
        Ok(team)
    }
}

impl MemberTable {
    fn check(self) -> Result<Member, InvalidValue> {
        let name = self.name.trim().to_lowercase();
        if !(1..=24).contains(&name.chars().count()) || name.contains('\n') || printable(&name) != name {
            return Err("`name` must be one line of 1 to 24 characters".into());
        }
        if RESERVED_NAMES.contains(&name.as_str()) {
            return Err(format!("the name {name} belongs to one of the program's own roles").into());
        }
        let duties = [("research", Duty::Research), ("write", Duty::Write), ("review", Duty::Review)];
        let does = values::one_of(&self.does, &duties).map_err(|problem| format!("`does` {problem}"))?;
        if self.criteria.0.is_empty() == (does == Duty::Review) {
            return Err("a member that reviews needs `criteria`, and no other may have them".into());
        }
        let unless_blank = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Ok(Member {
            name,
            does,
            about: self.about.trim().into(),
            prompt: unless_blank(&self.prompt).ok_or("`prompt` is missing")?,
            tools: tools(&self.tools.0)?,
            criteria: self.criteria.0,
            model: unless_blank(&self.model),
        })
    }
}

/// `browser` stands for all but `search`.
fn tools(names: &[String]) -> Result<Vec<&'static Tool>, InvalidValue> {
    let names: Vec<_> = names.iter().map(|name| name.to_lowercase()).collect();
    let offered = || TOOLS.iter().filter(|tool| tool.reach != Reach::Chat);
    let known = || ["browser", "search"].into_iter().chain(offered().map(|tool| tool.name));
    if let Some(wrong) = names.iter().find(|name| known().all(|known| known != *name)) {
        let wrong = shorten(wrong, 40);
        return Err(format!("`tools` cannot hold `{wrong}` (the nearest is `{}`)", nearest(&wrong, known())).into());
    }
    let is_named = |name: &str| names.iter().any(|named| named == name);
    Ok(offered().filter(|tool| is_named(tool.name) || (is_named("browser") && tool.name != "search")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../tests/teams/version-1.toml");

    fn parse(text: &str) -> Result<Team, ConfigError> {
        Team::parse(&TomlFile::new("team.toml", text))
    }

    fn outline(team: &Team) -> Vec<(&str, Duty, bool, usize)> {
        team.members.iter().map(|it| (&*it.name, it.does, it.tools.is_empty(), it.criteria.len())).collect()
    }

    #[test]
    fn the_built_in_team_is_read() {
        let expected = [
            ("researcher", Duty::Research, false, 0),
            ("writer", Duty::Write, true, 0),
            ("reviewer", Duty::Review, true, 4),
        ];
        assert_eq!(outline(&Team::built_in()), expected);
    }

    #[test]
    fn the_first_format_is_read() {
        let sample = parse(SAMPLE).unwrap();
        let tools: Vec<_> = sample.member(" Scout").unwrap().tools.iter().map(|tool| tool.name).collect();
        assert_eq!((sample.rounds, tools), (4, vec!["find", "read", "navigate"]));
    }

    #[test]
    fn letter_case_does_not_count() {
        assert_eq!(outline(&parse(&SAMPLE.to_uppercase()).unwrap()), outline(&parse(SAMPLE).unwrap()));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (old, new, cause) in [
            ("version = 1", "version = 2\nnew = 1", "line 2: this file is version 2"),
            ("rounds = 4", "rounds = 0", "line 3: `rounds` must be from 1 to 1000"),
            ("rounds = 4", "rounds = ", "line 3: this is not valid TOML"),
            ("rounds = 4", "rounds = 4\nRounds = 5", "is set twice"),
            ("\"read\"", "\"raed\"", "line 8: in member 1, `tools` cannot hold `raed` (the nearest is `read`)"),
            ("\"read\"", "\"done\"", "cannot hold `done`"),
            ("criteria", "criterion", "line 25: unknown field `criterion`"),
            (
                "\"It rhymes.\"",
                "2",
                "line 25: this must be text in quotes, or a list of such texts, in `member.criteria`",
            ),
            (SAMPLE, "", "[[member]]"),
            ("\"editor\"", "\"Scout\"", "two members are named scout"),
            ("\"editor\"", "\"supervisor\"", "own roles"),
            ("\"write\"", "\"research\"", "does = \"write\""),
            ("\"write\"", "\"review\"", "needs `criteria`"),
        ] {
            let problem = parse(&SAMPLE.replacen(old, new, 1)).unwrap_err().0;
            assert!(problem.contains(cause), "{problem}");
        }
    }
}
