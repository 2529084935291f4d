//! Saves conversations as they happen while no daemon does, so that the viewer follows them all the same.

use std::{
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
    problem::{self, Problem},
    query::Opener,
    save::Saver,
    service::or_main_config,
    settings::{ConfigFile, Flags, Folders},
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
    pub fn start(opener: Opener, is_temporary: bool) -> Self {
        let (stop, stopped) = mpsc::channel();
        let standing = Arc::<Mutex<Standing>>::default();
        let told = standing.clone();
        let thread = thread::spawn(move || {
            let mut stand_in = StandIn { opener, is_temporary, config: None, engine: None };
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
    opener: Opener,
    is_temporary: bool,
    config: Option<ConfigFile>,
    engine: Option<Engine>,
}

impl StandIn {
    fn do_the_rounds(&mut self) -> Result<()> {
        let folders = Folders::find()?;
        let flags = or_main_config(&Flags::default())?;
        let locate = || flags.config_file(&folders);
        let config = self.config.get_or_insert_with(|| ConfigFile::at(locate()));
        let is_needed = self.is_temporary || !Control::new(&folders.data).is_running();
        if config.has_changed(locate) || !is_needed {
            self.engine = None;
        }
        config.check_not_gone()?;
        match &mut self.engine {
            None if is_needed => self.engine = Some(Engine::new(Saver::new(self.opener.configs()?.main)?)),
            None => {}
            Some(engine) => _ = engine.do_the_rounds(),
        }
        Ok(())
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
