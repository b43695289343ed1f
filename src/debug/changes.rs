//! What changed in the request since the step before, and where a provider's cache had to stop.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{
    Timeline, provider_json,
    request_text::{RequestText, Tone},
};
use crate::{protocol::BlobId, store::journal::ReadError};

/// After this long, a diff is shown without being minimised further.
const DIFF_TIMEOUT: Duration = Duration::from_millis(50);
const CACHE_BREAK: &str = "▼ The cached prefix breaks here";

/// A request's sections, in the order in which a provider reads them.
struct RequestSections<'a> {
    model: String,
    options: String,
    tools: String,
    instructions: String,
    history: Vec<&'a BlobId>,
    page: String,
    /// How many messages precede `history`.
    offset: usize,
}

impl RequestText {
    pub fn changes(timeline: &Timeline, index: usize) -> Self {
        Self::of(timeline, index, |sheet, _| {
            let Some(before) = timeline.asked_before(index) else {
                sheet.add_text(Tone::Quiet, "This is its first request, so all of it is new.");
                return Ok(());
            };
            if timeline.messages(index).is_empty() || timeline.messages(before).is_empty() {
                let [old, new] = [before, index].map(|at| timeline.body(at).map(|body| provider_json::outline(&body)));
                match old.and_then(|old| Ok((old, new?))) {
                    Ok((old, new)) if old == new => {
                        sheet.add_text(Tone::Plain, "The request is the same as the one before.")
                    }
                    Ok((old, new)) => sheet.add_diff(&old, &new, false),
                    Err(error) => sheet.add_text(Tone::Missing, &error.to_string()),
                }
                return Ok(());
            }
            let (old, new) = (RequestSections::read(timeline, before)?, RequestSections::read(timeline, index)?);
            let read = |id: &BlobId| {
                timeline.journal.json::<Value>(id).map(|message| provider_json::without_cache_marks(&message))
            };
            let same =
                |(old, new): &(&&BlobId, &&BlobId)| old == new || read(old).is_ok_and(|old| Ok(old) == read(new));
            let kept = old.history.iter().zip(&new.history).take_while(same).count();
            let transcript = |ids: &[&BlobId]| -> Result<String, ReadError> {
                let line = |message: Value| {
                    format!("{}: {}\n", provider_json::role(&message), provider_json::text_of(&message))
                };
                ids.iter().map(|id| read(id).map(line)).collect()
            };
            let (removed, added) = (transcript(&old.history[kept..])?, transcript(&new.history[kept..])?);
            let sections = [
                ("Model", &old.model, &new.model),
                ("Tools", &old.tools, &new.tools),
                ("Instructions", &old.instructions, &new.instructions),
                ("History", &removed, &added),
                ("Page", &old.page, &new.page),
                ("Options", &old.options, &new.options),
            ];
            let rewritten = kept < old.history.len();
            let broken =
                sections[..5].iter().position(|(name, old, new)| old != new || (*name == "History" && rewritten));
            let position = kept + new.offset + 1;
            sheet.add_text(
                Tone::Plain,
                &match broken.map(|at| sections[at].0) {
                    None => "The prompt is the same as the one before, so all of it can be cached.".into(),
                    Some("History") if rewritten => {
                        format!("The cached prefix broke early, at message {position}, which was rewritten.")
                    }
                    Some("History" | "Page") => {
                        format!("The cached prefix holds up to message {position}, where the last page was.")
                    }
                    Some(name) => format!("The cached prefix broke early, at the {}.", name.to_lowercase()),
                },
            );
            if let Some(usage) = timeline.reply(index).map(|(reply, _)| reply.usage).filter(|usage| usage.input > 0) {
                sheet.add_text(
                    Tone::Quiet,
                    &format!("The provider had {} of {} tokens cached.", usage.cached, usage.input),
                );
            }
            for (at, (name, old, new)) in sections.into_iter().enumerate() {
                if old != new {
                    sheet.heading(name);
                    sheet.add_diff(old, new, broken == Some(at));
                } else if name == "Page" {
                    sheet.heading(name);
                    sheet.add_text(Tone::Quiet, "Its text is the same.");
                }
            }
            Ok(())
        })
    }

    /// The changed lines, with one on either side. `breaks` marks the first.
    fn add_diff(&mut self, old: &str, new: &str, mut breaks: bool) {
        let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
        for (index, group) in diff.grouped_ops(1).iter().enumerate() {
            if index > 0 {
                self.add_text(Tone::Quiet, "  …");
            }
            for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let (tone, sign) = match change.tag() {
                    ChangeTag::Equal => (Tone::Quiet, ' '),
                    ChangeTag::Delete => (Tone::Removed, '-'),
                    ChangeTag::Insert => (Tone::Added, '+'),
                };
                if tone != Tone::Quiet && std::mem::take(&mut breaks) {
                    self.add_text(Tone::Break, CACHE_BREAK);
                }
                self.add_text(tone, &format!("{sign} {}", change.value()));
            }
        }
    }
}

impl<'a> RequestSections<'a> {
    fn read(timeline: &'a Timeline, index: usize) -> Result<Self, ReadError> {
        let read = |id: &BlobId| timeline.journal.json::<Value>(id);
        let head = timeline.asked(index).map(|asked| read(&asked.request.head)).transpose()?.unwrap_or_default();
        let mut history = timeline.messages(index);
        let page = history.pop().map(read).transpose()?.map(|page| provider_json::text_of(&page)).unwrap_or_default();
        let first = history.first().map(|id| read(id)).transpose()?.filter(provider_json::is_instructions);
        let offset = history.drain(..usize::from(first.is_some())).len();
        let apart = ["model", "instructions", "system", "tools"];
        let options = head.as_object().into_iter().flatten().filter(|(name, _)| !apart.contains(&name.as_str()));
        let tools = head["tools"].as_array().into_iter().flatten();
        Ok(Self {
            model: provider_json::text_of(&head["model"]),
            options: options.map(|(name, value)| format!("{name} = {value}\n")).collect(),
            tools: tools.map(|tool| format!("{}\n", provider_json::without_cache_marks(tool))).collect(),
            instructions: provider_json::instructions(&head)
                .or(first.as_ref().map(provider_json::text_of))
                .unwrap_or_default(),
            history,
            page,
            offset,
        })
    }
}
