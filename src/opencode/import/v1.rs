//! What `opencode import` takes: messages with their parts. It undoes what the reader did to them.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Import, add, agent, end, id_beside, input, metadata, object, provider_state, span, unless_empty, usage,
};
use crate::{
    model::{Attachment, Block, Body, Extra, Message, Model, Role, Shell, Tool, ToolKind, ToolStatus},
    opencode::common::COMMAND_ANNOUNCEMENT,
};

const ERRORS: [&str; 6] = [
    "APIError",
    "ProviderAuthError",
    "MessageOutputLengthError",
    "StructuredOutputError",
    "ContextOverflowError",
    "ContentFilterError",
];

pub fn info(import: &Import) -> Value {
    // The slug names the session's plan file, so it must be the session's own.
    json!({"slug": import.conversation.session.id, "directory": import.directory, "version": "restored"})
}

pub fn messages(import: &Import) -> Result<Vec<Value>> {
    let messages = &import.conversation.messages;
    let first_model = messages.iter().find_map(|message| message.model.clone());
    let mut thread = Thread { import, prompt: None, model: first_model.unwrap_or_default() };
    let mut rows = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let is_command = |next: &Message| next.blocks.iter().any(|it| matches!(it.body, Body::Shell(_)));
        if let Some(model) = &message.model {
            thread.model.clone_from(model);
        }
        let mut parts = thread.parts(message)?;
        let is_step = match message.role {
            Role::System if message.blocks.is_empty() => {
                if !messages.get(index + 1).is_some_and(is_command) {
                    continue;
                }
                let announcement = json!({"type": "text", "text": COMMAND_ANNOUNCEMENT, "synthetic": true});
                parts.push(thread.placed(announcement, &id_beside(message, "prt"), message));
                false
            }
            Role::System => !message.blocks.iter().any(asks_for_summary),
            Role::User => is_command(message),
            Role::Assistant => true,
        };
        let mut info = if is_step { thread.step(message) } else { thread.prompt(message) };
        add(
            &mut info,
            json!({"id": message.id, "sessionID": import.conversation.session.id, "agent": agent(message)}),
        );
        rows.push(json!({"info": info, "parts": parts}));
    }
    Ok(rows)
}

pub fn asks_for_summary(block: &Block) -> bool {
    matches!(block.body, Body::Compaction { .. }) && block.extra.contains_key("auto")
}

struct Thread<'a> {
    import: &'a Import<'a>,
    /// The id of the prompt that is being answered.
    prompt: Option<&'a str>,
    /// The last that was named. Every message must have one.
    model: Model,
}

impl<'a> Thread<'a> {
    fn prompt(&mut self, message: &'a Message) -> Value {
        self.prompt = Some(&message.id);
        let fields = json!({
            "role": "user",
            "time": {"created": message.created_at},
            "model": {"providerID": self.model.provider, "modelID": self.model.id},
        });
        object(fields, &message.extra, &["system", "tools"])
    }

    fn step(&self, message: &Message) -> Value {
        let mut fields = json!({
            "role": "assistant",
            "parentID": self.prompt.unwrap_or(&message.id),
            "time": {"created": message.created_at, "completed": end(message)},
            "providerID": self.model.provider,
            "modelID": self.model.id,
            "mode": agent(message),
            "path": {"cwd": self.import.directory, "root": self.import.directory},
            "summary": (message.role == Role::System).then_some(true),
            "finish": unless_empty(&message.finish),
            "error": message.blocks.iter().find_map(|block| self.error(&block.body)),
        });
        add(&mut fields, usage(message.usage));
        object(fields, &message.extra, &["variant", "structured"])
    }

    fn error(&self, body: &Body) -> Option<Value> {
        let (name, message) = match body {
            Body::Interrupted => ("MessageAbortedError", "Aborted"),
            Body::Error { name, message } if ERRORS.contains(&name.as_str()) => {
                (name.as_str(), message.as_str())
            }
            Body::Error { message, .. } => ("UnknownError", message.as_str()),
            _ => return None,
        };
        // Each kind requires one of these, and ignores the others.
        let data = json!({"message": message, "isRetryable": false, "providerID": self.model.provider, "retries": 0});
        Some(json!({"name": name, "data": data}))
    }

