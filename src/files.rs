//! The few things that we ask of the file system in a way of our own: private files, and telling files apart.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    hash::Hash,
    io::{self, Write},
    path::Path,
    time::UNIX_EPOCH,
};

/// Creates a folder and its missing parents, for the owner alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options for writing a file that, if they create it, is for the owner alone.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Replaces a small file in one step, for the owner alone.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut temporary = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    temporary.write_all(bytes)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

/// Like [`replace`], in a folder that may not exist yet.
pub fn replace_creating_folder(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_folder)?;
    replace(path, bytes)
}

/// Makes the renames in a folder durable. Windows has no such step.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

/// The size and the time of last change in nanoseconds, or `None` if there is no such file.
pub fn size_and_time(path: &Path) -> Option<(u64, i64)> {
    let metadata = fs::metadata(path).ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some((metadata.len(), modified.as_nanos() as i64))
}

/// Differs between a file and another that takes its name. Inodes are reused, so the birth time counts too;
/// device numbers change between boots, so they do not.
#[cfg(unix)]
pub fn identity(path: &Path) -> io::Result<impl Hash + use<>> {
    let metadata = fs::metadata(path)?;
    let born = metadata.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
    Ok((std::os::unix::fs::MetadataExt::ino(&metadata), born))
}

/// Here the birth time tells nothing: a new file inherits it from one that has just had its name.
#[cfg(windows)]
pub fn identity(path: &Path) -> io::Result<impl Hash + use<>> {
    Ok(winapi_util::file::information(winapi_util::Handle::from_path_any(path)?)?.file_index())
}

/// Opens a file as it is, or creates it and its folder for the owner alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    create_private_folder(path.parent().unwrap_or(path))?;
    private().create(true).truncate(false).open(path)
}
