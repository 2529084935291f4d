//! The user's own keys: those that OpenCode holds, and those in a project's `.env` files.
//!
//! The values stay in memory, and only for one pass. What may be stored is the stamp of each place that
//! holds some, which is made of its times and size and so says nothing of them.

mod holder;
mod places;
mod syntax;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use holder::Holder;
use places::Places;
pub use places::{Project, checkout_of};

use super::{Locations, Stamp};
use crate::{redact::Known, threads::lock};

/// Reads each place when it is first needed and never again, so make a new one for each pass.
pub struct Credentials {
    places: Places,
    own_holders: OnceLock<Vec<Holder>>,
    own: OnceLock<Arc<Known>>,
    by_project: Mutex<HashMap<Project, Arc<Known>>>,
}

/// What has changed since the archive was last searched for the user's keys.
pub struct News {
    /// The keys in the places that are new or have been written to.
    pub known: Known,
    /// Of every place, to be given back next time.
    pub stamps: HashSet<Stamp>,
}

impl Credentials {
    /// `config` is OpenCode's config folder.
    pub fn new(locations: &Locations, config: &Path) -> Self {
        Self {
            places: Places::new(locations, config),
            own_holders: OnceLock::new(),
            own: OnceLock::new(),
            by_project: Mutex::default(),
        }
    }

    /// The keys that OpenCode holds for every project.
    pub fn own(&self) -> Arc<Known> {
        self.own.get_or_init(|| Arc::new(with_keys_of(self.own_holders(), Known::default()))).clone()
    }

    /// Those, and the project's.
    pub fn known_in(&self, project: &Project) -> Arc<Known> {
        let mut by_project = lock(&self.by_project);
        let known = by_project.entry(project.clone()).or_insert_with(|| {
            match &self.places.in_folders(project.folders())[..] {
                [] => self.own(),
                holders => Arc::new(with_keys_of(holders, Known::clone(&self.own()))),
            }
        });
        known.clone()
    }

    /// Those of the project that a directory is in, if there is one.
    pub fn known_at(&self, directory: Option<&Path>) -> Arc<Known> {
        directory.map_or_else(|| self.own(), |directory| self.known_in(&Project::around(directory)))
    }

    /// Reads only the places whose stamps are not among those `searched`.
    pub fn news(&self, projects: &[Project], searched: &HashSet<Stamp>) -> News {
        let mut news = News { known: Known::default(), stamps: HashSet::new() };
        for holder in self.own_holders().iter().chain(&self.in_projects(projects)) {
            // One that cannot be read is tried again next time.
            if searched.contains(&holder.stamp) || holder.read_into(&mut news.known) {
                news.stamps.insert(holder.stamp);
            }
        }
        news
    }

    /// Changes when a file with keys does. It opens no database, and so is cheap enough for a timer.
    pub fn stamp_of_files(&self, projects: &[Project]) -> Stamp {
        let holders = self.places.own_files().into_iter().chain(self.in_projects(projects));
        Stamp::of(holders.map(|holder| holder.stamp).collect::<Vec<_>>())
    }

    fn own_holders(&self) -> &[Holder] {
        self.own_holders
            .get_or_init(|| self.places.own_files().into_iter().chain(self.places.tables()).collect())
    }

    fn in_projects(&self, projects: &[Project]) -> Vec<Holder> {
        let mut folders: Vec<PathBuf> = projects.iter().flat_map(Project::folders).collect();
        folders.sort_unstable();
        folders.dedup();
        self.places.in_folders(folders)
    }
}

fn with_keys_of(holders: &[Holder], mut known: Known) -> Known {
    for holder in holders {
        holder.read_into(&mut known);
    }
    known
}
