//! Where OpenCode's data is, and opening what is there.

use std::{
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use rusqlite::ErrorCode;

use super::{
    Layout, Place, Source,
    database::{Database, is_being_created},
    full_output::FullOutputs,
    storage::Storage,
    tables::Tables,
};
use crate::problem::{self, Problem};

/// Left by previews of OpenCode 2, which imports it by itself.
const PREVIEW_DATABASE: &str = "opencode-next.db";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locations {
    /// The folders where OpenCode may keep its data, the usual one first.
    pub data_folders: Vec<PathBuf>,
    /// Whether every store in those folders is read, or only the named ones.
    pub discover: bool,
    /// Databases and `storage/` folders that the user named.
    pub named: Vec<PathBuf>,
}

/// The sources that opened, and why others did not.
#[derive(Default)]
pub struct Found {
    pub sources: Vec<Box<dyn Source>>,
    pub problems: Vec<Problem>,
}

impl Locations {
    /// The databases and `storage/` folders that are there to be read now, each once.
    pub fn stores(&self) -> Vec<PathBuf> {
        let searched =
            self.data_folders.iter().filter(|_| self.discover).flat_map(|folder| stores_in(folder));
        let named = self.named.iter().flat_map(|path| {
            if path.is_dir() && !is_storage(path) { stores_in(path) } else { vec![path.clone()] }
        });
        let mut stores = Vec::new();
        for path in searched.chain(named).filter_map(|path| dunce::canonicalize(path).ok()) {
            if !stores.contains(&path) && !is_being_created(&path) {
                stores.push(path);
            }
        }
        stores
    }

    /// The folders in which a store is, or may appear.
    pub fn folders(&self) -> Vec<PathBuf> {
        let beside_named =
            self.named.iter().filter_map(|path| if path.is_dir() { Some(&**path) } else { path.parent() });
        self.data_folders
            .iter()
            .filter(|_| self.discover)
            .cloned()
            .chain(beside_named.map(Path::to_owned))
            .collect()
    }

    /// Whether a store at this path would be read.
    pub fn covers(&self, store: &Path) -> bool {
        let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let is_named = |path: &PathBuf| {
            path.parent().zip(path.file_name()).is_some_and(|(above, name)| real(above).join(name) == store)
        };
        let mut searched = self.data_folders.iter().filter(|_| self.discover).chain(&self.named);
        self.named.iter().any(is_named) || searched.any(|folder| Some(&*real(folder)) == store.parent())
    }

    /// What to say when there is no store, and no error to explain that.
    pub fn nothing_found(&self) -> Problem {
        let place = self.named.iter().chain(&self.data_folders).next().cloned().unwrap_or_default();
        let what = format!("found none of OpenCode's conversations in {}", place.display());
        let remedy = match self.named.is_empty() {
            true => "Run OpenCode once, or name its database with `db` or `--db`.",
            false => "Check that OpenCode uses it, and has run once.",
        };
        Problem::new(place.display(), what, remedy)
    }

    pub fn open(&self) -> Found {
        let mut found = Found::default();
        for missing in self.named.iter().filter(|path| !path.exists()) {
            let what = format!("the database {} does not exist", missing.display());
            found.problems.push(Problem::new(missing.display(), what, "Check `db`, `--db` and OPENCODE_DB."));
        }
        for store in self.stores() {
            if let Err(error) = self.open_store(&store, &mut found.sources) {
                found.problems.push(unreadable(&store, &error));
            }
        }
        found
    }

    fn open_store(&self, path: &Path, sources: &mut Vec<Box<dyn Source>>) -> anyhow::Result<()> {
        let place = |layout| Place { path: path.to_owned(), layout };
        let full_outputs = FullOutputs(
            path.parent().map(Path::to_owned).into_iter().chain(self.data_folders.clone()).collect(),
        );
        if path.is_dir() {
            sources.push(Box::new(Storage::new(place(Layout::Json), full_outputs)));
            return Ok(());
        }
        let database = Rc::new(Database::open(path)?);
        for layout in [Layout::V1, Layout::V2].into_iter().filter(|&layout| database.has_layout(layout)) {
            sources.push(Box::new(Tables::new(database.clone(), place(layout), full_outputs.clone())));
        }
        database.check_schema()
    }
}

/// Describes a failure to read a store, with the remedy that fits its cause.
pub fn unreadable(store: &Path, error: &anyhow::Error) -> Problem {
    let remedy = match problem::sqlite_code(error) {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "Another program has locked it. Close that program, or try again later."
        }
        Some(ErrorCode::NotADatabase) => {
            "It is not an SQLite database. Point `db` at OpenCode's `opencode.db`."
        }
        Some(ErrorCode::DatabaseCorrupt) => {
            "What is readable has been saved. `sqlite3 FILE .recover` on a copy may bring back more."
        }
        Some(_) => "Check that you may read the file and create files in its folder, as SQLite needs to.",
        None if error.is::<std::io::Error>() || store.is_dir() => {
            "Check that the file is whole and that you may read it."
        }
        None => "If OpenCode wrote it, upgrade opencode-autosave. If not, move it away or set `db`.",
    };
    Problem::new(
        store.display(),
        format!("cannot read {}: {}", store.display(), crate::problem::causes(error)),
        remedy,
    )
}

/// With one of these deleted, every message would pass for undone.
fn is_storage(folder: &Path) -> bool {
    ["session", "message", "part"].iter().all(|kind| folder.join(kind).is_dir())
}

fn stores_in(data: &Path) -> Vec<PathBuf> {
    let is_database = |name: &str| {
        name == "opencode.db"
            || name.starts_with("opencode-") && name.ends_with(".db") && name != PREVIEW_DATABASE
    };
    let entries = fs::read_dir(data).into_iter().flatten().flatten();
    let mut stores: Vec<_> = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_database))
        .map(|entry| entry.path())
        .collect();
    // Backwards, so that `opencode.db` comes before the other channels.
    stores.sort_unstable_by(|a, b| b.cmp(a));
    stores.extend(Some(data.join("storage")).filter(|storage| is_storage(storage)));
    stores
}
