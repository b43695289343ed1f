//! All that depends on the operating system. Outside tests, nothing else names `libc`, `std::os` or a target.
//!
//! It serves Linux and macOS, and knows nothing of the rest of the program.

#[cfg(not(unix))]
compile_error!(
    "webagent-tui runs on Linux and macOS. On Windows, build and run it inside WSL: `wsl --install`, then docs/install.md."
);

mod desktop;
mod files;
mod memory;
mod process;
mod signals;
pub mod socket;
mod terminal;

pub use self::{
    desktop::{
        Package, SELECT_ALL, TO_END_OF_TEXT, TRUST_ADVICE, browser_folders, desktop_has_proxy, has_display,
        how_to_install, installed_browsers, name, open_on_desktop, snap_folder,
    },
    files::{Durability, FileId, is_shared, owner_only, private_file, private_folder, replace_file, save_private},
    memory::return_large_blocks,
    process::{SHELL, hand_over, in_own_group, interrupt, is_root, kill_group, limit_self, pipe},
    signals::{quit_signal, refuse_suspension, resizes},
    terminal::{EchoOff, RawInput, discard_typed, in_background},
};
