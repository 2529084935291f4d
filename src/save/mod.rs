//! The main job: read, redact, merge into the archive, render, publish.
//!
//! The unit of work is one conversation with its subagents, read whole. So saving turn by turn and saving all
//! at once are the same code, and a secret given away anywhere in a conversation is masked everywhere in it.

mod alarms;
mod batch;
mod content;
mod family;
mod forget;
mod gather;
mod keys;
mod naming;
mod prepare;
mod scribe;
mod survey;
mod verify;
mod workers;

use std::{
    collections::HashMap,
    fs::{File, TryLockError},
    path::PathBuf,
};

use anyhow::{Context, Result};

pub use forget::Forgotten;
pub use survey::{Survey, Surveyed, Unchecked};
pub use verify::Verdict;

use crate::{
    archive::{Archive, SourceId},
    files,
    model::terminal,
    opencode::{Found, Identity, Place, Stamp, credentials::Credentials},
    problem::{self, Problem},
    publish::Destination,
    redact::Redactor,
    settings::Settings,
};

/// The extensions of two lock files beside the archive: one for whoever saves, one for whoever cannot wait long.
const TURN: &str = "lock";
const DOOR: &str = "wait.lock";

/// The archive, with the settings and rules by which it is kept.
pub struct Saver {
    pub settings: Settings,
    pub redactor: Redactor,
    pub archive: Archive,
    /// Changes when a conversation that has not changed would be saved differently.
    recipe: Stamp,
}

/// One process's turn at changing the archive and the published files.
pub struct Pass<'a> {
    saver: &'a Saver,
    found: Found,
    credentials: Credentials,
    sources: HashMap<Place, (SourceId, Identity)>,
    turn: File,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// Give projects a copy of their older conversations too.
    pub local: bool,
    /// Trust nothing that is recorded: check every stored message, and write every file that is not as it should be.
    pub rebuild: bool,
    /// Apply today's rules to the text that only the archive holds.
    pub scrub: bool,
}

/// What to save, and for how long.
pub struct Work<'a> {
    /// Session ids, the most urgent last. Each stands for its whole conversation. Those not begun are left.
    pub queue: &'a mut Vec<String>,
    pub mode: Mode,
    pub deadline: Option<&'a Deadline<'a>>,
    pub progress: &'a dyn Progress,
}

/// No conversation is begun once this says `true`.
pub type Deadline<'a> = dyn Fn() -> bool + Sync + 'a;

/// Told how a long pass is getting on. `()` does not care.
pub trait Progress: Sync {
    fn expect(&self, _conversations: usize) {}
    fn advance(&self) {}
}

impl Progress for () {}

#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    /// Those of the conversations are here too.
    pub problems: Vec<Problem>,
    /// Why the archive could not even record the problems.
    pub unrecorded: Option<Problem>,
}

/// What came of saving one conversation.
#[derive(Debug, Default)]
pub struct Outcome {
    /// Its own id, then those of its subagents.
    pub sessions: Vec<String>,
    /// Something new went into the archive.
    pub changed: bool,
    pub transcript_bytes: usize,
    /// The destinations whose transcript was written.
    pub written: Vec<Destination>,
    /// Where transcripts that the user had edited are now.
    pub set_aside: Vec<PathBuf>,
    /// It is not wholly saved, and must be tried again.
    pub failed: bool,
}

impl Outcome {
    pub fn is_news(&self) -> bool {
        self.changed || !self.written.is_empty()
    }
}

impl Report {
    pub fn is_complete(&self) -> bool {
        !self.problems.iter().any(Problem::is_failure)
    }
}

impl Saver {
    pub fn new(settings: Settings) -> Result<Self> {
        let redactor = Redactor::new(&settings.redact);
        let shape = (settings.render.tool_output as u8, settings.render.reasoning);
        // The time zone is left out: travelling should not rewrite every file.
        let recipe =
            Stamp::of((env!("CARGO_PKG_VERSION"), redactor.fingerprint(), shape, &settings.destinations));
        Ok(Self { archive: Archive::open(&settings.archive)?, settings, redactor, recipe })
    }

    /// Waits until no other process is saving.
    pub fn pass(&self) -> Result<Pass<'_>> {
        let turn = self.lock_file(TURN)?;
        turn.lock().context("cannot lock the archive")?;
        Pass::begin(self, turn)
    }

    /// `None` if another process is saving.
    pub fn try_pass(&self) -> Result<Option<Pass<'_>>> {
        let turn = self.lock_file(TURN)?;
        match turn.try_lock() {
            Ok(()) => Pass::begin(self, turn).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the archive"),
        }
    }

    /// Asks a long pass to give way, until the returned file is closed.
    pub fn knock(&self) -> Result<File> {
        let door = self.lock_file(DOOR)?;
        door.lock_shared().context("cannot lock the archive")?;
        Ok(door)
    }

    fn lock_file(&self, extension: &str) -> Result<File> {
        let path = self.settings.archive.with_extension(extension);
        files::open_private(&path)
            .with_context(|| format!("cannot open {}; check its folder's permissions", path.display()))
    }
}

impl<'a> Pass<'a> {
    fn begin(saver: &'a Saver, turn: File) -> Result<Self> {
        let (found, credentials) = (saver.settings.locations.open(), saver.settings.credentials());
        Ok(Self { saver, found, credentials, sources: HashMap::new(), turn })
    }

    /// Whether any of OpenCode's data could be opened.
    pub fn has_sources(&self) -> bool {
        !self.found.sources.is_empty()
    }

    /// Lets whoever has knocked have a pass, and goes on with what the sources are after that.
    fn give_way(&mut self, door: &File) -> Result<()> {
        self.turn
            .unlock()
            .and(door.lock())
            .and(door.unlock())
            .and(self.turn.lock())
            .context("cannot lock the archive")?;
        self.sources.clear();
        self.found.sources.clear();
        self.found = self.saver.settings.locations.open();
        Ok(())
    }

    /// Saves whatever has changed.
    pub fn catch_up(&mut self, mode: Mode, progress: &dyn Progress) -> Result<Report> {
        let everything = mode.rebuild || mode.local || mode.scrub;
        if mode.rebuild {
            self.acknowledge_alarms()?;
        }
        let mut survey = self.survey(everything)?;
        let changed_quietly =
            survey.unchecked.iter().filter(|unchecked| unchecked.has_changed(&self.found.sources));
        let mut queue: Vec<_> = changed_quietly.map(|unchecked| unchecked.session.clone()).collect();
        queue.append(&mut survey.stale);
        progress.expect(queue.len());
        let mut report = self.save(Work { queue: &mut queue, mode, deadline: None, progress })?;
        if report.outcomes.iter().all(|outcome| !outcome.failed) {
            self.note_checked(&survey)?;
        }
        report.problems.extend(self.drop_old_bytes());
        report.problems.extend(survey.problems);
        report.problems = problem::distinct(report.problems);
        Ok(report)
    }
}

/// A problem may quote a path or a name from a conversation.
fn redact_problem(redactor: &Redactor, problem: &mut Problem) {
    for text in [&mut problem.subject, &mut problem.what] {
        *text = terminal::one_line(&redactor.text(text));
    }
}
