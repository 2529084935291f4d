//! What the commands that read the archive share.

mod table;

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

pub use table::{Column, Fit, Table, cut, screen_width};

use super::{
    Exit,
    output::{self, Bar, DIM},
};
use crate::{
    problem::Problem,
    query::{Filter, Library, Period},
    settings::Flags,
};

/// Enough of the random end of an id to tell it from millions.
const SHORTEST_ID: usize = 8;

/// The options that choose conversations.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// Only this project: a path such as `.`, or any part of its folder's path
    #[arg(short, long, value_name = "DIR")]
    pub project: Option<String>,
    /// Only from this time on: 2027-01-31, 2027-01, yesterday, 12h, 7d…
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only up to this time; a day or a month is included whole
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
}

impl Selection {
    pub fn is_narrowed(&self) -> bool {
        self.project.is_some() || self.since.is_some() || self.until.is_some()
    }

    pub fn filter(&self, library: &Library) -> Result<Filter> {
        let zone = &library.settings.render.zone;
        let period = Period::parse(self.since.as_deref(), self.until.as_deref(), zone)?;
        Ok(Filter { scope: self.project.clone().into(), period })
    }
}

/// Opens the archive, up to date, and tells of whatever could not be saved. That makes an answer partial.
pub fn open(flags: &Flags) -> Result<(Library, Exit)> {
    let library = Library::open(flags)?;
    let mut problems = library.catch_up(&Bar::new("Saving"))?;
    problems.retain(Problem::is_failure);
    output::problems(&problems);
    Ok((library, Exit::done_if(problems.is_empty())))
}

/// A limit of 0 is none.
pub fn limit(asked: Option<usize>) -> usize {
    asked.filter(|&limit| limit > 0).unwrap_or(usize::MAX)
}

/// Prints in one write, as a terminal is slow to take a line at a time.
pub fn print(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<()> {
    let mut text = Vec::new();
    write(&mut text)?;
    Ok(output::stdout().write_all(&text)?)
}

/// What to try next, for a person at a terminal.
pub fn hint(out: &mut impl Write, text: &str) -> io::Result<()> {
    if io::stdout().is_terminal() { writeln!(out, "\n{DIM}{text}{DIM:#}") } else { Ok(()) }
}

pub const EMPTY: &str = "The archive is empty. `status` shows where OpenCode's data was looked for.";

/// Tells an empty answer from an empty archive.
pub fn say_nothing_found(library: &Library, nothing: &str) -> Result<()> {
    let said = match library.archive().count()? {
        0 => EMPTY,
        _ => nothing,
    };
    Ok(writeln!(anstream::stderr(), "{said}")?)
}

/// How ids are shown: whole in a pipe, and on a screen by as much of their end as tells them all apart.
pub struct Ids {
    length: usize,
}

impl Ids {
    pub fn of(library: &Library) -> Result<Self> {
        if screen_width().is_none() {
            return Ok(Self { length: usize::MAX });
        }
        let mut ids: Vec<_> = library.archive().session_ids()?.into_iter().map(String::into_bytes).collect();
        ids.iter_mut().for_each(|id| id.reverse());
        ids.sort_unstable();
        let shared = ids.array_windows().map(|[a, b]| a.iter().zip(b).take_while(|(a, b)| a == b).count());
        Ok(Self { length: SHORTEST_ID.max(shared.max().unwrap_or_default() + 1) })
    }

    pub fn shown<'a>(&self, id: &'a str) -> &'a str {
        &id[id.floor_char_boundary(id.len().saturating_sub(self.length))..]
    }
}
