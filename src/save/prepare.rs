//! From a merged conversation to everything that is to be written, before any of it is.

use std::{io, path::Path};

use anyhow::{Context, Result};

use super::{
    content::{Content, Spool},
    family::Lineage,
    gather::Gathered,
    workers::Worker,
};
use crate::{
    archive::{Merged, Record, Saved, Summary},
    model::{Body, Conversation, Digest, Message, Role},
    opencode::credentials::Project,
    problem::{Problem, Severity},
    publish::{Destination, Kind, Name, Plan, Publication, Wanted, names},
    render::{FileContent, markdown},
    threads::lock,
};

pub struct Prepared {
    pub record: Record,
    /// The transcript, then the files that it links to.
    pub contents: Vec<Content>,
    pub transcript_bytes: usize,
    pub plans: Vec<Plan>,
    pub problems: Vec<Problem>,
    /// Rows that are not valid JSON are among the new ones.
    pub newly_degraded: bool,
}

/// A conversation's files, and what to do with them in each destination.
#[derive(Default)]
struct Rendered {
    contents: Vec<Content>,
    transcript_bytes: usize,
    plans: Vec<Plan>,
    problems: Vec<Problem>,
}

impl Worker<'_> {
    pub fn prepare(&self, lineage: &Lineage) -> Result<Option<Prepared>> {
        let Gathered { mut sessions, files, project, known, mut problems } = self.gather(lineage)?;
        if sessions.first().is_none_or(|root| root.id() != lineage.root) {
            return problems.pop().map_or(Ok(None), |problem| Err(anyhow::Error::new(problem)));
        }
        let (redactor, mode) = (self.shared.redactor, self.shared.mode);
        if mode.scrub {
            Merged::scrub(&mut sessions, redactor, &known)?;
        }
        let mut publication = Publication::default();
        for session in sessions.iter().filter(|session| !session.is_new()) {
            match self.archive.saved(session.id())? {
                Some(own) if session.id() == lineage.root => publication = own.publication,
                Some(subagent) => publication.absorb(subagent.publication),
                None => {}
            }
        }
        let was_continued =
            sessions.iter().flat_map(Merged::added_messages).any(|it| it.role != Role::System);
        let remasked = sessions.iter().any(Merged::is_remasked);
        let is_unscrubbed = sessions.iter().any(|session| session.is_unscrubbed(redactor, &known));

        let (summary, rendered) = Merged::show(&mut sessions, |conversation| {
            let mut summary = Summary::of(conversation);
            if is_unscrubbed {
                summary.unscrubbed = redactor.scrub(&mut conversation.clone(), &known);
            }
            publication.is_local |=
                mode.local || was_continued || summary.session.updated_at >= self.shared.first_run;
            let is_excluded = lineage.kept_out.is_some();
            let local = Some(&project).filter(|_| publication.is_local && !is_excluded);
            let rendered = match summary.messages {
                0 => Ok(Rendered::default()),
                _ => self.render(conversation, &mut publication, local, remasked),
            };
            (summary, rendered)
        });
        let Rendered { contents, transcript_bytes, plans, problems: more } = rendered?;
        problems.extend(more);
        problems.extend(degraded(&lineage.root, sessions.iter().flat_map(Merged::messages)));
        let newly_degraded = sessions.iter().flat_map(Merged::changed_messages).any(is_degraded);
        let record = Record::new(sessions, files, Saved { summary, publication })?;
        Ok(Some(Prepared { record, contents, transcript_bytes, plans, problems, newly_degraded }))
    }

    /// Names and renders the conversation, and records in `publication` what is about to be written.
    fn render(
        &self,
        conversation: &Conversation,
        publication: &mut Publication,
        local: Option<&Project>,
        remasked: bool,
    ) -> Result<Rendered> {
        let (settings, session) = (self.shared.settings, &conversation.session);
        let mut problems = Vec::new();
        let project_folder = lock(&self.shared.names).project_folder(self.archive, session)?;
        let local = local.map(|it| settings.destinations.local(&it.directory, &it.root));
        let local = local.and_then(|found| found.map_err(|problem| problems.push(problem)).ok()?);
        let mut destinations = Vec::<Destination>::new();
        let current = [settings.destinations.global(&project_folder), local, settings.destinations.flat()];
        for destination in current.into_iter().flatten() {
            if destinations.iter().all(|other| other.folder != destination.folder) {
                destinations.push(destination);
            }
        }
        publication.follow_moves(&destinations);
        let former = publication.former_destinations(&destinations, remasked);
        destinations.extend(former);

        let (time, topic) =
            (names::time(session.created_at, &settings.render.zone), names::topic(conversation));
        let earlier = publication.name.as_ref();
        let stem = lock(&self.shared.names).stem(
            self.archive,
            conversation,
            (&time, &topic),
            earlier,
            &destinations,
        )?;
        publication.name = Some(Name { stem: stem.clone(), topic, project_folder });
        if destinations.is_empty() {
            return Ok(Rendered { problems, ..Rendered::default() });
        }

        let data = &settings.folders.data;
        let mut spool = Spool::in_folder(data);
        let linked = markdown::in_pieces(conversation, &stem, &settings.render, |piece| spool.add(piece))
            .with_context(|| format!("cannot write in {}", data.display()))?;
        let (transcript_bytes, (digest, transcript)) = (spool.length, spool.finish());
        let (mut wanted, mut contents) = (vec![Wanted { name: String::new(), digest }], vec![transcript]);
        for file in linked {
            let (digest, content) = match file.content {
                FileContent::Text(text) => (Digest::of(text.as_bytes()), Content::Bytes(text.into())),
                FileContent::Binary(digest) => (digest, Content::Attachment(digest)),
            };
            wanted.push(Wanted { name: file.path, digest });
            contents.push(content);
        }
        let mut plans = Vec::new();
        // Backwards, so that the current destinations end up first in the record.
        for destination in destinations.into_iter().rev() {
            let own = if destination.kind == Kind::Flat {
                names::flat_stem(&stem, &session.id)
            } else {
                stem.clone()
            };
            wanted[0].name = format!("{own}.md");
            let earlier = publication.copy_for(&destination);
            match Plan::new(destination.clone(), &wanted, earlier, &session.id, self.shared.mode.rebuild) {
                Ok(plan) => {
                    publication.put(plan.copy.clone());
                    plans.push(plan);
                }
                Err(error) => problems.push(unwritable(&destination, &error)),
            }
        }
        Ok(Rendered { contents, transcript_bytes, plans, problems })
    }
}

