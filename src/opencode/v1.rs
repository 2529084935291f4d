//! OpenCode 1's messages and parts, whether they come from its tables or from `storage/`.

use std::collections::HashMap;

use super::{
    Pulse, Stamp,
    common::{Assembled, Context},
    row::{Fields, Parsed},
};
use crate::model::{
    Attachment, Block, Body, Conversation, Generation, Message, Model, Role, Time, Todo, Tool, Usage,
};

/// In `storage/` the files repeat what the tables have as columns.
const ID_FIELDS: [&str; 3] = ["id", "sessionID", "messageID"];

/// Whether a turn is under way, given the row of a session's last message.
fn is_running(last: &Fields) -> bool {
    let unfinished =
        last.peek("time").get("completed").is_null() || last.peek("finish").as_str() == Some("tool-calls");
    unfinished && last.peek("error").is_null()
}

/// The pulse of a session whose last message has this id and row.
pub fn pulse(stamp: Stamp, id: &str, last: &Parsed) -> Pulse {
    let prompt = last.as_ref().ok().and_then(|last| last.peek("parentID").as_str()).unwrap_or(id);
    Pulse { stamp, prompt: Stamp::of(prompt), running: last.as_ref().is_ok_and(is_running) }
}

/// If the conversation is a fork: the time of its first message, which its origin has too.
pub fn copied_at(conversation: &Conversation) -> Option<Time> {
    let Conversation { session, messages, .. } = conversation;
    messages.first().filter(|first| session.inherited(first)).map(|first| first.created_at)
}

pub fn todo(mut fields: Fields) -> Todo {
    Todo { content: fields.text("content"), status: fields.text("status"), priority: fields.text("priority") }
}

/// Where a row stands and when it was written.
pub struct Row {
    pub id: String,
    pub created_at: Time,
    pub revised_at: Time,
}

/// Gathers a session's rows, which may come in any order, into messages.
#[derive(Default)]
pub struct Assembly {
    drafts: HashMap<String, Draft>,
}

#[derive(Default)]
struct Draft {
    /// What its own row says, with the blocks that come after those of its parts.
    message: Message,
    is_summary: bool,
    is_running: bool,
    /// Whether a text that has no end time may still grow.
    is_open: bool,
    revised_at: Time,
    parts: Vec<Block>,
    steps: Vec<(String, Usage)>,
}

impl Assembly {
    pub fn add_message(&mut self, row: Row, data: Parsed) {
        let draft = self.drafts.entry(row.id).or_default();
        draft.message.created_at = row.created_at;
        draft.revised_at = draft.revised_at.max(row.revised_at);
        match data {
            Ok(mut fields) => {
                (draft.is_running, draft.is_summary) = (is_running(&fields), fields.flag("summary"));
                read_fields(&mut draft.message, fields);
                let Message { role, completed_at, finish, .. } = &draft.message;
                draft.is_open = *role != Role::User && completed_at.is_none() && finish.is_empty();
            }
            Err(text) => draft.message.blocks.push(Block::new("row", Body::Unreadable(text))),
        }
    }

    pub fn add_part(&mut self, message_id: String, row: Row, data: Parsed, context: &mut Context) {
        let draft = self.drafts.entry(message_id).or_default();
        draft.revised_at = draft.revised_at.max(row.revised_at);
        // Its message's own row may be on a damaged page.
        if draft.message.created_at == Time::default() {
            draft.message.created_at = row.created_at;
        }
        match data {
            Ok(mut part) if part.peek("type").as_str() == Some("step-finish") => {
                draft.steps.push((row.id, part.usage()));
            }
            Ok(part) => push_part(&mut draft.parts, row.id, part, context),
            Err(text) => draft.parts.push(Block::new(row.id, Body::Unreadable(text))),
        }
    }

    pub fn finish(self) -> Assembled {
        let mut drafts: Vec<_> = self.drafts.into_iter().collect();
        drafts.sort_by_cached_key(|(id, draft)| (draft.message.created_at, id.clone()));
        let running = drafts.last().is_some_and(|(_, last)| last.is_running);
        let revised_at = drafts.iter().map(|(_, draft)| draft.revised_at).collect();
        let messages = drafts.into_iter().map(|(id, draft)| draft.into_message(id)).collect();
        Assembled { messages, revised_at, running }
    }
}

impl Draft {
    fn into_message(self, id: String) -> Message {
        let Self { mut message, is_summary, is_open, mut parts, mut steps, .. } = self;
        sort_by_id(&mut parts, |block| &block.key);
        for block in &mut parts {
            match &mut block.body {
                Body::Tool(_) => continue,
                Body::Text(text) if is_summary => {
                    block.body = Body::Compaction { summary: std::mem::take(text) }
                }
                Body::Compaction { .. } => message.role = Role::System,
                _ => {}
            }
            block.provisional &= is_open;
        }
        if is_summary {
            message.role = Role::System;
        }
        // Old releases put only the last step's figures on a message of several steps.
        sort_by_id(&mut steps, |(id, _)| id);
        let stepwise: Usage = steps.into_iter().map(|(_, usage)| usage).sum();
        if stepwise != Usage::default() {
            message.usage = stepwise;
        }
        parts.append(&mut message.blocks);
        parts.shrink_to_fit();
        Message { id, generation: Generation::V1, blocks: parts, ..message }
    }
}

