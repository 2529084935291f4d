//! Where keys are kept.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::holder::{Holder, Syntax};
use crate::{model::Session, opencode::Locations};

const LOGIN_FILES: [&str; 2] = ["auth.json", "mcp-auth.json"];
const CONFIG_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// `.env.example` and its like are committed, and hold stand-ins.
const TEMPLATES: [&str; 7] = ["example", "sample", "template", "tpl", "dist", "defaults", "schema"];
/// The folders of a project that often have a `.env` of their own. To walk all of it would cost more than a save.
const PARTS: [&str; 14] = [
    ".opencode",
    "api",
    "app",
    "backend",
    "client",
    "config",
    "deploy",
    "docker",
    "frontend",
    "functions",
    "infra",
    "prisma",
    "server",
    "web",
];
/// Each folder in one of these is such a part.
const WORKSPACES: [&str; 3] = ["apps", "packages", "services"];
/// Of one folder. Those that start with a dot are not listed first, so this must be ample.
const MOST_ENTRIES: usize = 10_000;

/// Where a conversation was held.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Project {
    pub directory: PathBuf,
    pub root: PathBuf,
}

impl Project {
    pub fn of(session: &Session) -> Self {
        Self { directory: session.directory.clone().into(), root: session.project_root.clone().into() }
    }

    pub(super) fn around(directory: &Path) -> Self {
        Self { directory: directory.into(), root: checkout_of(directory).into() }
    }

    /// From the directory up to the root. A git worktree lies outside its root, and has a top of its own.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let top =
            if self.directory.starts_with(&self.root) { &self.root } else { checkout_of(&self.directory) };
        let between = self.directory.ancestors().skip(1).take_while(|above| above.starts_with(top));
        let mut folders: Vec<&Path> =
            [&*self.directory].into_iter().chain(between).chain([&*self.root]).collect();
        folders.dedup();
        // One that was recorded on another system would be taken as relative to ours.
        folders.into_iter().filter(|folder| folder.is_absolute()).map(Path::to_owned).collect()
    }
}

/// The top of the git checkout that a directory is in, or else the directory.
pub fn checkout_of(directory: &Path) -> &Path {
    directory.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(directory)
}

pub struct Places {
    locations: Locations,
    config: PathBuf,
    stores: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub fn new(locations: &Locations, config: &Path) -> Self {
        Self { locations: locations.clone(), config: config.to_owned(), stores: OnceLock::new() }
    }

    fn stores(&self) -> &[PathBuf] {
        self.stores.get_or_init(|| self.locations.stores())
    }

    pub fn tables(&self) -> impl Iterator<Item = Holder> {
        self.stores().iter().filter(|store| store.is_file()).filter_map(|store| Holder::tables(store))
    }

    pub fn own_files(&self) -> Vec<Holder> {
        let mut data = self.locations.data_folders.clone();
        data.extend(
            self.locations.folders().into_iter().filter(|it| !self.locations.data_folders.contains(it)),
        );
        let logins =
            data.iter().flat_map(|folder| LOGIN_FILES.map(|name| (folder.join(name), Syntax::Logins)));
        let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let configs = [self.config.join("config.json")].into_iter().chain(named("OPENCODE_CONFIG"));
        let mut files: Vec<_> = logins.chain(configs.map(|path| (path, Syntax::Config))).collect();
        for folder in [self.config.clone()].into_iter().chain(named("OPENCODE_CONFIG_DIR")) {
            files_in(&folder, &mut files);
        }
        self.holders(files)
    }

    pub fn in_folders(&self, folders: Vec<PathBuf>) -> Vec<Holder> {
        let mut files = Vec::new();
        for (name, subfolder) in
            folders.iter().flat_map(|folder| files_in(folder, &mut files)).collect::<Vec<_>>()
        {
            if PARTS.contains(&name.as_str()) {
                files_in(&subfolder, &mut files);
            } else if WORKSPACES.contains(&name.as_str()) {
                for (_, member) in files_in(&subfolder, &mut files) {
                    files_in(&member, &mut files);
                }
            }
        }
        self.holders(files)
    }

    /// Those of the files that exist and may be opened, and the files that they refer to.
    fn holders(&self, files: Vec<(PathBuf, Syntax)>) -> Vec<Holder> {
        let holder = |(path, syntax)| Holder::file(path, syntax, || self.stores());
        let mut holders: Vec<_> = files.into_iter().filter_map(holder).collect();
        let referred: Vec<_> =
            holders.iter().flat_map(|it| it.references.clone()).filter_map(holder).collect();
        holders.extend(referred);
        holders
    }
}

/// Adds the folder's files that may hold keys, and returns its subfolders by name. Both are in order.
fn files_in(folder: &Path, files: &mut Vec<(PathBuf, Syntax)>) -> Vec<(String, PathBuf)> {
    let (before, mut subfolders) = (files.len(), Vec::new());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES) {
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            subfolders.extend((name != "node_modules").then(|| (name, entry.path())));
        } else if let Some(syntax) = syntax_of(&name) {
            files.push((entry.path(), syntax));
        }
    }
    files[before..].sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    subfolders.sort_unstable();
    subfolders
}

fn syntax_of(name: &str) -> Option<Syntax> {
    if CONFIG_FILES.contains(&name) {
        return Some(Syntax::Config);
    }
    let is_dotenv = name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars";
    (is_dotenv && !name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word)))
        .then_some(Syntax::Dotenv)
}
