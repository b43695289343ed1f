//! Starts, finds and kills the processes of one test.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use super::eventually;

/// A process group that gets a signal when this is dropped.
pub struct ProcessGroup {
    pub leader: Child,
    signal: i32,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command, signal: i32) -> io::Result<Self> {
        Ok(Self { leader: command.process_group(0).stderr(Stdio::null()).spawn()?, signal })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: it takes no pointers, and the group's leader is our child and is not reaped yet.
        unsafe { libc::killpg(self.leader.id().cast_signed(), self.signal) };
        drop(self.leader.wait());
    }
}

/// Each living process's id and its parent's.
fn processes() -> Vec<(u32, u32)> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat="]).output().unwrap().stdout;
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => Some((pid.parse().ok()?, parent.parse().ok()?)),
        _ => None,
    };
    String::from_utf8_lossy(&listing).lines().filter_map(row).collect()
}

/// The browser's processes, the main one first.
pub fn descendants(app: u32) -> Vec<u32> {
    let (all, mut family, mut next) = (processes(), vec![app], 0);
    while let Some(&parent) = family.get(next) {
        family.extend(all.iter().filter(|process| process.1 == parent).map(|process| process.0));
        next += 1;
    }
    assert!(family.len() > 1, "the app has no browser");
    family.split_off(1)
}

pub fn kill_browser(app: u32) {
    kill(&descendants(app));
}

pub fn kill(pids: &[u32]) {
    for &pid in pids {
        // SAFETY: it takes no pointers. These are processes that this test's app started.
        unsafe { libc::kill(pid as i32, libc::SIGKILL) };
    }
    await_end(pids);
}

pub fn await_end(pids: &[u32]) {
    eventually("the browser to end", || processes().iter().all(|(pid, _)| !pids.contains(pid)).then_some(()));
}
