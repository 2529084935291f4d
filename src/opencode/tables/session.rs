//! Reading all the rows of one session.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::Row;

use super::{Tables, Tally, upgrade};
use crate::{
    model::{Conversation, Session, Time, Todo},
    opencode::{
        Files, Layout, Source, View,
        common::{Assembled, Context, Header, Revert},
        database::{Columns, Scan},
        diffs,
        row::{self, Parsed},
        v1, v2,
    },
};

/// Larger rows are streamed, so that SQLite does not hold a copy of them beside ours.
const LARGEST_INLINE_ROW: usize = 4 << 20;
/// Where the columns that [`Reader::each_json`] is asked for begin.
const FIRST_COLUMN: usize = 4;

struct Reader<'a> {
    tables: &'a Tables,
    id: &'a str,
    context: Context<'a>,
    tally: Tally,
}

/// A row of a message or a part, without its JSON.
struct Cells<'a>(&'a Row<'a>);

impl Cells<'_> {
    fn text(&self, index: usize) -> String {
        self.0.text(FIRST_COLUMN + index).unwrap_or_default()
    }

    fn integer(&self, index: usize) -> i64 {
        self.0.integer(FIRST_COLUMN + index).unwrap_or(0)
    }

    fn revised_at(&self) -> Time {
        Time(self.0.integer(1).unwrap_or(0))
    }
}

pub fn read(tables: &Tables, id: &str, files: &mut Files) -> Result<Option<View>> {
    let _snapshot = tables.database.connection.unchecked_transaction()?;
    let Some(entry) = tables.entry(id)? else { return Ok(None) };
    let context = Context { files, full_outputs: &tables.full_outputs, damage: None };
    let mut reader = Reader { tables, id, context, tally: Tally::default() };
    let Some((mut session, project_id, revert)) = reader.own_row()? else { return Ok(None) };
    let assembled = if tables.place.layout == Layout::V2 {
        reader.v2_messages(&project_id)?
    } else {
        session.todos = reader.todos()?;
        reader.v1_messages()?
    };
    let header = Header { entry, content_stamp: reader.tally.stamp(), session, revert };
    let mut view = reader.context.into_view(header, assembled);
    if tables.place.layout == Layout::V1 {
        view.conversation.session.forked_from = origin_of_fork(tables, &view.conversation);
        if let Err(error) = upgrade::mark_losses(&tables.database, &mut view) {
            view.reading.damage.get_or_insert(error);
        }
    }
    Ok(Some(view))
}

