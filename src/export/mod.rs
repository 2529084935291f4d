//! Writing conversations to a folder, as a site that opens from disk and as JSON.
//!
//! One thread reads and writes, in order, and a few render. So memory holds a few conversations at a time,
//! however many there are.

mod folder;
mod rendered;
mod writer;

use std::{
    collections::VecDeque,
    path::{self, PathBuf},
    thread,
};

use anyhow::{Result, anyhow, ensure};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::{
    archive::Saved,
    problem::{self, Problem},
    publish::names::slug,
    query::Library,
    render::{
        html::{STACK_BYTES, site},
        words::count,
    },
    save::Progress,
    settings::Format,
    threads,
};
use folder::Folder;
use rendered::Rendered;
use writer::Writer;

const INDEX: &str = "index.html";
const DATA: &str = "data/sessions.json";
/// The folder of the pages, and of the attachments that they and the JSON share.
const PAGES: &str = "sessions";
const TITLE_LENGTH: usize = 50;
/// Beyond this the one reader is the limit, and each thread only adds memory.
const MOST_THREADS: usize = 4;

pub struct Request {
    pub conversations: Vec<Saved>,
    pub folder: PathBuf,
    pub formats: Vec<Format>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub folder: PathBuf,
    pub conversations: usize,
    pub index: Option<PathBuf>,
    pub data: Option<PathBuf>,
    /// The number of files of an earlier export that this one no longer has.
    pub removed: usize,
    /// One for each conversation that was left out.
    pub problems: Vec<Problem>,
}

impl Report {
    /// What was done, for people and models alike. The paths of [`Report::files`] follow it.
    pub fn headline(&self) -> String {
        let exported = count(self.conversations, "conversation");
        match self.removed {
            0 => format!("Exported {exported}."),
            removed => {
                format!("Exported {exported}, and removed {} of an earlier export.", count(removed, "file"))
            }
        }
    }

    /// The files to open.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.index.iter().chain(&self.data)
    }
}

/// Without the conversations that the config's `select` skips.
pub fn selected(library: &Library, mut conversations: Vec<Saved>) -> Result<Vec<Saved>> {
    let (select, found) = (&library.settings.export.select, conversations.len());
    conversations.retain(|Saved { summary, .. }| {
        summary.messages >= select.min_messages
            && summary.text_bytes >= select.min_text_bytes
            && !select.exclude.iter().any(|id| id.trim() == summary.session.id)
    });
    ensure!(
        found == 0 || !conversations.is_empty(),
        "`select` in the config skips every conversation; lower its minimums, or name conversations by id"
    );
    Ok(conversations)
}

pub fn export(library: &Library, request: Request, progress: &dyn Progress) -> Result<Report> {
    let Request { conversations, folder: root, formats } = request;
    ensure!(!formats.is_empty(), "without HTML and JSON there is nothing to export; keep one of them");
    ensure!(!conversations.is_empty(), "no conversation was chosen; `list --all` shows those that there are");
    let (root, zone) = (path::absolute(root)?, &library.settings.render.zone);
    let entries = Entry::numbered(conversations, zone);
    let (html, json) = (formats.contains(&Format::Html), formats.contains(&Format::Json));

    let mut wanted = Vec::from_iter(json.then(|| DATA.to_owned()));
    if html {
        wanted.extend(site::ASSETS.iter().map(|(name, _)| *name).chain([INDEX]).map(str::to_owned));
        wanted.extend(entries.iter().map(Entry::page));
    }
    let folder = Folder::open(&root, &wanted)?;
    let mut writer = Writer::begin(library, folder, &formats)?;
    progress.expect(entries.len());
    let mut problems = Vec::new();
    render_in_order(library, &entries, &formats, |entry, rendered| {
        if let Err(error) = writer.add(entry, rendered)? {
            let id = &entry.saved.summary.session.id;
            let what = format!("{id} was not exported: {}", problem::causes(&error));
            problems.push(Problem::new(id, what, "The others are not affected"));
        }
        progress.advance();
        Ok(())
    })?;
    let conversations = writer.conversations();
    let removed = writer.finish()?;
    let (index, data) = (html.then(|| root.join(INDEX)), json.then(|| root.join(DATA)));
    Ok(Report { folder: root, conversations, index, data, removed, problems })
}

/// A conversation, and the name that it has in this export.
struct Entry {
    saved: Saved,
    stem: String,
}

impl Entry {
    /// Oldest first, so that a later export gives the same conversations the same numbers.
    fn numbered(mut conversations: Vec<Saved>, zone: &TimeZone) -> Vec<Self> {
        let place = |saved: &Saved| (saved.summary.session.created_at, saved.summary.session.id.clone());
        conversations.sort_by_cached_key(place);
        conversations.dedup_by_key(|saved| place(saved));
        let name = |(saved, number): (Saved, usize)| {
            let session = &saved.summary.session;
            let (date, title) = (session.created_at.in_zone(zone).date(), slug(&session.title, TITLE_LENGTH));
            let title = if title.is_empty() { "untitled" } else { &title };
            Self { stem: format!("{number:02}_{date}_{title}"), saved }
        };
        conversations.into_iter().zip(1..).map(name).collect()
    }

    fn page(&self) -> String {
        format!("{PAGES}/{}.html", self.stem)
    }
}

fn render_in_order(
    library: &Library,
    entries: &[Entry],
    formats: &[Format],
    mut take: impl FnMut(&Entry, Result<Rendered>) -> Result<()>,
) -> Result<()> {
    let at_once = (threads::cores() + 1).min(MOST_THREADS);
    let zone = &library.settings.render.zone;
    thread::scope(|scope| {
        let mut started = entries.iter().map(|entry| {
            let rendering = library.read(&entry.saved.summary.session.id).and_then(|conversation| {
                let render = move || Rendered::of(&conversation, entry, formats, zone);
                Ok(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, render)?)
            });
            (entry, rendering)
        });
        let mut under_way: VecDeque<_> = started.by_ref().take(at_once).collect();
        while let Some((entry, rendering)) = under_way.pop_front() {
            let bug = |_| anyhow!("it met a bug in opencode-autosave");
            let rendered = rendering.and_then(|thread| thread.join().map_err(bug)?);
            under_way.extend(started.next());
            take(entry, rendered)?;
        }
        Ok(())
    })
}
