//! Choosing conversations by project and time.

use std::{
    collections::HashSet,
    path::{self, Component, Path, PathBuf},
};

use super::Period;
use crate::{archive::Saved, model::Session, opencode::credentials::checkout_of, settings::Folders};

/// The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub scope: Scope,
    pub period: Period,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Everywhere,
    /// What a user typed: a path, for its project and those below it, or else any part of a folder's path.
    Named(String),
    /// The one project that this folder belongs to, with its worktrees.
    ProjectOf(PathBuf),
}

impl From<Option<String>> for Scope {
    fn from(typed: Option<String>) -> Self {
        typed.filter(|text| !text.trim().is_empty()).map_or(Self::Everywhere, Self::Named)
    }
}

impl Filter {
    /// Keeps the conversations of the scope that were going on in the period.
    pub(super) fn apply(&self, all: &mut Vec<Saved>, folders: &Folders) {
        self.scope.apply(all, folders);
        all.retain(|Saved { summary, .. }| {
            self.period.overlaps(summary.session.created_at, summary.session.updated_at)
        });
    }
}

impl Scope {
    fn apply(&self, all: &mut Vec<Saved>, folders: &Folders) {
        match self {
            Self::Everywhere => {}
            Self::ProjectOf(folder) => {
                let roots = roots_of(&spellings(folder), all);
                all.retain(|saved| roots.contains(&saved.summary.session.project_root));
            }
            Self::Named(text) => {
                let path = folders.expand(Path::new(text));
                let is_path = !matches!(path.components().next(), Some(Component::Normal(_)));
                let paths = if is_path { spellings(&path) } else { Vec::new() };
                let roots = roots_of(&paths, all);
                let is_there = |Saved { summary, .. }: &Saved| {
                    let is_below =
                        |folder: &str| paths.iter().any(|path| Path::new(folder).starts_with(path));
                    roots.contains(&summary.session.project_root)
                        || folders_of(&summary.session).into_iter().any(is_below)
                };
                if all.iter().any(is_there) || path.starts_with(".") || path.starts_with("..") {
                    all.retain(is_there);
                } else {
                    let part = folded(&path.to_string_lossy());
                    // A shell completes `shop` to `shop/`.
                    let has_part = |folder: &str| (folded(folder) + "/").contains(&part);
                    all.retain(|saved| folders_of(&saved.summary.session).into_iter().any(has_part));
                }
            }
        }
    }
}

fn folders_of(session: &Session) -> [&str; 2] {
    [&session.project_root, &session.directory]
}

/// In lower case and with `/`, whichever system it is from.
fn folded(path: &str) -> String {
    path.to_lowercase().replace('\\', "/")
}

/// OpenCode may have recorded a folder with its links resolved, or not.
fn spellings(folder: &Path) -> Vec<PathBuf> {
    [dunce::canonicalize(folder), path::absolute(folder)].into_iter().flatten().collect()
}

/// The root of a folder's project: the nearest folder, no higher than its checkout, that OpenCode has worked in.
fn roots_of(spellings: &[PathBuf], all: &[Saved]) -> HashSet<String> {
    let sessions = || all.iter().map(|saved| &saved.summary.session);
    let roots_at = |folder: &Path| {
        let own_root = sessions().find(|session| Path::new(&session.project_root) == folder);
        own_root.or_else(|| sessions().find(|session| Path::new(&session.directory) == folder))
    };
    let nearest = |folder: &PathBuf| {
        let top = checkout_of(folder);
        folder.ancestors().take_while(|above| above.starts_with(top)).find_map(roots_at)
    };
    spellings.iter().filter_map(nearest).map(|session| session.project_root.clone()).collect()
}
