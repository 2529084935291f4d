//! Secrets that have no name, only a place in a well-known command or call. `phrases.txt` lists them.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::bytes::Regex;

use super::{
    compile,
    judge::{self, Form},
    names::Class,
    rows, starts_word,
};
use crate::redact::finding::{Finding, Source};

pub const TABLE: &str = include_str!("phrases.txt");
const SHORTHAND: [(&str, &str); 5] = [
    ("%word", r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`-][^\s"'`]*))"#),
    ("%string", r#"(?:"([^"\n]+)"|'([^'\n]+)')"#),
    // A command may go on over several lines, or be a list of strings.
    ("%args", r#"(?:[^\n|;&]|&[^\n&]|\\\r?\n)*?(?:\s|, *["'])"#),
    ("%then", r#"(?: +|["'], *)"#),
    ("%argument", r#"(?:"[^"\n]*"|'[^'\n]*'|[\w.$]+)"#),
];

struct Phrase {
    name: &'static str,
    kind: &'static str,
    keywords: &'static str,
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let phrases = rows(TABLE).map(|mut row| {
        let [name, kind, keywords, pattern] = std::array::from_fn(|_| row.next().unwrap_or_default());
        Phrase { name, kind, keywords, pattern, regex: OnceLock::new() }
    });
    phrases.collect()
});

pub fn keywords() -> impl Iterator<Item = (&'static str, usize)> {
    PHRASES
        .iter()
        .enumerate()
        .flat_map(|(index, phrase)| phrase.keywords.split(',').map(move |word| (word, index)))
}

/// Searches the line that the keyword is in. `read` is how far this rule has read; returns how far it has now.
pub fn find(
    text: &str,
    index: usize,
    hit: Range<usize>,
    read: usize,
    found: &mut Vec<Finding>,
) -> Option<usize> {
    let (bytes, phrase) = (text.as_bytes(), &PHRASES[index]);
    // `/var/lib/mysql` is no command.
    let is_folder =
        ["/lib/", "/etc/", "/log/"].iter().any(|above| bytes[..hit.start].ends_with(above.as_bytes()));
    if bytes[hit.start].is_ascii_lowercase() && (is_folder || !starts_word(bytes, hit.start)) {
        return None;
    }
    let start = memchr::memrchr(b'\n', &bytes[read..hit.start]).map_or(read, |newline| read + newline + 1);
    let mut breaks = memchr::memchr_iter(b'\n', &bytes[hit.end..]).map(|newline| hit.end + newline);
    let end =
        breaks.find(|&at| !matches!(bytes[..at], [.., b'\\'] | [.., b'\\', b'\r'])).unwrap_or(bytes.len());
    let regex = phrase.regex.get_or_init(|| {
        compile(
            &SHORTHAND.iter().fold(phrase.pattern.to_owned(), |it, (short, long)| it.replace(short, long)),
        )
    });
    let class = if matches!(phrase.kind, "token" | "api-key") { Class::Token } else { Class::Password };
    for captures in regex.captures_iter(&bytes[start..end]) {
        let Some(value) = captures.iter().skip(1).flatten().next() else { continue };
        let span = start + value.start()..start + value.end();
        if text.get(span.clone()).is_some_and(|value| judge::is_secret(class, Form::Setting, value)) {
            found.push(Finding::new(span, Source::Context, phrase.kind, Some(phrase.name)));
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::{Redactor, Rules};
    use support::generate;

    #[test]
    fn every_phrase_gives_away_its_password_but_not_a_variable() {
        let (redactor, mut random) = (Redactor::new(&Rules::default()), fastrand::Rng::with_seed(1));
        for example in rows(TABLE).map(|mut row| row.nth(4).unwrap()) {
            let masked =
                redactor.text(&example.replace("PW", &generate("z%a{42}7", &mut random))).into_owned();
            let (before, after) = example.split_once("PW").unwrap();
            let mask = masked.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            assert!(
                mask.is_some_and(|mask| mask.starts_with("[REDACTED:") && mask.ends_with(']')),
                "{masked}"
            );
            let with_variable = example.replace("PW", "$DB_PASS");
            assert_eq!(redactor.text(&with_variable), with_variable);
        }
    }
}
