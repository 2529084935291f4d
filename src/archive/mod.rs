//! Our own SQLite file: one redacted model of every conversation, from which everything else is derived.
//!
//! Conversations get in only through [`Merged`], which takes only what the redactor returns.

mod codec;
mod conversations;
mod damage;
mod forget;
mod keys;
mod manifest;
mod merge;
mod revise;
mod scan;
mod sources;
mod summary;
mod update;
mod write;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail};
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior, types::FromSql};

pub use conversations::Saved;
pub use forget::Unwanted;
pub use merge::{Incoming, Merged, Stored};
pub use scan::scan;
pub use sources::{Sighting, SourceId, SourceRecord};
pub use summary::Summary;
pub use update::Record;
pub use write::Writer;

use crate::{files, model::Time, opencode::Stamp, problem::Problem};

/// Marks the file as ours: "OCAS".
const APPLICATION_ID: i64 = 0x4f43_4153;
/// Each script brings an archive of the format before it to the next. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Archive {
    connection: Connection,
    path: PathBuf,
    /// The file that was at `path` when it was opened.
    file: Option<Stamp>,
}

impl Archive {
    /// Opens the archive, creating it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        Self::connect(path).map_err(|error| damage::failure(path, "open", error))
    }

    fn connect(path: &Path) -> Result<Self> {
        if !path.exists() {
            // SQLite would make it readable by all. Its sidecars take their mode from it.
            files::open_private(path)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(48);
        // Every writer waits for a checkpoint, so those are kept short.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 128; PRAGMA journal_size_limit = 16777216",
        )?;
        let archive = Self { connection, path: path.to_owned(), file: Stamp::of_file(path).ok() };
        if archive.format()? < MIGRATIONS.len() {
            archive.migrate()?;
        }
        Ok(archive)
    }

    fn format(&self) -> Result<usize> {
        let sql =
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let (owner, format, objects): (i64, usize, usize) =
            self.connection.query_row(sql, [], |row| row.try_into())?;
        let path = self.path.display();
        if owner != APPLICATION_ID && objects > 0 {
            bail!(Problem::new(&path, format!("{path} is another program's database"), "Move it away."));
        }
        if format > MIGRATIONS.len() {
            let what = format!("the archive {path} has format {format}, from a later release");
            bail!(Problem::new(&path, what, "Upgrade opencode-autosave."));
        }
        Ok(format)
    }

    fn migrate(&self) -> Result<()> {
        // SQLite does not wait for its turn to change the journal mode.
        let turn = files::open_private(&self.path.with_extension("create.lock"))?;
        turn.lock()?;
        self.connection.execute_batch("PRAGMA page_size = 32768; PRAGMA journal_mode = WAL")?;
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        for script in &MIGRATIONS[self.format()?..] {
            transaction.execute_batch(script)?;
        }
        transaction.execute(
            "INSERT INTO archive (created_at) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM archive)",
            [Time::now().0],
        )?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
        Ok(transaction.commit()?)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When this program first ran.
    pub fn created_at(&self) -> Result<Time> {
        self.value("SELECT created_at FROM archive").map(Time)
    }

    /// Differs from the last call's if another connection has written in between.
    pub fn version(&self) -> Result<i64> {
        self.value("PRAGMA data_version")
    }

    /// Runs `change` in one transaction, which is on disk when this returns.
    pub fn write<T>(&self, change: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        let attempt = || {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let result = change(&Writer(self))?;
            transaction.commit()?;
            anyhow::Ok(result)
        };
        attempt().map_err(|error| damage::failure(&self.path, "write to", error))
    }

    /// Gives SQLite's page cache back.
    pub fn shrink(&self) {
        let _ = self.connection.execute_batch("PRAGMA shrink_memory");
    }

    /// What went wrong in the last look at the sources and the last save of each conversation, worst first.
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let lists =
            self.rows("SELECT problems FROM problem", [], |row| codec::column::<Vec<Problem>>(row, 0))?;
        Ok(crate::problem::distinct(lists.concat()))
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.explaining(|| self.connection.prepare_cached(sql)?.query_and_then(parameters, read)?.collect())
    }

    fn row<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.explaining(|| {
            self.connection.prepare_cached(sql)?.query_and_then(parameters, read)?.next().transpose()
        })
    }

    fn value<T: FromSql>(&self, sql: &str) -> Result<T> {
        self.explaining(|| Ok(self.connection.prepare_cached(sql)?.query_row([], |row| row.get(0))?))
    }

    fn explaining<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        read().map_err(|error| damage::explain(&self.path, error))
    }

    fn ids(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        self.rows(sql, parameters, |row| Ok(row.get(0)?))
    }
}
