//! Runs a query in each frame of the page. A page with no frames takes one call.

use std::{sync::Arc, time::Duration};

use futures_util::future::{join_all, try_join_all};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    error::{PageError, PageResult},
    query::{Cleaner, MayRead, Query, Read},
    state::Shared,
    world::World,
};

const MAX_FRAMES: usize = 50;
/// A frame that is stuck must not hide what the others hold.
const FRAME_TIME: Duration = Duration::from_secs(2);
/// How often a frame may turn out to have compared a text that holds a secret.
const MAX_ROUNDS: usize = 8;

/// What `locators.js` says of one frame.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Report {
    pub origin: String,
    pub base: String,
    pub count: usize,
    pub values: Vec<Value>,
    pub near: Vec<String>,
    /// The first step that found nothing.
    pub step: usize,
    frames: Vec<u32>,
    hosts: usize,
    /// The texts that were compared with the script's.
    compared: Vec<String>,
}

pub type Reports = Vec<(Arc<World>, Report)>;

pub struct FrameSearch<'a> {
    shared: &'a Shared,
    query: &'a Query,
    cleaner: &'a Cleaner<'a>,
    /// The serial of the page's own world.
    document: u32,
    may_read: MayRead<'a>,
    /// Why a frame may not be read.
    pub left_out: Option<String>,
    /// The step at which the reports begin, since those before it only lead to a frame.
    pub first_step: usize,
}

