//! What a service runs. It sees nothing of the shell that installed it, so all of that is spelt out.

use std::{
    collections::BTreeMap,
    env, iter,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::settings::{self, FLAT_VARIABLE, Flags, GLOBAL_VARIABLE, Settings, VARIABLES};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Launch {
    /// The `watch` that this shell would run, from whichever folder it is started.
    pub fn like_this_process(flags: &Flags, settings: &Settings) -> Result<Self> {
        let mut arguments = vec!["watch".to_owned()];
        if flags.config.is_some() {
            arguments.extend(["--config".into(), text(&flags.config_file(&settings.folders))?]);
        }
        for database in settings.locations.named.iter().filter(|_| !flags.db.is_empty()) {
            arguments.extend(["--db".into(), text(database)?]);
        }
        let mut variables = BTreeMap::new();
        for name in VARIABLES {
            let Some(value) = settings::variable(name) else { continue };
            let resolved = match name {
                GLOBAL_VARIABLE => settings.destinations.global.as_deref(),
                FLAT_VARIABLE => settings.destinations.flat.as_deref(),
                _ => None,
            };
            variables.insert(name.to_owned(), text(resolved.unwrap_or(Path::new(&value)))?);
        }
        Ok(Self { program: text(&this_program()?)?, arguments, variables })
    }

    /// `given`, with our own `--config` and `--db` where it has none.
    pub fn complete(&self, given: &Flags) -> Flags {
        let values =
            |flag| self.arguments.windows(2).filter(move |it| it[0] == flag).map(|it| (&it[1]).into());
        Flags {
            config: given.config.clone().or_else(|| values("--config").next()),
            db: if given.db.is_empty() { values("--db").collect() } else { given.db.clone() },
        }
    }

    pub(super) fn logging_to(&self, file: &Path) -> Result<Self> {
        let mut launch = self.clone();
        launch.arguments.extend(["--log-file".into(), text(file)?]);
        Ok(launch)
    }

    pub(super) fn command(&self) -> impl Iterator<Item = &str> {
        iter::once(&self.program).chain(&self.arguments).map(String::as_str)
    }
}

/// Package managers put a link on the `PATH` to a folder that the next upgrade removes, so the link is preferred.
fn this_program() -> Result<PathBuf> {
    let real = env::current_exe().and_then(dunce::canonicalize).context("cannot find this program's file")?;
    let name = format!("{}{}", env!("CARGO_PKG_NAME"), env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut on_path = env::split_paths(&folders).filter_map(|folder| path::absolute(folder.join(&name)).ok());
    Ok(on_path.find(|path| dunce::canonicalize(path).is_ok_and(|it| it == real)).unwrap_or(real))
}

fn text(path: &Path) -> Result<String> {
    let text = path.to_string_lossy();
    ensure!(
        path.to_str().is_some() && !text.contains(char::is_control),
        "a service cannot be given {text:?}, which has a control character or is not Unicode; rename it"
    );
    Ok(text.into_owned())
}
