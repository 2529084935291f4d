//! One place that holds keys: a file, or the tables of one database.

use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use rusqlite::Connection;

use super::syntax;
use crate::{
    files,
    opencode::{Stamp, open_read_only},
    redact::Known,
};

/// Only the start of a larger file is read.
const LARGEST_FILE: u64 = 1 << 20;

/// Each gives the time of a row's last change, a name, and a login in the shape of those in `auth.json`.
const QUERIES: [&str; 4] = [
    "SELECT time_updated, coalesce(integration_id, label), value FROM credential",
    "SELECT time_updated, 'account', json_object('access', access_token, 'refresh', refresh_token) FROM account",
    "SELECT time_updated, 'account', json_object('access', access_token, 'refresh', refresh_token) FROM control_account",
    "SELECT time_updated, 'share', json_object('token', secret) FROM session_share",
];

#[derive(Clone)]
pub enum Syntax {
    /// `auth.json`: logins by provider.
    Logins,
    Config,
    Dotenv,
    /// Nothing but the key that a config gives this name.
    Key(String),
}

pub struct Holder {
    /// Made of times, sizes and names, never of a value.
    pub stamp: Stamp,
    /// The files that a config takes keys from.
    pub references: Vec<(PathBuf, Syntax)>,
    content: Content,
}

enum Content {
    File {
        path: PathBuf,
        size: u64,
        syntax: Syntax,
    },
    /// Logins by name.
    Rows(Vec<(String, String)>),
}

impl Holder {
    /// `None` unless it is a plain file: to open a FIFO could block for ever, or take what is meant for another.
    pub fn file<'a>(path: PathBuf, syntax: Syntax, stores: impl FnOnce() -> &'a [PathBuf]) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(|it| it.is_file() && it.len() > 0)?;
        let is_elsewhere = matches!(syntax, Syntax::Key(_)) || path.is_symlink();
        if is_elsewhere && is_part_of_a_database(&path, stores()) {
            return None;
        }
        // A service lacks the shell's variables, so its search does not stand for that of a `sync` which has them.
        let config =
            matches!(syntax, Syntax::Config).then(|| text(&path, metadata.len()).unwrap_or_default());
        let variables = config.as_deref().map(syntax::variables_in_use);
        let stamp =
            Stamp::of((files::identity(&path).ok()?, metadata.modified().ok(), metadata.len(), variables));
        let references = config.map_or_else(Vec::new, |config| references(&path, &config));
        Some(Self { stamp, references, content: Content::File { path, size: metadata.len(), syntax } })
    }

    /// `None` if the database has no keys, or cannot be read; whoever reads its conversations reports that.
    pub fn tables(database: &Path) -> Option<Self> {
        let connection = open_read_only(database).ok()?;
        // Each release has only some of the tables.
        let rows = QUERIES.iter().filter_map(|query| logins(&connection, query).ok()).flatten();
        let (times, rows): (Vec<_>, Vec<_>) = rows.map(|(time, name, login)| (time, (name, login))).unzip();
        (!rows.is_empty()).then(|| Self {
            stamp: Stamp::of(times),
            references: Vec::new(),
            content: Content::Rows(rows),
        })
    }

    /// Says whether it could be read.
    pub fn read_into(&self, known: &mut Known) -> bool {
        match &self.content {
            Content::Rows(rows) => {
                for (name, login) in rows {
                    syntax::login(name, &serde_json::from_str(login).unwrap_or_default(), known);
                }
            }
            Content::File { path, size, syntax } => {
                let Ok(text) = text(path, *size) else { return false };
                match syntax {
                    Syntax::Logins => syntax::logins(&text, known),
                    Syntax::Config => syntax::config(&text, known),
                    Syntax::Dotenv => syntax::dotenv(&text, known),
                    Syntax::Key(name) => known.insert_named(name, &text),
                }
            }
        }
        true
    }
}

fn references(path: &Path, config: &str) -> Vec<(PathBuf, Syntax)> {
    let resolve = |target: &str| match target.strip_prefix("~/").zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.parent().unwrap_or(path).join(target),
    };
    syntax::files_with_keys(config)
        .into_iter()
        .map(|(name, target)| (resolve(&target), Syntax::Key(name)))
        .collect()
}

/// Closing a descriptor of a database or of its sidecars would drop the locks that SQLite holds on them for us.
fn is_part_of_a_database(path: &Path, stores: &[PathBuf]) -> bool {
    let Ok(real) = dunce::canonicalize(path) else { return true };
    stores
        .iter()
        .any(|store| real.as_os_str().as_encoded_bytes().starts_with(store.as_os_str().as_encoded_bytes()))
}

fn logins(connection: &Connection, query: &str) -> rusqlite::Result<Vec<(i64, String, String)>> {
    Ok(connection.prepare(query)?.query_map([], |row| row.try_into())?.flatten().collect())
}

fn text(path: &Path, size: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(size.min(LARGEST_FILE)).read_to_end(&mut bytes))
        .inspect_err(|error| tracing::debug!("cannot read a file that may hold keys: {error}"))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
