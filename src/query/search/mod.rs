//! Search, by scanning the stored messages on every core. An index would be larger than the text, would take
//! longer to build than a first save, and could not answer a regular expression.
//!
//! One pass ranks every conversation. A second takes snippets from the few that are shown.

mod cursor;
mod echo;
mod excerpt;
mod passages;
mod pattern;
mod rank;
mod snippets;

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use anyhow::{Context, Result};

pub use echo::REPLY_MARK;
pub use excerpt::Excerpt;
pub use passages::Voice;
use passages::{Passage, Passages};
pub use pattern::{Pattern, Syntax};
use rank::{Rank, Ranking};
use snippets::Choice;
pub use snippets::Snippet;

use super::{Filter, Library, may_be_live, veil::Veil};
use crate::{
    archive::{self, Archive, Saved, Summary},
    model::{Status, Time},
    threads,
};

/// Beyond this, memory is the limit.
const MOST_THREADS: usize = 8;
/// A thread is not worth starting for fewer.
const CONVERSATIONS_PER_THREAD: usize = 16;

#[derive(Clone, Debug)]
pub struct Search {
    pub pattern: Pattern,
    /// Its period applies to each message.
    pub filter: Filter,
    /// None stands for all.
    pub voices: Vec<Voice>,
    /// Put the conversations that are going on now last. One of them is an agent's own, which has its words.
    pub live_last: bool,
    /// How many of the best conversations to pass over, and how many to give after those.
    pub offset: usize,
    pub limit: usize,
    /// The most for one conversation.
    pub snippets: usize,
    /// Of a snippet, in columns.
    pub width: usize,
}

#[derive(Debug)]
pub struct Found {
    /// The number of conversations that match, given or not.
    pub total: usize,
    /// The best first.
    pub hits: Vec<Hit>,
}

#[derive(Debug)]
pub struct Hit {
    pub saved: Saved,
    /// The number of texts that have any of the words, the title included.
    pub matches: usize,
    pub snippets: Vec<Snippet>,
}

impl Search {
    /// The best 20 of all conversations.
    pub fn new(pattern: Pattern) -> Self {
        let filter = Filter::default();
        Self {
            pattern,
            filter,
            voices: Vec::new(),
            live_last: false,
            offset: 0,
            limit: 20,
            snippets: 3,
            width: 160,
        }
    }

    fn reads(&self, voice: Voice) -> bool {
        self.voices.is_empty() || self.voices.contains(&voice)
    }
}

impl Library {
    pub fn search(&self, search: &Search) -> Result<Found> {
        self.search_among(&Vec::from_iter(&self.select(&search.filter)?), search)
    }

    /// For a caller that holds the conversations already, the latest first.
    pub fn search_among(&self, conversations: &[&Saved], search: &Search) -> Result<Found> {
        let ranks = self.scan_each(search, conversations, |scanner, saved| scanner.rank(saved))?;
        let mut ranked: Vec<_> =
            ranks.into_iter().zip(conversations).filter_map(|(rank, saved)| Some((rank?, saved))).collect();
        // The sort is stable, so the latest stay first among equals.
        let now = Time::now();
        let is_live = |it: &Summary| it.status == Status::Working && may_be_live(it.session.updated_at, now);
        ranked.sort_by_key(|(rank, saved)| (search.live_last && is_live(&saved.summary), *rank));
        let shown: Vec<_> = ranked.iter().skip(search.offset).take(search.limit).collect();
        let hits = self.scan_each(search, &shown, |scanner, (_, saved)| scanner.hit(saved))?;
        Ok(Found { total: ranked.len(), hits })
    }

    /// Maps the items in order, on as many threads as they are worth.
    fn scan_each<T: Sync, R: Send>(
        &self,
        search: &Search,
        items: &[T],
        job: impl Fn(&Scanner, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (path, veil, next) = (self.archive().path(), &self.veil, AtomicUsize::new(0));
        let work = |archive: &Archive| {
            // A copy of a regular expression has scratch space of its own.
            let scanner = Scanner { archive, search: search.clone(), veil };
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let taken = indices.map_while(|index| Some((index, items.get(index)?)));
            taken.map(|(index, item)| Ok((index, job(&scanner, item)?))).collect::<Result<Vec<_>>>()
        };
        let worth = threads::cores().min(MOST_THREADS).min(items.len().div_ceil(CONVERSATIONS_PER_THREAD));
        let mut done = match worth {
            ..=1 => work(self.archive())?,
            // This thread only waits, as a new one may otherwise share its core for much of so short a job.
            _ => thread::scope(|scope| {
                let started: Vec<_> =
                    (0..worth).map(|_| scope.spawn(|| work(&Archive::open_to_scan(path)?))).collect();
                let parts = started.into_iter().map(threads::join).collect::<Result<Vec<_>>>()?;
                anyhow::Ok(parts.into_iter().flatten().collect())
            })?,
        };
        done.sort_unstable_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}

/// One thread's means of searching.
struct Scanner<'a> {
    archive: &'a Archive,
    search: Search,
    veil: &'a Veil,
}

impl Scanner<'_> {
    fn rank(&self, saved: &Saved) -> Result<Option<Rank>> {
        let mut ranking = Ranking::new(&self.search.pattern);
        ranking.read(Voice::Title, self.title(saved));
        let best_left =
            Voice::ALL.into_iter().find(|&voice| voice != Voice::Title && self.search.reads(voice));
        let goes_on = |ranking: &Ranking| best_left.is_some_and(|voice| ranking.can_gain_from(voice));
        if goes_on(&ranking) {
            self.each_passage(saved, |_, _, passage| {
                ranking.read(passage.voice, passage.text);
                goes_on(&ranking)
            })?;
        }
        Ok(ranking.rank())
    }

    fn hit(&self, saved: &Saved) -> Result<Hit> {
        let mut choice = Choice::new(&self.search);
        self.each_passage(saved, |session, message, passage| {
            choice.read(session, message, passage);
            true
        })?;
        let pattern = &self.search.pattern;
        let title = self.title(saved);
        let in_title = !title.is_empty() && pattern.words_in(title, pattern.all_words()) != 0;
        let matches = choice.matches + usize::from(in_title);
        Ok(Hit { saved: saved.clone(), matches, snippets: choice.into_snippets() })
    }

    fn title<'s>(&self, saved: &'s Saved) -> &'s [u8] {
        if self.search.reads(Voice::Title) { saved.summary.session.title.as_bytes() } else { &[] }
    }

    /// Shows `visit` the passages that may match and pass the filters, with their session and message, until it
    /// says `false`.
    fn each_passage(
        &self,
        saved: &Saved,
        mut visit: impl FnMut(&str, &Passages, Passage) -> bool,
    ) -> Result<()> {
        let id = &saved.summary.session.id;
        let read = |session: &str, body: &[u8]| {
            if !self.search.pattern.may_be_among(body) {
                return Ok(true);
            }
            let message = Passages::of(body, session != id).with_context(|| {
                format!(
                    "the archive is damaged in conversation {id}; run `sync --rebuild`, or restore a backup"
                )
            })?;
            let mut passages = message.list.iter().filter(|passage| self.search.reads(passage.voice));
            Ok(!self.search.filter.period.contains(message.created_at)
                || passages.all(|&passage| visit(session, &message, passage)))
        };
        // What is masked must not be found either, or a search would give it away.
        match self.veil.covers(&saved.summary) {
            true => archive::scan(&self.veil.read(self.archive, &saved.summary)?, read),
            false => self.archive.scan(id, read),
        }
    }
}
