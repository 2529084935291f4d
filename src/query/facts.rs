//! What is said of a conversation in words, to people and to models alike.

use std::path::Path;

use super::Library;
use crate::{
    archive::{Saved, Summary},
    model::{Time, terminal},
    render::words::{self, grouped},
};

/// A turn that has shown no sign of life for an hour was ended by a crash.
pub fn may_be_live(last_sign: Time, now: Time) -> bool {
    now.0.saturating_sub(last_sign.0) < 60 * 60 * 1000
}

/// The transcripts that are there to be opened, the global one first.
pub fn files(saved: &Saved) -> impl Iterator<Item = &Path> {
    let mut copies: Vec<_> = saved.publication.copies.iter().collect();
    copies.sort_by_key(|copy| copy.destination.kind);
    copies.into_iter().filter_map(|copy| Some(&*copy.files.first()?.path)).filter(|path| path.exists())
}

impl Library {
    pub fn local_time(&self, time: Time) -> String {
        words::minute(time, &self.settings.render.zone)
    }

    /// A conversation's details but for its title, by name, each on one line.
    pub fn facts(&self, saved: &Saved, spell: impl Fn(&Path) -> String) -> Vec<(&'static str, String)> {
        let Summary { session, usage, .. } = &saved.summary;
        let (summary, tokens) = (&saved.summary, usage.tokens);
        let time = |time| self.local_time(time);
        let unless_none = |number: usize| (number > 0).then(|| grouped(number as u64));
        let models: Vec<_> = summary.models.iter().map(ToString::to_string).collect();
        let split = words::counted_kinds(tokens).join(", ");
        let facts = [
            ("Id", Some(terminal::one_line(&session.id))),
            ("Project", Some(terminal::one_line(session.project_name()))),
            ("Directory", Some(spell(Path::new(&session.directory)))),
            ("Status", Some(summary.status.as_str().to_owned())),
            ("Created", Some(time(session.created_at))),
            ("Updated", Some(time(session.updated_at))),
            ("Archived", session.archived_at.map(time)),
            (
                "Deleted",
                session.deleted_at.map(|at| format!("{}, from OpenCode; `restore` puts it back", time(at))),
            ),
            ("Forked from", session.forked_from.as_deref().map(terminal::one_line)),
            ("Messages", Some(grouped(summary.messages as u64))),
            ("Subagents", unless_none(summary.subagents)),
            ("Models", (!models.is_empty()).then(|| terminal::one_line(&models.join(", ")))),
            ("Tokens", Some(split)),
            ("Cost", Some(words::cost(*usage))),
            ("Redactions", unless_none(summary.redactions)),
        ];
        let known = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
        known.chain(files(saved).map(|file| ("File", spell(file)))).collect()
    }
}
