//! Putting merged conversations into the archive.

use std::io::Write;

use anyhow::Result;
use rusqlite::{MAIN_DB, Params, params};

use super::{
    Archive, codec,
    update::{Record, StoredBody, Update},
};
use crate::{model::Digest, opencode::Stamp, problem::Problem, publish::Publication};

/// The archive, inside a transaction.
pub struct Writer<'a>(pub(super) &'a Archive);

impl Writer<'_> {
    pub(super) fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.0.connection.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    /// Stores a conversation. It has work outstanding until [`Self::settle`].
    pub fn store(&self, Record { sessions, files, remasked, saved }: &Record) -> Result<()> {
        let root = &saved.summary.session;
        for (digest, bytes) in &files.0 {
            self.put_attachment(*digest, bytes)?;
        }
        for update in sessions {
            self.put_session(&root.id, update)?;
            if update.after.session.id != root.id && update.before.is_some() {
                // It may have had a transcript of its own while its parent was missing.
                self.execute("DELETE FROM conversation WHERE id = ?", [&update.after.session.id])?;
            }
        }
        if *remasked {
            self.note_old_bytes()?;
        }
        let name = saved.publication.name.as_ref();
        self.execute(
            "INSERT INTO conversation VALUES (?1, NULL, false, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
             SET recipe = NULL, stem_key = ?2, project_root = ?3, project_folder = ?4, summary = ?5, publication = ?6",
            params![
                root.id,
                name.map(|name| name.stem.to_lowercase()),
                root.project_root,
                name.map(|name| &name.project_folder),
                codec::encode(&saved.summary)?,
                codec::encode(&saved.publication)?,
            ],
        )
    }

    /// Records which files are now in place and, unless something failed, the recipe that they follow.
    pub fn settle(&self, conversation: &str, publication: &Publication, recipe: Option<Stamp>) -> Result<()> {
        self.execute(
            "UPDATE conversation SET publication = ?, missed_a_copy = ?, recipe = ? WHERE id = ?",
            params![
                codec::encode(publication)?,
                publication.has_missed_a_copy(),
                recipe.map(|it| it.0),
                conversation
            ],
        )
    }

    /// Has the conversation of this session saved again at the next pass.
    pub fn mark_outstanding(&self, session: &str) -> Result<()> {
        let sql = "UPDATE conversation SET recipe = NULL WHERE id = (SELECT conversation FROM session WHERE id = ?)";
        self.execute(sql, [session])
    }

    /// We are giving this conversation back to OpenCode, which will show us a copy that has less than ours.
    pub fn mark_restored(&self, conversation: &str) -> Result<()> {
        for id in self.0.sessions_of(conversation)? {
            let Some(mut stored) = self.0.stored(&id)? else { continue };
            stored.manifest.iter_mut().for_each(|listed| listed.mark_restored());
            self.execute(
                "UPDATE session SET manifest = ? WHERE id = ?",
                params![codec::encode(&stored.manifest)?, id],
            )?;
            self.execute("DELETE FROM sighting WHERE session = ?", [&id])?;
        }
        Ok(())
    }

    /// Replaces the problems of a conversation or, with no owner, those of the sources.
    pub fn put_problems(&self, owner: Option<&str>, problems: &[Problem]) -> Result<()> {
        let owner = owner.unwrap_or_default();
        if problems.is_empty() {
            return self.execute("DELETE FROM problem WHERE owner = ?", [owner]);
        }
        let sql = "INSERT INTO problem VALUES (?1, ?2) ON CONFLICT DO UPDATE SET problems = ?2 WHERE problems != ?2";
        self.execute(sql, params![owner, codec::encode(&problems)?])
    }

    /// A conversation that was never stored, or that has become a subagent, has problems only while it is `awaited`.
    pub fn drop_problems_of_strangers(&self, awaited: &[String]) -> Result<()> {
        let sql =
            "SELECT owner FROM problem WHERE owner != '' AND owner NOT IN (SELECT id FROM conversation)";
        let strangers = self.0.ids(sql, [])?;
        strangers
            .iter()
            .filter(|id| !awaited.contains(id))
            .try_for_each(|id| self.put_problems(Some(id), &[]))
    }

    fn put_session(&self, conversation: &str, update: &Update) -> Result<()> {
        let Update { before, after, bodies, attachments } = update;
        let id = after.session.id.as_str();
        if before
            .as_ref()
            .is_none_or(|before| (&before.session, &before.manifest) != (&after.session, &after.manifest))
        {
            let (header, manifest) = (codec::encode(&after.session)?, codec::encode(&after.manifest)?);
            self.execute(
                "INSERT INTO session VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET parent = ?2, header = ?4, manifest = ?5",
                params![id, after.session.parent_id, conversation, header, manifest],
            )?;
        }
        self.execute(
            "UPDATE session SET conversation = ?1 WHERE id = ?2 AND conversation != ?1",
            [conversation, id],
        )?;
        for sighting in
            after.sightings.iter().filter(|it| before.as_ref().is_none_or(|was| !was.sightings.contains(it)))
        {
            self.put_sighting(id, sighting)?;
        }
        for digest in attachments {
            self.execute("INSERT OR IGNORE INTO attachment_use VALUES (?, ?)", [&digest.to_string(), id])?;
        }
        bodies.iter().try_for_each(|(message, body)| self.put_message(id, message, body))
    }

    fn put_message(&self, session: &str, id: &str, body: &StoredBody) -> Result<()> {
        match body {
            StoredBody::Packed(bytes) => {
                self.execute("REPLACE INTO message VALUES (?, ?, ?)", params![session, id, bytes])
            }
            StoredBody::Giant { message, length } => {
                self.execute(
                    "REPLACE INTO message VALUES (?, ?, zeroblob(?))",
                    params![session, id, length],
                )?;
                codec::encode_to(self.last_body("message")?, message)
            }
        }
    }

    fn put_attachment(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        self.execute(
            "REPLACE INTO attachment VALUES (?, zeroblob(?))",
            params![digest.to_string(), bytes.len()],
        )?;
        Ok(self.last_body("attachment")?.write_all(bytes)?)
    }

    fn last_body(&self, table: &str) -> Result<impl Write> {
        let connection = &self.0.connection;
        Ok(connection.blob_open(MAIN_DB, table, "body", connection.last_insert_rowid(), false)?)
    }
}
