//! What the two generations' rows have in common: tool states, unfinished text, commands and undo.

use serde_json::Value;

use super::{
    Entry, Files, Reading, Stamp, View,
    full_output::{self, FullOutputs},
    row::Fields,
};
use crate::model::{
    Block, Body, Conversation, Loss, Message, Role, Session, Shell, Time, Tool, ToolKind, ToolStatus,
};

/// What OpenCode 1 tells the model before a command that the user ran.
pub const COMMAND_ANNOUNCEMENT: &str = "The following tool was executed by the user";

/// What a source knows of a session besides its messages.
pub struct Header {
    pub entry: Entry,
    pub content_stamp: Stamp,
    /// With the fields that `entry` does not have.
    pub session: Session,
    pub revert: Option<Revert>,
}

/// An undo that can still be taken back: OpenCode deletes the rows from here on at the next prompt.
pub struct Revert {
    message: String,
    part: Option<String>,
}

impl Revert {
    pub fn of(mut fields: Fields) -> Option<Self> {
        Some(Self { message: fields.some_text("messageID")?, part: fields.some_text("partID") })
    }

    fn mark(self, messages: &mut [Message]) {
        let mut undone = messages.iter_mut().skip_while(|message| message.id != self.message);
        if let Some(part) = self.part {
            let blocks = undone.next().into_iter().flat_map(|message| &mut message.blocks);
            blocks.skip_while(|block| block.key != part).for_each(|block| block.loss = Some(Loss::Removed));
        }
        undone.for_each(|message| message.undone = true);
    }
}

pub struct Assembled {
    pub messages: Vec<Message>,
    pub revised_at: Vec<Time>,
    /// Whether the last message shows a turn under way.
    pub running: bool,
}

/// What reading a session needs besides its rows.
pub struct Context<'a> {
    pub files: &'a mut Files,
    pub full_outputs: &'a FullOutputs,
    /// The first thing that could not be read.
    pub damage: Option<anyhow::Error>,
}

impl Context<'_> {
    pub fn into_view(self, header: Header, assembled: Assembled) -> View {
        let Header { entry, content_stamp, session, revert } = header;
        let Assembled { mut messages, revised_at, running } = assembled;
        settle(&mut messages);
        if let Some(revert) = revert {
            revert.mark(&mut messages);
        }
        let is_placeholder =
            ["New session - 2", "Child session - 2"].iter().any(|it| session.title.starts_with(it));
        let session = Session {
            id: entry.id.clone(),
            parent_id: entry.parent_id.clone(),
            title: if is_placeholder { String::new() } else { session.title },
            directory: entry.directory.clone(),
            project_root: entry.project_root.clone(),
            updated_at: entry.updated_at,
            running: session.running || running,
            ..session
        };
        View {
            conversation: Conversation { session, messages, subagents: Vec::new() },
            reading: Reading { entry, content_stamp, revised_at, damage: self.damage },
        }
    }

    pub fn note_damage(&mut self, error: impl Into<anyhow::Error>) {
        self.damage.get_or_insert_with(|| error.into());
    }

    pub fn rescue(&mut self, key: &str, kind: ToolKind, named: &str) -> Option<Block> {
        self.full_outputs.rescue(key, kind, named).map_err(|error| self.note_damage(error)).ok().flatten()
    }

    /// Completes `tool` from its state. Returns its block, and the one for its full output.
    pub fn tool(
        &mut self,
        key: String,
        mut tool: Tool,
        mut state: Fields,
        rest: Fields,
    ) -> (Block, Option<Block>) {
        tool.status = match &*state.verbatim("status") {
            "pending" | "streaming" | "running" => ToolStatus::Running,
            "error" => ToolStatus::Failed,
            _ => ToolStatus::Completed,
        };
        tool.input = state.value("input");
        let mut metadata = state.object("metadata");
        if tool.output.is_empty() {
            tool.output = output_so_far(&mut metadata, tool.status);
        }
        tool.exit = metadata.integer("exit");
        tool.subagent = metadata.some_text("sessionId").or_else(|| metadata.some_text("sessionID"));
        tool.diff = diff(&mut metadata);
        let running = tool.status == ToolStatus::Running;
        let in_notice =
            || metadata.peek("truncated").is_true().then(|| full_output::named_in(&tool.output))?;
        let named = metadata.peek("outputPath").as_str().or_else(in_notice);
        let full_output = named.filter(|_| !running).and_then(|path| self.rescue(&key, tool.kind(), path));
        metadata.discard(&["output"]);
        tool.metadata = metadata.rest();

        let mut block = rest.into_block(key, Body::Tool(Box::new(tool)));
        block.provisional = running;
        let unknown_state = state.rest();
        if !unknown_state.is_empty() {
            block.extra.insert("toolState".to_owned(), Value::Object(unknown_state));
        }
        (block, full_output)
    }
}

