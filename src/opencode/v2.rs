//! OpenCode 2's messages: one row each, with their content inside or in rows of `session_part`.

use super::{
    common::Context,
    database::Database,
    row::{Fields, Parsed},
};
use crate::model::{
    Attachment, Block, Body, Generation, Message, Model, Role, Shell, Time, Tool, ToolKind, terminal,
};

/// One item of a step's content.
pub struct Item {
    ordinal: i64,
    block: Block,
    full_output: Option<Block>,
}

pub struct Reader<'a, 'b> {
    pub context: &'a mut Context<'b>,
    pub database: &'a Database,
    pub project_id: &'a str,
}

impl Reader<'_, '_> {
    /// `items`, if there are any, stand in for the row's `content`.
    pub fn message(
        &mut self,
        id: String,
        kind: &str,
        created_at: Time,
        data: Parsed,
        items: Vec<Item>,
    ) -> Message {
        let role = match kind {
            "user" | "shell" => Role::User,
            "assistant" => Role::Assistant,
            _ => Role::System,
        };
        let mut message = Message { id, role, generation: Generation::V2, created_at, ..Message::default() };
        let mut fields = data.unwrap_or_else(|text| {
            message.blocks.push(Block::new("row", Body::Unreadable(text)));
            Fields::default()
        });
        let is_unreadable = !message.blocks.is_empty();
        let mut time = fields.object("time");
        message.completed_at = time.time("completed");
        message.usage = fields.usage();
        let has_text = fields.peek("text").is_text();
        let only = |body| vec![Block::new("0", body)];
        let blocks = match kind {
            "assistant" => {
                let has_ended = message.completed_at.is_some() || fields.peek("finish").is_text();
                let streamed = has_ended || time.time("streamed").is_some();
                self.step(&mut message, &mut fields, items, streamed)
            }
            _ if is_unreadable => Vec::new(),
            "user" if has_text || !fields.peek("files").first().is_null() => self.prompt(&mut fields),
            "shell" => self.shell(&mut fields),
            "compaction" => {
                message.model = model(&mut fields);
                let provisional = is_running(&fields);
                let summary = Block::new("0", Body::Compaction { summary: fields.text("summary") });
                [Block { provisional, ..summary }].into_iter().chain(error(&mut fields)).collect()
            }
            "idle" => match fields.text("outcome").as_str() {
                "interrupted" => only(Body::Interrupted),
                "failed" => {
                    let unexplained =
                        || Body::Error { name: String::new(), message: "The turn failed.".to_owned() };
                    only(error(&mut fields).map_or_else(unexplained, |block| block.body))
                }
                _ => Vec::new(),
            },
            "synthetic" | "system" if has_text => {
                only(Body::Inserted { label: kind.to_owned(), text: fields.text("text") })
            }
            "skill" if has_text => only(skill(&mut fields)),
            "agent-switched" => only(Body::Notice(format!("Switched to the agent {}", fields.text("agent")))),
            "model-switched" => {
                message.model = model(&mut fields);
                only(Body::Notice(format!(
                    "Switched to the model {}",
                    message.model.clone().unwrap_or_default()
                )))
            }
            "location-switched" => {
                let directory = fields.peek("location").get("directory").as_str();
                only(Body::Notice(format!(
                    "Moved to {}",
                    terminal::plain(directory.unwrap_or("another folder"))
                )))
            }
            _ => vec![std::mem::take(&mut fields).into_unknown("0".to_owned(), kind)],
        };
        message.blocks.extend(blocks);
        message.extra = fields.rest();
        message
    }

    fn prompt(&mut self, fields: &mut Fields) -> Vec<Block> {
        let text = fields.some_text("text").map(|text| Block::new("0", Body::Text(text)));
        let mut blocks = Vec::from_iter(text);
        for (index, file) in fields.list("files").enumerate() {
            let key = format!("file-{index}");
            blocks.push(match file {
                Ok(mut file) => {
                    let attachment = self.attachment(&mut file);
                    file.into_block(key, Body::Attachment(attachment))
                }
                Err(text) => Block::new(key, Body::Unreadable(text)),
            });
        }
        if fields.peek("skills").first().get("text").is_text() {
            for (index, mut used) in fields.list("skills").flatten().enumerate() {
                let body = skill(&mut used);
                blocks.push(used.into_block(format!("skill-{index}"), body));
            }
        }
        blocks
    }

    fn step(
        &mut self,
        message: &mut Message,
        fields: &mut Fields,
        mut items: Vec<Item>,
        streamed: bool,
    ) -> Vec<Block> {
        message.agent = fields.text("agent");
        message.model = model(fields);
        message.finish = fields.text("finish");
        fields.discard(&["snapshot", "rawFinish"]);
        let inline = fields.list("content");
        if items.is_empty() {
            items = inline.zip(0..).map(|(item, ordinal)| self.item(ordinal, item)).collect();
        }
        items.sort_by_key(|item| item.ordinal);
        let growing = items.last().map(|item| item.ordinal).filter(|_| !streamed);
        let mut blocks = Vec::with_capacity(items.len());
        for Item { ordinal, mut block, full_output } in items {
            block.provisional &= Some(ordinal) == growing || matches!(block.body, Body::Tool(_));
            blocks.push(block);
            blocks.extend(full_output);
        }
        blocks.extend(error(fields));
        blocks
    }

