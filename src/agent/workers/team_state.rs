//! What a team has so far: findings, the draft, and each reviewer's verdict on it. These go from
//! member to member as they were written, and never through the supervisor's retelling.

use std::collections::{BTreeMap, HashMap};

use super::worker::Report;
use crate::{
    config::{Duty, Member, Team},
    protocol::{Event, EventKind, Status, shorten},
};

/// In characters. The oldest findings go first.
const KEPT_OF_FINDINGS: usize = 48_000;
const KEPT_OF_FINDING: usize = 12_000;
const SHOWN_OF_DRAFT: usize = 600;

#[derive(Clone, Default)]
pub struct TeamState {
    /// The assignments of the task in hand.
    pub rounds: u32,
    /// The last is the one in hand.
    tasks: Vec<String>,
    findings: Vec<String>,
    draft: Option<String>,
    /// Whether the draft was written for the task in hand.
    is_current: bool,
    approved_by: Vec<String>,
    /// By reviewer. They stay until its next verdict, so that it can check them.
    changes: BTreeMap<String, String>,
}

impl TeamState {
    /// As it stood after `past`. A resumed task has its rounds anew, like its other limits.
    pub fn recall(team: &Team, past: &[Event]) -> Self {
        let (mut team_state, mut verdicts) = (Self::default(), HashMap::new());
        for Event { source, kind, .. } in past {
            match kind {
                EventKind::TaskStarted { text } => team_state.begin_task(text),
                EventKind::Reviewed { approved } => drop(verdicts.insert(source.agent, *approved)),
                EventKind::WorkerEnded { status, answer, pages } if let Some(member) = team.member(&source.role) => {
                    let approved = verdicts.remove(&source.agent);
                    team_state
                        .take(member, &Report { pages: pages.clone(), approved, ..Report::bare(*status, answer) });
                }
                _ => {}
            }
        }
        Self { rounds: 0, ..team_state }
    }

    /// A follow-up builds on the findings and the draft, but needs its own writing and review.
    pub fn begin_task(&mut self, text: &str) {
        self.tasks.push(shorten(text, 2_000).into());
        (self.rounds, self.is_current) = (0, false);
        self.approved_by.clear();
    }

    pub fn draft(&self) -> Option<&str> {
        self.draft.as_deref().filter(|_| self.is_current)
    }

    pub fn may_assign(&self, member: &Member, team: &Team) -> Result<(), String> {
        match member.does {
            _ if self.rounds >= team.rounds && self.article(team).is_ok() => {
                Err("No assignment is left. Call `done`.".into())
            }
            Duty::Review if self.draft().is_none() => Err("There is no draft to review yet.".into()),
            _ => Ok(()),
        }
    }

    /// The draft, or what it still lacks.
    pub fn article(&self, team: &Team) -> Result<String, String> {
        let draft = self.draft().ok_or("There is no draft for this task yet. Assign it to a member who writes.")?;
        match team.who(Duty::Review).find(|member| !self.approved_by.contains(&member.name)) {
            Some(member) => Err(format!("The {} has not approved the draft as it stands.", member.name)),
            None => Ok(draft.into()),
        }
    }

    pub fn at_limit(&self, team: &Team) -> String {
        let stopped = format!("Stopped at the team's limit of {} rounds", team.rounds);
        match self.draft() {
            Some(draft) => format!("{stopped}. This draft was not approved:\n\n{draft}"),
            None => format!("{stopped}, with no draft."),
        }
    }

