//! Every session that the viewer can show: those in the archive, and those that only have captures.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    archive::Summary,
    captures::{Listed, Masker},
    model::{Session, terminal},
    opencode::{Locations, open_read_only},
    problem::Problem,
    query::{self, Library},
    render::html::Overview,
};

/// How long what OpenCode said of a session that is not in the archive is believed.
const STRAYS_LAST: Duration = Duration::from_secs(3);

pub struct Entry {
    pub session: Session,
    /// The conversation that it is part of, if the archive has it.
    pub conversation: Option<String>,
    /// Only a whole conversation has one.
    pub summary: Option<Summary>,
}

impl Entry {
    pub fn title(&self) -> &str {
        if self.session.title.trim().is_empty() { &self.session.id } else { &self.session.title }
    }
}

/// By session id.
pub type Catalog = HashMap<String, Arc<Entry>>;

/// The library, and what it held when it last changed.
pub struct Shelf {
    pub library: Library,
    /// What could not be saved.
    pub problems: Vec<Problem>,
    pub overview: Overview,
    version: Option<i64>,
    saved: Catalog,
    forgotten: HashSet<String>,
    strays: Catalog,
    strays_since: Instant,
}

impl Shelf {
    pub fn new(library: Library) -> Self {
        Self {
            library,
            problems: Vec::new(),
            overview: Overview::default(),
            version: None,
            saved: Catalog::new(),
            forgotten: HashSet::new(),
            strays: Catalog::new(),
            strays_since: Instant::now(),
        }
    }

    pub fn catalog(&mut self, captured: &BTreeMap<String, Listed>, masker: &Masker) -> Result<Catalog> {
        self.refresh()?;
        if self.strays_since.elapsed() > STRAYS_LAST {
            (self.strays, self.strays_since) = (Catalog::new(), Instant::now());
        }
        let unknown =
            captured.iter().filter(|(id, _)| !self.saved.contains_key(*id) && !self.strays.contains_key(*id));
        let mut unknown: Vec<_> = unknown
            .map(|(id, listed)| Session {
                id: id.clone(),
                updated_at: listed.last_modified,
                ..Session::default()
            })
            .collect();
        let nameless = unknown.iter_mut().filter(|session| !self.forgotten.contains(&session.id)).collect();
        ask_opencode(&self.library.settings.locations, masker, nameless);
        self.strays.extend(unknown.into_iter().map(|session| entry(session, None, None)));

        let strays = self.strays.iter().filter(|(id, _)| captured.contains_key(*id));
        Ok(strays.chain(&self.saved).map(|(id, entry)| (id.clone(), entry.clone())).collect())
    }

    fn refresh(&mut self) -> Result<()> {
        let archive = self.library.archive();
        let version = Some(archive.version()?);
        if version == self.version {
            return Ok(());
        }
        let conversations = self.library.conversations()?;
        let subagents = self.library.subagents(&conversations)?.into_iter();
        let subagents = subagents.map(|(conversation, session)| entry(session, Some(conversation), None));
        self.overview = query::overview(&conversations, &self.library.settings.render.zone);
        let whole = conversations.into_iter().map(|saved| saved.summary);
        let whole = whole.map(|it| entry(it.session.clone(), Some(it.session.id.clone()), Some(it)));
        self.saved = subagents.chain(whole).collect();
        (self.forgotten, self.problems, self.version) = (archive.forgotten()?, archive.problems()?, version);
        self.strays.retain(|id, _| !self.forgotten.contains(id));
        Ok(())
    }
}

fn entry(session: Session, conversation: Option<String>, summary: Option<Summary>) -> (String, Arc<Entry>) {
    (session.id.clone(), Arc::new(Entry { session, conversation, summary }))
}

/// Names the sessions that the archive does not have yet, so that no list waits for the first save.
fn ask_opencode(locations: &Locations, masker: &Masker, mut sessions: Vec<&mut Session>) {
    if sessions.is_empty() {
        return;
    }
    let plain = |text: Option<String>| masker.text(&terminal::one_line(&text.unwrap_or_default()));
    for connection in locations.stores().iter().filter_map(|store| open_read_only(store).ok()) {
        for table in ["session_v2", "session"] {
            let sql = format!("SELECT title, parent_id, directory FROM {table} WHERE id = ?");
            let Ok(mut query) = connection.prepare(&sql) else { continue };
            sessions.retain_mut(|session| {
                let Ok((title, parent, directory)) = query.query_row([&session.id], |row| row.try_into())
                else {
                    return true;
                };
                (session.title, session.parent_id, session.directory) =
                    (plain(title), parent, plain(directory));
                session.project_root = session.directory.clone();
                false
            });
        }
    }
}
