//! What is masked on the way out of the archive: the matches of today's rules in text that only the archive
//! holds, which predates them, and those of the rules that `--config` adds.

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
}

impl Veil {
    pub fn new(main: &Settings, asked: &Rules) -> Self {
        let adds_nothing = *asked == main.redact || main.redact.builtin && *asked == Rules::default();
        let added = (!adds_nothing).then(|| Redactor::new(asked));
        Self { todays: Redactor::new(&main.redact), credentials: main.credentials(), added }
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

    pub fn mask_saved(&self, saved: &mut Saved) {
        if self.covers(&saved.summary) {
            saved.summary.session = self.session(&saved.summary, saved.summary.session.clone());
            // The files were written and named without these rules.
            saved.publication = Publication::default();
        }
    }

    /// One of the sessions of the conversation that has this summary.
    pub fn session(&self, summary: &Summary, mut session: Session) -> Session {
        self.mask(summary, &mut session);
        session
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
