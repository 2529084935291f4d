//! Running `watch` as a user service. Each system's manager has a file here and a template in `service/`.
//!
//! Every step may be repeated: one that finds its work done succeeds.

mod launch;
mod launchd;
mod systemd;
mod template;
mod tool;
mod windows;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

pub use launch::Launch;
pub use windows::supervise;

use crate::{
    daemon::{Control, within},
    files,
    settings::{Flags, Folders},
};

/// How long the daemon may take to start or stop. The templates allow it the same.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum System {
    Systemd,
    Launchd,
    Windows,
}

impl System {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };
}

trait Manager {
    /// Where the definition is kept. The service is installed if this exists.
    fn file(&self) -> PathBuf;
    fn definition(&self, launch: &Launch) -> Result<String>;
    fn encode(&self, definition: &str) -> Vec<u8> {
        definition.into()
    }
    /// Fails, saying what to do instead, if the manager cannot be reached.
    fn check(&self) -> Result<()> {
        Ok(())
    }
    /// Makes the file take effect, now and at each login.
    fn register(&self) -> Result<()>;
    /// Takes that back, and removes the file.
    fn unregister(&self) -> Result<()>;
    fn start(&self) -> Result<()>;
    /// Also calls off a restart that is pending.
    fn stop(&self) -> Result<()>;
    /// `None` if the manager cannot be asked.
    fn starts_at_login(&self) -> Option<bool>;
    /// Where to read the log: a file or a command.
    fn log(&self) -> String;
}

pub struct Service {
    manager: Box<dyn Manager>,
    daemon: Control,
    /// The [`Launch`] that was installed, so that no definition need be parsed.
    record: PathBuf,
}

#[derive(Serialize)]
pub struct Installed {
    pub file: PathBuf,
    /// `None` if the file is not what this version would write for this data folder.
    pub launch: Option<Launch>,
    pub starts_at_login: Option<bool>,
    pub log: String,
}

impl Installed {
    pub fn can_start(&self) -> bool {
        self.launch.as_ref().is_some_and(|launch| Path::new(&launch.program).exists())
    }
}

/// `given`, with the main config if it names none: the running daemon's, or else the service's, or else the usual.
pub fn or_main_config(given: &Flags) -> Result<Flags> {
    if given.config.is_some() {
        return Ok(given.clone());
    }
    let service = Service::new(System::NATIVE, &Folders::find()?);
    let config =
        service.daemon.state().map_or_else(|| service.flags(given).config, |state| state.setup.config);
    if let Some(gone) = config.as_ref().filter(|path| !path.exists()) {
        bail!(
            "the daemon's config {} is gone; put it back, or run `service install --config FILE`",
            gone.display()
        );
    }
    Ok(Flags { config, db: given.db.clone() })
}

impl Service {
    pub fn new(system: System, folders: &Folders) -> Self {
        let (home, data) = (folders.home.clone(), folders.data.clone());
        let log_file = data.join("watch.log");
        let manager: Box<dyn Manager> = match system {
            System::Systemd => Box::new(systemd::Systemd { home }),
            System::Launchd => Box::new(launchd::Launchd { home, log_file }),
            System::Windows => Box::new(windows::Windows { data, log_file }),
        };
        Self { manager, daemon: Control::new(&folders.data), record: folders.data.join("service.json") }
    }

    pub fn definition(&self, launch: &Launch) -> Result<String> {
        self.manager.definition(launch)
    }

    /// What was installed last, by any version, even if the definition has been edited since.
    pub fn recorded(&self) -> Option<Launch> {
        serde_json::from_slice(&fs::read(&self.record).ok()?).ok().filter(|_| self.is_installed())
    }

    /// The flags that the service is to run with. Were they dropped by an `install` after an upgrade, a database
    /// would go unwatched or a config's secrets unmasked.
    pub fn flags(&self, given: &Flags) -> Flags {
        self.recorded().map_or_else(|| given.clone(), |launch| launch.complete(given))
    }

    pub fn installed(&self) -> Option<Installed> {
        let file = self.manager.file();
        let written = fs::read(&file).ok()?;
        let launch =
            self.recorded().filter(|launch| self.encoded(launch).is_ok_and(|bytes| bytes == written));
        let (starts_at_login, log) = (self.manager.starts_at_login(), self.manager.log());
        Some(Installed { file, launch, starts_at_login, log })
    }

    /// Takes the place of any daemon that is running.
    pub fn install(&self, launch: &Launch) -> Result<()> {
        let definition = self.encoded(launch)?;
        self.manager.check()?;
        let was_installed = self.is_installed();
        write(&self.record, &serde_json::to_vec(launch)?)?;
        write(&self.manager.file(), &definition)?;
        if let Err(refusal) = self.manager.register() {
            if !was_installed {
                remove(&self.manager.file())?;
            }
            return Err(refusal);
        }
        self.stop()?;
        self.start().map(drop)
    }

    /// Says whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        if !self.is_installed() {
            return Ok(false);
        }
        self.stop()?;
        self.manager.unregister()?;
        remove(&self.record)?;
        Ok(true)
    }

    /// Returns once the daemon answers. Says whether it had to be started.
    pub fn start(&self) -> Result<bool> {
        ensure!(self.is_installed(), "the service is not installed; run `opencode-autosave service install`");
        let failure = || format!("the service has not started (its log: {})", self.manager.log());
        let was_stopped = !self.daemon.is_running();
        if was_stopped {
            self.manager.start().with_context(failure)?;
        }
        ensure!(within(PATIENCE, || self.daemon.is_running()), failure());
        ensure!(
            self.daemon.answers(PATIENCE),
            "the daemon does not answer (its log: {}); `opencode-autosave service stop` ends it",
            self.manager.log()
        );
        Ok(was_stopped)
    }

    /// Stops a daemon that was started by hand, too. Says whether one was running.
    pub fn stop(&self) -> Result<bool> {
        let was_running = self.daemon.is_running();
        let outcome = if self.is_installed() { self.manager.stop() } else { Ok(()) };
        self.daemon.stop(PATIENCE)?;
        outcome.map(|()| was_running)
    }

    fn is_installed(&self) -> bool {
        self.manager.file().exists()
    }

    fn encoded(&self, launch: &Launch) -> Result<Vec<u8>> {
        Ok(self.manager.encode(&self.definition(launch)?))
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    files::replace_creating_folder(path, bytes)
        .with_context(|| format!("cannot write {}; check its folder's permissions", path.display()))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if path.exists() => Err(error).context(format!("cannot remove {}", path.display())),
        _ => Ok(()),
    }
}
