//! The daemon's work: looking for changes, and saving them when they are due.
//!
//! Three nets catch changes, each finer and slower than the last: the watcher, after every commit; a survey
//! of the sessions' own rows; and a sweep over the sizes and times of all their rows. The last two run only
//! after a commit, and pause in proportion to the number of sessions, so a larger database takes no more of the CPU.

use std::{
    collections::HashSet,
    fs::File,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    chore::{Chore, PROMPT_SURVEY, ROUTINE_SURVEY, SWEEP},
    log::Log,
    schedule::Schedule,
    system,
    watcher::Watcher,
};
use crate::{
    opencode::{Place, Stamp, credentials::Project},
    problem::{self, Problem},
    save::{Deadline, Mode, Pass, Saver, Unchecked, Work},
};

/// A slice of the backlog ends when something else calls, but a stream of calls must not stop the work.
const SHORTEST_SLICE: Duration = Duration::from_millis(50);
/// Other processes get their turn between slices.
const LONGEST_SLICE: Duration = Duration::from_secs(1);
/// Nothing of the backlog is begun this near to a live turn's save, which would wait for all of a large conversation.
const CLEARANCE: Duration = Duration::from_millis(200);
/// What happened during a slice counts as up to this old, so that its wait for quiet does not start late.
const MOST_UNSEEN: Duration = Duration::from_millis(150);
const SWEEP_SLICE: Duration = Duration::from_millis(10);
/// Commits this soon after a session's activity are taken to be part of it.
const AFTERMATH: Duration = Duration::from_secs(1);
/// For when the archive cannot be written, or another process is saving.
const RETRY_AFTER_ERROR: Duration = Duration::from_secs(5);
const RETRY_WHEN_BUSY: Duration = Duration::from_millis(50);
const LONGEST_QUIET_WAIT: Duration = Duration::from_secs(5);
const LONGEST_FLUSH: Duration = Duration::from_secs(10);
/// The `.env` files of this many projects, the latest, are watched. Those of the others wait for a survey.
const WATCHED_PROJECTS: usize = 3;

pub struct Engine {
    pub saver: Saver,
    pub watcher: Watcher,
    /// Why the archive cannot be written.
    pub failure: Option<Problem>,
    /// When a session last moved.
    pub last_activity: Option<Instant>,
    /// What the last save could not leave in the archive for `status` to find.
    unrecorded: Option<Problem>,
    /// While a live turn waits for another process: since when, and the knock that asks that to give way.
    waiting: Option<(Instant, File)>,
    schedule: Schedule,
    /// Conversations that a survey found, the latest last.
    backlog: Vec<String>,
    survey: Chore,
    sweep: Chore,
    unchecked: Vec<Unchecked>,
    projects: Vec<Project>,
    /// Of the files with the user's keys, at the last look.
    keys: Stamp,
    /// How long the backlog has kept us from looking.
    unseen: Duration,
    not_before: Instant,
    has_worked: bool,
    log: Log,
}

impl Engine {
    pub fn new(saver: Saver) -> Self {
        let now = Instant::now();
        Self {
            watcher: Watcher::open(&saver.settings.locations),
            saver,
            failure: None,
            unrecorded: None,
            waiting: None,
            schedule: Schedule::default(),
            backlog: Vec::new(),
            survey: Chore::due_at(now),
            sweep: Chore::due_at(now),
            unchecked: Vec::new(),
            projects: Vec::new(),
            keys: Stamp::default(),
            last_activity: None,
            unseen: Duration::ZERO,
            not_before: now,
            has_worked: false,
            log: Log::default(),
        }
    }

    /// Opens the sources again, and surveys them.
    pub fn reopen(&mut self) {
        // The old file and its replacement share the names of their sidecars, so the old one is closed first.
        self.watcher.sources.clear();
        self.watcher = Watcher::open(&self.saver.settings.locations);
        self.survey.due = Some(Instant::now());
        self.sweep.request(&SWEEP);
    }

