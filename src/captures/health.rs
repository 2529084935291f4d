//! Why requests are not being recorded. Nobody reads the recorder's own errors, so it leaves the last in a file.

use std::{fs, path::Path};

use anyhow::Result;

use super::plugin::Plugin;
use crate::{
    files,
    problem::{self, Problem},
    settings::Folders,
};

const LAST_FAILURE: &str = ".failure";

/// Keeps a recorder's error until a later recorder succeeds.
pub fn note<T>(root: &Path, outcome: &Result<T>) {
    let path = root.join(LAST_FAILURE);
    // There is nowhere left to tell of a failure to do this.
    let _ = match outcome {
        Ok(_) => fs::remove_file(path),
        Err(error) => files::replace_creating_folder(&path, problem::causes(error).as_bytes()),
    };
}

/// `None` while capturing is off, or works.
pub fn problem(folders: &Folders) -> Option<Problem> {
    let plugin = Plugin::of(folders);
    let (subject, program) = (plugin.path.display(), plugin.invocation()?.program);
    if !program.exists() {
        let what =
            format!("requests are not captured: the plugin starts {}, which is gone", program.display());
        return Some(Problem::new(
            subject,
            what,
            "Run `opencode-autosave capture install`, and restart OpenCode.",
        ));
    }
    let what = format!(
        "the last request was not captured: {}",
        fs::read_to_string(folders.captures().join(LAST_FAILURE)).ok()?
    );
    Some(Problem::new(subject, what, "This clears when one is."))
}
