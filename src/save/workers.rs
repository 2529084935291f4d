//! Sharing a queue of conversations between threads, each with connections of its own.

use std::{
    collections::{HashMap, HashSet},
    fs::{File, TryLockError},
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
    thread,
};

use anyhow::{Result, anyhow};

use super::{
    DOOR, Deadline, Mode, Pass, Progress, Work,
    family::{Gate, Lineage, latest_entry},
    naming::Names,
};
use crate::{
    archive::{Archive, SourceId, Unwanted},
    model::Time,
    opencode::{Entry, Identity, Place, Source, Stamp, credentials::Credentials},
    redact::Redactor,
    settings::Settings,
    threads::{self, lock},
};

/// Beyond this the archive's single writer is the limit, and each thread only adds memory.
const MOST_THREADS: usize = 4;
/// A thread is not worth starting for fewer.
const CONVERSATIONS_PER_THREAD: usize = 16;

/// What all workers of one pass share.
pub struct Shared<'a> {
    pub settings: &'a Settings,
    pub redactor: &'a Redactor,
    pub credentials: &'a Credentials,
    pub recipe: Stamp,
    pub mode: Mode,
    /// The work is worth more than one thread.
    pub is_long: bool,
    pub first_run: Time,
    pub sources: &'a HashMap<Place, (SourceId, Identity)>,
    pub names: Mutex<Names>,
    /// Held while writing the archive, as waiting inside SQLite means sleeping.
    pub pen: Mutex<()>,
    unwanted: Unwanted,
    queue: Mutex<Queue>,
    deadline: Option<&'a Deadline<'a>>,
    door: Option<&'a File>,
    progress: &'a dyn Progress,
}

struct Queue {
    ids: Vec<String>,
    begun: HashSet<String>,
}

pub struct Worker<'a> {
    pub shared: &'a Shared<'a>,
    pub archive: &'a Archive,
    pub sources: Vec<(SourceId, &'a dyn Source)>,
    pub gate: Gate<'a>,
}

impl Pass<'_> {
    /// Runs `job` until the work is done. Work with no deadline pauses whenever the daemon has a turn to save.
    pub(super) fn share<T: Send>(
        &mut self,
        mut work: Work,
        job: impl Fn(&Worker) -> T + Sync,
    ) -> Result<Vec<T>> {
        let door = work.deadline.is_none().then(|| self.saver.lock_file(DOOR)).transpose()?;
        let mut results = self.share_until_knock(&mut work, door.as_ref(), &job)?;
        while let Some(door) = door.as_ref().filter(|_| !work.queue.is_empty()) {
            self.give_way(door)?;
            results.extend(self.share_until_knock(&mut work, Some(door), &job)?);
        }
        Ok(results)
    }

    /// Uses this thread and as many more as the work is worth.
    fn share_until_knock<T: Send>(
        &mut self,
        work: &mut Work,
        door: Option<&File>,
        job: &(impl Fn(&Worker) -> T + Sync),
    ) -> Result<Vec<T>> {
        self.identify_sources()?;
        let saver = self.saver;
        let worth = work.queue.len().div_ceil(CONVERSATIONS_PER_THREAD);
        let shared = Shared {
            settings: &saver.settings,
            redactor: &saver.redactor,
            credentials: &self.credentials,
            recipe: saver.recipe,
            mode: work.mode,
            is_long: worth > 1,
            first_run: saver.archive.created_at()?,
            sources: &self.sources,
            names: Mutex::default(),
            pen: Mutex::default(),
            unwanted: saver.archive.unwanted()?,
            queue: Mutex::new(Queue { ids: std::mem::take(work.queue), begun: HashSet::new() }),
            deadline: work.deadline,
            door,
            progress: work.progress,
        };
        // A thread that cannot open what this one has open leaves the work to the others.
        let help = || {
            let (archive, found) =
                (Archive::open(&shared.settings.archive).ok()?, shared.settings.locations.open());
            let worker = Worker::new(&shared, &archive, &found.sources);
            (worker.sources.len() == shared.sources.len()).then(|| job(&worker))
        };
        let results = thread::scope(|scope| {
            let helpers: Vec<_> =
                (1..worth.min(threads::cores()).min(MOST_THREADS)).map(|_| scope.spawn(help)).collect();
            let own = job(&Worker::new(&shared, &saver.archive, &self.found.sources));
            helpers.into_iter().filter_map(threads::join).chain([own]).collect()
        });
        *work.queue = std::mem::take(&mut lock(&shared.queue).ids);
        Ok(results)
    }
}

impl<'a> Worker<'a> {
    fn new(shared: &'a Shared<'a>, archive: &'a Archive, opened: &'a [Box<dyn Source>]) -> Self {
        let identified = opened.iter().filter_map(|source| {
            let (id, identity) = shared.sources.get(source.place())?;
            (source.identity().ok()?.file == identity.file).then_some((*id, source.as_ref()))
        });
        let gate = Gate::new(&shared.settings.exclude, archive, &shared.unwanted);
        Self { shared, archive, sources: identified.collect(), gate }
    }

    /// Takes the next conversation that no worker has begun.
    pub fn next(&self) -> Option<Lineage> {
        loop {
            if self.shared.deadline.is_some_and(|has_passed| has_passed()) || self.hears_a_knock() {
                return None;
            }
            let id = lock(&self.shared.queue).ids.pop()?;
            self.shared.progress.advance();
            let root = self.lineage(&id).root;
            if lock(&self.shared.queue).begun.insert(root.clone()) {
                return Some(self.lineage(&root));
            }
        }
    }

    /// One conversation is begun first, so that the work always gets on.
    fn hears_a_knock(&self) -> bool {
        let queue = lock(&self.shared.queue);
        self.shared.door.filter(|_| !queue.begun.is_empty()).is_some_and(|door| match door.try_lock() {
            Ok(()) => door.unlock().is_err(),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }

    fn lineage(&self, id: &str) -> Lineage {
        self.gate.lineage(id, |id| self.entry(id))
    }

    pub fn entry(&self, id: &str) -> Option<Entry> {
        latest_entry(self.sources.iter().map(|(_, source)| *source), id)
    }
}

/// Runs one conversation's part, so that even a bug that it meets does not stop the others.
pub fn contained<T>(part: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(part))
        .unwrap_or_else(|_| Err(anyhow!("it met a bug in opencode-autosave")))
}
