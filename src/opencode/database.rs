//! A read-only connection to one of OpenCode's databases.
//!
//! The file is only ever opened by SQLite: closing any other descriptor of it would drop this process's
//! locks, and the connection would go blind.

use std::{
    collections::{HashMap, HashSet},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Row, blob::Blob, types::ValueRef};

use super::{Identity, Layout, Stamp, row};
use crate::{
    files,
    model::{Time, terminal},
    problem::sqlite_code,
};

/// Readers of a WAL database wait only during another's clean-up or recovery.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// SQLite's default, and all that a database in WAL mode holds before its first table.
const PAGE: u64 = 4096;
/// A file that has been one page for longer is not being created, and may be damaged.
const CREATION_MILLISECONDS: u64 = 60_000;
/// More than the two layouts use together.
const STATEMENTS: usize = 48;
pub const PART_COLUMNS: [&str; 3] = ["message_id", "session_id", "data"];

/// The tables that make a layout, and the columns that each must have.
fn required(layout: Layout) -> &'static [(&'static str, &'static [&'static str])] {
    match layout {
        Layout::V1 => &[
            ("session", &["id"]),
            ("message", &["id", "session_id", "data"]),
            ("part", &["id", "message_id", "session_id", "data"]),
        ],
        Layout::V2 => &[("session_v2", &["id"]), ("session_message", &["id", "session_id", "type", "data"])],
        Layout::Json => &[],
    }
}

