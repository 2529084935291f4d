//! The built-in rules. One pass looks for keywords, and each keyword wakes the rule that it belongs to.
//!
//! Time is linear in the text: a rule either reads a bounded stretch around its keyword, or reports how far
//! it read and sleeps until there.

pub mod answer;
mod assignment;
mod extent;
mod fields;
mod judge;
mod keywords;
mod link;
mod names;
mod nearby;
mod phrases;
pub mod private_key;
mod setting;
mod spaced;
mod stand_in;
mod table;
mod texture;
mod url;
mod vendors;
mod words;

use std::{ops::Range, sync::LazyLock};

pub use judge::is_distinctive;
use keywords::{Case, Keywords};
pub use setting::{is_also_a_name, is_password_name, is_secret_name, secret_in_setting};
pub use texture::oddness;

use super::finding::Finding;
use crate::model::Digest;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Assignment,
    Url,
    Table,
    PrivateKey(private_key::Landmark),
    Phrase(usize),
    Vendor(usize),
}

static KEYWORDS: LazyLock<Keywords<Rule>> = LazyLock::new(|| {
    let names = names::KEYWORDS.map(|word| (word, Case::Any, Rule::Assignment));
    let urls = ["://", r":\/\/"].map(|word| (word, Case::Exact, Rule::Url));
    let tables = table::KEYWORDS.map(|word| (word, Case::Any, Rule::Table));
    let keys = private_key::LANDMARKS.map(|(word, landmark)| (word, Case::Exact, Rule::PrivateKey(landmark)));
    let phrases = phrases::keywords().map(|(word, index)| (word, Case::Any, Rule::Phrase(index)));
    let vendors = vendors::keywords().map(|(word, index)| (word, Case::Exact, Rule::Vendor(index)));
    Keywords::new(names.into_iter().chain(urls).chain(tables).chain(keys).chain(phrases).chain(vendors))
});

/// How far each rule has read. Few rules wake in any one text.
#[derive(Default)]
struct Progress(Vec<(Rule, usize)>);

impl Progress {
    fn of(&self, rule: Rule) -> usize {
        self.0.iter().find(|entry| entry.0 == rule).map_or(0, |entry| entry.1)
    }

    fn set(&mut self, rule: Rule, read: usize) {
        match self.0.iter_mut().find(|entry| entry.0 == rule) {
            Some(entry) => entry.1 = read,
            None => self.0.push((rule, read)),
        }
    }
}

/// Any release may change what the code masks, so each has archives redacted again.
pub fn fingerprint() -> Digest {
    Digest::of([env!("CARGO_PKG_VERSION"), vendors::TABLE, phrases::TABLE].concat().as_bytes())
}

/// Finds the secrets in `text`, which is the value of the JSON key `key`, if there is one.
pub fn find(text: &str, key: Option<&str>, found: &mut Vec<Finding>) {
    let before = found.len();
    if let Some(key) = key.filter(|key| KEYWORDS.any(key.as_bytes(), Rule::Assignment)) {
        assignment::find_in_value(key, text, found);
    }
    let mut progress = Progress::default();
    KEYWORDS.each(text.as_bytes(), |rule, hit| {
        let read = progress.of(rule);
        if hit.start < read {
            return;
        }
        let resume = match rule {
            Rule::Assignment => Some(assignment::find(text, hit, found)),
            Rule::Url => Some(url::find(text, hit, found)),
            Rule::Table => table::find(text, hit, found),
            Rule::PrivateKey(landmark) => private_key::find(text, landmark, hit, read, found),
            Rule::Phrase(index) => phrases::find(text, index, hit, read, found),
            Rule::Vendor(index) => vendors::find(text, index, hit, found),
        };
        if let Some(resume) = resume {
            progress.set(rule, resume);
        }
    });
    vendors::find_unprefixed(text, found);
    if found.len() == before {
        return;
    }
    let sequels = nearby::sequels(text, &found[before..]);
    found.extend(sequels);
    for Finding { span, mask, .. } in &mut found[before..] {
        // The rules work on bytes.
        *span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
        if mask.name.is_none() {
            let whole = key.filter(|key| span.len() == text.len() && !key.is_empty());
            mask.name = names::before(text, span.start).or(whole).map(str::to_owned);
        }
    }
}

/// Whether a word can start at `at`. What looks like the end of another word may be an escape: `\n`, `%3D`,
/// `\u0022`, or the `[0m` of a colour code.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'%', high, low] if high.is_ascii_digit() && low.is_ascii_hexdigit() => true,
        [code @ .., b'm'] => {
            let digits =
                code.iter().rev().take(16).take_while(|byte| matches!(byte, b'0'..=b'9' | b';')).count();
            code[..code.len() - digits].ends_with(b"[")
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether the text was cut off at `at`: by its end, by an ellipsis, or by a note that OpenCode appended.
pub fn is_cut_at(text: &[u8], at: usize) -> bool {
    at == text.len()
        || ["...", "…", "\n\n<", "\n\n..."].iter().any(|sign| text[at..].starts_with(sign.as_bytes()))
}

/// Whether this could be the kind in one of our masks, rather than a secret dressed up as one.
pub fn is_kind_like(kind: &[u8]) -> bool {
    kind.len() <= 40 && kind.iter().filter(|byte| byte.is_ascii_digit()).count() <= 3
}

/// The end of the run of bytes from `from` that pass `test`.
fn run_end(text: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    text[from..].iter().position(|&byte| !test(byte)).map_or(text.len(), |length| from + length)
}

/// The first run from `from` on of at least `shortest` bytes that pass `test`. Such a run covers the end of one
/// of the strides that this takes, so most bytes are never looked at.
fn long_run(
    text: &[u8],
    mut from: usize,
    shortest: usize,
    test: impl Fn(u8) -> bool,
) -> Option<Range<usize>> {
    while let Some(other) = text.get(from..from + shortest)?.iter().rposition(|&byte| !test(byte)) {
        from += other + 1;
    }
    Some(from..run_end(text, from + shortest, test))
}

/// The start of the run of at most `longest` bytes before `end` that pass `test`.
fn run_start(text: &[u8], end: usize, longest: usize, test: impl Fn(u8) -> bool) -> usize {
    end - text[..end].iter().rev().take(longest).take_while(|&&byte| test(byte)).count()
}

/// Compiles one of our own patterns. Without Unicode classes that takes a thirtieth of the time.
pub fn compile(pattern: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(pattern).unicode(false).build().expect("a test compiles every pattern")
}

/// The rows of a table, split into columns at runs of two or more spaces.
fn rows(table: &'static str) -> impl Iterator<Item = impl Iterator<Item = &'static str>> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split("  ").map(str::trim).filter(|column| !column.is_empty()))
}
