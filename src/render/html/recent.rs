//! Diagrams and coloured code are most of the time that a page takes, and the viewer draws a running
//! conversation again at each change. So the latest are kept.

use std::{collections::BTreeMap, sync::Mutex};

use maud::Markup;

use crate::{model::Digest, threads::lock};

const MOST_BYTES: usize = 8 << 20;
/// Roughly what an entry costs beside its text.
const ENTRY_BYTES: usize = 100;

struct Recent {
    drawn: BTreeMap<[Digest; 2], Option<Markup>>,
    bytes: usize,
}

static RECENT: Mutex<Recent> = Mutex::new(Recent { drawn: BTreeMap::new(), bytes: 0 });

/// What `draw` makes of this source in this language, which must depend on nothing else.
pub fn or_draw(language: &str, source: &str, draw: impl FnOnce() -> Option<Markup>) -> Option<Markup> {
    let key = [language, source].map(|text| Digest::of(text.as_bytes()));
    if let Some(known) = lock(&RECENT).drawn.get(&key) {
        return known.clone();
    }
    let drawn = draw();
    let mut recent = lock(&RECENT);
    if recent.bytes > MOST_BYTES {
        *recent = Recent { drawn: BTreeMap::new(), bytes: 0 };
    }
    recent.bytes += ENTRY_BYTES + drawn.as_ref().map_or(0, |markup| markup.0.len());
    recent.drawn.insert(key, drawn.clone());
    drawn
}