pub fn open_read_only(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// Whether nothing has been stored in this file yet. OpenCode has no busy timeout while it creates one, so any
/// lock of ours would keep it from starting. Its first write comes after it has set one.
pub fn is_being_created(path: &Path) -> bool {
    let [log, file] = written(path);
    let is_recent =
        |nanoseconds: i64| Time::now().0.abs_diff(nanoseconds / 1_000_000) < CREATION_MILLISECONDS;
    // Beside an empty file, a log is that of a database which was deleted.
    path.is_file() && file.is_none_or(|(size, time)| size == PAGE && log.is_none() && is_recent(time))
}

/// The size and time of a database's log and file, in the order in which a checkpoint cannot hide from both.
/// An empty one does not count: a reader makes such a log.
fn written(path: &Path) -> [Option<(u64, i64)>; 2] {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    [Path::new(&log), path].map(|path| files::size_and_time(path).filter(|&(size, _)| size > 0))
}

pub struct Database {
    pub connection: Connection,
    path: PathBuf,
    /// The file that was at `path` when it was opened.
    file: Stamp,
    schema_version: i64,
    /// Every table; with its columns if it is one that we read.
    tables: HashMap<String, HashSet<String>>,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Stamp::of_file(path)?;
        let connection = open_read_only(path)?;
        connection.set_prepared_statement_cache_capacity(STATEMENTS);
        let schema_version = connection.query_row("PRAGMA schema_version", [], |row| row.get(0))?;
        let mut tables = HashMap::new();
        let mut names = connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
        for name in names.query_map([], |row| row.get::<_, String>(0))? {
            tables.insert(name?, HashSet::new());
        }
        drop(names);
        let read = ["session", "message", "part", "todo", "project", "blob", "event_sequence", "kv"];
        for table in read.into_iter().chain(["session_v2", "session_message", "session_part"]) {
            if let Some(columns) = tables.get_mut(table) {
                connection.pragma(None, "table_info", table, |row| {
                    columns.insert(row.get(1)?);
                    Ok(())
                })?;
            }
        }
        Ok(Self { connection, path: path.to_owned(), file, schema_version, tables })
    }

    pub fn has(&self, table: &str, columns: &[&str]) -> bool {
        self.tables.get(table).is_some_and(|present| columns.iter().all(|column| present.contains(*column)))
    }

    pub fn has_layout(&self, layout: Layout) -> bool {
        required(layout).iter().all(|(table, columns)| self.has(table, columns))
    }

    /// Fails if conversations may be here in tables that we cannot read.
    pub fn check_schema(&self) -> Result<()> {
        let layouts = [Layout::V1, Layout::V2];
        let is_known =
            |table: &str| layouts.iter().any(|&it| self.has_layout(it) && required(it)[0].0 == table);
        let mut names: Vec<&str> = self.tables.keys().map(String::as_str).collect();
        names.sort_unstable();
        let holds_sessions = |table: &str| {
            table == "session" || table.strip_prefix("session_v").is_some_and(|n| n.parse::<u32>().is_ok())
        };
        if layouts.iter().any(|&layout| self.has_layout(layout)) {
            let has_unknown_parts = |table: &str| table == "session_part" && !self.has(table, &PART_COLUMNS);
            names.retain(|table| holds_sessions(table) && !is_known(table) || has_unknown_parts(table));
        } else {
            // OpenCode has only begun to create it.
            names.retain(|table| !table.contains("migration") && !table.starts_with("sqlite_"));
        }
        if !names.is_empty() {
            bail!(
                "its schema is not one that this version knows (tables: {})",
                terminal::one_line(&names.join(", "))
            );
        }
        Ok(())
    }

    /// A select list in which the columns that this release lacks are NULL.
    pub fn select(&self, table: &str, columns: &[&str]) -> String {
        let column =
            |name| if self.has(table, &[name]) { format!("{table}.{name}") } else { "NULL".to_owned() };
        columns.iter().copied().map(column).collect::<Vec<_>>().join(", ")
    }

    fn pragma(&self, statement: &str) -> Result<i64> {
        Ok(self.connection.prepare_cached(statement)?.query_row([], |row| row.get(0))?)
    }

    /// Fails once this connection no longer shows what is at its path, and must be opened again.
    pub fn version(&self) -> Result<Stamp> {
        if Stamp::of_file(&self.path)? != self.file {
            bail!("the file was replaced");
        }
        Ok(Stamp(self.pragma("PRAGMA data_version")?))
    }

    pub fn check_unchanged_schema(&self) -> Result<()> {
        if self.pragma("PRAGMA schema_version")? != self.schema_version {
            bail!("its tables changed while it was open");
        }
        Ok(())
    }

    pub fn identity(&self) -> Result<Identity> {
        let written = written(&self.path);
        let shrinks_by_itself = self.pragma("PRAGMA auto_vacuum")? != 0;
        let pages = if shrinks_by_itself { 0 } else { self.pragma("PRAGMA page_count")? };
        Ok(Identity { file: self.file, pages, written: Stamp::of(written) })
    }

    /// Visits the rows of `SELECT columns FROM table WHERE filter`, in no order, with the rowid as column 0.
    ///
    /// A corrupt page costs only the rows on it: the others are visited, and the damage is returned.
    pub fn scan(
        &self,
        Scan { table, columns, filter, key }: Scan,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<Option<anyhow::Error>> {
        let select = format!("SELECT {table}.rowid, {columns} FROM {table}");
        let mut visited = Vec::new();
        let straight = self.each_row(&format!("{select} WHERE {filter}"), key, |row| {
            visit(row)?;
            visited.push(row.get(0)?);
            Ok(())
        });
        let damage = match straight {
            Ok(()) => return Ok(None),
            Err(error) if is_corruption(&error) => error.context(format!("the table `{table}` is damaged")),
            Err(error) => return Err(error),
        };

        // An index can name the rows past a bad page of the table, and the table those past one of the index.
        let mut rowids = HashSet::<i64>::new();
        let by_id = if self.has(table, &["id"]) && key.is_none() { "ORDER BY id" } else { "" };
        for way in [format!("WHERE {filter} {by_id}"), format!("NOT INDEXED WHERE {filter}")] {
            let listed = self.each_row(&format!("SELECT rowid FROM {table} {way}"), key, |row| {
                rowids.insert(row.get(0)?);
                Ok(())
            });
            if listed.is_ok() {
                break;
            }
        }
        for rowid in &rowids - &visited.into_iter().collect() {
            // Those that fail are the damage that is being reported.
            let _ = self.each_row(&format!("{select} WHERE {table}.rowid = {rowid}"), None, &mut visit);
        }
        Ok(Some(damage))
    }

    pub fn each_row(
        &self,
        sql: &str,
        key: Option<&str>,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(rusqlite::params_from_iter(key))?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    /// The one row that `sql` finds for `key`, as `read` sees it.
    pub fn one<T>(&self, sql: &str, key: &str, mut read: impl FnMut(&Row) -> T) -> Result<Option<T>> {
        let mut found = None;
        self.each_row(sql, Some(key), |row| {
            found = Some(read(row));
            Ok(())
        })?;
        Ok(found)
    }

    /// The `data` of a row, to be read piece by piece.
    pub fn stream(&self, table: &str, rowid: i64) -> Result<Blob<'_>> {
        Ok(self.connection.blob_open(MAIN_DB, table, "data", rowid, true)?)
    }

    pub fn blob(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        let mut bytes = None;
        if self.has("blob", &["hash", "data"]) {
            self.each_row("SELECT rowid FROM blob WHERE hash = ?", Some(hash), |row| {
                let mut stream = self.stream("blob", row.get(0)?)?;
                stream.read_to_end(bytes.insert(Vec::with_capacity(stream.len())))?;
                Ok(())
            })
            .context("the table `blob` cannot be read")?;
        }
        Ok(bytes)
    }
}

pub struct Scan<'a> {
    pub table: &'a str,
    pub columns: &'a str,
    pub filter: &'a str,
    /// The value of the `?` in `filter`.
    pub key: Option<&'a str>,
}

fn is_corruption(error: &anyhow::Error) -> bool {
    // A stream reports it as an I/O error.
    error.is::<std::io::Error>() || sqlite_code(error) == Some(ErrorCode::DatabaseCorrupt)
}

/// Columns, read without failing on a value of an unexpected type.
pub trait Columns {
    fn bytes(&self, index: usize) -> Option<&[u8]>;
    fn integer(&self, index: usize) -> Option<i64>;

    fn text(&self, index: usize) -> Option<String> {
        Some(terminal::into_plain(row::lossy(self.bytes(index)?.to_vec())))
    }
}

impl Columns for Row<'_> {
    fn bytes(&self, index: usize) -> Option<&[u8]> {
        self.get_ref(index).ok()?.as_bytes().ok()
    }

    fn integer(&self, index: usize) -> Option<i64> {
        match self.get_ref(index).ok()? {
            ValueRef::Integer(number) => Some(number),
            ValueRef::Real(number) => Some(number as i64),
            _ => None,
        }
    }
}
