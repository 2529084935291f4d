//! Hiding local copies from git, ripgrep and OpenCode's diffs, without hiding the user's files.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use memchr::memmem;

use crate::files;

const HEADER: &str = "# opencode-autosave's files. `save.commit: true` shows them to git.\n";
/// `YYYYMMDD-HH-MM-SS-`, with which all our names begin.
const TIME: &str = "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]-[0-9][0-9]-";
const SUBFOLDERS: [&str; 3] = ["", "images/", "files/"];

/// Makes git pass over our files in `folder` or, with `commit`, stop doing so.
pub fn arrange(folder: &Path, commit: bool) -> io::Result<()> {
    // Workers share the file and its temporary name.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let repository = folder.ancestors().find_map(|checkout| Some((checkout, git_folder(checkout)?)));
    // Outside a repository, ripgrep does not read `.gitignore`.
    keep_own(folder, ".ignore", !commit && repository.is_none())?;
    match (keep_own(folder, ".gitignore", !commit)?, repository) {
        (false, Some((checkout, git))) => arrange_in_repository(folder, checkout, &git, commit),
        _ => Ok(()),
    }
}

/// Writes or removes our list of that name. False if the name is taken by one of the user's.
fn keep_own(folder: &Path, name: &str, is_wanted: bool) -> io::Result<bool> {
    let own = folder.join(name);
    let is_ours = own.is_file() && fs::read(&own)?.starts_with(HEADER.trim_end().as_bytes());
    let is_free = own.symlink_metadata().is_err();
    if is_ours && !is_wanted {
        fs::remove_file(own)?;
    } else if is_free && is_wanted {
        write_own(folder, &own)?;
    }
    Ok(is_ours || is_free)
}

fn write_own(folder: &Path, own: &Path) -> io::Result<()> {
    let text = format!("{HEADER}/.gitignore\n/.ignore\n{}{}", patterns("/"), exceptions("/", folder));
    // Written beside the transcripts, like them, so that a crash leaves nothing that the next pass misses.
    super::write::replace(own, text.as_bytes())
}

fn patterns(prefix: &str) -> String {
    let endings = ["*.md", "*", "*"];
    let files = SUBFOLDERS
        .iter()
        .zip(endings)
        .map(|(subfolder, ending)| format!("{prefix}{subfolder}{TIME}{ending}\n"));
    files.chain([format!("{prefix}**/.*{}\n", super::write::TEMPORARY_SUFFIX)]).collect()
}

/// Other tools name their transcripts as we do. Those that were here first stay visible.
fn exceptions(prefix: &str, folder: &Path) -> String {
    let mut lines = Vec::new();
    for subfolder in SUBFOLDERS {
        for entry in fs::read_dir(folder.join(subfolder)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(|c: char| c.is_ascii_digit()) && !belongs_to_a_transcript(folder, &name) {
                lines.push(format!("!{prefix}{subfolder}{}\n", escape(&name)));
            }
        }
    }
    lines.sort();
    lines.concat()
}

/// Our own files are here without a `.gitignore` if that was deleted, or after a time of `save.commit`.
fn belongs_to_a_transcript(folder: &Path, name: &str) -> bool {
    let stem = name.strip_suffix(".md").or_else(|| Some(name.rsplit_once('-')?.0)).unwrap_or(name);
    super::session_in(&folder.join(format!("{stem}.md"))).is_some()
}

/// The folder's `.gitignore` is the user's, so the repository's private list is used instead.
fn arrange_in_repository(folder: &Path, checkout: &Path, git: &Path, commit: bool) -> io::Result<()> {
    let inside = folder.strip_prefix(checkout).unwrap_or(folder).iter();
    let prefix = inside.fold("/".to_owned(), |path, part| path + &escape(&part.to_string_lossy()) + "/");
    let ours = format!("\n{HEADER}{}", patterns(&prefix));
    let list = git.join("info").join("exclude");
    let text = if list.exists() { fs::read(&list)? } else { Vec::new() };
    match (memmem::find(&text, ours.as_bytes()), commit) {
        (Some(at), true) => {
            let exception = format!("!{prefix}");
            let after = text[at + ours.len()..].split_inclusive(|&byte| byte == b'\n');
            let others = after.skip_while(|line| line.starts_with(exception.as_bytes()));
            fs::write(list, [&text[..at]].into_iter().chain(others).collect::<Vec<_>>().concat())
        }
        (None, false) => {
            fs::create_dir_all(git.join("info"))?;
            let lines = ours + &exceptions(&prefix, folder);
            files::private().create(true).append(true).open(list)?.write_all(lines.as_bytes())
        }
        _ => Ok(()),
    }
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    let own = checkout.join(fs::read_to_string(dot_git).ok()?.strip_prefix("gitdir:")?.trim());
    let shared = fs::read_to_string(own.join("commondir")).unwrap_or_default();
    Some(own.join(shared.trim())).filter(|git| git.join("HEAD").is_file())
}

fn escape(name: &str) -> String {
    let escaped = name.chars().map(|c| match c {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".to_owned(),
        c => c.to_string(),
    });
    escaped.collect()
}
