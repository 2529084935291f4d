//! What the folders of captures hold, kept in memory so that listing reads no capture.
//!
//! A folder is listed again only when its time changes, and a capture is summarised again only when its size
//! or time does. Totals need every summary, so a sweep in the background works them out; it keeps the
//! summaries in a cache file, which may be deleted at any time. Prices are not cached, so a new price table
//! changes every total.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    Cost, Masker, PriceTables, Prices, Summary,
    envelope::Envelope,
    folder::{self, Name},
    tables::Edition,
};
use crate::{files, model::Time, problem, threads::lock};

/// Change it when [`Summary`] or its meaning changes. Version 1 is Wiretap's own cache.
const CACHE_VERSION: u32 = 2;
/// File times are coarse, so a folder that changed this recently may change again without a new time.
const SETTLED: Duration = Duration::from_secs(2);

/// A session that has a folder of captures.
#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub count: usize,
    pub last_modified: Time,
    /// `None` until it has been swept, and while there is no price table.
    pub total: Option<Total>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    pub dollars: f64,
    pub priced: usize,
    /// Requests that used tokens, or may have, at a price that is unknown.
    pub unpriced: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub running: bool,
    /// Sessions that have a total.
    pub costed: usize,
}

pub struct Capture {
    pub name: Name,
    pub size: u64,
    pub summary: Arc<Summary>,
    pub cost: Option<Cost>,
}

impl Total {
    pub fn of(captures: &[Capture]) -> Self {
        let costs: Vec<_> = captures.iter().filter_map(|capture| capture.cost).collect();
        Self {
            dollars: costs.iter().fold(0.0, |sum, cost| sum + cost.total),
            priced: costs.len(),
            unpriced: captures.iter().filter(|it| it.cost.is_none() && !it.summary.was_refused()).count(),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            dollars: self.dollars + other.dollars,
            priced: self.priced + other.priced,
            unpriced: self.unpriced + other.unpriced,
        }
    }
}

/// A file's size and time.
type SizeAndTime = (u64, i64);

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    version: u32,
    /// The redaction rules that the summaries went through.
    rules: String,
    files: HashMap<PathBuf, (SizeAndTime, Arc<Summary>)>,
    #[serde(skip)]
    changed: bool,
}

struct Listing {
    modified: SystemTime,
    settled: bool,
    count: usize,
    newest: Option<Time>,
}

#[derive(Default)]
struct Pricing {
    editions: Vec<Edition>,
    prices: Arc<Prices>,
    problems: Vec<String>,
}

#[derive(Default)]
struct Sweep {
    wanted: bool,
    progress: Progress,
    started: Option<Instant>,
}

pub struct Index {
    pub roots: Vec<PathBuf>,
    pub cache_path: PathBuf,
    pub tables: PriceTables,
    masker: Masker,
    listings: Mutex<HashMap<PathBuf, Listing>>,
    cache: Mutex<Cache>,
    pricing: Mutex<Pricing>,
    totals: Mutex<HashMap<String, Total>>,
    sweep: Mutex<Sweep>,
    sweep_wanted: Condvar,
}

impl Index {
    /// Reads nothing yet. A root need not exist.
    pub fn new(roots: Vec<PathBuf>, cache_path: PathBuf, tables: PriceTables, masker: Masker) -> Self {
        let cache = Cache { version: CACHE_VERSION, rules: masker.fingerprint(), ..Cache::default() };
        Self {
            roots,
            cache_path,
            tables,
            masker,
            listings: Mutex::default(),
            cache: Mutex::new(cache),
            pricing: Mutex::default(),
            totals: Mutex::default(),
            sweep: Mutex::new(Sweep { wanted: true, ..Sweep::default() }),
            sweep_wanted: Condvar::new(),
        }
    }

