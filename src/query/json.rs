//! Answers as JSON. `docs/commands.md` is the contract, so it is spelled out here, apart from the working types.

use serde_json::{Value, json};

use super::{Excerpt, Found, Hit, Project, Snippet, Stats, Tally};
use crate::{archive::Saved, model::Iso};

pub fn conversation(saved: &Saved) -> Value {
    let (summary, session) = (&saved.summary, &saved.summary.session);
    json!({
        "id": session.id,
        "title": session.title,
        "project": session.project_name(),
        "project_root": session.project_root,
        "directory": session.directory,
        "created_at": Iso(session.created_at),
        "updated_at": Iso(session.updated_at),
        "archived_at": session.archived_at.map(Iso),
        "deleted_at": session.deleted_at.map(Iso),
        "forked_from": session.forked_from,
        "status": summary.status,
        "messages": summary.messages,
        "subagents": summary.subagents,
        "models": summary.models.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "tokens": summary.usage.tokens,
        "cost": summary.usage.rounded_cost(),
        "redactions": summary.redactions,
        "file": super::files(saved).next().map(|path| path.to_string_lossy()),
    })
}

pub fn project(project: &Project) -> Value {
    json!({
        "project": project.name,
        "project_root": project.root,
        "updated_at": Iso(project.updated_at),
        "conversations": project.conversations,
        "messages": project.messages,
        "tokens": project.usage.tokens,
        "cost": project.usage.rounded_cost(),
    })
}

pub fn stats(stats: &Stats) -> Value {
    fn rows<'a, K: ToString + 'a>(name: &str, rows: impl Iterator<Item = (&'a K, &'a Tally)>) -> Value {
        rows.map(|(key, it)| joined(json!({ name: key.to_string() }), tally(it))).collect()
    }
    json!({
        "total": tally(&stats.total),
        "days": rows("day", stats.days.iter()),
        "projects": rows("project_root", stats.projects.iter().map(|(root, tally)| (root, tally))),
        "models": rows("model", stats.models.iter().map(|(model, tally)| (model, tally))),
    })
}

fn tally(Tally { conversations, usage, .. }: &Tally) -> Value {
    json!({ "conversations": conversations, "tokens": usage.tokens, "cost": usage.rounded_cost() })
}

pub fn found(Found { total, hits }: &Found) -> Value {
    let hit = |Hit { saved, matches, snippets }: &Hit| {
        let snippets: Value = snippets.iter().map(snippet).collect();
        joined(conversation(saved), json!({ "matches": matches, "snippets": snippets }))
    };
    json!({ "total": total, "conversations": hits.iter().map(hit).collect::<Value>() })
}

fn snippet(snippet: &Snippet) -> Value {
    json!({
        "role": snippet.voice,
        "tool": snippet.tool,
        "session_id": snippet.session,
        "message_id": snippet.message,
        "created_at": Iso(snippet.created_at),
        "text": snippet.excerpt.text(),
        "highlights": highlights(&snippet.excerpt),
    })
}

/// The start and the end of each match, in code points.
fn highlights(excerpt: &Excerpt) -> Vec<[usize; 2]> {
    let mut end = 0;
    let spans = excerpt.pieces.iter().filter_map(|(text, is_match)| {
        let start = end;
        end += text.chars().count();
        is_match.then_some([start, end])
    });
    spans.collect()
}

/// The fields of one object, then those of another.
fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut first, second) {
        fields.extend(more);
    }
    first
}
