//! Looking through much of the archive quickly, decoding as little as will do.

use std::path::Path;

use anyhow::Result;
use rusqlite::Row;

use super::{Archive, codec};
use crate::{
    model::{Conversation, Session},
    opencode::Stamp,
};

impl Archive {
    /// A scan reads each page once, and is faster if those that it keeps fit the processor's cache.
    pub fn open_to_scan(path: &Path) -> Result<Self> {
        let archive = Self::open(path)?;
        archive.connection.execute_batch("PRAGMA cache_size = 24")?;
        Ok(archive)
    }

    pub fn session_ids(&self) -> Result<Vec<String>> {
        self.ids("SELECT id FROM session", [])
    }

    /// Every subagent's session, with the id of its conversation.
    pub fn subagents(&self) -> Result<Vec<(String, Session)>> {
        let sql = "SELECT conversation, header FROM session WHERE id != conversation";
        self.rows(sql, [], |row| Ok((row.get(0)?, codec::column(row, 1)?)))
    }

    /// Changes whenever anything in a conversation does, and reads no message.
    pub fn revision(&self, conversation: &str) -> Result<Stamp> {
        let sql = "SELECT header, manifest FROM session WHERE conversation = ? ORDER BY id";
        let stamp = |row: &Row| Ok(Stamp::of((row.get_ref(0)?.as_blob()?, row.get_ref(1)?.as_blob()?)));
        Ok(Stamp::of(self.rows(sql, [conversation], stamp)?))
    }

    /// Shows `visit` each message of a conversation, as its session's id and its encoding, until it says `false`.
    pub fn scan(&self, conversation: &str, mut visit: impl FnMut(&str, &[u8]) -> Result<bool>) -> Result<()> {
        let sql = "SELECT session, body FROM message
                   WHERE session IN (SELECT id FROM session WHERE conversation = ?)";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([conversation])?;
        while let Some(row) = rows.next()?
            && visit(row.get_ref(0)?.as_str()?, &codec::unpack(row.get_ref(1)?.as_blob()?)?)?
        {}
        Ok(())
    }
}

/// Like [`Archive::scan`], for a conversation that has been read and changed.
pub fn scan(conversation: &Conversation, mut visit: impl FnMut(&str, &[u8]) -> Result<bool>) -> Result<()> {
    for Conversation { session, messages, .. } in conversation.with_subagents() {
        for message in messages {
            if !visit(&session.id, &codec::encode(message)?)? {
                return Ok(());
            }
        }
    }
    Ok(())
}
