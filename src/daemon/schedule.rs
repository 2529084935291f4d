//! When to save each session: a state machine that is told the time, and touches nothing.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

/// A turn's last rows come within moments of each other.
const FINISHED: Wait = Wait { quiet: Duration::from_millis(200), at_most: Duration::from_millis(280) };
/// Saving a large conversation takes most of the second that it has.
const FINISHED_LARGE: Wait = Wait { quiet: Duration::from_millis(40), ..FINISHED };
/// Long enough for a prompt's parts to follow its message.
const PROMPTED: Wait = Wait { quiet: Duration::from_millis(200), at_most: Duration::from_millis(200) };
const RUNNING: Wait = Wait { quiet: Duration::from_secs(2), at_most: Duration::from_secs(10) };
/// A running turn's waits grow with each this many bytes of transcript, as the whole file is written each time.
const BYTES_PER_WAIT: usize = 4 << 20;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
struct Wait {
    quiet: Duration,
    at_most: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Prompted,
    Running,
    Finished,
}

#[derive(Default)]
pub struct Schedule {
    waiting: HashMap<String, Waiting>,
    /// Only those above one.
    slowdowns: HashMap<String, u32>,
    /// The last wait of each session whose last save failed.
    retries: HashMap<String, Duration>,
}

#[derive(Clone, Copy)]
struct Waiting {
    quiet_at: Instant,
    /// More activity does not move this back, so a steady stream cannot put a save off for ever.
    deadline: Instant,
}

impl Waiting {
    fn due(&self) -> Instant {
        self.quiet_at.min(self.deadline)
    }
}

impl Schedule {
    pub fn note(&mut self, session: &str, activity: Activity, now: Instant) {
        let slowdown = self.slowdowns.get(session).copied().unwrap_or(1);
        let (wait, slowdown) = match activity {
            Activity::Prompted => (PROMPTED, slowdown),
            Activity::Running => (RUNNING, slowdown),
            Activity::Finished if slowdown > 1 => (FINISHED_LARGE, 1),
            Activity::Finished => (FINISHED, 1),
        };
        let next = Waiting { quiet_at: now + wait.quiet * slowdown, deadline: now + wait.at_most * slowdown };
        let waiting = self.waiting.entry(session.to_owned()).or_insert(next);
        // One save serves a prompt and its answer if they come together.
        *waiting = Waiting { deadline: waiting.deadline.min(next.deadline), ..next };
    }

    pub fn is_waiting(&self, session: &str) -> bool {
        self.waiting.contains_key(session)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.waiting.values().map(Waiting::due).min()
    }

    /// The sessions that are due, the longest overdue last.
    pub fn take_due(&mut self, now: Instant) -> Vec<String> {
        let mut due: Vec<_> = self.waiting.extract_if(|_, waiting| waiting.due() <= now).collect();
        due.sort_unstable_by_key(|(_, waiting)| std::cmp::Reverse(waiting.due()));
        due.into_iter().map(|(session, _)| session).collect()
    }

    pub fn take_all(&mut self) -> Vec<String> {
        self.waiting.drain().map(|(session, _)| session).collect()
    }

    /// Says whether the session had been failing.
    pub fn saved(&mut self, session: &str, transcript_bytes: usize) -> bool {
        match u32::try_from(transcript_bytes / BYTES_PER_WAIT).unwrap_or(u32::MAX).min(60) {
            0 => self.slowdowns.remove(session),
            more => self.slowdowns.insert(session.to_owned(), 1 + more),
        };
        self.retries.remove(session).is_some()
    }

    pub fn failed(&mut self, session: &str, now: Instant) {
        let wait = self.retries.get(session).map_or(FIRST_RETRY, |last| (*last * 2).min(LONGEST_RETRY));
        self.retries.insert(session.to_owned(), wait);
        self.waiting.insert(session.to_owned(), Waiting { quiet_at: now + wait, deadline: now + wait });
    }
}

#[cfg(test)]
mod tests {
    use super::{Activity::*, *};

    /// The milliseconds at which a session with this activity is saved.
    fn saves(transcript_bytes: usize, activity: impl IntoIterator<Item = (u64, Activity)>) -> Vec<u64> {
        let (start, mut schedule) = (Instant::now(), Schedule::default());
        schedule.saved("s", transcript_bytes);
        let activity: HashMap<_, _> = activity.into_iter().collect();
        let is_saved_at = |&at: &u64| {
            let now = start + Duration::from_millis(at);
            activity.get(&at).into_iter().for_each(|&activity| schedule.note("s", activity, now));
            !schedule.take_due(now).is_empty()
        };
        (0..60_000).step_by(10).filter(is_saved_at).collect()
    }

    #[test]
    fn a_turn_is_saved_at_its_prompt_in_a_pause_and_at_its_end() {
        let turn = [(0, Prompted), (100, Running), (500, Running), (5000, Running), (5100, Finished)];
        assert_eq!(saves(0, turn), [200, 2500, 5300]);
        assert_eq!(saves(5 << 20, turn), [400, 4500, 5140]);
    }

    #[test]
    fn a_steady_stream_is_saved_every_ten_seconds_or_less_often_when_large() {
        let stream = || (0..25).map(|second| (second * 1000, Running));
        assert_eq!(saves(0, stream()), [10_000, 21_000, 26_000]);
        assert_eq!(saves(5 << 20, stream()), [20_000, 28_000]);
    }

    #[test]
    fn retries_double_up_to_ten_minutes_and_start_over_after_a_success() {
        let (now, mut schedule) = (Instant::now(), Schedule::default());
        let next_wait = |schedule: &mut Schedule| {
            schedule.failed("s", now);
            (schedule.next_due().unwrap() - now).as_secs()
        };
        assert_eq!(
            [(); 12].map(|()| next_wait(&mut schedule)),
            [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]
        );
        assert!(schedule.saved("s", 0));
        assert_eq!(next_wait(&mut schedule), 1);
    }
}
