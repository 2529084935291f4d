//! Erasing a conversation from the archive and from every folder that we published it to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Pass;
use crate::{captures, problem::Problem};

#[derive(Debug, Serialize)]
pub struct Forgotten {
    /// Its own id, then those of its subagents.
    pub sessions: Vec<String>,
    /// Copies that were edited, renamed or duplicated, which are left alone.
    pub edited_files: Vec<PathBuf>,
    /// Folders that had a copy, and that have been moved, unmounted or deleted.
    pub missing_folders: Vec<PathBuf>,
    /// Conversations that share messages with it through a fork, which are left alone.
    pub forks: Vec<String>,
}

impl Pass<'_> {
    /// If that fails, all else has been done and must still be reported.
    pub(super) fn drop_old_bytes(&self) -> Option<Problem> {
        let archive = &self.saver.archive;
        let error = archive.drop_old_bytes().err()?;
        Some(Problem::from_error(archive.path().display(), error, "Each pass tries again."))
    }

    /// The files go first: while the archive has the conversation, a second try still knows them.
    pub fn forget(&self, conversations: &[String]) -> Result<(Vec<Forgotten>, Option<Problem>)> {
        let archive = &self.saver.archive;
        let all = archive.all_saved()?;
        let mut forgotten = Vec::new();
        for id in conversations {
            let saved =
                archive.saved(id)?.with_context(|| format!("the archive has no conversation {id}"))?;
            let ours = &saved.summary;
            let others = all
                .iter()
                .map(|other| &other.summary)
                .filter(|other| !conversations.contains(&other.session.id));
            let forks = others.filter(|other| {
                let is_a_fork = [ours, other].iter().any(|it| it.first_message_at < it.session.created_at);
                other.session.forked_from.as_ref() == Some(id)
                    || is_a_fork && other.first_message_at == ours.first_message_at
            });
            let forks = forks.map(|fork| fork.session.id.clone()).collect();
            let sessions = archive.sessions_of(id)?;
            let missing_folders = saved.publication.folders_out_of_reach();
            let edited_files = saved.publication.withdraw(id)?;
            let captured = self.saver.settings.folders.captures();
            sessions.iter().try_for_each(|session| captures::folder::remove(&captured, session).map(drop))?;
            archive.write(|archive| archive.forget(id))?;
            forgotten.push(Forgotten { sessions, edited_files, missing_folders, forks });
        }
        Ok((forgotten, self.drop_old_bytes()))
    }
}