    pub fn sessions(&self) -> BTreeMap<String, Listed> {
        let mut sessions = BTreeMap::<String, Listed>::new();
        let mut listings = lock(&self.listings);
        let mut known = std::mem::take(&mut *listings);
        for root in &self.roots {
            for id in folder::sessions(root).unwrap_or_default() {
                let path = root.join(&id);
                let Some(listing) = list(&path, known.remove(&path)) else { continue };
                let folder_time =
                    || jiff::Timestamp::try_from(listing.modified).ok().map(|it| Time(it.as_millisecond()));
                let session = sessions.entry(id).or_default();
                session.count += listing.count;
                session.last_modified =
                    session.last_modified.max(listing.newest.or_else(folder_time).unwrap_or_default());
                listings.insert(path, listing);
            }
        }
        let totals = lock(&self.totals);
        sessions.iter_mut().for_each(|(id, session)| session.total = totals.get(id).copied());
        sessions
    }

    /// A session's captures, oldest first. `None` if it has no folder.
    pub fn captures(&self, session: &str) -> Result<Option<Vec<Capture>>> {
        let prices = self.prices();
        let files = self.files(session)?;
        Ok(files.map(|files| {
            files.into_iter().filter_map(|(name, path)| self.capture(name, &path, &prices)).collect()
        }))
    }

    pub fn path(&self, session: &str, name: &Name) -> Option<PathBuf> {
        self.folders(session).map(|folder| folder.join(name.as_str())).find(|path| path.is_file())
    }

    pub fn progress(&self) -> Progress {
        let costed = lock(&self.totals).len();
        let sweep = lock(&self.sweep);
        Progress { costed, running: sweep.wanted || sweep.progress.running, ..sweep.progress }
    }

    /// Asks for a sweep, unless one started less than `rest` ago.
    pub fn request_sweep(&self, rest: Duration) {
        let mut sweep = lock(&self.sweep);
        sweep.wanted |= sweep.started.is_none_or(|started| started.elapsed() >= rest);
        self.sweep_wanted.notify_one();
    }

    /// Sweeps now, and then whenever it is asked to.
    pub fn keep_sweeping(&self) -> ! {
        self.load_cache();
        loop {
            let asked = self.sweep_wanted.wait_while(lock(&self.sweep), |sweep| !sweep.wanted);
            let mut sweep = asked.unwrap_or_else(PoisonError::into_inner);
            (sweep.wanted, sweep.progress.running, sweep.started) = (false, true, Some(Instant::now()));
            drop(sweep);
            self.sweep();
        }
    }

    /// The prices as the last sweep found them, or as they are now if none has yet.
    pub fn prices(&self) -> Arc<Prices> {
        let known = lock(&self.pricing).prices.clone();
        if known.is_empty() { self.refresh_prices() } else { known }
    }

    /// Why price tables could not be read.
    pub fn problems(&self) -> Vec<String> {
        self.pricing.try_lock().map(|pricing| pricing.problems.clone()).unwrap_or_default()
    }

    /// Takes in what an earlier run summarised. A cache that cannot be used is as good as none.
    fn load_cache(&self) {
        let stored =
            fs::read(&self.cache_path).ok().and_then(|bytes| serde_json::from_slice::<Cache>(&bytes).ok());
        let mut cache = lock(&self.cache);
        if let Some(stored) =
            stored.filter(|stored| (stored.version, &stored.rules) == (cache.version, &cache.rules))
        {
            cache.files.extend(stored.files);
        }
    }

    /// Brings every session's total up to date.
    fn sweep(&self) {
        let sessions = self.sessions();
        let total = sessions.values().map(|session| session.count).sum();
        lock(&self.sweep).progress = Progress { total, running: true, ..Progress::default() };
        let prices = self.refresh_prices();
        let mut newest_first: Vec<_> = sessions.iter().collect();
        newest_first.sort_by_key(|(_, session)| std::cmp::Reverse(session.last_modified));
        let mut present = HashSet::new();
        for (id, _) in newest_first {
            let mut captures = Vec::new();
            for (name, path) in self.files(id).ok().flatten().unwrap_or_default() {
                captures.extend(self.capture(name, &path, &prices));
                present.insert(path);
                let progress = &mut lock(&self.sweep).progress;
                progress.done += 1;
                progress.total = progress.total.max(progress.done);
            }
            lock(&self.totals).extend((!prices.is_empty()).then(|| (id.clone(), Total::of(&captures))));
        }
        lock(&self.totals).retain(|id, _| sessions.contains_key(id) && !prices.is_empty());
        let mut cache = lock(&self.cache);
        let before = cache.files.len();
        cache.files.retain(|path, _| present.contains(path));
        if std::mem::take(&mut cache.changed) || cache.files.len() < before {
            self.store(cache).unwrap_or_else(|error| {
                tracing::warn!(
                    "{}; costs will be worked out again at the next start",
                    problem::causes(&error)
                );
            });
        }
        lock(&self.sweep).progress =
            Progress { done: present.len(), total: present.len(), ..Progress::default() };
    }

