//! Visits every string of the model that can hold a secret: all but ids and block keys.
//!
//! The types are taken apart field by field, so a field added to the model does not compile until it is
//! listed here.

use std::collections::HashMap;

use serde_json::Value;

use super::builtin;
use crate::model::{
    Attachment, Block, Body, Content, Conversation, Extra, Mask, Message, Model, Session, Shell, Todo, Tool,
};

/// Where a string stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot<'a> {
    pub role: Role,
    pub name: &'a str,
    /// The command whose output it is, or nothing.
    pub command: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A field of the model, which the slot names.
    Field,
    /// A JSON key. The slot names its object.
    Key,
    /// A JSON value. The slot names its key, which is part of the user's text.
    Value,
}

impl Slot<'static> {
    pub const TEXT: Self = Self { role: Role::Field, name: "text", command: "" };
}

/// Is shown a string, and returns what to put in its place, if anything.
pub type Edit<'a> = dyn FnMut(Slot<'_>, &str) -> Option<String> + 'a;

/// What a set of masks is recorded on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner<'a> {
    Nobody,
    Session(&'a str),
    Message(&'a str),
    Block { message: &'a str, key: &'a str },
}

/// The strings that share a list of masks.
pub struct Part<'a> {
    pub owner: Owner<'a>,
    pub provisional: bool,
    pub masks: &'a mut Vec<Mask>,
    pub strings: &'a mut dyn FnMut(&mut Edit<'_>),
}

pub trait Parts {
    /// Visits the parts, in the same order every time.
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>));
}

impl<T: Parts> Parts for Vec<T> {
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        self.iter_mut().for_each(|item| item.parts(visit));
    }
}

impl Parts for Conversation {
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        let Conversation { session, messages, subagents } = self;
        session.parts(visit);
        messages.parts(visit);
        subagents.parts(visit);
    }
}

impl Parts for Value {
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        let strings = &mut |edit: &mut Edit<'_>| json("", self, edit);
        visit(Part { owner: Owner::Nobody, provisional: false, masks: &mut Vec::new(), strings });
    }
}

impl Parts for Session {
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        let Session {
            id,
            title,
            directory,
            project_root,
            todos,
            masks,
            parent_id: _,
            forked_from: _,
            created_at: _,
            updated_at: _,
            archived_at: _,
            deleted_at: _,
            running: _,
        } = self;
        let strings = &mut |edit: &mut Edit<'_>| {
            fields([("title", title), ("directory", directory), ("project_root", project_root)], edit);
            for Todo { content, status, priority } in todos.iter_mut() {
                fields([("todo", content), ("status", status), ("priority", priority)], edit);
            }
        };
        visit(Part { owner: Owner::Session(id), provisional: false, masks, strings });
    }
}

impl Parts for Message {
    fn parts(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        let Message {
            id: message,
            agent,
            model,
            finish,
            blocks,
            extra,
            masks,
            role: _,
            generation: _,
            created_at: _,
            completed_at: _,
            usage: _,
            undone: _,
        } = self;
        let strings = &mut |edit: &mut Edit<'_>| {
            fields([("agent", agent), ("finish", finish)], edit);
            if let Some(Model { provider, id }) = model {
                fields([("provider", provider), ("model", id)], edit);
            }
            object("extra", extra, edit);
        };
        visit(Part { owner: Owner::Message(message), provisional: false, masks, strings });
        for Block { key, body, provisional, extra, masks, loss: _ } in blocks {
            let strings = &mut |edit: &mut Edit<'_>| {
                body_strings(body, edit);
                object("extra", extra, edit);
            };
            visit(Part { owner: Owner::Block { message, key }, provisional: *provisional, masks, strings });
        }
    }
}

fn body_strings(body: &mut Body, edit: &mut Edit<'_>) {
    match body {
        Body::Text(text)
        | Body::Reasoning(text)
        | Body::FullOutput(text)
        | Body::Notice(text)
        | Body::Unreadable(text)
        | Body::Compaction { summary: text } => fields([("text", text)], edit),
        Body::Tool(tool) => tool_strings(tool, edit),
        Body::Attachment(attachment) => attachment_strings(attachment, edit),
        Body::Shell(Shell { command, output, exit: _ }) => {
            fields([("command", command)], edit);
            output_of(command, output, edit);
        }
        Body::Inserted { label, text } => fields([("label", label), ("text", text)], edit),
        Body::Error { name, message } => fields([("name", name), ("message", message)], edit),
        Body::Unknown { kind, data } => {
            fields([("kind", kind)], edit);
            json("", data, edit);
        }
        Body::FullOutputTooLarge { bytes: _, limit: _ } | Body::Interrupted => {}
    }
}

