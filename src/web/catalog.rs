//! Every session that the viewer can show: those in the archive, and those that only have captures.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::masker;
use crate::{
    archive::{Archive, Saved, Summary},
    captures::Listed,
    model::{Session, terminal},
    opencode::open_read_only,
    problem::Problem,
    query::{self, Configs, Opener},
    redact::Rules,
    render::html::Overview,
};

/// How long what OpenCode said of a session that is not in the archive is believed.
const STRAYS_LAST: Duration = Duration::from_secs(3);

pub struct Entry {
    pub session: Session,
    /// The conversation that it is part of, if the archive has it.
    pub conversation: Option<String>,
    /// Only a whole conversation has this.
    pub saved: Option<Saved>,
}

impl Entry {
    pub fn summary(&self) -> Option<&Summary> {
        self.saved.as_ref().map(|saved| &saved.summary)
    }

    pub fn title(&self) -> &str {
        if self.session.title.trim().is_empty() { &self.session.id } else { &self.session.title }
    }
}

/// By session id.
pub type Catalog = HashMap<String, Arc<Entry>>;

/// The archive, and what it held when it last changed.
pub struct Shelf {
    pub archive: Archive,
    opener: Opener,
    /// What could not be saved.
    pub problems: Vec<Problem>,
    pub overview: Overview,
    /// Why the config cannot be used. What was on the shelf stays.
    pub refusal: Option<Problem>,
    /// Of the archive, and the rules that its titles went through.
    version: Option<(i64, Rules, Rules)>,
    saved: Catalog,
    forgotten: HashSet<String>,
    strays: Catalog,
    strays_since: Instant,
}

impl Shelf {
    pub fn new(opener: Opener, configs: &Configs) -> Result<Self> {
        Ok(Self {
            archive: Archive::open(&configs.main.archive)?,
            opener,
            problems: Vec::new(),
            overview: Overview::default(),
            refusal: None,
            version: None,
            saved: Catalog::new(),
            forgotten: HashSet::new(),
            strays: Catalog::new(),
            strays_since: Instant::now(),
        })
    }

    pub fn catalog(&mut self, captured: &BTreeMap<String, Listed>) -> Result<Catalog> {
        let refusal = |error| Problem::from_error("", error, "No conversation can be shown until then.");
        let configs = self.opener.configs().map_err(refusal);
        self.refusal = configs.as_ref().err().cloned();
        if let Ok(configs) = &configs {
            self.refresh(configs)?;
        }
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
        let nameless: Vec<_> =
            unknown.iter_mut().filter(|session| !self.forgotten.contains(&session.id)).collect();
        if let Some(configs) = configs.ok().filter(|_| !nameless.is_empty()) {
            ask_opencode(&configs, nameless);
        }
        self.strays.extend(unknown.into_iter().map(|session| entry(session, None, None)));

        let strays = self.strays.iter().filter(|(id, _)| captured.contains_key(*id));
        Ok(strays.chain(&self.saved).map(|(id, entry)| (id.clone(), entry.clone())).collect())
    }

    fn refresh(&mut self, configs: &Configs) -> Result<()> {
        let (archive, Configs { main, shown }) = (&self.archive, configs);
        let version = Some((archive.version()?, main.redact.clone(), shown.redact.clone()));
        if version == self.version {
            return Ok(());
        }
        let library = self.opener.open_with(configs.clone())?;
        let conversations = library.conversations()?;
        let subagents = library.subagents(&conversations)?.into_iter();
        let subagents = subagents.map(|(conversation, session)| entry(session, Some(conversation), None));
        self.overview = query::overview(&conversations, &library.settings.render.zone);
        let whole = conversations.into_iter().map(|saved| {
            let session = &saved.summary.session;
            entry(session.clone(), Some(session.id.clone()), Some(saved))
        });
        self.saved = subagents.chain(whole).collect();
        (self.forgotten, self.problems, self.version) = (archive.forgotten()?, archive.problems()?, version);
        self.strays.retain(|id, _| !self.forgotten.contains(id));
        Ok(())
    }
}

fn entry(session: Session, conversation: Option<String>, saved: Option<Saved>) -> (String, Arc<Entry>) {
    (session.id.clone(), Arc::new(Entry { session, conversation, saved }))
}

/// Names the sessions that the archive does not have yet, so that no list waits for the first save.
fn ask_opencode(configs: &Configs, mut sessions: Vec<&mut Session>) {
    let (locations, masker) = (&configs.shown.locations, masker(configs, None));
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
