//! Rescuing the long outputs that OpenCode keeps in files for a week.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::row;
use crate::model::{Block, Body, ToolKind};

/// Larger outputs are left where they are, and the transcript says so.
const LIMIT: u64 = 32 << 20;
const FOLDERS: [&str; 2] = ["tool-output", "shell"];

/// The data folders whose output folders may be opened.
#[derive(Clone, Default)]
pub struct FullOutputs(pub Vec<PathBuf>);

impl FullOutputs {
    /// The block that follows block `key`, whose output was cut and saved whole at `named`.
    pub fn rescue(&self, key: &str, kind: ToolKind, named: &str) -> io::Result<Option<Block>> {
        let Some(path) = self.0.iter().find_map(|data| locate(data, named)) else { return Ok(None) };
        let describe =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let file = File::open(&path).map_err(describe)?;
        let bytes = file.metadata()?.len();
        let body = if bytes > LIMIT {
            Body::FullOutputTooLarge { bytes, limit: LIMIT }
        } else {
            let mut output = Vec::with_capacity(bytes as usize);
            file.take(LIMIT).read_to_end(&mut output).map_err(describe)?;
            Body::FullOutput(kind.readable(row::lossy(output)))
        };
        Ok(Some(Block::new(format!("{key}/full"), body)))
    }
}

/// The path in the notice that OpenCode puts at the start or the end of an output that it cut.
pub fn named_in(output: &str) -> Option<&str> {
    ["full output saved to ", "Full output saved to: "].into_iter().find_map(|notice| {
        let (_, rest) = output.rsplit_once(notice)?;
        Some(rest.lines().next()?.trim_end_matches([']', ' ']))
    })
}

/// Only the end of the name is used, so a row cannot point elsewhere and a moved data folder still works.
fn locate(data: &Path, named: &str) -> Option<PathBuf> {
    let parts: Vec<&str> = named.split(['/', '\\']).collect();
    let start = parts.iter().rposition(|part| FOLDERS.contains(part))?;
    let folder = data.join(parts[start]).canonicalize().ok()?;
    let path = folder.join(parts[start + 1..].iter().collect::<PathBuf>()).canonicalize().ok()?;
    (path.starts_with(&folder) && path.is_file()).then_some(path)
}
