//! The viewer's pages. Each is a whole document at an address of its own, and needs no script to be read.
//!
//! A page has two regions, the sidebar and the main one, and each carries a stamp of what it shows. To move
//! to another page or to follow this one, the script asks for it with the stamps that it has, and gets only
//! the regions that differ.

mod conversation;
mod exchange;
mod frame;
mod home;
mod requests;
mod search;
mod sidebar;

use std::{collections::BTreeMap, hash::Hash, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{FromRequestParts, Path, Query},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use jiff::tz::TimeZone;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{
    Failure, Viewer, blocking,
    catalog::{Catalog, Entry},
    guard::cookies,
};
use crate::{archive::Saved, captures::Listed, opencode::Stamp, render::html::site};

const STAMPS_HEADER: &str = "x-stamps";
const ORDER_COOKIE: &str = "opencode-autosave-order";
/// An open page asks every second. Its totals need not be as fresh as that.
const SWEEP_REST: Duration = Duration::from_secs(5);

pub fn routes() -> Router<Arc<Viewer>> {
    let [(_, style), (_, script)] = site::ASSETS;
    let asset = |mime: &'static str, text: String| get(async move || ([(header::CONTENT_TYPE, mime)], text));
    let page = |draw: Draw| get(move |visit: Visit| visit.answer(draw));
    Router::new()
        .route(
            "/assets/viewer.css",
            asset("text/css; charset=utf-8", style.concat() + include_str!("../assets/viewer.css")),
        )
        .route(
            "/assets/viewer.js",
            asset("text/javascript; charset=utf-8", script.concat() + include_str!("../assets/viewer.js")),
        )
        .route("/search", page(search::page))
        .route("/conversations/{id}", page(conversation::page))
        .route("/conversations/{id}/requests", page(requests::page))
        .route("/conversations/{id}/requests/{file}", page(requests::page))
        .route("/conversations/{id}/files/{file}", get(conversation::file))
        .fallback(page(home::page))
}

/// What the address of a page says.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    id: String,
    file: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choices {
    q: String,
    tab: String,
}

struct Visit {
    viewer: Arc<Viewer>,
    address: Address,
    choices: Choices,
    headers: HeaderMap,
}

impl FromRequestParts<Arc<Viewer>> for Visit {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, viewer: &Arc<Viewer>) -> Result<Self, Self::Rejection> {
        Ok(Self {
            viewer: viewer.clone(),
            address: Path::from_request_parts(parts, viewer).await.map(|Path(it)| it).unwrap_or_default(),
            choices: Query::try_from_uri(&parts.uri).map(|Query(it)| it).unwrap_or_default(),
            headers: std::mem::take(&mut parts.headers),
        })
    }
}

/// All that a page is drawn from.
struct Scene<'a> {
    viewer: &'a Viewer,
    address: &'a Address,
    choices: &'a Choices,
    catalog: Catalog,
    captured: BTreeMap<String, Listed>,
    costliest_first: bool,
}

impl Scene<'_> {
    fn zone(&self) -> &TimeZone {
        &self.viewer.settings.render.zone
    }

    /// The latest first.
    fn conversations(&self) -> Vec<&Saved> {
        let mut all: Vec<_> = self.catalog.values().filter_map(|entry| entry.saved.as_ref()).collect();
        all.sort_unstable_by_key(|saved| saved.summary.session.latest_first());
        all
    }

    /// The session that the address names.
    fn entry(&self) -> Result<&Entry, Failure> {
        let missing = "There is no such conversation. It may have been forgotten, or not saved yet.";
        self.catalog
            .get(&self.address.id)
            .map(Arc::as_ref)
            .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, missing))
    }
}

type Draw = for<'a> fn(&'a Scene<'a>) -> Result<Main<'a>, Failure>;

/// The main region, which is drawn only if the browser does not have it.
struct Main<'a> {
    title: String,
    stamp: Stamp,
    draw: Box<dyn FnOnce() -> Result<Markup, Failure> + 'a>,
}

impl<'a> Main<'a> {
    /// `shows` must differ whenever the result of `draw` would.
    fn lazy(title: &str, shows: impl Hash, draw: impl FnOnce() -> Result<Markup, Failure> + 'a) -> Self {
        Self { title: title.to_owned(), stamp: Stamp::of(shows), draw: Box::new(draw) }
    }

    fn drawn(title: &str, markup: Markup) -> Self {
        Self::lazy(title, Stamp::of(&markup.0), move || Ok(markup))
    }
}

impl Visit {
    async fn answer(self, draw: Draw) -> Result<Response, Failure> {
        blocking(move || self.draw(draw)).await
    }

    fn draw(&self, draw: Draw) -> Result<Response, Failure> {
        let Self { viewer, address, choices, headers } = self;
        let (captured, catalog) = viewer.sessions()?;
        let costliest_first = cookies(headers, ORDER_COOKIE).any(|order| order == "cost");
        let scene = Scene { viewer, address, choices, catalog, captured, costliest_first };
        let known = headers.get(STAMPS_HEADER).and_then(|stamps| stamps.to_str().ok()).unwrap_or_default();
        let is_new = |stamp: Stamp| !known.split(' ').any(|known| known.parse() == Ok(stamp.0));

        let sidebar = sidebar::draw(&scene);
        let sidebar = Some((Stamp::of(&sidebar.0), sidebar)).filter(|(stamp, _)| is_new(*stamp));
        let main = draw(&scene).and_then(|Main { title, stamp, draw }| {
            Ok((title, is_new(stamp).then(draw).transpose()?.map(|markup| (stamp, markup))))
        });
        let (status, (title, main)) = match main {
            Ok(main) => (StatusCode::OK, main),
            Err(Failure { status, message }) => {
                let markup = frame::empty("Nothing to show", &html! { p { (message) } });
                (status, ("Nothing to show".to_owned(), Some((Stamp::of(&message), markup))))
            }
        };
        viewer.captures.request_sweep(SWEEP_REST);
        if sidebar.is_none() && main.is_none() {
            return Ok(StatusCode::NO_CONTENT.into_response());
        }
        Ok((status, Html(frame::document(&title, &choices.q, sidebar, main))).into_response())
    }
}

/// The address of a session's transcript. Its other pages are below it.
fn address_of(session: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    format!("/conversations/{}", utf8_percent_encode(session, RESERVED))
}
