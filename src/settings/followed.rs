//! Following the config file while a long-running command goes by it.

use std::{mem, path::PathBuf, thread, time::Duration};

use anyhow::{Result, ensure};

use crate::files;

/// While an editor saves it, the file may be missing or half written, and would then have fewer rules.
const SETTLES: Duration = Duration::from_millis(200);

pub struct ConfigFile {
    pub path: PathBuf,
    written: Option<(u64, i64)>,
    has_existed: bool,
}

impl ConfigFile {
    pub fn at(path: PathBuf) -> Self {
        let written = files::size_and_time(&path);
        Self { path, written, has_existed: written.is_some() }
    }

    /// Says whether the file that `locate` names is not as it was. If so, waits until it changes no more.
    pub fn has_changed(&mut self, locate: impl Fn() -> PathBuf) -> bool {
        let mut has_changed = false;
        loop {
            let before = mem::replace(self, Self::at(locate()));
            self.has_existed |= before.has_existed;
            if (&before.path, before.written) == (&self.path, self.written) {
                return has_changed;
            }
            has_changed = true;
            thread::sleep(SETTLES);
        }
    }

    /// The defaults must not take the place of its rules unasked.
    pub fn check_not_gone(&self) -> Result<()> {
        ensure!(
            self.written.is_some() || !self.has_existed,
            "the config file {} is gone; put it back, or restart to use the defaults",
            self.path.display()
        );
        Ok(())
    }
}