    fn parts(&self, message: &Message) -> Result<Vec<Value>> {
        let mut parts = Vec::new();
        for block in &message.blocks {
            parts.extend(self.part(block, message)?.map(|part| self.placed(part, &block.key, message)));
        }
        Ok(parts)
    }

    fn placed(&self, mut part: Value, id: &str, message: &Message) -> Value {
        add(
            &mut part,
            json!({"id": id, "sessionID": self.import.conversation.session.id, "messageID": message.id}),
        );
        part
    }

    fn part(&self, block: &Block, message: &Message) -> Result<Option<Value>> {
        let time = json!({"start": message.created_at, "end": end(message)});
        let (mut fields, kept): (_, &[_]) = match &block.body {
            Body::Compaction { .. } if asks_for_summary(block) => {
                (json!({"type": "compaction"}), &["auto", "overflow", "tail_start_id"])
            }
            Body::Text(text) | Body::Compaction { summary: text } => {
                (json!({"type": "text", "text": text, "time": time}), &["ignored"])
            }
            Body::Reasoning(text) => (json!({"type": "reasoning", "text": text, "time": time}), &[]),
            Body::Inserted { label, text } => match label.strip_prefix("subtask ") {
                Some(agent) => (
                    json!({"type": "subtask", "agent": agent, "prompt": text}),
                    &["description", "model", "command"],
                ),
                None => (json!({"type": "text", "text": text, "synthetic": true}), &["ignored"]),
            },
            Body::Attachment(attachment) => (self.file(attachment)?, &["source"]),
            Body::Tool(tool) => (self.tool(tool, &block.key, message)?, &[]),
            Body::Shell(shell) => (self.tool(&call(shell, &block.key), &block.key, message)?, &[]),
            _ => return Ok(None),
        };
        add(&mut fields, json!({"metadata": provider_state(&block.extra)}));
        Ok(Some(object(fields, &block.extra, kept)))
    }

    fn file(&self, attachment: &Attachment) -> Result<Value> {
        let (name, url) = (unless_empty(&attachment.name), self.import.url(attachment)?);
        Ok(object(
            json!({"type": "file", "mime": attachment.mime, "filename": name, "url": url}),
            &Extra::new(),
            &[],
        ))
    }

    fn tool(&self, tool: &Tool, id: &str, message: &Message) -> Result<Value> {
        let mut metadata = metadata(tool, "sessionId");
        // OpenCode's screens show these from here, and a failed call has no other place for its output.
        let is_shown = tool.kind() == ToolKind::Shell || tool.status == ToolStatus::Failed;
        add(
            &mut metadata,
            json!({"output": is_shown.then_some(&tool.output), "todos": tool.input.get("todos")}),
        );
        let (start, end) = span(tool, message);
        let mut state =
            json!({"input": input(tool), "metadata": metadata, "time": {"start": start, "end": end}});
        if tool.status == ToolStatus::Completed {
            let file = |(index, file)| Ok(self.placed(self.file(file)?, &format!("{id}{index}"), message));
            let files = tool.attachments.iter().enumerate().map(file).collect::<Result<Vec<_>>>()?;
            let title = tool.argument("description").or(tool.path()).unwrap_or_default();
            add(
                &mut state,
                json!({"status": "completed", "output": tool.output, "title": title, "attachments": files}),
            );
        } else {
            add(&mut state, json!({"status": "error", "error": tool.error}));
        }
        Ok(json!({"type": "tool", "tool": tool.name, "callID": tool.call_id, "state": state}))
    }
}

/// OpenCode 1 stores a command that the user ran as a call by the model.
fn call(shell: &Shell, id: &str) -> Tool {
    Tool {
        name: "bash".into(),
        call_id: id.into(),
        input: json!({"command": shell.command}),
        output: shell.output.clone(),
        exit: shell.exit,
        ..Tool::default()
    }
}
