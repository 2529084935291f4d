//! Secrets by value, such as those that a conversation has given away. In memory only.

use std::{collections::HashSet, sync::OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{
    Rules,
    builtin::{self, private_key},
    finding::{self, Finding, Source},
    scan::Scanner,
    strings::Parts,
};
use crate::model::{Mask, Message, terminal};

/// A value shorter than this could be part of a longer word by chance, so it must stand alone.
const UNMISTAKABLE_LENGTH: usize = 12;
/// So much of a value that was cut off must be left for it to be recognised.
const HEAD: usize = 8;
/// Longer values are whole private keys and the like, which the rules find by themselves.
const LONGEST_VALUE: usize = 8192;
/// The lines of some twenty private keys. A file of thousands must not cost much more than its size.
const MOST_FOR_KEY_LINES: usize = 1000;
/// How far from a password the name of its user or database may be.
const NEARBY: usize = 1024;

#[derive(Clone)]
struct Entry {
    value: String,
    /// How much of it is looked for. A long value has a second entry for its start, to find it cut off.
    sought: usize,
    source: Source,
    mask: Mask,
}

#[derive(Clone, Default)]
pub(super) struct Values {
    entries: Vec<Entry>,
    seen: HashSet<String>,
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl Values {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds a value, unless it is too short or common to be masked wherever it appears. Its first mask stays.
    pub fn insert(&mut self, value: &str, source: Source, mask: &Mask) {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
        if value.len() > LONGEST_VALUE || self.seen.contains(value) || !builtin::is_distinctive(value) {
            return;
        }
        let in_url = utf8_percent_encode(value, RESERVED).to_string();
        let in_json = serde_json::Value::from(value).to_string();
        // As in a Kubernetes secret, with and without the newline that `echo` adds.
        let [encoded, echoed] = ["", "\n"].map(|end| STANDARD.encode([value, end].concat()));
        for spelling in [value, &in_url, &in_json[1..in_json.len() - 1], &encoded, &echoed] {
            self.spell(spelling, source, mask);
        }
        if value.len() >= 2 * HEAD && value.get(..HEAD).is_some_and(|head| builtin::oddness(head) >= 0.3) {
            self.entries.push(Entry { value: value.to_owned(), sought: HEAD, source, mask: mask.clone() });
        }
    }

    /// Adds one spelling of a value.
    fn spell(&mut self, value: &str, source: Source, mask: &Mask) {
        if self.seen.insert(value.to_owned()) {
            self.entries.push(Entry {
                value: value.to_owned(),
                sought: value.len(),
                source,
                mask: mask.clone(),
            });
            self.searcher.take();
        }
    }

    /// Adds the secrets that only their context gave away, and the lines of private keys.
    pub fn learn(&mut self, text: &str, found: &[Finding]) {
        self.learn_as(Source::Learned, text, found);
    }

    pub fn learn_as(&mut self, source: Source, text: &str, found: &[Finding]) {
        let by_format = found.iter().filter(|finding| finding.source == Source::Format);
        let by_format = finding::merge(text, by_format.cloned().collect());
        for Finding { span, mask, .. } in by_format.iter().filter(|it| it.mask.kind == private_key::KIND) {
            let room = MOST_FOR_KEY_LINES.saturating_sub(self.entries.len());
            private_key::lines(&text[span.clone()])
                .take(room)
                .for_each(|line| self.spell(line, source, mask));
        }
        for Finding { span, mask, .. } in found.iter().filter(|finding| finding.source == Source::Context) {
            let value = terminal::plain(&text[span.clone()]);
            if finding::covers(&by_format, span) || self.seen.contains(&*value) {
                continue;
            }
            let from = text.floor_char_boundary(span.start.saturating_sub(NEARBY));
            if !builtin::is_also_a_name(&value, &text[from..text.floor_char_boundary(span.end + NEARBY)]) {
                let mask = &Mask { replacement: None, ..mask.clone() };
                self.insert(&value, source, mask);
                // A password in a URL is repeated the way it is typed.
                let decoded = percent_decode_str(&value).decode_utf8();
                self.insert(&decoded.unwrap_or_default(), source, mask);
            }
        }
    }

    fn searcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            // A DFA would take milliseconds and megabytes for a few long tokens, and the prefilter does the work.
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
            // Building fails only past two billion states.
            builder.build(self.entries.iter().map(|entry| &entry.value[..entry.sought])).ok()
        };
        self.searcher.get_or_init(build).as_ref()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.searcher().is_some_and(|searcher| searcher.is_match(bytes))
    }

    pub fn find(&self, text: &str, found: &mut Vec<Finding>) {
        let Some(searcher) = self.searcher().filter(|searcher| text.len() >= searcher.min_pattern_len())
        else {
            return;
        };
        let bytes = text.as_bytes();
        let mut from = 0;
        while let Some(hit) = searcher.find(Input::new(text).range(from..)) {
            let Entry { value, sought, source, mask } = &self.entries[hit.pattern()];
            let shared = value.bytes().zip(&bytes[hit.start()..]).take_while(|(a, b)| a == *b).count();
            let span = hit.start()..text.floor_char_boundary(hit.start() + shared);
            let is_secret = if *sought < value.len() {
                builtin::is_cut_at(bytes, span.end)
            } else {
                span.len() >= UNMISTAKABLE_LENGTH
                    || builtin::starts_word(bytes, span.start)
                        && !bytes.get(span.end).is_some_and(u8::is_ascii_alphanumeric)
            };
            from = if is_secret { span.end } else { span.start + 1 };
            found.extend(is_secret.then(|| Finding { span, source: *source, mask: mask.clone() }));
        }
    }
}

/// The secrets that the built-in rules recognised by their context in one conversation tree.
#[derive(Default)]
pub struct Learned(Values);

impl Learned {
    pub(super) fn new(values: Values) -> Self {
        Self(values)
    }

    /// Masks the repeats in a stored message, and says whether there were any.
    pub fn mask(&self, message: &mut Message) -> bool {
        let (rules, mut changed) = (Rules::default(), false);
        message.parts(&mut |part| {
            let scanner = Scanner::new(&rules).with_learned(&self.0).with_standing(part.masks);
            let mut added = Vec::new();
            (part.strings)(&mut |slot, text| scanner.mask(slot, text, Vec::new(), &mut added));
            changed |= !added.is_empty();
            part.masks.append(&mut added);
        });
        changed
    }
}
