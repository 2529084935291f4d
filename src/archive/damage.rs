//! Telling the user that the archive is not as we left it, or cannot be used, and what to do about that.

use std::{fmt, path::Path};

use anyhow::{Result, ensure};
use rusqlite::ErrorCode;

use super::Archive;
use crate::{
    opencode::Stamp,
    problem::{self, Problem, sqlite_code},
};

const REMEDY: &str = "`sync --rebuild` mends a message that OpenCode still has. Otherwise stop the daemon, \
                      move it away with its -wal and -shm files, and put a backup there or let `sync` make a new one. \
                      The transcripts are kept.";

/// Damage that SQLite cannot see, as it has no checksums.
#[derive(Debug)]
pub(super) struct Altered(pub String);

impl fmt::Display for Altered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not as it was stored", self.0)
    }
}

impl std::error::Error for Altered {}

fn damaged(path: &Path, how: &str) -> Problem {
    Problem::new(path.display(), format!("the archive {} is damaged: {how}", path.display()), REMEDY)
}

/// Turns an error that means damage into a [`Problem`] that says so.
pub(super) fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let code = sqlite_code(&error);
    if error.is::<Altered>() || matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) {
        return damaged(path, &problem::causes(&error)).into();
    }
    error
}

/// Says what `cannot` be done with the archive, and gives the remedy that fits the cause.
pub(super) fn failure(path: &Path, cannot: &str, error: anyhow::Error) -> anyhow::Error {
    let error = explain(path, error);
    if error.is::<Problem>() {
        return error;
    }
    let remedy = match sqlite_code(&error) {
        Some(ErrorCode::DiskFull) => "Its disk is full: free some space there.",
        Some(ErrorCode::DatabaseBusy) => "Close the program that has it open.",
        _ => "Check that you can write to it and its folder, and that the disk is not full.",
    };
    let what = format!("cannot {cannot} the archive {}: {}", path.display(), problem::causes(&error));
    Problem::new(path.display(), what, remedy).into()
}

impl Archive {
    /// What is wrong with the file itself, if anything. Reads all of it.
    pub fn damage(&self) -> Result<Option<Problem>> {
        let verdict: String = self.value("PRAGMA quick_check(1)")?;
        Ok((verdict != "ok").then(|| damaged(&self.path, &verdict)))
    }

    /// What is written to a file that has lost its name is lost with it.
    pub fn check_in_place(&self) -> Result<()> {
        let path = self.path.display();
        ensure!(
            Stamp::of_file(&self.path).ok() == self.file,
            "the archive {path} was moved or deleted while in use; start again"
        );
        Ok(())
    }
}
