//! Flags, then the environment, then the config file, then defaults, resolved into one [`Settings`].

mod exclude;
mod file;
mod folders;
mod followed;
mod setup;

use std::{
    env,
    path::{self, Path, PathBuf},
};

use anyhow::Result;
use jiff::tz::TimeZone;

pub use exclude::Exclude;
use file::{Config, Databases, Folder};
pub use file::{Format, Retention, Select};
pub use folders::Folders;
pub use followed::ConfigFile;
pub use setup::Setup;

use crate::{
    opencode::{Locations, credentials::Credentials},
    publish::Destinations,
    redact::Rules,
    render,
};

const DATABASE_VARIABLE: &str = "OPENCODE_DB";
const LOCAL_VARIABLE: &str = "OPENCODE_AUTOSAVE_DIR";
pub const GLOBAL_VARIABLE: &str = "OPENCODE_AUTOSAVE_GLOBAL_DIR";
pub const FLAT_VARIABLE: &str = "OC_TRANSCRIPT_SAVE_PATH";
pub const DEBUG_VARIABLE: &str = "OC_TRANSCRIPT_SAVE_DEBUG";

/// Every variable that changes what the daemon does, and that a service must therefore be given.
pub const VARIABLES: [&str; 10] = [
    DATABASE_VARIABLE,
    LOCAL_VARIABLE,
    GLOBAL_VARIABLE,
    FLAT_VARIABLE,
    DEBUG_VARIABLE,
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "TZ",
];

/// The settings that can be given on the command line, as they were typed.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Global options")]
pub struct Flags {
    /// Use this config file
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Read only this OpenCode database; may be repeated
    #[arg(long, global = true, value_name = "FILE")]
    pub db: Vec<PathBuf>,
}

impl Flags {
    pub fn config_file(&self, folders: &Folders) -> PathBuf {
        self.config.as_ref().map_or_else(|| folders.config_file(), |path| absolute(&folders.expand(path)))
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub folders: Folders,
    pub archive: PathBuf,
    pub locations: Locations,
    pub destinations: Destinations,
    pub exclude: Exclude,
    pub render: render::Options,
    pub redact: Rules,
    pub capture: Retention,
    pub export: Export,
}

/// The keys of opencode-export, which only `export` reads.
#[derive(Clone, Debug)]
pub struct Export {
    pub project: Option<String>,
    pub select: Select,
    pub folder: Option<PathBuf>,
    pub formats: Vec<Format>,
}

impl Settings {
    pub fn credentials(&self) -> Credentials {
        Credentials::new(&self.locations, &self.folders.opencode_config())
    }

    pub fn load(flags: &Flags) -> Result<Self> {
        let folders = Folders::find()?;
        let file = flags.config_file(&folders);
        // A link to nothing is a config that cannot be read, not the absence of one.
        let is_present = flags.config.is_some() || file.symlink_metadata().is_ok();
        let Config { db, save, redact, capture, project, select, output } =
            if is_present { Config::read(&file)? } else { Config::default() };
        let paths = Paths { folders: &folders, config: file.parent().unwrap_or(&file) };
        let destinations = Destinations {
            local: choose(LOCAL_VARIABLE, save.local, Some(".conversations".into()), |it, _| {
                folders.expand(it)
            }),
            global: choose(
                GLOBAL_VARIABLE,
                save.global,
                Some(folders.data.join("transcripts")),
                paths.resolver(),
            ),
            flat: choose(FLAT_VARIABLE, save.flat, None, paths.resolver()),
            commit: save.commit,
            home: folders.home.clone(),
        };
        Ok(Self {
            archive: folders.data.join("archive.db"),
            locations: paths.locations(flags, db),
            destinations,
            exclude: Exclude::new(&save.exclude, &folders)?,
            render: render::Options {
                tool_output: save.tool_output.0,
                reasoning: save.reasoning,
                zone: output.timezone.0.unwrap_or_else(TimeZone::system),
            },
            redact,
            capture,
            export: Export {
                project: project.directory,
                select,
                folder: output.dir.map(|folder| paths.resolve(&folder, Origin::Shell)),
                formats: output.formats.into_iter().map(|format| format.0).collect(),
            },
            folders,
        })
    }
}

/// Where a path was written, which says what it is relative to.
#[derive(Clone, Copy)]
enum Origin {
    Shell,
    Config,
}

struct Paths<'a> {
    folders: &'a Folders,
    /// The folder of the config file.
    config: &'a Path,
}

impl Paths<'_> {
    fn resolve(&self, path: &Path, origin: Origin) -> PathBuf {
        let path = self.folders.expand(path);
        absolute(&match origin {
            Origin::Shell => path,
            Origin::Config => self.config.join(path),
        })
    }

    fn resolver(&self) -> impl Fn(&Path, Origin) -> PathBuf {
        |path, origin| self.resolve(path, origin)
    }

    fn locations(&self, flags: &Flags, db: Databases) -> Locations {
        let data_folders = self.folders.opencode_data();
        let resolved = |paths: &[PathBuf], origin| paths.iter().map(|it| self.resolve(it, origin)).collect();
        let (discover, named) = match variable(DATABASE_VARIABLE).filter(|name| name != ":memory:") {
            _ if !flags.db.is_empty() => (false, resolved(&flags.db, Origin::Shell)),
            // OpenCode takes a relative name to be in its data folder.
            Some(name) => (db.discover, vec![data_folders[0].join(self.folders.expand(Path::new(&name)))]),
            None => (db.discover, resolved(&db.paths, Origin::Config)),
        };
        Locations { data_folders, discover, named }
    }
}

fn choose(
    name: &str,
    configured: Folder,
    default: Option<PathBuf>,
    resolve: impl Fn(&Path, Origin) -> PathBuf,
) -> Option<PathBuf> {
    let from_shell = variable(name).map(|text| (Folder::from_text(&text), Origin::Shell));
    match from_shell.unwrap_or((configured, Origin::Config)) {
        (Folder::Default, _) => default,
        (Folder::None, _) => None,
        (Folder::At(path), origin) => Some(resolve(&path, origin)),
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