/// Outside a repository OpenCode's worktree is `/`, which would make all such folders one project.
pub fn project_root(worktree: Option<String>, directory: &str) -> String {
    worktree.filter(|root| root.len() > 1).unwrap_or_else(|| directory.to_owned())
}

/// OpenCode 1 shows a long running output from somewhere in its middle, which may be the middle of a key.
fn output_so_far(metadata: &mut Fields, status: ToolStatus) -> String {
    let output = metadata.output("output");
    if status != ToolStatus::Completed && output.starts_with("...\n") { String::new() } else { output }
}

fn diff(metadata: &mut Fields) -> String {
    let whole = metadata.some_text("diff");
    let has_patches = metadata.peek("files").first().get("patch").is_text();
    if whole.is_none() && !has_patches {
        return String::new();
    }
    let patches = metadata.list("files").flatten().map(|mut file| file.text("patch"));
    whole.unwrap_or_else(|| patches.collect())
}

/// Puts a session's messages in their final shape, which depends on their neighbours.
fn settle(messages: &mut [Message]) {
    let last_step = messages.iter().rposition(|message| message.role == Role::Assistant);
    let mut announced = false;
    for (index, message) in messages.iter_mut().enumerate() {
        // What a later step follows was abandoned, and will grow no more.
        let abandoned = Some(index) < last_step;
        if std::mem::take(&mut announced) {
            into_user_command(message);
        } else if matches!(&message.blocks[..], [Block { body: Body::Inserted { text, .. }, .. }] if text == COMMAND_ANNOUNCEMENT)
        {
            (message.role, announced) = (Role::System, true);
            message.blocks.clear();
        }
        for block in message.blocks.iter_mut().filter(|block| block.provisional) {
            match block.body {
                Body::Text(_) | Body::Reasoning(_) | Body::Compaction { .. } if abandoned => {
                    block.provisional = false;
                }
                _ => cut_at_last_line(&mut block.body),
            }
        }
    }
}

fn into_user_command(message: &mut Message) {
    let Some(Block { body, .. }) = message.blocks.first_mut() else { return };
    let Body::Tool(tool) = body else { return };
    let Some(command) = tool.argument("command").map(str::to_owned) else { return };
    let output = std::mem::take(&mut tool.output) + &tool.error;
    *body = Body::Shell(Shell { command, output, exit: tool.exit });
    (message.role, message.model) = (Role::User, None);
}

/// Half of a secret cannot be recognised, so an unfinished line is not taken.
fn cut_at_last_line(body: &mut Body) {
    let cut = |text: &mut String| text.truncate(text.rfind('\n').map_or(0, |at| at + 1));
    match body {
        Body::Text(text) | Body::Reasoning(text) | Body::Compaction { summary: text } => cut(text),
        Body::Shell(shell) => cut(&mut shell.output),
        Body::Tool(tool) => {
            cut(&mut tool.output);
            if let Value::String(streamed) = &mut tool.input {
                // It is JSON, in which a line ends with an escape.
                streamed.truncate(streamed.rfind("\\n").map_or(0, |at| at + 2));
            }
        }
        _ => {}
    }
}
