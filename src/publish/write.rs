//! Carrying out plans: each file is written under a temporary name, flushed, and renamed.
//!
//! Files are flushed in batches, after all of them have been written, so that the disk can take them together.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempPath};

use super::{Condition, Copy, Destination, Kind, Plan, Published, ignore};
use crate::files;

pub const TEMPORARY_SUFFIX: &str = ".autosave-tmp";

/// A plan whose files are written under their temporary names.
pub struct Staged {
    plan: Plan,
    temporaries: io::Result<Vec<TempPath>>,
}

/// What came of a plan.
pub struct Outcome {
    pub copy: Copy,
    pub wrote_transcript: bool,
    /// Where files that the user had edited are now.
    pub set_aside: Vec<PathBuf>,
    pub error: Option<io::Error>,
}

impl Plan {
    /// `fill` writes the bytes of the wanted file with that index.
    pub fn stage(self, commit: bool, fill: impl Fn(usize, &mut File) -> io::Result<()>) -> Staged {
        let write_all = || {
            let destination = &self.copy.destination;
            if destination.kind == Kind::Local && (!self.writes.is_empty() || destination.folder.is_dir()) {
                files::create_private_folder(&destination.folder)?;
                ignore::arrange(&destination.folder, commit)?;
            }
            let written = self.writes.iter().map(|write| {
                let path = &self.copy.files[write.index].path;
                Ok(write_temporary(path, |file| fill(write.index, file))?.into_temp_path())
            });
            written.collect()
        };
        Staged { temporaries: write_all(), plan: self }
    }
}

/// The folders in which files have been put in place, which a power cut could still undo.
#[derive(Default)]
pub struct Unsynced(BTreeSet<PathBuf>);

impl Unsynced {
    pub fn sync(self) {
        for folder in self.0 {
            // Some network file systems cannot do this, and the files are in place all the same.
            let _ = files::sync_folder(&folder);
        }
    }
}

/// Makes the staged files durable, puts them in place, and removes the files that they retire.
pub fn flush(mut batch: Vec<Staged>, Unsynced(folders): &mut Unsynced) -> Vec<Outcome> {
    for staged in &mut batch {
        let sync = |path: &TempPath| File::options().write(true).open(path)?.sync_all();
        if let Err(error) = staged.temporaries.iter().flatten().try_for_each(sync) {
            staged.temporaries = Err(error);
        }
    }
    let outcomes = batch.into_iter().map(|Staged { plan, temporaries }| {
        let Plan { copy, writes } = plan;
        let mut outcome = Outcome { copy, wrote_transcript: false, set_aside: Vec::new(), error: None };
        let placed = temporaries.and_then(|temporaries| {
            // Backwards, so that a transcript appears after the files that it links to.
            for (write, temporary) in writes.iter().zip(temporaries).rev() {
                let file = &mut outcome.copy.files[write.index];
                outcome.set_aside.extend(put_in_place(temporary, &file.path, write.replaces)?);
                file.digest = file.intended.take();
                folders.extend(file.path.parent().map(Path::to_owned));
                outcome.wrote_transcript |= write.index == 0;
            }
            outcome.retire()
        });
        Outcome { error: placed.err(), ..outcome }
    });
    outcomes.collect()
}

impl Outcome {
    fn retire(&mut self) -> io::Result<()> {
        while let Some(old) = self.copy.retired.last() {
            if remove_if_intact(old)? == Condition::Edited {
                // Its old name may hold what is now masked.
                let current =
                    self.copy.files.first().filter(|_| old.path.extension().is_some_and(|it| it == "md"));
                let name = current.and_then(|file| file.path.file_name()).or(old.path.file_name());
                self.set_aside
                    .push(set_aside(&old.path, &old.path.with_file_name(name.unwrap_or_default()))?);
            }
            remove_emptied_folders(&self.copy.destination, &old.path);
            self.copy.retired.pop();
        }
        Ok(())
    }
}

/// A project's folder in the global one bears its name, which may be masked or forgotten now.
pub(super) fn remove_emptied_folders(destination: &Destination, removed: &Path) {
    if destination.kind == Kind::Global {
        let inside =
            |folder: &&Path| folder.starts_with(&destination.setting) && *folder != destination.setting;
        let _ = removed.ancestors().skip(1).take_while(inside).try_for_each(fs::remove_dir);
    }
}

/// Replaces one small file in the same way.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = write_temporary(path, |file| file.write_all(bytes))?;
    temporary.as_file().sync_all()?;
    Ok(temporary.into_temp_path().persist(path)?)
}

/// The name follows from the file's, so what a crash leaves behind is found by the pass that repairs it.
fn temporary_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}{TEMPORARY_SUFFIX}", path.file_name().unwrap_or_default().display()))
}

pub(super) fn remove_temporary(path: &Path) {
    let _ = fs::remove_file(temporary_path(path));
}

fn write_temporary(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<NamedTempFile> {
    let temporary = temporary_path(path);
    let create = || files::private().create_new(true).open(&temporary);
    let file = create().or_else(|error| {
        match error.kind() {
            io::ErrorKind::NotFound => files::create_private_folder(path.parent().unwrap_or(path))?,
            io::ErrorKind::AlreadyExists => fs::remove_file(&temporary)?,
            _ => return Err(error),
        }
        create()
    })?;
    let mut file = NamedTempFile::from_parts(file, TempPath::try_from_path(temporary)?);
    fill(file.as_file_mut())?;
    // Starts the write to disk now, so that the batch's flushes find it done and share one journal commit.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(file.as_file(), 0, None, rustix::fs::Advice::DontNeed);
    Ok(file)
}

fn put_in_place(
    temporary: TempPath,
    path: &Path,
    replaces: Option<(u64, i64)>,
) -> io::Result<Option<PathBuf>> {
    let is_edited =
        fs::symlink_metadata(path).is_ok() && (replaces.is_none() || files::size_and_time(path) != replaces);
    let aside = is_edited.then(|| set_aside(path, path)).transpose()?;
    temporary.persist(path)?;
    Ok(aside)
}

/// Renames `path` to the first free `….edited-N.…` after `named_like`.
fn set_aside(path: &Path, named_like: &Path) -> io::Result<PathBuf> {
    let extension = named_like.extension().unwrap_or_default().display();
    let mut names = (1..).map(|n| named_like.with_extension(format!("edited-{n}.{extension}")));
    let aside = names.find(|name| fs::symlink_metadata(name).is_err()).unwrap_or_default();
    fs::rename(path, &aside)?;
    Ok(aside)
}

pub(super) fn remove_if_intact(file: &Published) -> io::Result<Condition> {
    remove_temporary(&file.path);
    let condition = file.condition()?;
    if condition == Condition::Intact {
        fs::remove_file(&file.path)?;
    }
    Ok(condition)
}
