//! A conversation: a session, its messages, and the subagents that it dispatched.

use std::{cmp::Reverse, collections::HashMap};

use serde::{Deserialize, Serialize};

use super::{Body, Mask, Message, Model, Role, Time, Usage, is_default};

/// The major version of OpenCode that wrote something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Generation {
    #[default]
    V1,
    V2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Idle,
    Working,
    Interrupted,
    Failed,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    /// In OpenCode's words: `pending`, `in_progress`, `completed` or `cancelled`.
    pub status: String,
    pub priority: String,
}

/// Everything about a conversation but its messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    pub parent_id: Option<String>,
    pub forked_from: Option<String>,
    /// Empty until OpenCode has chosen one; see [`Conversation::title`].
    pub title: String,
    pub directory: String,
    /// The root of the repository, shared by its worktrees; outside a repository, the directory.
    pub project_root: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub archived_at: Option<Time>,
    /// When we noticed that OpenCode no longer has it.
    pub deleted_at: Option<Time>,
    /// A turn is under way, or was when OpenCode last ran.
    pub running: bool,
    pub todos: Vec<Todo>,
    #[serde(skip_serializing_if = "is_default")]
    pub masks: Vec<Mask>,
}

impl Session {
    /// The last component of the project's root, on whichever system it was recorded.
    pub fn project_name(&self) -> &str {
        self.project_root.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or("root")
    }

    /// The key that every list is sorted by.
    pub fn latest_first(&self) -> Reverse<(Time, &str)> {
        Reverse((self.updated_at, &self.id))
    }

    /// Whether a fork copied this message from the conversation that it came from.
    pub fn inherited(&self, message: &Message) -> bool {
        self.parent_id.is_none() && message.created_at < self.created_at
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub session: Session,
    /// In order, undone ones included.
    pub messages: Vec<Message>,
    /// Oldest first.
    pub subagents: Vec<Conversation>,
}

/// Subagents deeper than this are shown at this depth, so that nothing recurses without bound.
const DEEPEST_SUBAGENT: usize = 16;

impl Conversation {
    /// Makes the first session the root, and puts each of the others under its parent.
    pub fn nest(sessions: Vec<Self>) -> Self {
        let mut sessions = sessions.into_iter();
        let mut root = sessions.next().unwrap_or_default();
        let mut by_parent = HashMap::<_, Vec<_>>::new();
        for each in sessions {
            by_parent.entry(each.session.parent_id.clone().unwrap_or_default()).or_default().push(each);
        }
        root.adopt(&mut by_parent, 1);
        root.subagents.extend(by_parent.into_values().flatten());
        root.sort_subagents();
        root
    }

    fn adopt(&mut self, by_parent: &mut HashMap<String, Vec<Self>>, depth: usize) {
        self.subagents = by_parent.remove(&self.session.id).unwrap_or_default();
        let mut next = 0;
        while let Some(subagent) = self.subagents.get_mut(next) {
            if depth < DEEPEST_SUBAGENT {
                subagent.adopt(by_parent, depth + 1);
            } else if let Some(deeper) = by_parent.remove(&subagent.session.id) {
                self.subagents.extend(deeper);
            }
            next += 1;
        }
        self.sort_subagents();
    }

    fn sort_subagents(&mut self) {
        self.subagents.sort_by_cached_key(|each| (each.session.created_at, each.session.id.clone()));
    }

    /// This conversation, then its subagents at every depth.
    pub fn with_subagents(&self) -> impl Iterator<Item = &Conversation> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.subagents.iter().rev());
            Some(next)
        })
    }

    /// The messages of this conversation and of its subagents.
    pub fn all_messages(&self) -> impl Iterator<Item = &Message> {
        self.with_subagents().flat_map(|conversation| &conversation.messages)
    }

    /// The messages that were paid for here: with subagents and undone turns, without what a fork copied.
    pub fn paid_messages(&self) -> impl Iterator<Item = &Message> {
        self.with_subagents().flat_map(|Conversation { session, messages, .. }| {
            messages.iter().filter(|message| !session.inherited(message))
        })
    }

    pub fn usage(&self) -> Usage {
        self.paid_messages().map(|message| message.usage).sum()
    }

    /// The models that answered, in order of first use.
    pub fn models(&self) -> Vec<&Model> {
        let mut models = Vec::new();
        let answers = self.all_messages().filter(|message| message.role == Role::Assistant);
        for model in answers.filter_map(|message| message.model.as_ref()) {
            if !models.contains(&model) {
                models.push(model);
            }
        }
        models
    }

    pub fn redactions(&self) -> usize {
        let in_sessions: usize = self.with_subagents().map(|each| each.session.masks.len()).sum();
        in_sessions + self.all_messages().flat_map(Message::all_masks).count()
    }

    /// The time of the last thing that happened, in a subagent too.
    pub fn updated_at(&self) -> Time {
        let messages = self.all_messages().map(|message| message.completed_at.unwrap_or(message.created_at));
        messages.fold(self.session.updated_at, Time::max)
    }

    /// What the user opened with: a prompt or a command. Empty if that was only an attachment.
    pub fn first_prompt(&self) -> &str {
        let first = self.messages.iter().find(|message| message.role == Role::User);
        let typed =
            first.into_iter().flat_map(|message| &message.blocks).find_map(|block| match &block.body {
                Body::Text(text) => Some(text.trim()).filter(|text| !text.is_empty()),
                Body::Shell(shell) => Some(shell.command.trim()),
                _ => None,
            });
        typed.unwrap_or_default()
    }

    /// OpenCode's title or, while it has none, the start of the first prompt.
    pub fn title(&self) -> &str {
        const LONGEST_STAND_IN: usize = 80;
        if !self.session.title.trim().is_empty() {
            return &self.session.title;
        }
        match self.first_prompt().lines().next() {
            Some(line) => &line[..line.floor_char_boundary(LONGEST_STAND_IN)],
            None => "Untitled",
        }
    }

    /// How the last turn that still stands went.
    pub fn status(&self) -> Status {
        if self.session.running && self.session.deleted_at.is_none() {
            return Status::Working;
        }
        let standing = self.messages.iter().rev().filter(|message| !message.undone);
        for message in standing {
            for block in message.blocks.iter().filter(|block| block.loss.is_none()) {
                match block.body {
                    Body::Interrupted => return Status::Interrupted,
                    Body::Error { .. } => return Status::Failed,
                    _ => {}
                }
            }
            if message.role != Role::System {
                break;
            }
        }
        Status::Idle
    }
}