    fn store(&self, cache: MutexGuard<Cache>) -> Result<()> {
        let bytes = serde_json::to_vec(&*cache)?;
        drop(cache);
        files::replace_creating_folder(&self.cache_path, &bytes)
            .with_context(|| format!("cannot write {}", self.cache_path.display()))
    }

    fn refresh_prices(&self) -> Arc<Prices> {
        let editions = self.tables.editions();
        let mut pricing = lock(&self.pricing);
        if editions != pricing.editions {
            let mut prices = Prices::default();
            let failures = editions.iter().filter_map(|edition| edition.add_to(&mut prices).err());
            let problems: Vec<_> = failures.map(|error| problem::causes(&error)).collect();
            problems.iter().for_each(|problem| tracing::warn!("{problem}"));
            *pricing = Pricing { editions, prices: prices.into(), problems };
        }
        pricing.prices.clone()
    }

    fn folders(&self, session: &str) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().filter(|_| folder::is_session_id(session)).map(move |root| root.join(session))
    }

    fn files(&self, session: &str) -> Result<Option<BTreeMap<Name, PathBuf>>> {
        let mut files = None;
        for folder in self.folders(session) {
            let names = match folder::names(&folder) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    continue;
                }
                listed => listed.with_context(|| format!("cannot list {}", folder.display()))?,
            };
            let files: &mut BTreeMap<_, _> = files.get_or_insert_default();
            for name in names {
                files.entry(name).or_insert_with_key(|name: &Name| folder.join(name.as_str()));
            }
        }
        Ok(files)
    }

    /// `None` if the file has gone.
    fn capture(&self, name: Name, path: &Path, prices: &Prices) -> Option<Capture> {
        let stamp = files::size_and_time(path)?;
        let cached = lock(&self.cache).files.get(path).filter(|(known, _)| *known == stamp).cloned();
        let summary = cached.map(|(_, summary)| summary).unwrap_or_else(|| {
            let bytes = folder::read(path);
            let envelope = bytes
                .as_ref()
                .ok()
                .and_then(|bytes| Envelope::skim(&encoding_rs::UTF_8.decode_with_bom_removal(bytes).0).ok());
            let corrupt = || Summary { corrupt: true, ..Summary::default() };
            let summary = Arc::new(envelope.map_or_else(corrupt, |it| self.masker.summary(Summary::of(&it))));
            // A file that could not be opened can become readable without changing its stamp.
            if bytes.is_ok() {
                let mut cache = lock(&self.cache);
                cache.files.insert(path.to_owned(), (stamp, summary.clone()));
                cache.changed = true;
            }
            summary
        });
        Some(Capture { name, size: stamp.0, cost: summary.cost(prices), summary })
    }
}

fn list(folder: &Path, known: Option<Listing>) -> Option<Listing> {
    let modified = fs::metadata(folder).ok().filter(fs::Metadata::is_dir)?.modified().ok()?;
    known.filter(|known| known.settled && known.modified == modified).or_else(|| {
        let settled = modified.elapsed().is_ok_and(|age| age > SETTLED);
        let names = folder::names(folder).ok()?;
        Some(Listing {
            modified,
            settled,
            count: names.len(),
            newest: names.iter().max().and_then(Name::time),
        })
    })
}
