//! Reading one conversation from every source, redacting it, and merging it with what the archive holds.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use super::{family::Lineage, workers::Worker};
use crate::{
    archive::{Incoming, Merged, SourceId, Stored},
    model::{Conversation, Digest, Message, Session},
    opencode::{self, Files, Layout, Reading, credentials::Project},
    problem::Problem,
    redact::{Earlier, Known},
};

pub struct Gathered {
    /// The root first. Empty if there is nothing of it anywhere.
    pub sessions: Vec<Merged>,
    /// The attachments that the archive lacks.
    pub files: Files,
    /// Where it was held, before redaction.
    pub project: Project,
    pub known: Arc<Known>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// The raw views of a conversation's sessions.
#[derive(Default)]
struct Views {
    conversations: Vec<Conversation>,
    origins: Vec<(SourceId, Layout, Reading)>,
    files: Files,
    problems: Vec<Problem>,
}

impl Worker<'_> {
    /// Reads and changes nothing on disk.
    pub fn gather(&self, lineage: &Lineage) -> Result<Gathered> {
        let mut views = Views::default();
        let members = self.read_family(lineage, &mut views)?;
        let Views { conversations, origins, mut files, problems } = views;
        let root =
            conversations.iter().map(|view| &view.session).filter(|session| session.id == lineage.root);
        let root = root.max_by_key(|session| session.updated_at);
        files.0.retain(|&digest, _| !self.holds_attachment(digest));

        let mut stored = Vec::with_capacity(members.len());
        let (mut sessions, mut messages) = (Vec::<Session>::new(), Vec::new());
        for id in &members {
            let held = self.stored(id)?;
            sessions.extend(held.iter().map(|held| &held.session).filter(|it| !it.masks.is_empty()).cloned());
            messages.extend(match &held {
                Some(held) => self.masked_messages(held)?,
                None => self.masked_in_origin(conversations.iter().find(|view| view.session.id == *id))?,
            });
            stored.push(held);
        }
        // The archive's record of the folders stands in once OpenCode has deleted the conversation.
        let held = stored.first().and_then(Option::as_ref).map(|held| &held.session);
        let project = root.or(held).map(Project::of).unwrap_or_default();
        let known = self.shared.credentials.known_in(&project);
        let earlier = Earlier { sessions: &sessions, messages: &messages };
        let (redacted, learned) = self.shared.redactor.conversation(conversations, &known, earlier);
        drop(messages);

        let incoming = redacted.into_iter().zip(origins);
        let mut incoming = incoming
            .map(|(conversation, (source, layout, reading))| Incoming {
                source,
                layout,
                conversation,
                reading,
            })
            .peekable();
        let mut merged = Vec::with_capacity(members.len());
        for (id, held) in members.iter().zip(stored) {
            let views: Vec<_> =
                std::iter::from_fn(|| incoming.next_if(|view| view.reading.entry.id == *id)).collect();
            if held.is_some() || !views.is_empty() {
                let load = |message: &str, digest| self.archive.checked_message(id, message, Some(digest));
                let mut session = Merged::new(held, views, load)?;
                session.mask_retained(&learned)?;
                merged.push(session);
            }
        }
        Ok(Gathered { sessions: merged, files, project, known, problems })
    }

    /// Returns the ids of the conversation's sessions, parents first. What is kept out is not read.
    fn read_family(&self, lineage: &Lineage, views: &mut Views) -> Result<Vec<String>> {
        let mut members = vec![(lineage.root.clone(), lineage.kept_out.is_some())];
        let mut met = HashSet::from([lineage.root.clone()]);
        let mut next = 0;
        while let Some((id, mut kept_out)) = members.get(next).cloned() {
            next += 1;
            kept_out |= self.gate.has_forgotten(&id);
            kept_out |=
                self.entry(&id).is_some_and(|it| self.gate.excludes([&it.directory, &it.project_root]));
            let mut children = self.archive.children_of(&id)?;
            for &(source_id, source) in self.sources.iter().filter(|_| !kept_out) {
                let place = source.place();
                let read =
                    source.read(&id, &mut views.files).and_then(|view| Ok((view, source.children(&id)?)));
                let unreadable = |error: &anyhow::Error| {
                    let problem = opencode::unreadable(&place.path, error);
                    Problem { what: format!("session {id}: {}", problem.what), ..problem }
                };
                match read {
                    Ok((view, more)) => {
                        children.extend(more);
                        if let Some(view) = view {
                            views.problems.extend(view.reading.damage.iter().map(unreadable));
                            views.conversations.push(view.conversation);
                            views.origins.push((source_id, place.layout, view.reading));
                        }
                    }
                    Err(error) => views.problems.push(unreadable(&error)),
                }
            }
            children.sort_unstable();
            members.extend(children.into_iter().filter(|id| met.insert(id.clone())).map(|id| (id, kept_out)));
        }
        Ok(members.into_iter().map(|(id, _)| id).collect())
    }

    fn masked_messages(&self, held: &Stored) -> Result<Vec<Message>> {
        held.masked_messages().map(|message| self.archive.message(&held.session.id, message)).collect()
    }

    /// A new fork repeats its origin's text, with secrets that today's rules may no longer know.
    fn masked_in_origin(&self, fork: Option<&Conversation>) -> Result<Vec<Message>> {
        let Some((fork, origin)) = fork.and_then(|it| Some((it, it.session.forked_from.as_ref()?))) else {
            return Ok(Vec::new());
        };
        let masked = self.archive.stored(origin)?.map(|held| self.masked_messages(&held)).transpose()?;
        Ok(Earlier::as_copied(masked.unwrap_or_default(), &fork.messages))
    }

    fn stored(&self, id: &str) -> Result<Option<Stored>> {
        let mut stored = self.archive.stored(id)?;
        if let Some(stored) = stored.as_mut().filter(|_| self.shared.mode.rebuild) {
            stored.audit(|message| self.archive.body_digest(id, message));
        }
        Ok(stored)
    }

    pub fn holds_attachment(&self, digest: Digest) -> bool {
        if self.shared.mode.rebuild {
            self.archive.attachment(digest).is_ok_and(|bytes| Digest::of(&bytes) == digest)
        } else {
            self.archive.has_attachment(digest).unwrap_or(false)
        }
    }
}
