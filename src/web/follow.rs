//! Saves conversations as they happen while no daemon does, so that the viewer follows them all the same.

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    daemon::{Control, Engine},
    files,
    problem::{self, Problem},
    publish::Destinations,
    query::Library,
    save::Saver,
    settings::{Flags, Settings},
    threads::lock,
};

const TICK: Duration = Duration::from_millis(250);
/// How often we look for a daemon, a new database and an edited config.
const ROUNDS: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Standing {
    /// Conversations that are still to be saved.
    pub backlog: usize,
    pub failure: Option<Problem>,
}

/// Stops when it is dropped.
pub struct Follower {
    standing: Arc<Mutex<Standing>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Follower {
    pub fn start(library: &Library) -> Self {
        let (shown, archive) = (library.settings.clone(), library.archive().path().to_owned());
        let (stop, stopped) = mpsc::channel();
        let standing = Arc::<Mutex<Standing>>::default();
        let told = standing.clone();
        let thread = thread::spawn(move || {
            let mut stand_in = StandIn { shown, archive, config: None, engine: None };
            let (mut pause, mut next_rounds, mut refusal) = (Duration::ZERO, Instant::now(), None);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                if Instant::now() >= next_rounds {
                    let problem =
                        |error| Problem::new("", problem::causes(&error), "Nothing is saved until then.");
                    (refusal, next_rounds) =
                        (stand_in.do_the_rounds().err().map(problem), Instant::now() + ROUNDS);
                }
                pause = stand_in.work();
                let engine = stand_in.engine.as_ref();
                let failure = refusal.clone().or_else(|| engine?.failure.clone());
                *lock(&told) = Standing { backlog: engine.map_or(0, Engine::backlog), failure };
            }
        });
        Self { standing, running: Some((stop, thread)) }
    }

    pub fn standing(&self) -> Standing {
        lock(&self.standing).clone()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

struct StandIn {
    shown: Settings,
    archive: PathBuf,
    /// The size and time of the config file that the engine was started with.
    config: Option<(u64, i64)>,
    engine: Option<Engine>,
}

impl StandIn {
    fn is_temporary(&self) -> bool {
        self.archive != self.shown.archive
    }

    fn do_the_rounds(&mut self) -> Result<()> {
        let folders = &self.shown.folders;
        let is_needed = self.is_temporary() || !Control::new(&folders.data).is_running();
        let config = files::size_and_time(&folders.config_file());
        if !is_needed || config != self.config {
            (self.engine, self.config) = (None, config);
        }
        match &mut self.engine {
            None if is_needed => self.engine = Some(Engine::new(self.saver()?)),
            None => {}
            Some(engine) if engine.saver.settings.locations.stores() != engine.watcher.stores => {
                engine.reopen();
            }
            Some(engine) => engine.reopen_if_mended(),
        }
        Ok(())
    }

    /// Only the main config governs an archive, and a temporary one publishes nothing.
    fn saver(&self) -> Result<Saver> {
        let mut main = Settings::load(&Flags::default())?;
        if self.is_temporary() {
            (main.archive, main.locations) = (self.archive.clone(), self.shown.locations.clone());
            main.destinations = Destinations::default();
        }
        Saver::new(main)
    }

    /// Does what is due, and says how long it is until there may be more.
    fn work(&mut self) -> Duration {
        let Some(engine) = &mut self.engine else { return ROUNDS };
        let now = Instant::now();
        engine.poll(now);
        engine.work(now, &|| now.elapsed() > TICK);
        engine.next_due().map_or(TICK, |due| due.saturating_duration_since(Instant::now()).min(TICK))
    }
}
