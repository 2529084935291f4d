//! `status`: whether conversations are being saved, and what to do if not. It changes nothing.

mod running;
mod saving;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Exit, output};
use crate::{
    captures,
    daemon::Control,
    problem::{self, Problem, Severity},
    service::{Installed, Launch, Service, System},
    settings::{Flags, Folders, Settings},
};
use running::Daemon;
use saving::Saving;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Status {
    healthy: bool,
    daemon: Daemon,
    service: Option<Installed>,
    config: Config,
    /// `None` if the config or the archive cannot be read.
    saving: Option<Saving>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Config {
    path: PathBuf,
    exists: bool,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    let status = Status::take(flags)?;
    Exit::done_if(status.healthy)
        .after(|| if args.json { output::json(&status) } else { text::print(&status) })
}

impl Status {
    fn take(flags: &Flags) -> Result<Self> {
        let folders = Folders::find()?;
        let (daemon, state) = Daemon::ask(&Control::new(&folders.data));
        let service = Service::new(System::NATIVE, &folders);

        // What counts is how the daemon is set up, or will be, which this shell may not share.
        let its_flags = match &state {
            Some(state) => Flags { config: state.setup.config.clone(), db: Vec::new() },
            None => service.flags(flags),
        };
        let service = service.installed();
        let path = its_flags.config_file(&folders);
        let settings = state.as_ref().map_or_else(|| Settings::load(&its_flags), |state| state.setup.load());
        let shell = Settings::load(flags).ok();

        let mut problems = Vec::from_iter(daemon.problem(service.as_ref()));
        let here = shell.as_ref().and_then(|shell| Launch::like_this_process(flags, shell).ok());
        problems.extend(service.iter().flat_map(|it| running::service_problems(it, here.as_ref())));
        if let (Some(shell), Ok(settings)) = (&shell, &settings) {
            problems.extend(running::unwatched(shell, settings));
        }
        let wrong_config = |error: anyhow::Error| {
            Problem::new(path.display(), problem::causes(&error), "Nothing is saved until that is mended.")
        };
        let saving = settings.map_err(wrong_config).and_then(|it| Saving::survey(it, &mut problems));
        let saving = saving.map_err(|problem| problems.push(problem)).ok();
        problems.extend(captures::health::problem(&folders));
        // A daemon that has refused an edited config carries on with the old one, and says so itself.
        for told in state.into_iter().flat_map(|state| state.problems) {
            problems.retain(|problem| problem.what != told.what);
            problems.push(told);
        }

        let problems = problem::distinct(problems);
        let healthy = problems.iter().all(|problem| problem.severity == Severity::Notice);
        let config = Config { exists: path.exists(), path };
        Ok(Self { healthy, daemon, service, config, saving, problems })
    }
}