impl<'a> FrameSearch<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        query: &'a Query,
        cleaner: &'a Cleaner<'a>,
        document: u32,
        may_read: MayRead<'a>,
    ) -> Self {
        Self { shared, query, cleaner, document, may_read, left_out: None, first_step: 0 }
    }

    pub async fn run(&mut self, main: Arc<World>) -> PageResult<Reports> {
        let Query { steps, read, one, .. } = self.query;
        let frame_step = |steps: &[Value]| steps.iter().position(|step| step["kind"] == "frame");
        let mut worlds = vec![main.clone()];
        if frame_step(steps).is_none() {
            let report = self.call(&main, steps, read, true).await?;
            if report.frames.is_empty() {
                return Ok(vec![(main, report)]);
            }
            worlds.extend(self.frames_in(report.frames.iter().map(|&number| (main.clone(), number)).collect()).await);
        }
        let mut steps = steps.clone();
        while let Some(at) = frame_step(&steps) {
            self.narrow(&mut worlds, &mut steps[..at]).await?;
            let holders = self.call_each(&worlds, &steps[..at], &Read::Number).await?;
            let numbers = |(world, report): &(Arc<World>, Report)| -> Vec<_> {
                report.values.iter().filter_map(|number| Some((world.clone(), number.as_u64()? as u32))).collect()
            };
            worlds = self.frames_in(holders.iter().flat_map(numbers).collect()).await;
            if worlds.is_empty() {
                return Ok(Vec::new());
            }
            steps.drain(..=at);
            self.first_step += at + 1;
        }
        self.narrow(&mut worlds, &mut steps).await?;
        if *one && worlds.len() > 1 {
            let mut reports = self.call_each(&worlds, &steps, &Read::Candidates).await?;
            if reports.iter().map(|(_, report)| report.count).sum::<usize>() != 1 {
                return Ok(reports);
            }
            reports.retain(|(_, report)| report.count == 1);
            worlds = reports.into_iter().map(|(world, _)| world).collect();
        }
        self.call_each(&worlds, &steps, read).await
    }

    /// The step that finds an element again, here or on a later page.
    pub async fn tagged(&self, world: Arc<World>, number: u32) -> PageResult<Reports> {
        let step = json!({"kind": "tag", "world": world.serial, "document": self.document, "number": number});
        let mut report = self.call(&world, std::slice::from_ref(&step), &self.query.read, false).await?;
        (self.may_read)(&report.origin).map_err(PageError::refused)?;
        for fields in report.values.iter_mut().filter_map(Value::as_object_mut) {
            fields.extend(step.as_object().cloned().unwrap_or_default());
        }
        Ok(vec![(world, report)])
    }

    /// The first `nth` counts through all the frames, and leaves only the one that has its match.
    async fn narrow(&self, worlds: &mut Vec<Arc<World>>, steps: &mut [Value]) -> PageResult<()> {
        let Some(at) = steps.iter().position(|step| step["kind"] == "nth").filter(|_| worlds.len() > 1) else {
            return Ok(());
        };
        let mut reports = self.call_each(worlds, &steps[..at], &Read::Count).await?;
        let total: usize = reports.iter().map(|(_, report)| report.count).sum();
        if total == 0 {
            return Ok(());
        }
        reports.retain(|(_, report)| report.count > 0);
        let place = steps[at]["place"].as_i64().unwrap_or_default();
        let mut left = usize::try_from(if place < 0 { place + total as i64 } else { place }).unwrap_or(total);
        for (world, report) in reports {
            (*worlds, steps[at]["place"]) = (vec![world], left.into());
            let Some(rest) = left.checked_sub(report.count) else { break };
            left = rest;
        }
        Ok(())
    }

    /// The worlds of these frame elements and of the frames in them, outermost first.
    async fn frames_in(&mut self, mut holders: Vec<(Arc<World>, u32)>) -> Vec<Arc<World>> {
        let (mut worlds, shared, argument) = (Vec::new(), self.shared, self.argument());
        let mut room = MAX_FRAMES;
        while !holders.is_empty() {
            holders.truncate(room);
            room -= holders.len();
            let listing = holders.iter().map(|(outer, number)| {
                tokio::time::timeout(
                    FRAME_TIME,
                    outer.call_in_frame::<Report>(shared, *number, "listFrames", argument.clone()),
                )
            });
            let listed = join_all(listing.collect::<Vec<_>>()).await;
            holders.clear();
            for (world, report) in listed.into_iter().flatten().flatten() {
                if let Err(refusal) = (self.may_read)(&report.origin) {
                    self.left_out = Some(refusal);
                    continue;
                }
                holders.extend(report.frames.iter().map(|&number| (world.clone(), number)));
                worlds.push(world);
            }
        }
        worlds
    }

    async fn call_each(&self, worlds: &[Arc<World>], steps: &[Value], read: &Read) -> PageResult<Reports> {
        let mut calls = Vec::new();
        for world in worlds {
            calls.push(async move {
                match self.call(world, steps, read, false).await {
                    // A frame that has just gone has no matches.
                    Err(PageError::Stale) if world.parent.is_some() => Ok((world.clone(), Report::default())),
                    report => report.map(|report| (world.clone(), report)),
                }
            });
        }
        try_join_all(calls).await
    }

    /// No secret's value is sent to a page. It says which texts it compared, and is told what to use for those that hold one.
    async fn call(&self, world: &World, steps: &[Value], read: &Read, alone: bool) -> PageResult<Report> {
        let mut argument = self.argument();
        argument["steps"] = steps.into();
        argument["read"] = json!(read);
        argument["read"]["force"] = self.shared.settings.filters.is_empty().into();
        argument["alone"] = alone.into();
        argument["world"] = world.serial.into();
        argument["one"] = (self.query.one && *read != Read::Count).into();
        for _ in 0..MAX_ROUNDS {
            let report: Report = world.call("locate", argument.clone()).await?;
            let report = world.retry_with_closed_roots(report, |report| report.hosts, "locate", &argument).await?;
            let cleaned = report.compared.iter().map(|text| (text, self.cleaner.text(text)));
            let changed: Vec<_> = cleaned.filter(|(text, clean)| *text != clean).map(|pair| json!(pair)).collect();
            match argument["replaced"].as_array_mut() {
                Some(replaced) if !changed.is_empty() => replaced.extend(changed),
                _ => return Ok(report),
            }
        }
        Err(PageError::refused("the page keeps changing"))
    }

    fn argument(&self) -> Value {
        let Query { epoch, explain, .. } = self.query;
        let replaced = self.cleaner.hides_text().then(|| json!([]));
        json!({"epoch": epoch, "explain": explain, "document": self.document, "replaced": replaced})
    }
}
