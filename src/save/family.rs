//! Which conversation a session belongs to, and whether it is to be stored at all.

use std::{borrow::Borrow, cell::RefCell, collections::HashMap, path::Path};

use anyhow::Result;

use super::Saver;
use crate::{
    archive::{Archive, Saved, Unwanted},
    opencode::{Entry, Source, Stamp},
    settings::Exclude,
};

/// Why a session is not stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeptOut {
    Excluded,
    Forgotten,
}

/// The top of a session's line of parents.
pub struct Lineage {
    pub root: String,
    /// Holds if it holds for any session on the way.
    pub kept_out: Option<KeptOut>,
}

/// Where several sources have a session, the latest says where it belongs.
pub fn latest_entry<'a>(sources: impl Iterator<Item = &'a dyn Source>, id: &str) -> Option<Entry> {
    sources.filter_map(|source| source.entry(id).ok()?).max_by_key(|entry| entry.updated_at)
}

impl Saver {
    /// Whether a session is excluded or forgotten, itself or through a parent.
    pub fn keeps_out(&self, session: &str) -> Result<bool> {
        let (found, unwanted) = (self.settings.locations.open(), self.archive.unwanted()?);
        let gate = Gate::new(&self.settings.exclude, &self.archive, &unwanted);
        let entry = |id: &str| latest_entry(found.sources.iter().map(Box::as_ref), id);
        Ok(gate.lineage(session, entry).kept_out.is_some())
    }

    /// The ids of those that were stored before their folder was excluded.
    pub fn excluded_among(&self, saved: &[Saved]) -> Result<Vec<String>> {
        let unwanted = self.archive.unwanted()?;
        let gate = Gate::new(&self.settings.exclude, &self.archive, &unwanted);
        let sessions = saved.iter().map(|saved| &saved.summary.session);
        let excluded = sessions.filter(|it| gate.excludes([&it.directory, &it.project_root]));
        Ok(excluded.map(|session| session.id.clone()).collect())
    }
}

pub struct Gate<'a> {
    exclude: &'a Exclude,
    archive: &'a Archive,
    unwanted: &'a Unwanted,
    verdicts: RefCell<HashMap<String, bool>>,
    news: RefCell<Vec<(Stamp, bool)>>,
}

impl<'a> Gate<'a> {
    pub fn new(exclude: &'a Exclude, archive: &'a Archive, unwanted: &'a Unwanted) -> Self {
        Self { exclude, archive, unwanted, verdicts: RefCell::default(), news: RefCell::default() }
    }

    /// Takes a session's directory and its project's root.
    pub fn excludes(&self, folders: [&String; 2]) -> bool {
        let mut verdicts = self.verdicts.borrow_mut();
        folders.into_iter().any(|folder| {
            *verdicts
                .entry(folder.clone())
                .or_insert_with(|| self.is_ignored(folder) || self.exclude.matches(Path::new(folder)))
        })
    }

    /// An ignore file goes with its project when that is deleted, moved or unmounted, but its word stands.
    fn is_ignored(&self, folder: &str) -> bool {
        let (stamp, folder) = (Stamp::of(folder), Path::new(folder));
        let was_ignored = self.unwanted.ignored.contains(&stamp);
        let is_ignored = Exclude::is_ignored(folder) || was_ignored && !folder.exists();
        self.news.borrow_mut().extend((is_ignored != was_ignored).then_some((stamp, is_ignored)));
        is_ignored
    }

    /// The folders that were found to be ignored, or not, against the archive's record.
    pub fn into_news(self) -> Vec<(Stamp, bool)> {
        self.news.into_inner()
    }

    pub fn has_forgotten(&self, id: &str) -> bool {
        self.unwanted.forgotten.contains(id)
    }

    /// The archive stands in for a session that is not `shown`. One whose parent is unknown is a root, and in a
    /// cycle of parents the least id is.
    pub fn lineage<E: Borrow<Entry>>(&self, id: &str, shown: impl Fn(&str) -> Option<E>) -> Lineage {
        let mut line: Vec<String> = Vec::new();
        let mut kept_out = None;
        let mut next = Some(id.to_owned());
        while let Some(id) = next {
            if self.has_forgotten(&id) {
                return Lineage { root: id, kept_out: Some(KeptOut::Forgotten) };
            }
            if let Some(start) = line.iter().position(|earlier| *earlier == id) {
                return Lineage { root: line.drain(start..).min().unwrap_or(id), kept_out };
            }
            next = if let Some(entry) = shown(&id) {
                let Entry { parent_id, directory, project_root, .. } = entry.borrow();
                kept_out = kept_out.or(self.excludes([directory, project_root]).then_some(KeptOut::Excluded));
                parent_id.clone()
            } else if let Ok(Some(parent)) = self.archive.parent_of(&id) {
                parent
            } else {
                break;
            };
            line.push(id);
        }
        Lineage { root: line.pop().unwrap_or_else(|| id.to_owned()), kept_out }
    }
}
