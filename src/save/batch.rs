//! Preparing conversations in batches, and handing those to a scribe.

use std::{iter, sync::mpsc, thread};

use anyhow::Result;

use super::{
    Pass, Report, Work,
    prepare::Prepared,
    scribe::Scribe,
    workers::{Worker, contained},
};
use crate::{
    archive::Archive,
    problem::{self, Problem},
    threads,
};

/// Large enough to spread the cost of flushing, small enough to keep memory low.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_CONVERSATIONS: usize = 64;

#[derive(Default)]
pub struct Batch {
    pub prepared: Vec<Prepared>,
    /// The conversations that could not be prepared, by id.
    pub failed: Vec<(String, Problem)>,
}

impl Pass<'_> {
    pub fn save(&mut self, work: Work) -> Result<Report> {
        let mut whole = Report::default();
        for part in self.share(work, |worker| worker.save_all())? {
            whole.outcomes.extend(part.outcomes);
            whole.problems.extend(part.problems);
            whole.unrecorded = whole.unrecorded.or(part.unrecorded);
        }
        whole.problems = problem::distinct(whole.problems);
        Ok(whole)
    }
}

impl Worker<'_> {
    /// In long work the scribe has a thread of its own, so that this core goes on while the disk is waited for.
    fn save_all(&self) -> Report {
        let (shared, mut batches) = (self.shared, iter::from_fn(|| self.next_batch()));
        let Some(Ok(archive)) = shared.is_long.then(|| Archive::open(self.archive.path())) else {
            return Scribe { shared, archive: self.archive }.write_all(batches);
        };
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(0);
            let scribe = scope.spawn(move || Scribe { shared, archive: &archive }.write_all(receiver));
            // Only a scribe that has panicked refuses a batch, and joining it tells that.
            let _ = batches.try_for_each(move |batch| sender.send(batch).map_err(drop));
            threads::join(scribe)
        })
    }

    fn next_batch(&self) -> Option<Batch> {
        let (mut batch, mut bytes) = (Batch::default(), 0);
        while bytes < BATCH_BYTES && batch.prepared.len() < BATCH_CONVERSATIONS {
            let Some(lineage) = self.next() else { break };
            match contained(|| self.prepare(&lineage)) {
                Ok(Some(prepared)) => {
                    bytes += prepared.record.bytes() + prepared.transcript_bytes;
                    batch.prepared.push(prepared);
                }
                Ok(None) => {}
                Err(error) => batch.failed.push(failure(lineage.root, error)),
            }
        }
        Some(batch).filter(|it| !it.prepared.is_empty() || !it.failed.is_empty())
    }
}

fn failure(id: String, error: anyhow::Error) -> (String, Problem) {
    let error = error.context(format!("cannot save conversation {id}"));
    let problem =
        Problem::from_error(&id, error, "It is tried again at each pass; `sync --rebuild` reads it afresh.");
    (id, problem)
}
