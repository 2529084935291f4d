//! The databases to measure on, and scratch homes that hold a copy of one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, OpenFlags};
use support::{
    Sandbox,
    live::{V1, V2},
};

use crate::{
    Options, history, measure,
    table::{Bytes, Figure, Row},
};

/// The number of conversations for which the targets of whole commands are set.
pub const ORDINARY: usize = 1000;

pub const COMMON_WORD: &str = "return";
/// Each copy of a database gets one conversation that has it.
pub const RARE_WORD: &str = "quokkas";

pub struct Database {
    path: PathBuf,
    pub release: &'static str,
    /// With subagents.
    pub conversations: usize,
    pub size: Bytes,
}

impl Options {
    /// Those of this release that `--db` names, or else a generated one of each size.
    pub fn databases(&self, release: &'static str, sizes: &[usize]) -> Vec<Database> {
        if !self.releases.is_empty() && !self.releases.iter().any(|chosen| chosen == release) {
            return Vec::new();
        }
        if self.db.is_empty() {
            return sizes.iter().map(|&size| Database { release, ..self.generated(release, size) }).collect();
        }
        self.db.iter().map(|path| Database::at(path)).filter(|it| it.release == release).collect()
    }

    /// Those of one size, for OpenCode 2 and then OpenCode 1.
    pub fn of_each_generation(&self, size: usize) -> impl Iterator<Item = Database> {
        [V2, V1].into_iter().flat_map(move |release| self.databases(release, &[size]))
    }

    /// Those of OpenCode 2, or else of OpenCode 1: what reads only the archive cannot tell them apart.
    pub fn of_one_generation(&self, sizes: &[usize]) -> Vec<Database> {
        let mut generations = [V2, V1].into_iter().map(|release| self.databases(release, sizes));
        generations.find(|databases| !databases.is_empty()).unwrap_or_default()
    }

    fn generated(&self, release: &str, size: usize) -> Database {
        let path = self.cache.join(format!("{release}-{size}-seed-{}.db", self.seed));
        if !path.exists() {
            eprintln!("Generating {}", path.display());
            let scratch = tempfile::tempdir_in(&self.cache).unwrap();
            let unfinished = scratch.path().join("opencode.db");
            history::write_database(&unfinished, release, size, self.seed);
            fs::rename(unfinished, &path).unwrap();
        }
        Database { conversations: size, ..Database::at(&path) }
    }

    /// A scratch home with a copy of the database, in which `command` runs the binary under test.
    pub fn home(&self, database: &Database) -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.set_binary(&self.binary);
        fs::create_dir_all(sandbox.opencode_data()).unwrap();
        fs::copy(&database.path, sandbox.db_path()).unwrap();
        let elsewhere = sandbox.writer(database.release).in_directory("/home/dev/zoo".as_ref());
        elsewhere.session("Count the animals").turn(&format!("How many {RARE_WORD} are there?"), "Five.");
        drop(elsewhere);
        measure::flush(sandbox.home());
        sandbox
    }
}

/// Makes the first archive, for the measurements that come after it.
pub fn catch_up(home: &Sandbox) {
    home.sync();
    measure::flush(home.home());
}

impl Database {
    fn at(path: &Path) -> Self {
        let size = path.metadata().unwrap_or_else(|error| panic!("{}: {error}", path.display())).len();
        // Opened in any other way, it would get sidecar files.
        let uri = format!("file:{}?immutable=1", path.display());
        let db =
            Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI);
        let db = db.unwrap();
        let count = |table| db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        let (release, conversations) =
            count("session_v2").map_or_else(|_| (V1, count("session").unwrap()), |count| (V2, count));
        Self { path: path.into(), release, conversations, size: Bytes(size) }
    }

    /// No larger than that, give or take the subagents of a last conversation.
    fn is_ordinary(&self) -> bool {
        self.conversations <= ORDINARY + ORDINARY / 20
    }

    /// Checks a target that larger databases than the ordinary are spared.
    pub fn hold_to<F: Figure>(&self, limit: F, figure: F, row: &mut Row) {
        if self.is_ordinary() {
            row.check(&format!("≤ {} up to {}", limit.show(), ORDINARY.show()), figure <= limit);
        }
    }

    pub fn describe(&self) -> String {
        format!(
            "OpenCode {}, {} conversations, {}",
            self.release,
            self.conversations.show(),
            self.size.show()
        )
    }
}
