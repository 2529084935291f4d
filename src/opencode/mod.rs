//! Finding and reading OpenCode's data. Nothing here writes to it, and nothing here is redacted yet.
//!
//! History lives in *sources*: the v1 tables of a database, its v2 tables, or the `storage/` folder of
//! releases before 1.2. One session can be in several. Each source gives its own [`View`] of a session,
//! and the archive merges them.

mod attachments;
mod common;
pub mod credentials;
mod database;
mod diffs;
mod discover;
mod full_output;
pub mod import;
mod row;
mod storage;
mod tables;
mod v1;
mod v2;

use std::{
    fmt,
    hash::{Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use attachments::{Files, attached_text, from_base64};
pub use database::open_read_only;
pub use discover::{Found, Locations, unreadable};
pub use row::without_lone_surrogates;

use crate::{
    files,
    model::{Conversation, Time},
};

/// How a source stores conversations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Json,
    V1,
    V2,
}

impl Layout {
    pub const ALL: [Self; 3] = [Self::Json, Self::V1, Self::V2];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::V1 => "v1",
            Self::V2 => "v2",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub path: PathBuf,
    pub layout: Layout,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path.display(), self.layout.as_str())
    }
}

/// A hash that is only ever compared for equality, to tell whether something has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp(pub i64);

impl Stamp {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        value.hash(&mut hasher);
        Self(hasher.finish().cast_signed())
    }

    /// Differs between a file and another that takes its name.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        files::identity(path).map(Self::of)
    }
}

/// What tells a source from another one that has been put in its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Which file or folder this is.
    pub file: Stamp,
    /// Pages in the database. Deleting rows never lowers it.
    pub pages: i64,
    /// Sizes and times of its files: equal if nothing has been written.
    pub written: Stamp,
}

/// A session as a listing shows it, without reading any message.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: String,
    pub parent_id: Option<String>,
    pub directory: String,
    pub project_root: String,
    pub updated_at: Time,
    /// OpenCode's count of the session's events, where it keeps one that only grows.
    pub sequence: Option<i64>,
    /// Covers the session's own row and its event count.
    pub stamp: Stamp,
}

#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Set if some sessions could not be listed.
    pub damage: Option<anyhow::Error>,
}

/// The end of a session: enough to tell that it moved and whether a turn is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pulse {
    pub stamp: Stamp,
    /// Changes with each new prompt.
    pub prompt: Stamp,
    pub running: bool,
}

/// One session, as one source has it now.
pub struct View {
    /// Without subagents. Messages past a staged undo have `undone` set.
    pub conversation: Conversation,
    pub reading: Reading,
}

/// The circumstances of a [`View`].
pub struct Reading {
    pub entry: Entry,
    pub content_stamp: Stamp,
    /// When each message was last written, in the order of the messages.
    pub revised_at: Vec<Time>,
    /// Set if some rows could not be read: their absence then means nothing.
    pub damage: Option<anyhow::Error>,
}

/// How far each table had grown at the last look.
pub type HighWater = Vec<i64>;

pub trait Source {
    fn place(&self) -> &Place;
    fn identity(&self) -> Result<Identity>;
    /// Differs from the last call's if something was committed in between. Costs microseconds.
    fn version(&self) -> Result<Stamp>;
    /// Fails if its tables have changed since it was opened.
    fn check_layout(&self) -> Result<()> {
        Ok(())
    }
    fn list(&self) -> Listing;
    fn entry(&self, id: &str) -> Result<Option<Entry>>;
    fn children(&self, id: &str) -> Result<Vec<String>>;
    /// Covers the number, times and sizes of the session's rows, for writers that count no events.
    fn content_stamp(&self, id: &str) -> Result<Stamp>;
    fn pulse(&self, id: &str) -> Result<Option<Pulse>>;
    /// The sessions that have gained rows since `mark`, which this moves up. May name others too.
    fn grown(&self, mark: &mut HighWater) -> Result<Vec<String>>;
    /// Reads one session in one short transaction. The bytes of its binary attachments go to `files`.
    fn read(&self, id: &str, files: &mut Files) -> Result<Option<View>>;
}