impl Reader<'_> {
    /// What the listing does not have of the session, the id of its project, and its staged undo.
    fn own_row(&self) -> Result<Option<(Session, String, Option<Revert>)>> {
        let Tables { database, sessions, .. } = self.tables;
        let columns = [
            "title",
            "time_created",
            "time_archived",
            "time_suspended",
            "fork_session_id",
            "project_id",
            "revert",
        ];
        let sql = format!("SELECT {} FROM {sessions} WHERE id = ?", database.select(sessions, &columns));
        database.one(&sql, self.id, |row| {
            let session = Session {
                title: row.text(0).unwrap_or_default(),
                created_at: Time(row.integer(1).unwrap_or(0)),
                archived_at: row.integer(2).map(Time),
                running: row.integer(3).is_some(),
                forked_from: row.text(4),
                ..Session::default()
            };
            let revert = row.bytes(6).and_then(|revert| Revert::of(row::parse(revert).ok()?));
            (session, row.text(5).unwrap_or_default(), revert)
        })
    }

    /// Visits the session's rows in `table`, with these of their columns and their `data` parsed.
    fn each_json(
        &mut self,
        table: &str,
        columns: &[&str],
        mut visit: impl FnMut(Cells, Parsed, &mut Context),
    ) -> Result<()> {
        let database = &self.tables.database;
        let has_diffs = table == "message";
        let limit = if has_diffs { diffs::MARGIN } else { LARGEST_INLINE_ROW };
        let data = format!("iif(octet_length(data) > {limit}, NULL, CAST(ifnull(data, '') AS BLOB))");
        let columns =
            format!("{}, {data}, {}", Tally::columns(database, table), database.select(table, columns));
        let scan = Scan { table, columns: &columns, filter: "session_id = ?", key: Some(self.id) };
        let damage = database.scan(scan, |row| {
            let data = match row.bytes(3) {
                Some(inline) => row::parse(inline),
                None if has_diffs => diffs::parse_around(database.stream(table, row.get(0)?)?)?,
                None => row::parse_stream(database.stream(table, row.get(0)?)?)?,
            };
            self.tally.add(row);
            visit(Cells(row), data, &mut self.context);
            Ok(())
        })?;
        damage.into_iter().for_each(|damage| self.context.note_damage(damage));
        Ok(())
    }

    fn v1_messages(&mut self) -> Result<Assembled> {
        let header = |cells: &Cells| v1::Row {
            id: cells.text(0),
            created_at: Time(cells.integer(1)),
            revised_at: cells.revised_at(),
        };
        let mut assembly = v1::Assembly::default();
        self.each_json("message", &["id", "time_created"], |cells, data, _| {
            assembly.add_message(header(&cells), data);
        })?;
        self.each_json("part", &["id", "time_created", "message_id"], |cells, data, context| {
            assembly.add_part(cells.text(2), header(&cells), data, context);
        })?;
        Ok(assembly.finish())
    }

    fn v2_messages(&mut self, project_id: &str) -> Result<Assembled> {
        let Tables { database, messages, parts, .. } = self.tables;
        let mut apart = HashMap::<String, (Vec<v2::Item>, Time)>::new();
        if let Some(table) = parts {
            self.each_json(table, &["message_id", "ordinal", "type"], |cells, data, context| {
                let (items, revised_at) = apart.entry(cells.text(0)).or_default();
                let data = data.map(|fields| fields.or_of_type(cells.text(2)));
                items.push(v2::Reader { context, database, project_id }.item(cells.integer(1), data));
                *revised_at = cells.revised_at().max(*revised_at);
            })?;
        }
        let mut rows = Vec::new();
        self.each_json(messages, &["id", "type", "seq", "time_created"], |cells, data, context| {
            let (id, created_at) = (cells.text(0), Time(cells.integer(3)));
            let (items, revised_at) = apart.remove(&id).unwrap_or_default();
            let message = v2::Reader { context, database, project_id }.message(
                id,
                &cells.text(1),
                created_at,
                data,
                items,
            );
            rows.push((cells.integer(2), message, cells.revised_at().max(revised_at)));
        })?;
        rows.sort_by_cached_key(|(seq, message, _)| (*seq, message.created_at));
        let (mut messages, revised_at): (Vec<_>, _) =
            rows.into_iter().map(|(_, message, at)| (message, at)).unzip();
        v2::drop_repeated_outcomes(&mut messages);
        Ok(Assembled { messages, revised_at, running: false })
    }

    fn todos(&mut self) -> Result<Vec<Todo>> {
        let database = &self.tables.database;
        let mut todos = Vec::new();
        if database.has("todo", &["session_id"]) {
            let columns = database.select("todo", &["position", "content", "status", "priority"]);
            let scan =
                Scan { table: "todo", columns: &columns, filter: "session_id = ?", key: Some(self.id) };
            let damage = database.scan(scan, |row| {
                let [content, status, priority] = [2, 3, 4].map(|index| row.text(index).unwrap_or_default());
                todos.push((row.integer(1), Todo { content, status, priority }));
                Ok(())
            })?;
            damage.into_iter().for_each(|damage| self.context.note_damage(damage));
        }
        todos.sort_by_key(|(position, _)| *position);
        Ok(todos.into_iter().map(|(_, todo)| todo).collect())
    }
}

/// OpenCode 1 does not record a fork's origin, but the copies keep their times.
fn origin_of_fork(tables: &Tables, fork: &Conversation) -> Option<String> {
    let at = v1::copied_at(fork)?.0;
    let sql = format!(
        "SELECT id FROM session WHERE id != ? AND time_created <= {at}
         AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id AND time_created = {at})
         ORDER BY time_created DESC LIMIT 1"
    );
    tables.database.one(&sql, &fork.session.id, |row| row.text(0)).ok()??
}