pub fn unwritable(destination: &Destination, error: &io::Error) -> Problem {
    let (folder, key): (&Path, _) = match destination.kind {
        Kind::Global => (&destination.setting, "save.global"),
        Kind::Local => (&destination.folder, "save.local"),
        Kind::Flat => (&destination.folder, "save.flat"),
    };
    let remedy = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some space there.".to_owned(),
        _ => format!(
            "Make it a folder that you can write to, close what holds a file in it, or change `{key}`."
        ),
    };
    let remedy =
        format!("{remedy} The archive has the conversations, and their files follow at the next pass.");
    Problem::new(
        folder.display(),
        format!("cannot write transcripts to {}: {error}", folder.display()),
        remedy,
    )
}

fn is_degraded(message: &Message) -> bool {
    message.blocks.iter().any(|block| matches!(block.body, Body::Unreadable(_)))
}

fn degraded<'a>(conversation: &str, messages: impl Iterator<Item = &'a Message>) -> Option<Problem> {
    let ids: Vec<_> =
        messages.filter(|message| is_degraded(message)).map(|message| message.id.as_str()).collect();
    let others = if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
    let what =
        format!("conversation {conversation} has a row that is not valid JSON, in {}{others}", ids.first()?);
    Some(Problem::new(conversation, what, "Its raw text is in the transcript.").of(Severity::Notice))
}