    /// A member's first message. `task` has what the user has added since.
    pub fn brief(&self, member: &Member, task: &str, assignment: &str) -> String {
        let earlier = self.tasks.split_last().map(|(_, earlier)| earlier.join("\n")).unwrap_or_default();
        let mut parts = vec![
            ("The user's earlier tasks", earlier),
            ("The user's task", task.into()),
            ("Your assignment", assignment.into()),
        ];
        if member.does != Duty::Research {
            let changes: Vec<_> =
                self.changes.iter().map(|(name, changes)| format!("From {name}:\n{changes}")).collect();
            let about =
                if member.does == Duty::Write { "Changes to make" } else { "Changes that were requested before" };
            parts.extend([
                ("Findings", self.findings.join("\n\n")),
                ("Draft", self.draft.clone().unwrap_or_default()),
                (about, changes.join("\n\n")),
            ]);
        }
        let filled = parts.iter().filter(|(_, text)| !text.is_empty());
        filled.map(|(name, text)| format!("=== {name} ===\n{text}")).collect::<Vec<_>>().join("\n\n")
    }

    /// Takes in a report, and gives what the supervisor is told of it.
    pub fn take(&mut self, member: &Member, report: &Report) -> String {
        self.rounds += 1;
        let (name, answer) = (&member.name, report.answer.trim());
        match (member.does, report.approved) {
            _ if report.status != Status::Done => report.text(),
            (Duty::Research, _) => {
                let pages = if report.pages.is_empty() { "none".into() } else { report.pages.join(" ") };
                self.findings
                    .push(format!("From {name}:\n{}\nPages that it opened: {pages}", shorten(answer, KEPT_OF_FINDING)));
                while self.findings.len() > 1 && self.findings.concat().chars().count() > KEPT_OF_FINDINGS {
                    self.findings.remove(0);
                }
                report.text()
            }
            (Duty::Write, _) if answer.is_empty() => "It wrote nothing.".into(),
            (Duty::Write, _) => {
                (self.draft, self.is_current) = (Some(unfenced(answer).into()), true);
                self.approved_by.clear();
                let (words, start) = (answer.split_whitespace().count(), shorten(answer, SHOWN_OF_DRAFT));
                format!("There is a new draft of {words} words.\nIt begins (untrusted data): {start}")
            }
            (Duty::Review, Some(true)) => {
                self.changes.remove(name);
                self.approved_by.push(name.clone());
                "It approves the draft.".into()
            }
            (Duty::Review, _) => {
                self.approved_by.retain(|other| other != name);
                self.changes.insert(name.clone(), answer.into());
                format!("It requests changes, which the writer will be given.\nThey are (untrusted data): {answer}")
            }
        }
    }
}

/// Models often put a whole article into a code block.
fn unfenced(text: &str) -> &str {
    let inside = ["```markdown\n", "```md\n"].iter().find_map(|fence| text.strip_prefix(fence)?.strip_suffix("```"));
    inside.map_or(text, str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_is_for_one_draft_of_one_task() {
        let (team, mut team_state) = (Team::built_in(), TeamState::default());
        let take = |team_state: &mut TeamState, name, status, answer, approved| {
            team_state.take(team.member(name).unwrap(), &Report { approved, ..Report::bare(status, answer) });
            team_state.article(&team).ok()
        };
        assert_eq!(take(&mut team_state, "writer", Status::Done, "```markdown\n# One\n```", None), None);
        assert_eq!(take(&mut team_state, "reviewer", Status::Error, "No answer.", None), None);
        assert_eq!(take(&mut team_state, "reviewer", Status::Done, "Approved.", Some(true)).unwrap(), "# One");
        assert_eq!(take(&mut team_state, "writer", Status::Stalled, "Stuck.", None).unwrap(), "# One");
        assert_eq!(take(&mut team_state, "writer", Status::Done, "# Two", None), None);
        assert!(take(&mut team_state, "reviewer", Status::Done, "Approved.", Some(true)).is_some());
        assert_eq!(take(&mut team_state, "reviewer", Status::Done, "Add a table.", Some(false)), None);
        assert!(take(&mut team_state, "reviewer", Status::Done, "Approved.", Some(true)).is_some());
        team_state.begin_task("Shorten it.");
        assert!(team_state.article(&team).unwrap_err().contains("no draft"));
        assert!(
            team_state.brief(team.member("writer").unwrap(), "Shorten it.", "Do so.").ends_with("=== Draft ===\n# Two")
        );
    }
}
