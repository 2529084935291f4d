//! What is masked on the way out of the archive: the matches of today's rules in text that only the archive
//! holds, which predates them, and those of the rules that `--config` adds.

use std::slice;

use anyhow::{Context, Result};

use crate::{
    archive::{Archive, Saved, Summary},
    model::{Conversation, Session},
    opencode::credentials::{Credentials, Project},
    publish::Publication,
    redact::{Known, Parts, Redactor, Rules},
    settings::Settings,
};

pub struct Veil {
    todays: Redactor,
    credentials: Credentials,
    added: Option<Redactor>,
    adds_builtin_rules: bool,
}

impl Veil {
    pub fn new(main: &Settings, asked: &Rules) -> Self {
        let adds_nothing = *asked == main.redact || main.redact.builtin && *asked == Rules::default();
        let added = (!adds_nothing).then(|| Redactor::new(asked));
        Self {
            todays: Redactor::new(&main.redact),
            credentials: main.credentials(),
            added,
            adds_builtin_rules: asked.builtin && !main.redact.builtin,
        }
    }

    pub fn covers(&self, summary: &Summary) -> bool {
        self.added.is_some() || !summary.unscrubbed.is_empty()
    }

    pub fn read(&self, archive: &Archive, summary: &Summary) -> Result<Conversation> {
        let id = &summary.session.id;
        let mut conversation =
            archive.conversation(id)?.with_context(|| format!("{id} has just been forgotten"))?;
        self.mask(summary, &mut conversation);
        Ok(conversation)
    }

    pub fn mask_saved(&self, archive: &Archive, saved: &mut Saved) -> Result<()> {
        if self.covers(&saved.summary) {
            let mut session = saved.summary.session.clone();
            self.mask_sessions(archive, &saved.summary, slice::from_mut(&mut session))?;
            // The files were written and named without these rules.
            (saved.summary.session, saved.publication) = (session, Publication::default());
        }
        Ok(())
    }

    /// Takes sessions of the conversation that has this summary.
    pub fn mask_sessions(
        &self,
        archive: &Archive,
        summary: &Summary,
        sessions: &mut [Session],
    ) -> Result<()> {
        // A title may repeat a secret that only a message gives away.
        let needs_messages = self.adds_builtin_rules || !summary.unscrubbed.is_empty();
        let whole = needs_messages.then(|| self.read(archive, summary)).transpose()?;
        for session in sessions {
            let mut masked = whole.iter().flat_map(Conversation::with_subagents);
            if let Some(own) = masked.find(|it| it.session.id == session.id) {
                session.title = own.title().to_owned();
            }
            self.mask(summary, session);
        }
        Ok(())
    }

    fn mask(&self, summary: &Summary, text: &mut impl Parts) {
        if !summary.unscrubbed.is_empty() {
            self.todays.scrub(text, &self.credentials.known_in(&Project::of(&summary.session)));
        }
        if let Some(rules) = &self.added {
            rules.scrub(text, &Known::default());
        }
    }
}
