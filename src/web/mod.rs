//! The viewer: conversations and captures over HTTP, for one user on loopback.
//!
//! `guard` stands before everything. `api` is Wiretap's five routes, and `pages` is what a browser sees.

mod api;
mod catalog;
mod failure;
mod follow;
mod guard;
mod pages;
mod token;

use std::{
    collections::BTreeMap,
    net::TcpListener,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
};

use anyhow::{Context, Result};
use axum::{Router, middleware, serve::ListenerExt};
use catalog::{Catalog, Shelf};
use failure::Failure;
use follow::Follower;
pub use token::Token;

use crate::{
    captures::{
        Index, Listed, Masker, PriceTables,
        folder::{self, Name},
        health,
        plugin::Plugin,
    },
    problem::{self, Problem},
    query::{Configs, Opener},
    settings::{Retention, Settings},
    threads::lock,
};

/// A path is `None` unless the user named it.
pub struct Options {
    pub log_dir: Option<PathBuf>,
    pub models: Option<PathBuf>,
    pub cost_cache: Option<PathBuf>,
    /// Captures are served untouched.
    pub reveal: bool,
}

pub struct Viewer {
    follower: Follower,
    opener: Opener,
    shelf: Mutex<Shelf>,
    captures: Arc<Index>,
    settings: Settings,
    retention: Retention,
    options: Options,
}

impl Viewer {
    pub fn new(opener: Opener, options: Options) -> Result<Self> {
        let configs = opener.configs()?;
        let shelf = Mutex::new(Shelf::new(opener.clone(), &configs)?);
        let (settings, folders) = (&configs.shown, &configs.shown.folders);
        let roots = match &options.log_dir {
            Some(named) => vec![named.clone()],
            None => vec![folders.opencode_config().join("logs").join("wiretap"), folders.captures()],
        };
        let tables = PriceTables {
            file: options.models.clone().unwrap_or_else(|| folders.opencode_cache().join("models.json")),
            named: options.models.is_some(),
            locations: settings.locations.clone(),
        };
        let cache = options.cost_cache.clone().unwrap_or_else(|| folders.data.join("costs.json"));
        Ok(Self {
            follower: Follower::start(opener.clone(), configs.is_temporary()),
            shelf,
            captures: Arc::new(Index::new(roots, cache, tables, masker(&configs, None))),
            retention: configs.main.capture,
            settings: configs.shown,
            options,
            opener,
        })
    }

    /// Answers requests until `stop` is ready.
    pub async fn serve(
        self,
        listener: TcpListener,
        token: Token,
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let (index, retention, folders) =
            (self.captures.clone(), self.retention, self.settings.folders.clone());
        thread::spawn(move || {
            // With the plugin gone, no recorder is left to do this.
            if !Plugin::of(&folders).is_installed()
                && let Err(error) = retention.apply_when_due(&folders.captures())
            {
                tracing::warn!("{}", problem::causes(&error));
            }
            index.keep_sweeping()
        });

        let guard = Arc::new(guard::Guard::new(token, listener.local_addr()?.port()));
        let routes = Router::new().merge(api::routes()).merge(pages::routes());
        let guarded =
            routes.layer(middleware::from_fn_with_state(guard, guard::check)).with_state(Arc::new(self));
        listener.set_nonblocking(true)?;
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            served = axum::serve(listener, guarded) => Ok(served?),
            () = stop => Ok(()),
        }
    }

    /// What keeps captures from being read or recorded.
    pub fn setup_problems(&self) -> Vec<Problem> {
        self.log_dir_problem().into_iter().chain(health::problem(&self.settings.folders)).collect()
    }

    fn log_dir_problem(&self) -> Option<Problem> {
        let named = self.options.log_dir.as_ref()?;
        let what =
            format!("cannot read the folder of captures {}: {}", named.display(), named.read_dir().err()?);
        Some(Problem::new(named.display(), what, "Check --log-dir and LOG_DIR."))
    }

    /// The sessions that have captures, and all the sessions that there are.
    fn sessions(&self) -> Result<(BTreeMap<String, Listed>, Catalog)> {
        let captured = self.captures.sessions();
        let catalog = lock(&self.shelf).catalog(&captured)?;
        Ok((captured, catalog))
    }

    /// A capture's file, as it may be shown.
    fn capture(&self, catalog: &Catalog, session: &str, name: &Name) -> Result<Vec<u8>, Failure> {
        let path = self.captures.path(session, name).ok_or_else(Failure::not_found)?;
        let bytes = folder::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        if self.options.reveal {
            return Ok(bytes);
        }
        let directory = catalog.get(session).map(|entry| &*entry.session.directory);
        Ok(masker(&self.opener.configs()?, directory).file(bytes))
    }
}

/// `--config` can add redaction, but not remove it.
fn masker(Configs { main, shown }: &Configs, directory: Option<&str>) -> Masker {
    Masker::of(shown, directory).and(&main.redact)
}

/// Runs work that reads files, off the thread that answers requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}
