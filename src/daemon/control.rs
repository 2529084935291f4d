//! How other processes know of the daemon and speak to it, through files in its own folder.
//!
//! It holds a lock for as long as it lives. A request is an empty file, which it removes once it has seen it.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{files, model::Time, problem::Problem, settings::Setup};

const STATE_BYTES: usize = 8 << 10;
const RETRY: Duration = Duration::from_millis(5);
/// Asking whether the daemon runs takes its lock for a moment, so a new daemon waits that out.
const CLAIM_PATIENCE: Duration = Duration::from_millis(300);

/// What the daemon says of itself. It is written only when it changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub pid: u32,
    pub version: String,
    pub started_at: Time,
    pub setup: Setup,
    /// Those that the archive cannot hold, such as a wrong config or its own failure.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy)]
pub enum Request {
    /// Asks only for a sign of life.
    Ping,
    Stop,
}

pub struct Control {
    folder: PathBuf,
}

impl Control {
    /// `data` is our data folder.
    pub fn new(data: &Path) -> Self {
        Self { folder: data.join("daemon") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_running(&self) -> bool {
        File::open(self.folder.join("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// `None` unless it is running.
    pub fn state(&self) -> Option<State> {
        let mut state = None;
        // A read can meet a write.
        within(CLAIM_PATIENCE, || {
            state =
                fs::read(self.folder.join("state.json")).ok().and_then(|it| serde_json::from_slice(&it).ok());
            state.is_some() || !self.is_running()
        });
        state.filter(|_| self.is_running())
    }

    /// Whether a daemon is running and takes a request within `patience`.
    pub fn answers(&self, patience: Duration) -> bool {
        self.is_running()
            && self.ask(Request::Ping).is_ok()
            && within(patience, || !self.path(Request::Ping).exists())
    }

    /// Asks the daemon to save what is pending and exit, and waits until it has.
    pub fn stop(&self, patience: Duration) -> Result<()> {
        if self.is_running() {
            self.ask(Request::Stop)?;
        }
        if !within(patience, || !self.is_running()) {
            bail!("the daemon has not stopped after {} s; end its process", patience.as_secs());
        }
        Ok(())
    }

    fn ask(&self, request: Request) -> Result<()> {
        files::open_private(&self.path(request)).context("cannot reach the daemon")?;
        Ok(())
    }

    fn path(&self, request: Request) -> PathBuf {
        self.folder.join(match request {
            Request::Ping => "ping",
            Request::Stop => "stop",
        })
    }

    /// Becomes this archive's one daemon, for as long as the returned file is open.
    pub(super) fn claim(&self) -> Result<File> {
        let hint = || format!("cannot write to {}; check its permissions", self.folder.display());
        let lock = files::open_private(&self.folder.join("lock")).with_context(hint)?;
        if !within(CLAIM_PATIENCE, || lock.try_lock().is_ok()) {
            let which = self.state().map(|state| format!(" (process {})", state.pid)).unwrap_or_default();
            bail!(
                "a daemon is already running for this archive{which}; `opencode-autosave status` shows how it is doing"
            );
        }
        self.take(Request::Stop);
        Ok(lock)
    }

    pub(super) fn take(&self, request: Request) -> bool {
        fs::remove_file(self.path(request)).is_ok()
    }

    /// Writes over space that the file already has, so that even a full disk can be reported.
    pub(super) fn publish(&self, state: &State) -> Result<()> {
        let mut json = serde_json::to_vec(state)?;
        json.resize(json.len().max(STATE_BYTES), b' ');
        let mut file = files::open_private(&self.folder.join("state.json"))?;
        file.write_all(&json)?;
        Ok(file.set_len(json.len() as u64)?)
    }
}

pub fn within(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(RETRY);
    }
    true
}