    /// Looks for stores that came, went or were mended, and for new keys. Says whether they are other stores now.
    pub fn do_the_rounds(&mut self) -> bool {
        let locations = &self.saver.settings.locations;
        let is_known = |place: &Place| self.watcher.sources.iter().any(|source| source.place() == place);
        let is_mended =
            || !self.watcher.is_whole && !locations.open().sources.iter().all(|it| is_known(it.place()));
        let are_others = locations.stores() != self.watcher.stores;
        if are_others || is_mended() {
            self.reopen();
        }
        // A new key may be one that a saved conversation shows, which a survey finds out.
        let keys = self.saver.settings.credentials().stamp_of_files(&self.projects);
        if std::mem::replace(&mut self.keys, keys) != keys {
            self.survey.request(&PROMPT_SURVEY);
        }
        self.tidy();
        are_others
    }

    pub fn backlog(&self) -> usize {
        self.backlog.len()
    }

    /// Whether a slice of the backlog has run since the last look.
    pub fn has_been_away(&self) -> bool {
        !self.unseen.is_zero()
    }

    /// Says whether anything has been committed.
    pub fn poll(&mut self, now: Instant) -> bool {
        let began = now.checked_sub(std::mem::take(&mut self.unseen).min(MOST_UNSEEN)).unwrap_or(now);
        let news = match self.watcher.poll(now) {
            Ok(news) => news,
            Err(error) => {
                tracing::debug!("opening the sources again: {}", problem::causes(&error));
                self.reopen();
                return true;
            }
        };
        for (session, activity) in &news.activity {
            self.schedule.note(session, *activity, began);
            self.last_activity = Some(now);
        }
        if news.committed {
            let is_explained = !news.lost_one && self.last_activity.is_some_and(|at| now - at < AFTERMATH);
            self.survey.request(if is_explained { &ROUTINE_SURVEY } else { &PROMPT_SURVEY });
            self.sweep.request(&SWEEP);
        }
        news.committed
    }

    /// When there is next something to do.
    pub fn next_due(&self) -> Option<Instant> {
        let has_work = self.backlog_may_go_on() || !self.unchecked.is_empty();
        let due =
            [self.schedule.next_due(), self.survey.due, self.sweep.due, has_work.then_some(self.not_before)];
        due.into_iter().flatten().min().map(|due| due.max(self.not_before))
    }

    fn backlog_may_go_on(&self) -> bool {
        !self.backlog.is_empty()
            && self.schedule.next_due().is_none_or(|due| due > Instant::now() + CLEARANCE)
    }

    /// Does one slice of whatever is due, and cuts it short if the caller `is_needed` elsewhere.
    pub fn work(&mut self, now: Instant, is_needed: &Deadline) {
        if self.next_due().is_none_or(|due| due > now) {
            return;
        }
        self.sweep_a_slice();
        let outcome = self.save_a_slice(now, is_needed);
        self.note(outcome);
        self.has_worked = true;
    }

    /// Gives back the memory that finished work has left.
    pub fn tidy(&mut self) {
        if self.backlog.is_empty() && self.unchecked.is_empty() && std::mem::take(&mut self.has_worked) {
            self.saver.archive.shrink();
            system::give_memory_back();
        }
    }

    /// Saves everything that has happened while we ran. What is older waits for the next start.
    pub fn flush(&mut self) -> Result<bool> {
        self.poll(Instant::now());
        let mut pass = self.saver.pass()?;
        let backlog: HashSet<_> = self.backlog.iter().collect();
        let mut queue = pass.survey(false)?.stale;
        queue.retain(|id| !backlog.contains(id));
        let start = Instant::now();
        let deadline: Option<&Deadline> = Some(&|| start.elapsed() > LONGEST_FLUSH);
        queue.extend(self.schedule.take_all());
        let report = pass.save(Work { queue: &mut queue, mode: Mode::default(), deadline, progress: &() })?;
        self.log.report(&report);
        self.saver.archive.drop_old_bytes()?;
        if !queue.is_empty() {
            tracing::warn!("{} conversations wait for the next start, or for `sync`", queue.len());
        }
        Ok(report.is_complete() && queue.is_empty())
    }

    fn sweep_a_slice(&mut self) {
        let start = Instant::now();
        while start.elapsed() < SWEEP_SLICE {
            let Some(unchecked) = self.unchecked.pop() else { break };
            if !self.schedule.is_waiting(&unchecked.session) && unchecked.has_changed(&self.watcher.sources) {
                self.backlog.push(unchecked.session);
            }
            if self.unchecked.is_empty() {
                self.unchecked = Vec::new();
            }
        }
    }

