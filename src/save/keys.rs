//! Noticing that the user has a new key, which conversations that were saved without it may show.

use std::collections::HashMap;

use anyhow::Result;

use super::{Pass, Saver, Survey};
use crate::opencode::{Entry, credentials::Project};

impl Saver {
    /// Where the sessions were held, the latest first; then the projects that only the archive has.
    pub(super) fn projects(&self, entries: &HashMap<String, Entry>) -> Result<Vec<Project>> {
        let mut latest = HashMap::new();
        for Entry { directory, project_root, updated_at, .. } in entries.values() {
            let time = latest.entry((directory, project_root)).or_insert(*updated_at);
            *time = (*time).max(*updated_at);
        }
        let mut shown: Vec<_> = latest.into_iter().map(|(folders, time)| (time, folders)).collect();
        shown.sort_unstable_by(|a, b| b.cmp(a));
        let archived = self.archive.project_folders()?;
        let folders = shown.into_iter().map(|it| it.1).chain(archived.iter().map(|(root, _)| (root, root)));
        Ok(folders
            .map(|(directory, root)| Project { directory: directory.into(), root: root.into() })
            .collect())
    }
}

impl Pass<'_> {
    /// If a place with keys has been written to, searches the archive for them and has what it finds saved again.
    pub(super) fn find_new_keys(&self, survey: &mut Survey) -> Result<()> {
        let archive = &self.saver.archive;
        let searched = archive.searched_stamps()?;
        let news = self.credentials.news(&survey.projects, &searched);
        if news.stamps == searched {
            return Ok(());
        }
        let exposed = match news.known.is_empty() {
            true => Vec::new(),
            false => archive.sessions_with(|bytes| news.known.occurs_in(bytes))?,
        };
        archive.write(|archive| {
            exposed.iter().try_for_each(|session| archive.mark_outstanding(session))?;
            archive.put_searched_stamps(&news.stamps)
        })?;
        survey.stale.extend(exposed);
        Ok(())
    }
}
