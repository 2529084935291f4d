//! Putting transcripts and their attachments into folders, and keeping track of which files there are ours.
//!
//! A file is ours if its content has a hash that we recorded for it. The hash of what we are about to write
//! is recorded first, so after a crash at any point the next pass still tells our files from the user's.

mod destination;
mod ignore;
mod moves;
pub mod names;
mod plan;
mod write;

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

pub use destination::{Destination, Destinations, Kind, is_writable_folder};
pub use plan::{Plan, Wanted};
pub use write::{Unsynced, flush};

use crate::model::Digest;

/// What has been published of one conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publication {
    /// `None` until the conversation has a message.
    pub name: Option<Name>,
    /// It has been active since our first run, or was asked for: its project gets a copy.
    pub is_local: bool,
    pub copies: Vec<Copy>,
    /// Files of ours that the user had edited, and that were moved out of the way.
    pub edited: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    /// The file's name without `.md`.
    pub stem: String,
    pub topic: String,
    pub project_folder: String,
}

/// The files of one conversation in one destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copy {
    pub destination: Destination,
    /// The transcript first.
    pub files: Vec<Published>,
    /// Files that are to be removed, as they have another name or place now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<Published>,
    /// Its files may show what is now masked, and were not there to be written again. Their names are cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_missed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub path: PathBuf,
    /// Of what we last put there.
    pub digest: Option<Digest>,
    /// Of what we are about to put there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intended: Option<Digest>,
}

/// What has become of a file that we published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Intact,
    Deleted,
    Edited,
}

impl Published {
    fn is_ours(&self, found: Digest) -> bool {
        [self.digest, self.intended].contains(&Some(found))
    }

    pub fn condition(&self) -> io::Result<Condition> {
        Ok(match digest_at(&self.path)? {
            None => Condition::Deleted,
            Some(found) if self.is_ours(found) => Condition::Intact,
            Some(_) => Condition::Edited,
        })
    }
}

impl Copy {
    fn recorded(&self) -> impl Iterator<Item = &Published> {
        self.files.iter().chain(&self.retired)
    }

    fn recorded_mut(&mut self) -> impl Iterator<Item = &mut Published> {
        self.files.iter_mut().chain(&mut self.retired)
    }

    pub fn is_settled(&self) -> bool {
        !self.is_missed && self.retired.is_empty() && self.files.iter().all(|file| file.intended.is_none())
    }
}

impl Publication {
    pub fn copy_for(&self, destination: &Destination) -> Option<&Copy> {
        self.copies.iter().find(|copy| copy.destination.is_same_setting(destination))
    }

    /// Replaces the record of this copy's destination.
    pub fn put(&mut self, copy: Copy) {
        self.copies.retain(|other| !other.destination.is_same_setting(&copy.destination));
        self.copies.insert(0, copy);
    }

    /// Takes over the files of a subagent that had a transcript of its own, in order to remove them.
    pub fn absorb(&mut self, other: Self) {
        self.is_local |= other.is_local;
        self.edited.extend(other.edited);
        for Copy { destination, files, retired, .. } in other.copies {
            let empty = || Copy {
                destination: destination.clone(),
                files: Vec::new(),
                retired: Vec::new(),
                is_missed: false,
            };
            let mut copy = self.copy_for(&destination).cloned().unwrap_or_else(empty);
            copy.retired.extend(files.into_iter().chain(retired));
            self.put(copy);
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Published> {
        self.copies.iter().filter(|copy| !copy.is_missed).flat_map(Copy::recorded)
    }

    /// Removes every file that is still as we wrote it, and returns the copies that are left.
    pub fn withdraw(&self, session: &str) -> anyhow::Result<Vec<PathBuf>> {
        let mut edited: Vec<_> = self.edited.iter().filter(|path| path.exists()).cloned().collect();
        for file in self.files() {
            let removed = write::remove_if_intact(file);
            let hint = || format!("cannot remove {}; check its folder's permissions", file.path.display());
            if anyhow::Context::with_context(removed, hint)? == Condition::Edited {
                edited.push(file.path.clone());
            }
        }
        for copy in &self.copies {
            copy.recorded().for_each(|it| write::remove_emptied_folders(&copy.destination, &it.path));
        }
        // One that was renamed, or duplicated by a sync client, still says whose it is.
        let folders = self.copies.iter().flat_map(|copy| fs::read_dir(&copy.destination.folder)).flatten();
        let mut strays: Vec<_> = folders.flatten().map(|entry| entry.path()).collect();
        strays.retain(|path| !edited.contains(path) && session_in(path).is_some_and(|id| id == session));
        strays.sort();
        strays.dedup();
        Ok([edited, strays].concat())
    }
}

/// The session that a transcript of ours names in its first lines.
pub fn session_in(transcript: &Path) -> Option<String> {
    let file = File::open(Some(transcript).filter(|path| path.is_file())?).ok()?;
    let mut lines = BufReader::new(file.take(256)).lines();
    lines.next()?.ok().filter(|first| first == "---")?;
    lines.next()?.ok()?.strip_prefix("session_id: ").map(str::to_owned)
}

/// The hash of the file at `path`, if anything is there. A link or a folder matches no file of ours.
pub fn digest_at(path: &Path) -> io::Result<Option<Digest>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        Ok(_) => return Ok(Some(Digest::default())),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Xxh3Default::new();
    loop {
        let chunk = file.fill_buf()?;
        if chunk.is_empty() {
            return Ok(Some(Digest(hasher.digest128())));
        }
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
}
