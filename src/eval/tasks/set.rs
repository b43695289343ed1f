//! Where a batch's tasks come from, and the site that a built-in set serves for each of them.

use std::{io, path::Path};

use color_eyre::eyre::Result;

use super::{
    EvalTask,
    file::{self, TaskFile, UrlBase},
};
use crate::{
    demo::{self, LoopbackServer},
    eval::miniwob::{Episode, MiniWobPages},
};

pub struct TaskSet {
    /// A file's name, or that of a built-in set.
    pub name: String,
    pub tasks: Vec<EvalTask>,
    pub warnings: Vec<String>,
    source: SetSource,
}

enum SetSource {
    File,
    Practice,
    MiniWob(MiniWobPages),
}

/// What is served for one task. Dropping it stops the server.
pub enum TaskSite {
    Web,
    Practice(LoopbackServer),
    Episode(Episode),
}

impl TaskSite {
    pub fn episode(&self) -> Option<&Episode> {
        if let Self::Episode(episode) = self { Some(episode) } else { None }
    }
}

impl TaskSet {
    /// `url` is the start of tasks that have none, and the site of those that have only a path.
    pub fn file(path: &Path, url: Option<&str>) -> Result<Self> {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Ok(Self::of(&name, file::read(path, UrlBase::Given(url))?, SetSource::File))
    }

    pub fn practice() -> Result<Self> {
        Ok(Self::of("practice", file::parse("practice", demo::PRACTICE, UrlBase::Served)?, SetSource::Practice))
    }

    pub fn miniwob(pages: MiniWobPages, seeds: &[u32]) -> Result<Self> {
        let tasks = TaskFile { tasks: pages.tasks(seeds)?, ..TaskFile::default() };
        Ok(Self::of("miniwob", tasks, SetSource::MiniWob(pages)))
    }

    fn of(name: &str, TaskFile { tasks, ignored }: TaskFile, source: SetSource) -> Self {
        let ignored = Vec::from_iter(ignored).join(", ");
        let warnings = Vec::from_iter((!ignored.is_empty()).then(|| format!("These fields are ignored: {ignored}.")));
        Self { name: name.into(), tasks, warnings, source }
    }

    /// Whether its pages are served on this machine's loopback address.
    pub fn is_served(&self) -> bool {
        !matches!(self.source, SetSource::File)
    }

    /// Whether `task` can be graded with no judge.
    pub fn grades(&self, task: &EvalTask) -> bool {
        matches!(self.source, SetSource::MiniWob(_)) || !task.checks.is_empty()
    }

    /// Every task gets a site of its own, so that none sees what another did. Also gives its start page.
    pub fn serve(&self, task: &EvalTask) -> io::Result<(TaskSite, Option<String>)> {
        let path = task.url.as_deref().unwrap_or_default().trim_start_matches('/');
        let site = match &self.source {
            SetSource::File => TaskSite::Web,
            SetSource::Practice => TaskSite::Practice(demo::serve(0)?),
            SetSource::MiniWob(pages) => TaskSite::Episode(pages.serve(task)?),
        };
        let start = match &site {
            TaskSite::Web => task.url.clone(),
            TaskSite::Practice(server) => Some(format!("{}{path}", server.url())),
            TaskSite::Episode(episode) => Some(format!("{}{path}", episode.server.url())),
        };
        Ok((site, start))
    }
}
