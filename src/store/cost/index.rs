//! The file that caches every run's entries. It is packed, since JSON for a few hundred thousand calls takes longer to
//! parse than the dashboard may take to open. Whatever is wrong with it, it is made again from the journals.
//! It holds no task, so it has none to forget when a run is deleted.

use std::{
    fs::{self, File, Metadata},
    hash::{DefaultHasher, Hasher},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Entry, Kind, Run, Summary};
use crate::protocol::{Status, Usage, Usd};

/// A change to the layout, or to what `scan` makes of a journal, needs a new number.
const HEAD: &[u8] = b"webagent-tui cost index 3\n";
const STATUSES: [Option<Status>; 7] = [
    None,
    Some(Status::Done),
    Some(Status::Failed),
    Some(Status::Stalled),
    Some(Status::Limit),
    Some(Status::Error),
    Some(Status::Interrupted),
];

/// Tells whether a journal has changed since it was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    bytes: u64,
    /// In nanoseconds.
    modified: u64,
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Self { bytes: file.len(), modified: modified.unwrap_or_default().as_nanos() as u64 }
    }
}

pub type Stamped = (Stamp, Arc<Run>);

pub fn path(data: &Path) -> PathBuf {
    data.join("cost-index")
}

/// An index in an earlier layout holds the start of every task.
pub fn delete_if_outdated(data: &Path) -> io::Result<()> {
    let mut head = [0; HEAD.len()];
    match File::open(path(data)).and_then(|mut file| file.read_exact(&mut head)) {
        Ok(()) if head != HEAD => fs::remove_file(path(data)),
        _ => Ok(()),
    }
}

pub fn pack(runs: &[Stamped]) -> Vec<u8> {
    let mut out = Writer(HEAD.to_vec());
    out.numbers([runs.len() as u64]);
    for (stamp, run) in runs {
        let Summary { name, start, task_offset, site, model, steps, status, ended, pruned, cost: _, folder: _ } =
            &run.summary;
        out.numbers([stamp.bytes, stamp.modified, *start, (*steps).into(), code(*status)]);
        out.numbers([(*ended).into(), (*pruned).into(), task_offset.map_or(0, |offset| offset + 1)]);
        out.numbers([run.names.len(), run.tasks.len(), run.entries.len()].map(|count| count as u64));
        [name, site, model].into_iter().chain(&run.names).for_each(|text| out.text(text));
        run.tasks.iter().for_each(|status| out.numbers([code(*status)]));
        let mut before = *start;
        for Entry { at, kind, model, site, role, task, usage, cost } in &run.entries {
            let flags = u64::from(*kind == Kind::NoCall) | u64::from(cost.is_some()) << 1;
            out.numbers([at.wrapping_sub(before), flags, cost.unwrap_or_default().nanos]);
            out.numbers([*model, *site, *role, task.map_or(0, |task| task + 1)].map(u64::from));
            out.numbers([usage.input, usage.cached, usage.cache_written, usage.output, usage.reasoning]);
            before = *at;
        }
    }
    let sum = checksum(&out.0);
    out.0.extend(sum);
    out.0
}

/// `runs` is the folder that holds them.
pub fn unpack(bytes: &[u8], runs: &Path) -> Option<Vec<Stamped>> {
    let (body, _) = bytes.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum)?;
    let mut from = Reader(body.strip_prefix(HEAD)?);
    (0..from.number()?).map(|_| from.run(runs)).collect()
}

fn code(status: Option<Status>) -> u64 {
    STATUSES.iter().position(|known| *known == status).unwrap_or_default() as u64
}

/// Another Rust may hash differently, which costs one rebuild.
fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}

struct Writer(Vec<u8>);

impl Writer {
    /// Seven bits a byte, lowest first.
    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        for mut number in numbers {
            while number >= 0x80 {
                self.0.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.0.push(number as u8);
        }
    }

    fn text(&mut self, text: &str) {
        self.numbers([text.len() as u64]);
        self.0.extend_from_slice(text.as_bytes());
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn run(&mut self, runs: &Path) -> Option<Stamped> {
        let [bytes, modified, start, steps, status, ended, pruned, task_offset, names, tasks, entries] =
            self.numbers()?;
        let name = self.text()?;
        let summary = Summary {
            folder: if pruned == 1 { PathBuf::new() } else { runs.join(&name) },
            name,
            task_offset: task_offset.checked_sub(1),
            site: self.text()?,
            model: self.text()?,
            start,
            steps: steps as u32,
            status: *STATUSES.get(status as usize)?,
            ended: ended == 1,
            pruned: pruned == 1,
            ..Summary::default()
        };
        let mut run = Run {
            summary,
            names: (0..names).map(|_| self.text()).collect::<Option<_>>()?,
            tasks: (0..tasks).map(|_| STATUSES.get(self.number()? as usize).copied()).collect::<Option<_>>()?,
            entries: Vec::with_capacity(self.0.len().min(entries as usize)),
        };
        let mut at = start;
        for _ in 0..entries {
            let [later, flags, nanos, model, site, role, task] = self.numbers()?;
            let [input, cached, cache_written, output, reasoning] = self.numbers()?;
            at = at.wrapping_add(later);
            run.push(Entry {
                at,
                kind: if flags & 1 == 0 { Kind::Call } else { Kind::NoCall },
                model: model as u32,
                site: site as u32,
                role: role as u32,
                task: (task as u32).checked_sub(1),
                usage: Usage { input, cached, cache_written, output, reasoning },
                cost: (flags & 2 != 0).then_some(Usd { nanos }),
            });
        }
        run.is_whole().then(|| (Stamp { bytes, modified }, Arc::new(run)))
    }

    fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Some(numbers)
    }

    fn number(&mut self) -> Option<u64> {
        let (mut number, mut shift) = (0, 0);
        while let [byte, rest @ ..] = self.0 {
            self.0 = rest;
            number |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if *byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
        None
    }

    fn text(&mut self) -> Option<String> {
        let length = self.number()? as usize;
        String::from_utf8(self.0.split_off(..length)?.to_vec()).ok()
    }
}
