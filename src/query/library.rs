//! The archive as a reading command sees it.
//!
//! Only the main config governs the archive. `--db` reads a file into a temporary archive instead, and
//! `--config` shapes the output: its redaction comes on top of what is stored.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use super::{Filter, veil::Veil};
use crate::{
    archive::{Archive, Saved},
    daemon::Control,
    model::{Conversation, Session},
    problem::{self, Problem},
    publish::Destinations,
    save::{Mode, Progress, Saver},
    service::or_main_config,
    settings::{Flags, Settings},
};

/// For a server, which opens a [`Library`] for each request, on any thread. That is cheap, and so each
/// request follows the config as it is then. A temporary archive lasts as long as its opener.
#[derive(Clone)]
pub struct Opener {
    flags: Flags,
    temporary: Arc<OnceLock<io::Result<TempDir>>>,
}

pub struct Library {
    /// These shape the output.
    pub settings: Settings,
    saver: Saver,
    is_temporary: bool,
    pub(super) veil: Veil,
    /// Keeps a temporary archive from being removed.
    _opener: Opener,
}

#[derive(Clone)]
pub struct Configs {
    /// Governs the archive. A temporary one publishes nothing.
    pub main: Settings,
    /// Shapes the output.
    pub shown: Settings,
}

impl Configs {
    pub fn is_temporary(&self) -> bool {
        self.main.archive != self.shown.archive
    }
}

impl Opener {
    pub fn new(flags: &Flags) -> Self {
        Self { flags: flags.clone(), temporary: Arc::default() }
    }

    pub fn configs(&self) -> Result<Configs> {
        let (flags, main) = (&self.flags, or_main_config(&Flags::default())?);
        let mut main = Settings::load(&main)?;
        if flags.config.is_none() && flags.db.is_empty() {
            return Ok(Configs { shown: main.clone(), main });
        }
        let shown = Settings::load(&or_main_config(flags)?)?;
        if !flags.db.is_empty() || !shown.locations.discover && shown.locations != main.locations {
            let folder = self.temporary.get_or_init(|| TempDir::with_prefix("opencode-autosave-"));
            let folder =
                folder.as_ref().map_err(|error| anyhow!("cannot make a temporary folder: {error}"))?;
            main.archive = folder.path().join("archive.db");
            (main.locations, main.destinations) = (shown.locations.clone(), Destinations::default());
        }
        Ok(Configs { main, shown })
    }

    pub fn open(&self) -> Result<Library> {
        self.open_with(self.configs()?)
    }

    pub fn open_with(&self, configs: Configs) -> Result<Library> {
        let (is_temporary, Configs { main, shown }) = (configs.is_temporary(), configs);
        let veil = Veil::new(&main, &shown.redact);
        Ok(Library { settings: shown, saver: Saver::new(main)?, is_temporary, veil, _opener: self.clone() })
    }
}

impl Library {
    pub fn open(flags: &Flags) -> Result<Self> {
        Opener::new(flags).open()
    }

    /// Saves what is new, unless a daemon is there to do that. Returns what went wrong.
    pub fn catch_up(&self, progress: &dyn Progress) -> Result<Vec<Problem>> {
        if !self.is_temporary && Control::new(&self.settings.folders.data).is_running() {
            return Ok(Vec::new());
        }
        let save = || {
            let mut pass = self.saver.pass()?;
            let problems = pass.catch_up(Mode::default(), progress)?.problems;
            match problems.iter().find(|problem| problem.is_failure()) {
                Some(why) if self.is_temporary && !pass.has_sources() => Err(why.clone().into()),
                _ => anyhow::Ok(problems),
            }
        };
        save().or_else(|error| match self.is_temporary {
            true => Err(error),
            // What is saved already can be read on a full disk, too.
            false => {
                let (archive, remedy) = (self.archive().path().display(), "What is new is missing here.");
                Ok(vec![Problem::new(archive, problem::causes(&error), remedy)])
            }
        })
    }

    /// What comes straight from here has not been through the veil.
    pub fn archive(&self) -> &Archive {
        &self.saver.archive
    }

    /// Every conversation, the latest first.
    pub fn conversations(&self) -> Result<Vec<Saved>> {
        let mut all = self.archive().all_saved()?;
        all.iter_mut().try_for_each(|saved| self.veil.mask_saved(self.archive(), saved))?;
        all.sort_unstable_by(|a, b| a.summary.session.latest_first().cmp(&b.summary.session.latest_first()));
        Ok(all)
    }

    /// The conversations that pass the filter, the latest first.
    pub fn select(&self, filter: &Filter) -> Result<Vec<Saved>> {
        let mut all = self.conversations()?;
        filter.apply(&mut all, &self.settings.folders);
        Ok(all)
    }

    /// The conversation that has the one session whose id contains `part`.
    pub fn find(&self, part: &str) -> Result<Saved> {
        let (_, id) = self.archive().find_session(part)?;
        let mut saved = self.saved(&id)?;
        self.veil.mask_saved(self.archive(), &mut saved)?;
        Ok(saved)
    }

    /// The subagents' sessions of these conversations, each with the id of its own.
    pub fn subagents(&self, conversations: &[Saved]) -> Result<Vec<(String, Session)>> {
        let mut by_conversation = HashMap::<_, Vec<_>>::new();
        for (id, session) in self.archive().subagents()? {
            by_conversation.entry(id).or_default().push(session);
        }
        let mut subagents = Vec::new();
        for Saved { summary, .. } in conversations {
            let Some((id, mut sessions)) = by_conversation.remove_entry(&summary.session.id) else {
                continue;
            };
            self.veil.mask_sessions(self.archive(), summary, &mut sessions)?;
            subagents.extend(sessions.into_iter().map(|session| (id.clone(), session)));
        }
        Ok(subagents)
    }

    /// A whole conversation, with its subagents.
    pub fn read(&self, id: &str) -> Result<Conversation> {
        self.veil.read(self.archive(), &self.saved(id)?.summary)
    }

    fn saved(&self, id: &str) -> Result<Saved> {
        self.archive().saved(id)?.with_context(|| format!("the archive has no conversation {id}"))
    }
}
