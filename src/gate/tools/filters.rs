//! Keeps an action within a library user's filters: it neither reveals what they hide, nor reaches an element that they
//! drop by some way that needs no tag.

use crate::{
    config::Filters,
    gate::{BrowserError, MarkdownError, session::driver::Driver},
    protocol::{Action, ActionKind, ElementKind, Observation, Outcome, plain, shorten},
};

const MAX_SAMPLES: usize = 8;
/// These leave an element without using it.
const LEAVING_KEYS: [&str; 3] = ["tab", "shift+tab", "escape"];

pub async fn act(
    driver: &mut dyn Driver,
    filters: &Filters,
    action: &Action,
    seen: &Observation,
) -> Result<Outcome, BrowserError> {
    if filters.is_empty() {
        return driver.act(action, seen).await;
    }
    if reaches_dropped(driver, filters, action).await? {
        return Ok(Outcome::failed(format!("Could not {}: it could reach an element that has no tag.", action.tool)));
    }
    // The same sentences are in its text, which is filtered.
    let outcome = Outcome { effects: Vec::new(), ..driver.act(action, seen).await? };
    let text = match action.kind() {
        // The browser has filtered it, before cutting it into parts.
        ActionKind::Read { .. } if outcome.ok => return Ok(outcome),
        ActionKind::Find { text, .. } => return redo_find(driver, filters, text, outcome).await,
        _ => filters.text(&seen.url, &seen.title, outcome.text),
    };
    Ok(Outcome { text, ..outcome })
}

async fn reaches_dropped(driver: &mut dyn Driver, filters: &Filters, action: &Action) -> Result<bool, BrowserError> {
    let submits = match action.kind() {
        ActionKind::ClickAt { .. } | ActionKind::PageTool { .. } | ActionKind::SavePdf => return Ok(true),
        ActionKind::Drag { to_id, .. } => return Ok(to_id.is_none()),
        ActionKind::Press { key } => {
            let key = key.replace(' ', "").to_lowercase();
            if LEAVING_KEYS.contains(&key.as_str()) {
                return Ok(false);
            }
            key.ends_with("enter") || key.ends_with("return")
        }
        ActionKind::Type { submit: Some(true), .. } => true,
        _ => return Ok(false),
    };
    let page = driver.observe().await?;
    let filtered = filters.page(page.clone());
    let Some(target) = action.target().or(page.focus).and_then(|tag| page.element(tag)) else { return Ok(false) };
    // Enter in a field presses its form's first button.
    let button = page.elements.iter().find(|it| it.submits && it.kind != ElementKind::Field && it.form == target.form);
    let button = button.filter(|_| submits && target.submits && target.kind == ElementKind::Field);
    Ok([target].into_iter().chain(button).any(|element| filtered.element(element.tag).is_none()))
}

/// The page's own count and samples come from its whole text, cut anywhere, so they are made anew from filtered lines.
async fn redo_find(
    driver: &mut dyn Driver,
    filters: &Filters,
    wanted: &str,
    outcome: Outcome,
) -> Result<Outcome, BrowserError> {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let wanted = words(wanted).to_lowercase();
    let content = match driver.markdown().await {
        Err(MarkdownError::Browser(error)) => return Err(error),
        content => content.unwrap_or_default().replace("**", ""),
    };
    let screen = filters.page(driver.observe().await?).body();
    let samples = |text: &str| -> Vec<String> {
        text.lines().map(words).filter_map(|line| sample(&line, &wanted)).take(MAX_SAMPLES).collect()
    };
    // The main content leaves out menus and footers.
    let samples = Some(samples(&content)).filter(|found| !found.is_empty()).unwrap_or_else(|| samples(&screen));
    if wanted.is_empty() || samples.is_empty() {
        return Ok(Outcome { ok: false, text: "Could not find: that text is not on the page.".into(), ..outcome });
    }
    let list: String = samples.iter().map(|sample| format!("\n- {sample}")).collect();
    Ok(Outcome { ok: true, text: format!("Lines that have it:{list}"), ..outcome })
}

/// The part of `line` around `wanted`, which is in lower case.
fn sample(line: &str, wanted: &str) -> Option<String> {
    let lower = line.to_lowercase();
    let before = lower[..lower.find(wanted)?].chars().count();
    Some(plain(&shorten(&line.chars().skip(before.saturating_sub(40)).collect::<String>(), 150)))
}
