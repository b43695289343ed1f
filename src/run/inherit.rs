//! The models, secrets, mode, limits and sites that a resumed or forked run takes over from its journal. Where those and
//! today's settings differ the stricter holds, and only a flag loosens.

use std::{collections::BTreeMap, path::Path};

use url::{Position, Url};

use super::origin::StartError;
use crate::{
    config::{Flags, Role, Settings},
    model::setup,
    protocol::{Access, Endpoint, EventKind, Limits, Mode, Models, SitePattern},
    replay::Recipe,
    store::journal::{self, Journal},
};

/// What a journal records of its run's settings, as they stood at its end.
struct StoredSettings {
    mode: Mode,
    limits: Limits,
    models: Models,
    /// The sites of each secret, by its name.
    secrets: BTreeMap<String, Vec<String>>,
}

/// Changes `settings` to those for going on from the run in `folder`. `picked` is the debugger's choice of model.
/// The error says what the run had that cannot be had now.
pub fn inherit(folder: &Path, flags: &Flags, picked: Option<&str>, settings: &mut Settings) -> Result<(), StartError> {
    let journal = Journal::open(folder)?;
    let Some(stored) = StoredSettings::read(&journal) else { return Ok(()) };

    let is_own = folder.starts_with(journal::runs(&settings.folders.data));
    let secrets = settings.secret_sources.inherit(&settings.browser.secrets, &stored.secrets, is_own);
    settings.browser.secrets = secrets?;
    // The debugger names the run's own model where the user picked none.
    let last = journal.kinds().rev().find_map(|kind| match kind {
        EventKind::ModelReady { model, .. } => Some(model.as_str()),
        _ => None,
    });
    take_models(stored.models, flags, picked.filter(|&picked| Some(picked) != last), settings)?;
    take_limits(stored.limits, flags, &mut settings.limits);
    let rank = |mode| [Mode::Supervised, Mode::Guarded, Mode::Auto].iter().position(|&it| it == mode);
    if flags.mode.is_none() && rank(stored.mode) < rank(settings.mode) {
        settings.mode = stored.mode;
    } else if flags.mode.is_none() && stored.mode != settings.mode {
        let (was, is) = (stored.mode, settings.mode);
        settings.warnings.push(format!("The run was in {was} mode, and goes on {is}. --mode {was} keeps it."));
    }
    Ok(())
}

impl StoredSettings {
    fn read(journal: &Journal) -> Option<Self> {
        let (mut stored, mut is_recorded) = (None::<Self>, false);
        for event in journal.entries.iter().map(|entry| &entry.event) {
            match (&event.kind, &mut stored) {
                (
                    EventKind::RunStarted { mode, limits, access, models, .. }
                    | EventKind::Reopened { mode, limits, access, models, .. },
                    _,
                ) => {
                    // Pages in the history may show a secret that an earlier part of the run had.
                    let (mut secrets, earlier) = stored.take().map(|it| (it.secrets, it.models)).unwrap_or_default();
                    let listed = || access.secrets.iter().filter_map(|secret| secret.split_once('@'));
                    listed().for_each(|(name, _)| drop(secrets.remove(name)));
                    listed().for_each(|(name, site)| secrets.entry(name.into()).or_default().push(site.into()));
                    is_recorded = models.is_some();
                    let models = models.as_deref().cloned().unwrap_or(earlier);
                    stored = Some(Self { mode: *mode, limits: *limits, models, secrets });
                }
                (EventKind::ModeChanged { mode }, Some(stored)) => stored.mode = *mode,
                (EventKind::ModelReady { model, endpoint, fallback: false }, Some(Self { models, .. }))
                    if event.source.parent.is_none() =>
                {
                    match models.roles.get_mut(Role::Executor.name()) {
                        Some(executor) => executor.clone_from(model),
                        None => models.name = Some(model.clone()),
                    }
                    models.endpoints.extend(endpoint.clone().map(|endpoint| (model.clone(), endpoint)));
                }
                // A journal with no `models` tells a role's model only by its calls.
                (EventKind::ModelRequested { model, .. } | EventKind::Consulted { model, .. }, Some(stored))
                    if !is_recorded
                        && Role::named(&event.source.role).is_some_and(|role| role != Role::Executor)
                        && stored.models.name.as_ref() != Some(model) =>
                {
                    stored.models.roles.insert(event.source.role.clone(), model.clone());
                }
                _ => {}
            }
        }
        stored
    }
}

/// What the journal records of `settings`.
pub(super) fn models(settings: &Settings) -> Option<Box<Models>> {
    let own = &settings.model;
    let mut models = Models {
        name: own.name.clone(),
        roles: own.roles.iter().map(|(role, name)| (role.name().into(), name.clone())).collect(),
        fallback: own.fallback.clone(),
        endpoints: BTreeMap::new(),
    };
    // With no classifier named, TypeSafe is one wherever it is set up.
    let typesafe = settings.fast.typesafe.as_ref().map(|provider| &provider.name);
    let names = own.name.iter().chain(own.roles.values()).chain(&own.fallback).chain(typesafe);
    models.endpoints.extend(names.filter_map(|name| Some((name.clone(), setup::endpoint(settings, name)?))));
    Some(Box::new(models))
}