    pub fn item(&mut self, ordinal: i64, item: Parsed) -> Item {
        let key = ordinal.to_string();
        let only = |block| Item { ordinal, block, full_output: None };
        let mut item = match item {
            Ok(item) => item,
            Err(text) => return only(Block::new(key, Body::Unreadable(text))),
        };
        let kind = item.verbatim("type");
        let has_text = item.peek("text").is_text();
        let body = match &*kind {
            "text" if has_text => Body::Text(item.text("text")),
            "reasoning" if has_text => Body::Reasoning(item.text("text")),
            "tool" if item.peek("state").is_object() => {
                let (block, full_output) = self.tool(key, item);
                return Item { ordinal, block, full_output };
            }
            _ => return only(item.into_unknown(key, &kind)),
        };
        let provisional = item.object("time").time("completed").is_none();
        only(Block { provisional, ..item.into_block(key, body) })
    }

    fn tool(&mut self, key: String, mut item: Fields) -> (Block, Option<Block>) {
        let mut time = item.object("time");
        let mut state = item.object("state");
        let mut tool = Tool {
            name: item.text("name"),
            call_id: item.text("id"),
            error: state.object("error").output("message") + &state.output("error"),
            started_at: time.time("created"),
            ended_at: time.time("completed"),
            ..Tool::default()
        };
        for piece in state.list("content") {
            let text = match piece {
                Ok(mut file) if file.peek("type").as_str() == Some("file") => {
                    tool.attachments.push(self.attachment(&mut file));
                    continue;
                }
                Ok(mut piece) if piece.peek("text").is_text() => piece.output_of(tool.kind(), "text"),
                Ok(unknown) => serde_json::Value::Object(unknown.rest()).to_string(),
                Err(text) => text,
            };
            if tool.output.is_empty() {
                tool.output = text;
            } else {
                tool.output.extend([if tool.output.ends_with('\n') { "" } else { "\n" }, &text]);
            }
        }
        let key = if tool.call_id.is_empty() { key } else { tool.call_id.clone() };
        self.context.tool(key, tool, state, item)
    }

    fn shell(&mut self, fields: &mut Fields) -> Vec<Block> {
        let provisional = is_running(fields);
        let mut printed = fields.object("output");
        let output = printed.output("output") + &fields.output("output");
        let shell = Shell { command: fields.text("command"), output, exit: fields.integer("exit") };
        let mut blocks = vec![Block { provisional, ..Block::new("0", Body::Shell(shell)) }];
        if let (true, Some(id)) = (printed.flag("truncated") && !provisional, fields.peek("shellID").as_str())
        {
            blocks.extend(self.context.rescue(
                "0",
                ToolKind::Shell,
                &format!("shell/{}/{id}.out", self.project_id),
            ));
        }
        blocks
    }

    fn attachment(&mut self, file: &mut Fields) -> Attachment {
        let (name, mime) = (file.text("name"), file.text("mime"));
        if file.peek("data").is_text() {
            return self.context.files.in_base64(name, mime, &file.verbatim("data"));
        }
        let uri = file.verbatim("uri");
        match uri.strip_prefix("media:").map(|hash| self.database.blob(hash)) {
            Some(Ok(Some(bytes))) => return self.context.files.of_bytes(name, mime, bytes),
            Some(Err(error)) => self.context.note_damage(error),
            Some(Ok(None)) | None => {}
        }
        self.context.files.at_url(name, mime, &uri)
    }
}

/// An `idle` row repeats how the step before it ended, unless the turn ended between steps.
pub fn drop_repeated_outcomes(messages: &mut [Message]) {
    let is_outcome = |block: &Block| matches!(block.body, Body::Interrupted | Body::Error { .. });
    let mut already_told = false;
    for message in messages {
        if already_told && message.role == Role::System && message.blocks.iter().all(is_outcome) {
            message.blocks.clear();
        }
        already_told = message.blocks.last().is_some_and(is_outcome);
    }
}

fn is_running(fields: &Fields) -> bool {
    fields.peek("status").as_str() == Some("running")
}

fn model(fields: &mut Fields) -> Option<Model> {
    let mut model = fields.object("model");
    Some(Model { provider: model.text("providerID"), id: model.some_text("id")? })
}

fn skill(fields: &mut Fields) -> Body {
    Body::Inserted { label: format!("skill {}", fields.text("name")), text: fields.text("text") }
}

fn error(fields: &mut Fields) -> Option<Block> {
    if fields.peek("error").is_null() {
        return None;
    }
    let mut error = fields.object("error");
    let body = match error.text("type") {
        name if name == "aborted" => Body::Interrupted,
        name => Body::Error { name, message: error.text("message") + &fields.text("error") },
    };
    Some(Block::new("error", body))
}
