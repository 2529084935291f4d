//! Writing batches of prepared conversations, each with one transaction and one flush.
//!
//! The archive comes first, with the hashes of the files to come; then the files; then the note that they are
//! in place. A crash between any two steps leaves the conversation outstanding, and the next pass repeats it.

use std::mem;

use anyhow::Result;

use super::{
    Outcome, Report,
    batch::Batch,
    prepare::{Prepared, unwritable},
    redact_problem,
    workers::Shared,
};
use crate::{
    archive::{Archive, Writer},
    problem::{Problem, Severity},
    publish::{self, Publication, Unsynced},
    threads::lock,
};

/// Settling flushes each folder, so it is done for many batches at once. A crash has these read again.
const MOST_UNSETTLED: usize = 128;

pub struct Scribe<'a> {
    pub shared: &'a Shared<'a>,
    pub archive: &'a Archive,
}

#[derive(Default)]
struct Unsettled {
    pending: Vec<Pending>,
    folders: Unsynced,
}

/// A conversation that is in the archive, or that failed on the way there.
struct Pending {
    outcome: Outcome,
    publication: Option<Publication>,
    problems: Vec<Problem>,
}

impl Pending {
    fn failed(sessions: Vec<String>, problem: Problem) -> Self {
        Self {
            outcome: Outcome { sessions, ..Outcome::default() },
            publication: None,
            problems: vec![problem],
        }
    }
}

impl Scribe<'_> {
    pub fn write_all(&self, batches: impl IntoIterator<Item = Batch>) -> Report {
        let mut report = Report::default();
        let mut unsettled = Unsettled::default();
        for Batch { prepared, failed } in batches {
            self.store_and_publish(prepared, &mut unsettled, &mut report);
            unsettled
                .pending
                .extend(failed.into_iter().map(|(id, problem)| Pending::failed(vec![id], problem)));
            if unsettled.pending.len() >= MOST_UNSETTLED {
                self.settle(mem::take(&mut unsettled), &mut report);
            }
        }
        if !unsettled.pending.is_empty() {
            self.settle(unsettled, &mut report);
        }
        report
    }

    fn write(&self, change: impl FnOnce(&Writer) -> Result<()>) -> Result<(), Problem> {
        let _pen = lock(&self.shared.pen);
        let written = self.archive.write(change);
        written
            .map_err(|error| Problem::from_error(self.archive.path().display(), error, "Run `sync` again."))
    }

    fn store_and_publish(&self, batch: Vec<Prepared>, unsettled: &mut Unsettled, report: &mut Report) {
        let Unsettled { pending, folders } = unsettled;
        let stored = self.write(|archive| {
            for (place, (_, identity)) in self.shared.sources {
                archive.put_source(place, *identity)?;
            }
            batch.iter().try_for_each(|prepared| archive.store(&prepared.record))
        });
        let (mut staged, mut owners) = (Vec::new(), Vec::new());
        for prepared in batch {
            let Prepared { record, contents, transcript_bytes, plans, problems, newly_degraded } = prepared;
            let sessions = record.session_ids();
            if let Err(problem) = &stored {
                pending.push(Pending::failed(sessions, problem.clone()));
                continue;
            }
            let (changed, publication) = (record.has_news(), record.saved.publication);
            for plan in plans {
                let commit = self.shared.settings.destinations.commit;
                staged.push(plan.stage(commit, |index, file| contents[index].write_to(file, self.archive)));
                owners.push(pending.len());
            }
            if newly_degraded {
                // It fails the pass that meets it; from then on it is a notice.
                let notices = problems.iter().filter(|problem| problem.subject == sessions[0]);
                report.problems.extend(notices.map(|notice| notice.clone().of(Severity::Failure)));
            }
            let outcome = Outcome { sessions, changed, transcript_bytes, ..Outcome::default() };
            pending.push(Pending { outcome, publication: Some(publication), problems });
        }
        for (owner, published) in owners.into_iter().zip(publish::flush(staged, folders)) {
            let Pending { outcome, publication: Some(publication), problems } = &mut pending[owner] else {
                continue;
            };
            let destination = &published.copy.destination;
            problems.extend(published.error.map(|error| unwritable(destination, &error)));
            outcome.written.extend(published.wrote_transcript.then(|| destination.clone()));
            outcome.set_aside.extend(published.set_aside.iter().cloned());
            publication.edited.extend(published.set_aside);
            publication.put(published.copy);
        }
    }

    fn settle(&self, Unsettled { mut pending, folders }: Unsettled, report: &mut Report) {
        folders.sync();
        for Pending { outcome, problems, .. } in &mut pending {
            problems.iter_mut().for_each(|problem| redact_problem(self.shared.redactor, problem));
            outcome.failed = problems.iter().any(Problem::is_failure);
        }
        let settled = self.write(|archive| {
            for Pending { outcome, publication, problems } in &pending {
                let id = &outcome.sessions[0];
                archive.put_problems(Some(id), problems)?;
                match publication {
                    Some(it) => {
                        archive.settle(id, it, Some(self.shared.recipe).filter(|_| !outcome.failed))?;
                    }
                    None => archive.mark_outstanding(id)?,
                }
            }
            Ok(())
        });
        for Pending { mut outcome, problems, .. } in pending {
            outcome.failed |= settled.is_err();
            report.outcomes.push(outcome);
            report.problems.extend(problems);
        }
        report.unrecorded = settled.err();
        report.problems.extend(report.unrecorded.clone());
    }
}
