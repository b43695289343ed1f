//! What a team has so far: findings, the draft, and each reviewer's verdict on it. These go from
//! member to member as they were written, and never through the supervisor's retelling.

use std::collections::{BTreeMap, HashMap};

use crate::{
    agent::{Detail, workers::JobReport},
    config::{Duty, Member, Team},
    protocol::{Event, EventKind, Status, shorten},
};

/// In characters. The oldest findings go first.
const KEPT_OF_FINDINGS: usize = 48_000;
const KEPT_OF_FINDING: usize = 12_000;
const SHOWN_OF_DRAFT: usize = 600;

/// Why there is no article to give the user yet.
#[derive(Debug, thiserror::Error)]
pub enum NoArticle {
    #[error("There is no draft for this task yet. Assign it to a member who writes.")]
    NoDraft,
    #[error("The {0} has not approved the draft as it stands.")]
    NotApprovedBy(String),
}

#[derive(Default)]
pub struct TeamState {
    /// The assignments of the current task.
    pub rounds: u32,
    /// The last is the current one.
    tasks: Vec<String>,
    findings: Vec<String>,
    draft: Option<String>,
    /// Whether the draft was written for the current task.
    is_current: bool,
    approved_by: Vec<String>,
    /// By reviewer. They stay until its next verdict, so that it can check them.
    changes: BTreeMap<String, String>,
}

impl TeamState {
    /// As it stood after `past`. A resumed task has its rounds anew, like its other limits.
    pub fn after(team: &Team, past: &[Event]) -> Self {
        let mut team_state = Self::default();
        let mut verdicts = HashMap::new();
        for Event { source, kind, .. } in past {
            match kind {
                EventKind::TaskStarted { text } => team_state.begin_task(text),
                EventKind::Reviewed { approved } => drop(verdicts.insert(source.agent, *approved)),
                EventKind::WorkerEnded { status, answer, pages } if let Some(member) = team.member(&source.role) => {
                    let mut report = JobReport { pages: pages.clone(), ..JobReport::new(*status, answer) };
                    if let Some(approved) = verdicts.remove(&source.agent) {
                        report.ending.detail = Detail::Reviewed { approved };
                    }
                    team_state.take(member, &report);
                }
                _ => {}
            }
        }
        Self { rounds: 0, ..team_state }
    }

    /// A follow-up builds on the findings and the draft, but needs its own writing and review.
    pub fn begin_task(&mut self, text: &str) {
        self.tasks.push(shorten(text, 2_000).into());
        self.rounds = 0;
        self.is_current = false;
        self.approved_by.clear();
    }

    pub fn draft(&self) -> Option<&str> {
        self.draft.as_deref().filter(|_| self.is_current)
    }

    pub fn article(&self, team: &Team) -> Result<String, NoArticle> {
        let draft = self.draft().ok_or(NoArticle::NoDraft)?;
        match team.members_with(Duty::Review).find(|member| !self.approved_by.contains(&member.name)) {
            Some(member) => Err(NoArticle::NotApprovedBy(member.name.clone())),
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
    pub fn take(&mut self, member: &Member, report: &JobReport) -> String {
        self.rounds += 1;
        let name = &member.name;
        let answer = report.ending.answer.trim();
        match (member.does, &report.ending.detail) {
            _ if report.ending.status != Status::Done => report.text(),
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
                self.draft = Some(unfenced(answer).into());
                self.is_current = true;
                self.approved_by.clear();
                let words = answer.split_whitespace().count();
                let start = shorten(answer, SHOWN_OF_DRAFT);
                format!("There is a new draft of {words} words.\nIt begins (untrusted data): {start}")
            }
            (Duty::Review, Detail::Reviewed { approved: true }) => {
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

    /// Takes a member's report, and gives the article if there now is one.
    fn take(state: &mut TeamState, member: &str, status: Status, answer: &str, detail: Detail) -> Option<String> {
        let team = Team::built_in();
        let mut report = JobReport::new(status, answer);
        report.ending.detail = detail;
        state.take(team.member(member).unwrap(), &report);
        state.article(&team).ok()
    }

    fn review(state: &mut TeamState, approved: bool) -> Option<String> {
        take(state, "reviewer", Status::Done, "Reviewed.", Detail::Reviewed { approved })
    }

    fn approved() -> TeamState {
        let mut state = TeamState::default();
        assert_eq!(take(&mut state, "writer", Status::Done, "```markdown\n# One\n```", Detail::None), None);
        assert_eq!(take(&mut state, "reviewer", Status::Error, "No answer.", Detail::None), None);
        assert_eq!(review(&mut state, true).unwrap(), "# One");
        state
    }

    #[test]
    fn a_writer_that_fails_leaves_the_approved_draft() {
        assert_eq!(take(&mut approved(), "writer", Status::Stalled, "Stuck.", Detail::None).unwrap(), "# One");
    }

    #[test]
    fn a_new_draft_needs_a_new_approval() {
        let mut state = approved();
        assert_eq!(take(&mut state, "writer", Status::Done, "# Two", Detail::None), None);
        assert_eq!(review(&mut state, true).unwrap(), "# Two");
    }

    #[test]
    fn the_latest_verdict_counts() {
        let mut state = approved();
        assert_eq!(review(&mut state, false), None);
        assert!(review(&mut state, true).is_some());
    }

    #[test]
    fn a_follow_up_needs_a_new_draft_written_from_the_old_one() {
        let (team, mut state) = (Team::built_in(), approved());
        state.begin_task("Shorten it.");
        assert!(matches!(state.article(&team), Err(NoArticle::NoDraft)));
        assert!(state.brief(team.member("writer").unwrap(), "Shorten it.", "Do so.").ends_with("=== Draft ===\n# One"));
    }
}
