//! The results of a search, each linked to its turn.

use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Main, Scene, address_of, frame};
use crate::{
    query::{Excerpt, Found, Hit, Pattern, Search, Syntax},
    render::words,
    web::Failure,
};

const MOST_RESULTS: usize = 50;
const TITLE_COLUMNS: usize = 100;

/// Each search reads the whole archive, so it is repeated only when a conversation comes or goes.
pub fn page<'a>(scene: &'a Scene) -> Result<Main<'a>, Failure> {
    let text = &scene.choices.q;
    let conversations = scene.conversations();
    Ok(Main::lazy("Search", (text, conversations.len()), move || {
        let pattern = match Pattern::new(text, Syntax::default()) {
            Ok(pattern) => pattern,
            Err(error) => return Ok(frame::empty("Search", &html! { p.sentence { (error) "." } })),
        };
        let search = Search { limit: MOST_RESULTS, ..Search::new(pattern) };
        let Found { total, hits } = scene.viewer.opener.open()?.search_among(&conversations, &search)?;
        if hits.is_empty() {
            let advice = html! { p { "A conversation must have every word. A word with a capital must match its case." } };
            return Ok(frame::empty(&format!("Nothing matches “{text}”"), &advice));
        }
        let bar = html! {
            h1 { (words::count(total, "conversation")) " with “" (text) "”" }
            @if total > hits.len() { p.facts { "The best " (hits.len()) " are shown. Add a word to find others." } }
        };
        let results = html! { ol #results { @for hit in &hits { (result(scene, hit, &search.pattern)) } } };
        Ok(frame::view(
            &format!("search {text}"),
            &bar,
            &html! { div.scroller { div.reading { (results) } } },
        ))
    }))
}

fn result(scene: &Scene, hit: &Hit, pattern: &Pattern) -> Markup {
    let session = &hit.saved.summary.session;
    let address =
        |id| format!("{}?q={}", address_of(id), utf8_percent_encode(&scene.choices.q, NON_ALPHANUMERIC));
    html! {
        li {
            a href=(address(&session.id)) {
                b dir="auto" { (marked(&Excerpt::of(&session.title, pattern, TITLE_COLUMNS))) }
                small { (session.project_name()) " · " (frame::when(scene, session.updated_at)) }
            }
            @for snippet in &hit.snippets {
                a.hit href={ (address(&snippet.session)) "#at-" (snippet.created_at.0) } {
                    small { (snippet.label()) }
                    span dir="auto" { (marked(&snippet.excerpt)) }
                }
            }
        }
    }
}

fn marked(excerpt: &Excerpt) -> Markup {
    html! { @for (text, is_match) in &excerpt.pieces { @if *is_match { mark { (text) } } @else { (text) } } }
}
