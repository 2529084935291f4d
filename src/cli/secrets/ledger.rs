//! The masks of many conversations, gathered by kind and name.

use std::{cmp::Reverse, collections::BTreeMap};

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::{Body, Conversation, Iso, Mask, Role, Time};

/// All masks of one kind and name. Whether they hide one value or several, we cannot tell.
#[derive(Serialize)]
pub struct Secret {
    pub kind: String,
    pub name: Option<String>,
    pub count: usize,
    /// The latest first.
    pub appearances: Vec<Appearance>,
}

#[derive(Serialize)]
pub struct Appearance {
    pub at: Iso,
    pub conversation: String,
    pub title: String,
    pub project: String,
    /// The conversation's own id, or a subagent's.
    pub session: String,
    pub message: Option<String>,
    pub place: String,
    pub count: usize,
}

#[derive(Default)]
pub struct Ledger(BTreeMap<(String, Option<String>), Vec<Appearance>>);

impl Ledger {
    pub fn add(&mut self, conversation: &Conversation) {
        for Conversation { session, messages, .. } in conversation.with_subagents() {
            let mut note = |masks: &[Mask], message: Option<&String>, at: Time, place: &str| {
                for ((kind, name), count) in tally(masks) {
                    self.0.entry((kind.to_owned(), name.map(str::to_owned))).or_default().push(Appearance {
                        at: Iso(at),
                        conversation: conversation.session.id.clone(),
                        title: conversation.title().to_owned(),
                        project: conversation.session.project_name().to_owned(),
                        session: session.id.clone(),
                        message: message.cloned(),
                        place: place.to_owned(),
                        count,
                    });
                }
            };
            note(&session.masks, None, session.created_at, "title, folder or todos");
            for message in messages {
                note(&message.masks, Some(&message.id), message.created_at, "metadata");
                for block in &message.blocks {
                    note(
                        &block.masks,
                        Some(&message.id),
                        message.created_at,
                        place(message.role, &block.body),
                    );
                }
            }
        }
    }

    /// The one that appeared last comes first.
    pub fn into_secrets(self) -> Vec<Secret> {
        let secrets = self.0.into_iter().map(|((kind, name), mut appearances)| {
            appearances.sort_by_key(|appearance| Reverse(appearance.at));
            Secret { kind, name, count: appearances.iter().map(|it| it.count).sum(), appearances }
        });
        let mut secrets: Vec<_> = secrets.collect();
        secrets.sort_by_key(|secret| Reverse(secret.appearances.first().map(|latest| latest.at)));
        secrets
    }
}

impl Secret {
    /// In the order of the appearances.
    pub fn by_conversation(&self) -> Vec<Vec<&Appearance>> {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        self.appearances.iter().for_each(|it| groups.entry(&it.conversation).or_default().push(it));
        groups.into_values().collect()
    }
}

/// How many masks there are of each kind and name.
pub fn tally<'a>(masks: impl IntoIterator<Item = &'a Mask>) -> BTreeMap<(&'a str, Option<&'a str>), usize> {
    let mut counts = BTreeMap::new();
    for Mask { kind, name, .. } in masks {
        *counts.entry((kind.as_str(), name.as_deref())).or_default() += 1;
    }
    counts
}

fn place(role: Role, body: &Body) -> &str {
    match body {
        Body::Text(_) if role == Role::User => "prompt",
        Body::Text(_) => "reply",
        Body::Reasoning(_) => "reasoning",
        Body::Tool(tool) => &tool.name,
        Body::FullOutput(_) | Body::FullOutputTooLarge { .. } => "full output",
        Body::Attachment(_) => "attachment",
        Body::Shell(_) => "your command",
        Body::Inserted { .. } => "inserted text",
        Body::Compaction { .. } => "summary",
        Body::Error { .. } => "error",
        Body::Notice(_) | Body::Interrupted | Body::Unknown { .. } | Body::Unreadable(_) => "other",
    }
}
