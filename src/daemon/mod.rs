//! The daemon: a loop that sleeps, looks, and saves what is due.
//!
//! The timer drives it and file events only wake it sooner, so a system that sends none loses nothing.

mod chore;
mod control;
mod engine;
mod log;
mod schedule;
mod system;
mod wake;
mod watcher;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;

use control::Request;
pub use control::{Control, State, within};
pub use engine::Engine;
use system::{Signal, tell_manager};
use wake::Wake;

use crate::{
    model::Time,
    problem::{self, Problem},
    save::Saver,
    settings::{ConfigFile, Flags, Settings, Setup},
};

const IDLE_TICK: Duration = Duration::from_secs(1);
/// For as long as an event has announced every commit.
const TRUSTING_TICK: Duration = Duration::from_secs(4);
/// While a turn is under way, for the systems that send no event at its end.
const BUSY_TICK: Duration = Duration::from_millis(100);
/// An event comes before its commit can be seen, and in crowds: we look this long after one, and again after that.
const SETTLE: Duration = Duration::from_millis(30);
/// How often the folders are listed for a new database or config, besides when an event says so.
const ROUNDS: Duration = Duration::from_secs(3);

struct Daemon {
    flags: Flags,
    engine: Engine,
    wake: Wake,
    control: Control,
    state: State,
    /// The config file as it was when it was last read, and why it was refused.
    config: ConfigFile,
    config_problem: Option<Problem>,
    status: String,
}

/// Runs until it is told to stop. Says whether everything was saved at the end.
pub fn run(flags: &Flags) -> Result<bool> {
    let settings = Settings::load(flags)?;
    let control = Control::new(&settings.folders.data);
    let _claim = control.claim()?;
    let wake = Wake::new()?;
    let state = State {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: Time::now(),
        setup: Setup::of(flags, &settings),
        problems: Vec::new(),
    };
    control.publish(&state)?;
    let config = ConfigFile::at(flags.config_file(&settings.folders));
    let engine = Engine::new(Saver::new(settings)?);
    let mut daemon = Daemon {
        flags: flags.clone(),
        engine,
        wake,
        control,
        state,
        config,
        config_problem: None,
        status: String::new(),
    };
    daemon.announce();
    tell_manager(Signal::Ready);
    daemon.follow()?;
    tell_manager(Signal::Stopping);
    let is_complete = daemon.engine.flush()?;
    tracing::info!("stopped");
    Ok(is_complete)
}

impl Daemon {
    fn follow(&mut self) -> Result<()> {
        let (mut next_look, mut next_rounds) = (Instant::now(), Instant::now());
        let mut is_settling = false;
        while !self.wake.stop.take() {
            let now = Instant::now();
            let rearranged = self.wake.rearranged.take();
            // A new database has no tables at first.
            let is_awaited = is_settling && self.engine.watcher.sources.is_empty();
            if rearranged || is_awaited || now >= next_rounds {
                // The service manager starts us again, on whatever archive is there then.
                self.engine.saver.archive.check_in_place()?;
                if !self.do_the_rounds() {
                    break;
                }
                next_rounds = now + ROUNDS;
            }
            if self.wake.reload.take() {
                self.config = ConfigFile::at(self.flags.config_file(&self.engine.saver.settings.folders));
                self.reload();
            }
            if now >= next_look || self.engine.has_been_away() {
                let hinted = self.wake.written.take();
                let committed = self.engine.poll(now);
                self.wake.is_reliable &= !committed || hinted || is_settling || self.wake.written.is_raised();
                is_settling = committed || hinted;
                next_look = now + if is_settling { SETTLE } else { self.tick() };
            } else if !is_settling && (rearranged || self.wake.written.is_raised()) {
                (next_look, is_settling) = (next_look.min(now + SETTLE), true);
            }
            let flags = [&self.wake.written, &self.wake.rearranged, &self.wake.reload, &self.wake.stop];
            self.engine.work(now, &|| Instant::now() >= next_look || flags.iter().any(|it| it.is_raised()));
            self.report();
            // Near a turn this waits for the rounds, as the next save would only fetch it all again.
            if self.engine.last_activity.is_none_or(|at| at.elapsed() > ROUNDS) {
                self.engine.tidy();
            }
            let next = self.engine.next_due().unwrap_or(next_look).min(next_look);
            self.wake.sleep(next.saturating_duration_since(Instant::now()));
        }
        Ok(())
    }

    fn tick(&self) -> Duration {
        match self.engine.watcher.is_busy() {
            true => BUSY_TICK,
            false if self.wake.is_reliable => TRUSTING_TICK,
            false => IDLE_TICK,
        }
    }

    /// Looks for requests, an edited config, new keys, and stores that came or went. False if we are to stop.
    fn do_the_rounds(&mut self) -> bool {
        tell_manager(Signal::Alive);
        let settings = &self.engine.saver.settings;
        let ours = [self.control.folder(), self.config.path.parent().unwrap_or(&settings.folders.config)];
        let mut folders = settings.locations.folders();
        if self.engine.watcher.stores.is_empty() {
            // The first run of OpenCode makes its folder, and its first turn may be over in a second.
            folders.iter_mut().for_each(|folder| while !folder.exists() && folder.pop() {});
        }
        self.wake.watch(folders.into_iter().chain(ours.map(PathBuf::from)).collect());
        if self.config.has_changed(|| self.flags.config_file(&settings.folders)) {
            self.reload();
        }
        if self.engine.do_the_rounds() {
            self.announce();
        }
        self.control.take(Request::Ping);
        !self.control.take(Request::Stop)
    }

    fn reload(&mut self) {
        match self.config.check_not_gone().and_then(|()| Saver::new(Settings::load(&self.flags)?)) {
            Ok(saver) => {
                tracing::info!("reloaded the config");
                (self.engine.saver, self.config_problem) = (saver, None);
                self.engine.reopen();
            }
            Err(error) => {
                let remedy = "Until then the daemon keeps to the config that it had.";
                let refusal = Problem::new(self.config.path.display(), problem::causes(&error), remedy);
                tracing::error!("{refusal}");
                self.config_problem = Some(refusal);
            }
        }
    }

    fn announce(&self) {
        self.engine.watcher.stores.iter().for_each(|store| tracing::info!("watching {}", store.display()));
    }

    /// Tells `status` and the service manager of any change.
    fn report(&mut self) {
        let problems: Vec<_> = self.config_problem.iter().chain(&self.engine.failure).cloned().collect();
        let setup = Setup::of(&self.flags, &self.engine.saver.settings);
        if problems != self.state.problems || setup != self.state.setup {
            (self.state.problems, self.state.setup) = (problems, setup);
            self.control
                .publish(&self.state)
                .unwrap_or_else(|error| tracing::debug!("cannot record the state: {error}"));
        }
        let status = match (self.state.problems.first(), self.engine.backlog()) {
            (Some(problem), _) => problem.what.clone(),
            (None, 0) if self.engine.watcher.sources.is_empty() => {
                "Waiting for OpenCode's database".to_owned()
            }
            (None, 0) => "Watching".to_owned(),
            (None, backlog) => format!("Catching up: {backlog} conversations to go"),
        };
        if status != self.status {
            tell_manager(Signal::Status(&status));
            self.status = status;
        }
    }
}