    /// False if another process is saving.
    fn save_a_slice(&mut self, now: Instant, is_needed: &Deadline) -> Result<bool> {
        let sweep_is_due = self.sweep.is_due(now) && self.unchecked.is_empty();
        let survey_is_due = self.survey.is_due(now) || sweep_is_due;
        let turns_are_due = self.schedule.next_due().is_some_and(|due| due <= now);
        if !survey_is_due && !turns_are_due && !self.backlog_may_go_on() {
            return Ok(true);
        }
        let waiting = self.waiting.take();
        let Some(mut pass) = self.saver.try_pass()? else {
            self.waiting = match waiting {
                None if turns_are_due => Some((now, self.saver.knock()?)),
                waiting => waiting,
            };
            return Ok(false);
        };
        drop(waiting);
        if turns_are_due {
            let mut due = self.schedule.take_due(now);
            let saved = save(&mut pass, &mut due, None, &mut self.schedule, &mut self.log);
            self.backlog.append(&mut due);
            self.unrecorded = saved?;
        } else if survey_is_due {
            let mut survey = pass.survey(false)?;
            let sessions = survey.sources.iter().map(|source| source.sessions).sum();
            self.survey = Chore::done_at(now, sessions);
            if sweep_is_due {
                self.sweep = Chore::done_at(now, sessions);
                self.unchecked = std::mem::take(&mut survey.unchecked);
            }
            self.projects = survey.projects.drain(..).take(WATCHED_PROJECTS).collect();
            self.log.survey(&survey.problems, survey.sources.is_empty());
            let found: HashSet<_> = survey.stale.iter().collect();
            self.backlog.retain(|id| !found.contains(id));
            self.backlog.extend(survey.stale.into_iter().filter(|id| !self.schedule.is_waiting(id)));
        } else {
            let start = Instant::now();
            let clear_for =
                self.schedule.next_due().map(|due| due.saturating_duration_since(start + CLEARANCE));
            let longest = clear_for.unwrap_or(LONGEST_SLICE).min(LONGEST_SLICE);
            let is_over =
                || start.elapsed() > if is_needed() { longest.min(SHORTEST_SLICE) } else { longest };
            self.unrecorded =
                save(&mut pass, &mut self.backlog, Some(&is_over), &mut self.schedule, &mut self.log)?;
            self.unseen += start.elapsed();
        }
        if self.backlog.is_empty() {
            self.saver.archive.drop_old_bytes()?;
            self.log.caught_up();
        }
        Ok(true)
    }

    fn note(&mut self, outcome: Result<bool>) {
        match outcome {
            Ok(true) => self.failure = self.unrecorded.clone(),
            Ok(false) => {
                self.not_before = Instant::now() + RETRY_WHEN_BUSY;
                if self.failure.is_none()
                    && self.waiting.as_ref().is_some_and(|(since, _)| since.elapsed() > LONGEST_QUIET_WAIT)
                {
                    let what =
                        "new turns are waiting, as another opencode-autosave process holds the archive";
                    let remedy = "If it is suspended, resume it or end it.";
                    let failure = Problem::new(self.saver.archive.path().display(), what, remedy);
                    self.log.problem(self.failure.insert(failure));
                }
            }
            Err(error) => {
                let archive = self.saver.archive.path().display();
                let failure = Problem::from_error(archive, error, "It is tried again every few seconds.");
                self.log.problem(&failure);
                self.failure = Some(failure);
                self.not_before = Instant::now() + RETRY_AFTER_ERROR;
                self.survey.due = Some(self.not_before);
            }
        }
    }
}

fn save(
    pass: &mut Pass,
    queue: &mut Vec<String>,
    deadline: Option<&Deadline>,
    schedule: &mut Schedule,
    log: &mut Log,
) -> Result<Option<Problem>> {
    let report = pass.save(Work { queue, mode: Mode::default(), deadline, progress: &() })?;
    log.report(&report);
    for outcome in &report.outcomes {
        if outcome.failed {
            schedule.failed(&outcome.sessions[0], Instant::now());
            continue;
        }
        for session in &outcome.sessions {
            if schedule.saved(session, outcome.transcript_bytes) {
                log.recovered(session);
            }
        }
    }
    Ok(report.unrecorded)
}
