//! Whether anyone is there to answer a run, as people attach and detach.

use tokio::sync::watch;

use crate::protocol::Command;

pub struct Presence {
    client_count: watch::Receiver<usize>,
    /// What the run was last command.
    attended: bool,
    /// A client is attached, or has detached and may come back.
    expected: bool,
}

impl Presence {
    pub fn new(attended: bool, client_count: watch::Receiver<usize>) -> Self {
        Self { client_count, attended, expected: false }
    }

    pub fn has_client(&self) -> bool {
        *self.client_count.borrow() > 0
    }

    /// The command to send the run, if it must learn of a change. `answers_otherwise` says that it can be answered
    /// without attaching. A client that detaches is waited for as long as `unfinished` holds.
    pub fn update(&mut self, answers_otherwise: bool, unfinished: bool) -> Option<Command> {
        self.expected = self.has_client() || (self.expected && unfinished);
        let attended = self.expected || answers_otherwise;
        let command = if attended { Command::Join } else { Command::Leave };
        (std::mem::replace(&mut self.attended, attended) != attended).then_some(command)
    }

    pub fn is_expected(&self) -> bool {
        self.expected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detached_client_is_waited_for_only_while_something_is_unfinished() {
        let (sender, receiver) = watch::channel(0);
        let mut presence = Presence::new(true, receiver);
        for (client_count, unfinished, command) in [
            (0, true, Some(Command::Leave)),
            (1, false, Some(Command::Join)),
            (2, true, None),
            (0, true, None),
            (0, false, Some(Command::Leave)),
            (0, true, None),
        ] {
            sender.send_replace(client_count);
            assert_eq!(presence.update(false, unfinished), command);
        }
    }
}
