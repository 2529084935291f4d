//! Keeping track of copies whose folder is moved, unmounted or no longer used, so that none keeps a secret.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use super::{Copy, Destination, Kind, Publication, Published, digest_at, names};

impl Publication {
    /// Finds the files again whose folder has come back, or has been moved to one of these destinations.
    pub fn follow_moves(&mut self, current: &[Destination]) {
        for copy in &mut self.copies {
            if let Some(found) = copy.found_again() {
                *copy = found;
            }
        }
        for destination in current {
            if self.copies.iter().any(|copy| copy.destination == *destination) {
                continue;
            }
            let mut left = self.copies.iter_mut().filter(|it| it.destination.kind == destination.kind);
            if let Some(copy) = left.find(|copy| !copy.is_there() && copy.moved_to(destination).is_there()) {
                let moved = copy.moved_to(destination);
                *copy = moved.clone();
                self.put(moved);
            }
        }
    }

    /// The destinations that are no longer used, but where files of ours must not stay as they are.
    pub fn former_destinations(&mut self, current: &[Destination], remasked: bool) -> Vec<Destination> {
        let is_former = |copy: &&mut Copy| current.iter().all(|it| !it.is_same_setting(&copy.destination));
        let mut former = Vec::new();
        for copy in self.copies.iter_mut().filter(is_former).filter(|copy| remasked || !copy.is_settled()) {
            if copy.is_there() {
                former.push(copy.destination.clone());
            } else if remasked {
                copy.miss();
            }
        }
        former
    }

    /// The folders with a copy that may have been moved or unmounted. A project that is there has deleted its own.
    pub fn folders_out_of_reach(&self) -> Vec<PathBuf> {
        let is_gone = |Destination { kind, folder, setting }: &&Destination| match kind {
            Kind::Local if setting.is_relative() => {
                let depth = setting.components().filter(|part| *part != Component::CurDir).count();
                !folder.ancestors().nth(depth).is_some_and(Path::exists)
            }
            // A mount point stays, with nothing in it.
            _ => fs::read_dir(setting).map_or(true, |mut entries| entries.next().is_none()),
        };
        self.copies.iter().map(|copy| &copy.destination).filter(is_gone).map(|it| it.folder.clone()).collect()
    }

    pub fn has_missed_a_copy(&self) -> bool {
        self.copies.iter().any(|copy| copy.is_missed)
    }

    pub fn missed_copy_is_back(&self) -> bool {
        self.copies.iter().any(|copy| copy.found_again().is_some())
    }
}

impl Copy {
    fn is_there(&self) -> bool {
        !self.destination.folder.is_symlink() && self.recorded().any(|file| file.path.exists())
    }

    fn moved_to(&self, destination: &Destination) -> Self {
        let mut moved = Self { destination: destination.clone(), ..self.clone() };
        for file in moved.recorded_mut() {
            if let Ok(name) = file.path.strip_prefix(&self.destination.folder) {
                file.path = destination.folder.join(name);
            }
        }
        moved
    }

    /// Of each name only the time is kept, as the topic may be masked now.
    fn miss(&mut self) {
        self.is_missed = true;
        for file in self.recorded_mut() {
            file.path.set_file_name(names::time_in(&file.name()));
        }
    }

    /// A missed copy with its files' whole names, if any of them is there.
    fn found_again(&self) -> Option<Self> {
        let sought = self.recorded().filter(|_| self.is_missed);
        let found = Self {
            destination: self.destination.clone(),
            files: Vec::new(),
            retired: sought.filter_map(Published::with_whole_name).collect(),
            is_missed: false,
        };
        found.is_there().then_some(found)
    }
}

impl Published {
    fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn with_whole_name(&self) -> Option<Self> {
        let (time, entries) = (self.name(), fs::read_dir(self.path.parent()?).ok()?);
        let mut beside = entries.flatten().map(|entry| Self { path: entry.path(), ..self.clone() });
        beside.find(|file| {
            file.name().starts_with(&time)
                && matches!(digest_at(&file.path), Ok(Some(it)) if self.is_ours(it))
        })
    }
}
