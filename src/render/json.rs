//! A conversation as JSON, whole. `docs/export.md` is the contract, so these types stand apart from the model.

use serde::Serialize;
use serde_json::Value;

use super::{
    FileContent, LinkedFile,
    files::{self, Files},
};
use crate::model::{self, Body, Content, Iso, Loss, Role, Status, Todo, Tokens, ToolStatus};

/// Goes up only when a field changes its meaning or goes away.
pub const FORMAT: u32 = 1;

/// The JSON of a conversation, and the files that it names. Their paths in the JSON start with `folder`.
pub fn session<'a>(
    conversation: &'a model::Conversation,
    folder: &str,
    stem: &str,
) -> (impl Serialize + 'a, Vec<LinkedFile<'a>>) {
    let mut builder = Builder { files: Files::of(conversation, stem), folder };
    (builder.session(conversation), builder.files.into_linked())
}

#[derive(Serialize)]
struct Session<'a> {
    id: &'a str,
    parent_id: Option<&'a str>,
    forked_from: Option<&'a str>,
    title: &'a str,
    project: &'a str,
    directory: &'a str,
    created_at: Iso,
    updated_at: Iso,
    archived_at: Option<Iso>,
    deleted_at: Option<Iso>,
    status: Status,
    models: Vec<String>,
    tokens: Tokens,
    cost: f64,
    redactions: usize,
    todos: &'a [Todo],
    messages: Vec<Message<'a>>,
    subagents: Vec<Session<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    id: &'a str,
    role: Role,
    created_at: Iso,
    completed_at: Option<Iso>,
    agent: Option<&'a str>,
    model: Option<String>,
    finish: Option<&'a str>,
    tokens: Tokens,
    cost: f64,
    undone: bool,
    inherited: bool,
    blocks: Vec<Block<'a>>,
}

#[derive(Serialize)]
struct Block<'a> {
    #[serde(flatten)]
    kind: Kind<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loss: Option<Loss>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind<'a> {
    Text { text: &'a str },
    Reasoning { text: &'a str },
    Tool(Box<Tool<'a>>),
    FullOutput { file: Option<String>, bytes: u64 },
    Attachment(Attachment<'a>),
    Shell { command: &'a str, output: &'a str, exit: Option<i64> },
    Inserted { label: &'a str, text: &'a str },
    Notice { text: &'a str },
    Compaction { summary: &'a str },
    Error { name: &'a str, message: &'a str },
    Interrupted,
    Unknown { kind: &'a str, data: &'a Value },
    Unreadable { text: &'a str },
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    call_id: &'a str,
    status: ToolStatus,
    input: &'a Value,
    output: &'a str,
    error: Option<&'a str>,
    exit: Option<i64>,
    diff: Option<&'a str>,
    subagent: Option<&'a str>,
    started_at: Option<Iso>,
    ended_at: Option<Iso>,
    attachments: Vec<Attachment<'a>>,
    metadata: &'a model::Extra,
}

#[derive(Serialize)]
struct Attachment<'a> {
    name: &'a str,
    mime: &'a str,
    file: Option<String>,
    text: Option<&'a str>,
    url: Option<&'a str>,
}

struct Builder<'a, 'f> {
    files: Files<'a>,
    folder: &'f str,
}

impl<'a> Builder<'a, '_> {
    fn session(&mut self, conversation: &'a model::Conversation) -> Session<'a> {
        let (session, usage) = (&conversation.session, conversation.usage());
        Session {
            id: &session.id,
            parent_id: session.parent_id.as_deref(),
            forked_from: session.forked_from.as_deref(),
            title: conversation.title(),
            project: session.project_name(),
            directory: &session.directory,
            created_at: Iso(session.created_at),
            updated_at: Iso(conversation.updated_at()),
            archived_at: session.archived_at.map(Iso),
            deleted_at: session.deleted_at.map(Iso),
            status: conversation.status(),
            models: conversation.models().iter().map(ToString::to_string).collect(),
            tokens: usage.tokens,
            cost: usage.rounded_cost(),
            redactions: conversation.redactions(),
            todos: &session.todos,
            messages: conversation.messages.iter().map(|message| self.message(message, session)).collect(),
            subagents: conversation.subagents.iter().map(|subagent| self.session(subagent)).collect(),
        }
    }

    fn message(&mut self, message: &'a model::Message, session: &model::Session) -> Message<'a> {
        Message {
            id: &message.id,
            role: message.role,
            created_at: Iso(message.created_at),
            completed_at: message.completed_at.map(Iso),
            agent: unless_empty(&message.agent),
            model: message.model.as_ref().map(ToString::to_string),
            finish: unless_empty(&message.finish),
            tokens: message.usage.tokens,
            cost: message.usage.rounded_cost(),
            undone: message.undone,
            inherited: session.inherited(message),
            blocks: message
                .blocks
                .iter()
                .map(|block| Block { kind: self.kind(&block.body), loss: block.loss })
                .collect(),
        }
    }

    fn kind(&mut self, body: &'a Body) -> Kind<'a> {
        match body {
            Body::Text(text) => Kind::Text { text },
            Body::Reasoning(text) => Kind::Reasoning { text },
            Body::Tool(tool) => Kind::Tool(Box::new(self.tool(tool))),
            Body::FullOutput(text) => {
                Kind::FullOutput { file: self.path(FileContent::Text(text)), bytes: text.len() as u64 }
            }
            Body::FullOutputTooLarge { bytes, .. } => Kind::FullOutput { file: None, bytes: *bytes },
            Body::Attachment(attachment) => Kind::Attachment(self.attachment(attachment)),
            Body::Shell(model::Shell { command, output, exit }) => {
                Kind::Shell { command, output, exit: *exit }
            }
            Body::Inserted { label, text } => Kind::Inserted { label, text },
            Body::Notice(text) => Kind::Notice { text },
            Body::Compaction { summary } => Kind::Compaction { summary },
            Body::Error { name, message } => Kind::Error { name, message },
            Body::Interrupted => Kind::Interrupted,
            Body::Unknown { kind, data } => Kind::Unknown { kind, data },
            Body::Unreadable(text) => Kind::Unreadable { text },
        }
    }

    fn tool(&mut self, tool: &'a model::Tool) -> Tool<'a> {
        Tool {
            name: &tool.name,
            call_id: &tool.call_id,
            status: tool.status,
            input: &tool.input,
            output: &tool.output,
            error: unless_empty(&tool.error),
            exit: tool.exit,
            diff: unless_empty(&tool.diff),
            subagent: tool.subagent.as_deref(),
            started_at: tool.started_at.map(Iso),
            ended_at: tool.ended_at.map(Iso),
            attachments: tool.attachments.iter().map(|attachment| self.attachment(attachment)).collect(),
            metadata: &tool.metadata,
        }
    }

    fn attachment(&mut self, attachment: &'a model::Attachment) -> Attachment<'a> {
        let (text, url) = match &attachment.content {
            Content::Text(text) => (Some(text.as_str()), None),
            Content::Link(url) => (None, Some(url.as_str())),
            Content::Binary { .. } => (None, None),
        };
        let file = files::content_of(attachment).and_then(|content| self.path(content));
        Attachment { name: &attachment.name, mime: &attachment.mime, file, text, url }
    }

    fn path(&mut self, content: FileContent<'a>) -> Option<String> {
        self.files.link(content).map(|file| format!("{}/{}", self.folder, file.path))
    }
}

fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
