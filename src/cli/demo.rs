//! `demo`: the practice shop, in the app or only served.

use color_eyre::eyre::WrapErr;

use super::{Code, CommandError, Quit, app, console};
use crate::{config::Settings, demo, gate::Sites, run::Options};

pub async fn run(
    mut settings: Settings,
    sites: Sites,
    serve_only: bool,
    port: u16,
    quit: Quit,
) -> Result<Code, CommandError> {
    let shop =
        demo::serve(port).wrap_err_with(|| format!("Could not serve on port {port}")).map_err(CommandError::usage)?;
    let tasks: String = demo::TASKS.iter().map(|task| format!("\n- {task}")).collect();
    if !serve_only && console::has_screen() {
        settings.url = Some(shop.url().to_owned());
        let greeting = Some(format!("This is a practice shop, where nothing is at stake. Tasks to try:{tasks}"));
        return app::run(&settings, sites, None, Options { greeting, ..Options::default() }, quit).await;
    }
    _ = console::print(&format!("{}\n\nTasks to try:{tasks}\n\nCtrl+C stops the shop.\n", shop.url()));
    quit.await;
    Ok(Code::Done)
}