fn tool_strings(tool: &mut Tool, edit: &mut Edit<'_>) {
    let Tool {
        name,
        input,
        output,
        error,
        diff,
        attachments,
        metadata,
        call_id: _,
        status: _,
        exit: _,
        subagent: _,
        started_at: _,
        ended_at: _,
    } = tool;
    json("input", input, edit);
    fields([("tool", name)], edit);
    output_of(input.get("command").and_then(Value::as_str).unwrap_or_default(), output, edit);
    fields([("error", error), ("diff", diff)], edit);
    attachments.iter_mut().for_each(|attachment| attachment_strings(attachment, edit));
    object("metadata", metadata, edit);
}

fn attachment_strings(Attachment { name, mime, content }: &mut Attachment, edit: &mut Edit<'_>) {
    fields([("file", name), ("mime", mime)], edit);
    match content {
        Content::Text(text) | Content::Link(text) => fields([("content", text)], edit),
        Content::Binary { digest: _, size: _ } => {}
    }
}

fn fields<const N: usize>(fields: [(&str, &mut String); N], edit: &mut Edit<'_>) {
    for (name, text) in fields {
        string(Slot { name, ..Slot::TEXT }, text, edit);
    }
}

fn output_of(command: &str, output: &mut String, edit: &mut Edit<'_>) {
    string(Slot { name: "output", command, ..Slot::TEXT }, output, edit);
}

fn string(slot: Slot<'_>, text: &mut String, edit: &mut Edit<'_>) {
    if let Some(edited) = edit(slot, text) {
        *text = edited;
    }
}

fn json(name: &str, value: &mut Value, edit: &mut Edit<'_>) {
    let slot = Slot { role: Role::Value, name, ..Slot::TEXT };
    let edited = match value {
        Value::String(text) => edit(slot, text),
        // A PIN may be written as a number. Other numbers are counts and times, and not worth printing.
        Value::Number(number) if builtin::is_password_name(name) => edit(slot, &number.to_string()),
        Value::Array(items) => return items.iter_mut().for_each(|item| json(name, item, edit)),
        Value::Object(entries) => return object(name, entries, edit),
        _ => None,
    };
    if let Some(edited) = edited {
        *value = Value::String(edited);
    }
}

fn object(name: &str, entries: &mut Extra, edit: &mut Edit<'_>) {
    // `{"name": "DB_PASSWORD", "value": "…"}` is how lists of headers and of variables are written.
    let is_value = |key: &str| key == "value" || key == "Value";
    let label = match entries.len() {
        2..=4 if entries.keys().any(|key| is_value(key)) => ["name", "Name", "key", "Key"]
            .iter()
            .find_map(|key| entries.get(*key)?.as_str())
            .map(str::to_owned),
        _ => None,
    };
    let mut renamed = HashMap::new();
    for (key, value) in entries.iter_mut() {
        if let Some(edited) = edit(Slot { role: Role::Key, name, ..Slot::TEXT }, key) {
            renamed.insert(key.clone(), edited);
        }
        json(label.as_deref().filter(|_| is_value(key)).unwrap_or(key), value, edit);
    }
    if renamed.is_empty() {
        return;
    }
    for (key, value) in std::mem::take(entries) {
        let mut key = renamed.remove(&key).unwrap_or(key);
        // Two secrets of one kind have the same mask, and neither entry may be lost.
        while entries.contains_key(&key) {
            key = format!("{key} #{}", entries.len() + 1);
        }
        entries.insert(key, value);
    }
}

/// A masked key without the number that told it from another.
pub fn unnumbered(key: &str) -> &str {
    key.rsplit_once(" #").filter(|(_, number)| number.parse::<usize>().is_ok()).map_or(key, |(key, _)| key)
}
