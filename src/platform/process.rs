//! Starting, limiting and ending processes.

use std::{
    io::{self, PipeReader, PipeWriter},
    os::fd::{AsRawFd, OwnedFd},
    time::Duration,
};

use rustix::process::{Pid, Resource, Rlimit, Signal, geteuid, kill_process, kill_process_group, setrlimit};
pub use tokio::net::unix::pipe;
use tokio::process::Command;

pub const SHELL: &str = "/bin/sh";

pub fn is_root() -> bool {
    user() == 0
}

pub(super) fn user() -> u32 {
    geteuid().as_raw()
}

/// The terminal's Ctrl+C then misses the child, and [`kill_group`] reaches all that it starts.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// As Ctrl+C would. `child` must not have been waited for, or its id may be another's.
pub fn interrupt(child: u32) {
    Pid::from_raw(child.cast_signed()).map(|child| kill_process(child, Signal::INT));
}

/// `leader` must not have been waited for, or its id may be another's.
pub fn kill_group(leader: u32) {
    Pid::from_raw(leader.cast_signed()).map(|leader| kill_process_group(leader, Signal::KILL));
}

/// Caps this process's memory and processor time. macOS does not enforce the first.
pub fn limit_self(bytes: u64, time: Duration) {
    for (resource, most) in [(Resource::As, bytes), (Resource::Cpu, time.as_secs())] {
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

/// Gives the child `input` as its descriptor 3 and `output` as 4.
pub fn hand_over(command: &mut Command, input: PipeReader, output: PipeWriter) {
    let ends: [OwnedFd; 2] = [input.into(), output.into()];
    let place = move || {
        // Both are moved out of the way first, since either may already be 3 or 4.
        // SAFETY: these calls only copy descriptors, and are safe between fork and exec.
        let copies = ends.each_ref().map(|end| unsafe { libc::fcntl(end.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 5) });
        let placed = copies.into_iter().zip(3..).all(|(copy, number)| unsafe { libc::dup2(copy, number) } == number);
        if placed { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    // SAFETY: `place` neither allocates nor takes a lock.
    unsafe { command.pre_exec(place) };
}