/// A model that today's settings add is left out too, since it has not seen the run's pages.
fn take_models(stored: Models, flags: &Flags, picked: Option<&str>, settings: &mut Settings) -> Result<(), StartError> {
    let Models { mut name, roles, mut fallback, endpoints } = stored;
    let mut roles: BTreeMap<_, _> =
        roles.into_iter().filter_map(|(role, name)| Some((Role::named(&role)?, name))).collect();
    if flags.model.is_some() || picked.is_some() {
        roles.remove(&Role::Executor);
    }
    name.take_if(|_| flags.model.is_some());
    fallback.take_if(|_| flags.fallback_model.is_some());
    roles.retain(|&role, _| role != Role::Classifier || flags.classifier.is_none());

    let mut kept: Vec<_> = name.iter().chain(roles.values()).chain(&fallback).cloned().collect();
    if flags.classifier.is_none() && !roles.contains_key(&Role::Classifier) {
        settings.fast.typesafe.take_if(|provider| !endpoints.contains_key(&provider.name));
        kept.extend(settings.fast.typesafe.as_ref().map(|provider| provider.name.clone()));
    }
    for name in &kept {
        if let Some(endpoint @ Endpoint { provider, address }) = endpoints.get(name)
            && !setup::keep_endpoint(settings, name, endpoint)
        {
            return Err(format!(
                "The run used {name} at {address}, and your settings now send that name elsewhere. Give {provider} \
                 that address again, or choose another model with --model, --fallback-model or --classifier."
            )
            .into());
        }
    }

    roles.extend(picked.map(|name| (Role::Executor, name.into())));
    roles.extend(flags.classifier.clone().map(|name| (Role::Classifier, name)));
    let own = &mut settings.model;
    // A run that never had a model has nothing to keep.
    if name.is_some() || flags.model.is_some() || roles.contains_key(&Role::Executor) {
        (own.name, own.roles) = (flags.model.clone().or(name), roles);
        own.fallback = flags.fallback_model.clone().or(fallback);
    }
    Ok(())
}

/// A run that `continues` gets the stricter of its own rules and today's. A replay gets the recipe's.
pub(super) fn take_sites(
    from: &Recipe,
    flags: &Flags,
    continues: bool,
    settings: &mut Settings,
) -> Result<(), StartError> {
    let Access { allow_private, allow, block, profile, .. } = &from.access;
    settings.url.clone_from(&from.url);
    let sites = &mut settings.sites;
    if !continues {
        sites.allow_private |= allow_private;
    } else if *allow_private && !sites.allow_private {
        settings.warnings.push("The run had --allow-private, which holds only if you give it again.".into());
    } else {
        sites.allow_private &= *allow_private || flags.allow_private;
    }
    if flags.allow_site.is_empty() && !allow.is_empty() {
        sites.allow = if continues && !sites.allow.is_empty() { narrowed(from, &sites.allow)? } else { allow.clone() };
    }
    sites.block.retain(|site| !block.contains(site));
    sites.block.extend_from_slice(block);
    if let Some(profile) = profile.as_ref().filter(|_| settings.browser.profile.is_none()) {
        settings.warnings.push(format!("The run had the logins of --profile {profile}, and this one does not."));
    }
    Ok(())
}

/// The run's allowed sites that are allowed `now` too, or that the user opened themselves.
fn narrowed(from: &Recipe, now: &[String]) -> Result<Vec<String>, StartError> {
    let stored = &from.access.allow;
    let patterns = |texts: &[String]| texts.iter().map(|text| SitePattern::parse(text)).collect::<Result<Vec<_>, _>>();
    let mut both: Vec<_> =
        SitePattern::intersection(&patterns(stored)?, &patterns(now)?).iter().map(SitePattern::to_string).collect();
    for url in from.said.iter().filter_map(|said| Url::parse(said).ok()) {
        let site = url[Position::BeforeHost..Position::AfterPort].to_owned();
        if stored.contains(&site) && !both.contains(&site) {
            both.push(site);
        }
    }
    // An empty list would allow every site.
    if both.is_empty() {
        let (stored, now) = (stored.join(", "), now.join(", "));
        return Err(
            format!("The run allowed only {stored}, and your settings only {now}. Choose with --allow-site.").into()
        );
    }
    Ok(both)
}

fn take_limits(stored: Limits, flags: &Flags, limits: &mut Limits) {
    fn lower<T: PartialOrd + Copy>(flagged: bool, stored: Option<T>, now: Option<T>) -> Option<T> {
        stored.filter(|&stored| !flagged && now.is_none_or(|now| stored < now)).or(now)
    }
    let now = *limits;
    *limits = Limits {
        max_steps: flags.max_steps.unwrap_or(now.max_steps.min(stored.max_steps)),
        max_cost: flags.max_cost.unwrap_or(now.max_cost.min(stored.max_cost)),
        max_seconds: lower(flags.max_time.is_some(), stored.max_seconds, now.max_seconds),
        max_run_cost: lower(flags.max_run_cost.is_some(), stored.max_run_cost, now.max_run_cost),
        max_day_cost: lower(flags.max_day_cost.is_some(), stored.max_day_cost, now.max_day_cost),
    };
}
