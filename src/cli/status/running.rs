//! The daemon and the service: is it running now, and will it after the next login?

use std::{path::PathBuf, time::Duration};

use serde::Serialize;

use crate::{
    daemon::{Control, State},
    model::Iso,
    opencode::Locations,
    problem::{Problem, Severity},
    service::{Installed, Launch},
    settings::{Settings, VARIABLES},
};

/// A daemon answers between two conversations, and within three seconds even without file events.
const PATIENCE: Duration = Duration::from_secs(10);
const VERSION: &str = env!("CARGO_PKG_VERSION");
const INSTALL: &str = "Run `opencode-autosave service install`.";

#[derive(Serialize)]
pub struct Daemon {
    pub state: Life,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub started_at: Option<Iso>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    Running,
    Unresponsive,
    Stopped,
}

impl Daemon {
    pub fn ask(control: &Control) -> (Self, Option<State>) {
        let life = match (control.answers(PATIENCE), control.is_running()) {
            (true, true) => Life::Running,
            (false, true) => Life::Unresponsive,
            (_, false) => Life::Stopped,
        };
        let told = control.state();
        let daemon = Self {
            state: life,
            pid: told.as_ref().map(|it| it.pid),
            version: told.as_ref().map(|it| it.version.clone()),
            started_at: told.as_ref().map(|it| Iso(it.started_at)),
        };
        (daemon, told)
    }

    pub fn problem(&self, service: Option<&Installed>) -> Option<Problem> {
        let problem = |what: &str, remedy: &str| Some(Problem::new("daemon", what, remedy));
        let stopped = "the daemon is not running";
        match (self.state, service) {
            (Life::Stopped, Some(service)) if service.can_start() => problem(
                stopped,
                &format!(
                    "Run `opencode-autosave service start`. If you did not stop it, see {}",
                    service.log
                ),
            ),
            (Life::Stopped, _) => problem(
                stopped,
                "Run `opencode-autosave service install` to start it now and at every login.",
            ),
            (Life::Unresponsive, _) => problem(
                &format!("the daemon has not answered in {} s", PATIENCE.as_secs()),
                "Unless it is busy with one huge conversation, end its process and start it again.",
            ),
            (Life::Running, _) if self.version.as_deref() != Some(VERSION) => problem(
                &format!("the daemon is not of this version, {VERSION}"),
                if service.is_some() { INSTALL } else { "Start it again." },
            )
            .map(|it| it.of(Severity::Notice)),
            (Life::Running, _) => None,
        }
    }
}

/// `here` is what `service install` would install from this shell.
pub fn service_problems(service: &Installed, here: Option<&Launch>) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut tell = |severity, what: String, remedy: &str| {
        problems.push(Problem::new(service.file.display(), what, remedy).of(severity));
    };
    if service.starts_at_login == Some(false) {
        tell(Severity::Alarm, "the service is disabled, so it will not start at login".into(), INSTALL);
    }
    let Some(launch) = &service.launch else {
        let what = "the service was edited, or installed by another version or for another data folder";
        tell(Severity::Notice, what.into(), INSTALL);
        return problems;
    };
    if !service.can_start() {
        tell(Severity::Alarm, format!("the service runs {}, which is gone", launch.program), INSTALL);
    }
    let differs = |name: &&str| here.is_some_and(|it| it.variables.get(*name) != launch.variables.get(*name));
    let names: Vec<_> = VARIABLES.into_iter().filter(differs).collect();
    if !names.is_empty() {
        let what = format!("this shell and the service differ in {}", names.join(", "));
        tell(Severity::Notice, what, "`opencode-autosave service install` gives it this shell's values.");
    }
    problems
}

/// The stores that OpenCode may write to when started from this shell, and that the daemon does not read.
pub fn unwatched(shell: &Settings, daemon: &Settings) -> Vec<Problem> {
    let watched = daemon.locations.stores();
    let named = Locations { discover: false, ..shell.locations.clone() }.stores();
    let remedy = "Add it to `db` in the config, or run `opencode-autosave service install` from this shell.";
    let problem = |store: PathBuf| {
        Problem::new(store.display(), format!("the daemon does not watch {}", store.display()), remedy)
    };
    named.into_iter().filter(|store| !watched.contains(store)).map(problem).collect()
}
