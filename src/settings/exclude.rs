//! The folders whose conversations are not stored.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::Folders;

/// In a folder, this file excludes it and everything below it.
const IGNORE_FILE: &str = ".opencode-autosave-ignore";

#[derive(Clone, Debug)]
pub struct Exclude(GlobSet);

impl Exclude {
    pub(super) fn new(patterns: &[String], folders: &Folders) -> Result<Self> {
        let mut globs = GlobSetBuilder::new();
        for pattern in patterns {
            let path = folders.expand(Path::new(pattern)).components().collect::<PathBuf>();
            // `work/**` is meant to cover `work` itself, and a folder covers what is below it anyway.
            let path = if path.ends_with("**") { path.parent().unwrap_or(&path) } else { &path };
            let anywhere = if path.has_root() { "" } else { "**/" };
            let real = path.has_root().then(|| through_links(path)).flatten();
            for glob in [format!("{anywhere}{}", path.display())].into_iter().chain(real) {
                let glob = glob.replace(std::path::MAIN_SEPARATOR, "/");
                let glob = GlobBuilder::new(&glob)
                    .literal_separator(true)
                    .case_insensitive(!cfg!(target_os = "linux"))
                    .build();
                globs.add(
                    glob.with_context(|| format!("`save.exclude` has an invalid pattern, `{pattern}`"))?,
                );
            }
        }
        Ok(Self(globs.build()?))
    }

    pub fn covers(&self, directory: &Path) -> bool {
        self.matches(directory) || Self::is_ignored(directory)
    }

    pub fn matches(&self, directory: &Path) -> bool {
        directory.ancestors().any(|folder| folder.has_root() && self.0.is_match(folder))
    }

    pub fn is_ignored(directory: &Path) -> bool {
        directory.ancestors().any(|folder| folder.has_root() && folder.join(IGNORE_FILE).exists())
    }
}

/// OpenCode records the real path, which differs if the part of a pattern that exists goes through a link.
fn through_links(pattern: &Path) -> Option<String> {
    let (known, real) = pattern.ancestors().find_map(|it| Some((it, dunce::canonicalize(it).ok()?)))?;
    let real = PathBuf::from(globset::escape(&real.to_string_lossy()));
    let whole: PathBuf = real.components().chain(pattern.strip_prefix(known).ok()?.components()).collect();
    Some(whole.to_string_lossy().into_owned())
}