/// Ids begin with a 48-bit clock that wraps, so if they lie more than half a turn apart the high ones are older.
pub fn sort_by_id<T>(items: &mut [T], id: impl Fn(&T) -> &str) {
    const HALF_A_TURN: u64 = 1 << 47;
    items.sort_unstable_by(|a, b| id(a).cmp(id(b)));
    let clock = |item: &T| u64::from_str_radix(id(item).get(4..16)?, 16).ok();
    let Some(first) = items.first().and_then(clock) else { return };
    let is_older = |item: &&T| clock(item).is_some_and(|clock| clock > first + HALF_A_TURN);
    items.rotate_right(items.iter().rev().take_while(is_older).count());
}

fn read_fields(message: &mut Message, mut fields: Fields) {
    message.role = match &*fields.verbatim("role") {
        "assistant" => Role::Assistant,
        "" if fields.peek("modelID").is_text() => Role::Assistant,
        "user" | "" => Role::User,
        _ => Role::System,
    };
    let mut time = fields.object("time");
    message.created_at = time.time("created").unwrap_or(message.created_at);
    message.completed_at = time.time("completed");
    message.usage = fields.usage();
    message.finish = fields.text("finish");
    message.agent = fields.some_text("agent").unwrap_or_else(|| fields.text("mode"));
    let model = |fields: &mut Fields| {
        Some(Model { provider: fields.text("providerID"), id: fields.some_text("modelID")? })
    };
    message.model = model(&mut fields).or_else(|| model(&mut fields.object("model")));
    if !fields.peek("error").is_null() {
        let body = if fields.peek("error").is_object() {
            error(fields.object("error"))
        } else {
            Body::Error { name: String::new(), message: fields.text("error") }
        };
        message.blocks.push(Block::new("error", body));
    }
    fields.discard(&ID_FIELDS);
    fields.discard(&["mode", "parentID", "path"]);
    message.extra = fields.rest();
}

fn error(mut error: Fields) -> Body {
    match error.text("name") {
        name if name == "MessageAbortedError" => Body::Interrupted,
        name => Body::Error { name, message: error.object("data").text("message") + &error.text("message") },
    }
}

fn push_part(blocks: &mut Vec<Block>, key: String, mut part: Fields, context: &mut Context) {
    let kind = part.verbatim("type");
    part.discard(&ID_FIELDS);
    let has_text = part.peek("text").is_text();
    let mut provisional = false;
    let body = match &*kind {
        // These point into OpenCode's own snapshots of the project, and say nothing by themselves.
        "step-start" | "snapshot" | "patch" => return,
        "text" if has_text && part.flag("synthetic") => {
            Body::Inserted { label: "synthetic".to_owned(), text: part.text("text") }
        }
        "text" | "reasoning" if has_text => {
            provisional = part.object("time").time("end").is_none();
            if kind == "text" { Body::Text(part.text("text")) } else { Body::Reasoning(part.text("text")) }
        }
        "tool" if part.peek("state").is_object() => return push_tool(blocks, key, part, context),
        "file" if part.peek("url").is_text() => Body::Attachment(attachment(&mut part, context)),
        "compaction" => Body::Compaction { summary: String::new() },
        "subtask" => {
            Body::Inserted { label: format!("subtask {}", part.text("agent")), text: part.text("prompt") }
        }
        "agent" => Body::Notice(format!("Addressed to the agent {}", part.text("name"))),
        "retry" => {
            let cause = part.object("error").object("data").text("message");
            Body::Notice(format!("Retry {}: {cause}", part.text("attempt")))
        }
        _ => return blocks.push(part.into_unknown(key, &kind)),
    };
    blocks.push(Block { provisional, ..part.into_block(key, body) });
}

fn attachment(part: &mut Fields, context: &mut Context) -> Attachment {
    context.files.at_url(part.text("filename"), part.text("mime"), &part.verbatim("url"))
}

fn push_tool(blocks: &mut Vec<Block>, key: String, mut part: Fields, context: &mut Context) {
    let mut state = part.object("state");
    let mut time = state.object("time");
    // `raw` is the input as it streams, and `title` is made from the input.
    state.discard(&["raw", "title"]);
    let mut tool = Tool {
        name: part.text("tool"),
        call_id: part.text("callID"),
        error: state.output("error"),
        attachments: state
            .list("attachments")
            .flatten()
            .map(|mut file| attachment(&mut file, context))
            .collect(),
        started_at: time.time("start"),
        ended_at: time.time("end"),
        ..Tool::default()
    };
    tool.output = state.output_of(tool.kind(), "output");
    let (block, full_output) = context.tool(key, tool, state, part);
    blocks.push(block);
    blocks.extend(full_output);
}
