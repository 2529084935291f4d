//! Secrets that stand a little after their name, in a syntax that we do not know: a table, a prompt, a call.
//!
//! With no syntax to go by, both the name and the value must leave no doubt.

use std::ops::Range;

use super::{
    judge::{self, Form},
    long_run,
    names::{Class, HARMLESS, Name},
    run_end, run_start, stand_in,
    texture::{has_digit, is_mixed_case, oddness},
    words::{one_of, words},
};
use crate::redact::finding::{Finding, MASK_OPENING};

const LONGEST_GAP: usize = 80;
const MOST_WORDS: usize = 5;
const SHORTEST_KEY: usize = 20;
/// With its gap. Anything longer is a blob, or has a format that is known.
const LONGEST_KEY: usize = 320;

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/')
}

/// The first word after `from` that could be a key. Nearly all text has none, so this is asked first.
pub fn key_after(text: &str, from: usize) -> Option<Range<usize>> {
    let within = |length: usize| &text.as_bytes()[..text.len().min(from + length)];
    let mut rest = from;
    while let Some(run) = long_run(within(LONGEST_GAP + SHORTEST_KEY), rest, SHORTEST_KEY, is_key_byte) {
        let bytes = within(LONGEST_KEY);
        rest = run_end(bytes, run.end, is_key_byte);
        // Some keys come in parts.
        while bytes.get(rest) == Some(&b'.') && run_end(bytes, rest + 1, is_key_byte) > rest + 6 {
            rest = run_end(bytes, rest + 1, is_key_byte);
        }
        let word = &text[run.start..rest];
        if has_digit(word) && oddness(word) >= 0.5 && rest < from + LONGEST_KEY {
            return Some(run.start..run_end(bytes, rest, |byte| byte == b'='));
        }
    }
    None
}

/// Whether that word is the key that the name speaks of.
pub fn is_its_key(text: &str, name: &Name<'_>, key: &Range<usize>) -> bool {
    let (gap, value) = (&text[name.span.end..key.start], &text[key.clone()]);
    let is_adjacent = !gap.contains(|c: char| c.is_ascii_alphabetic());
    // Hashes and ids are everywhere, and nearly all of them are in one letter case.
    let is_mixed = is_mixed_case(value);
    let is_compound = words(name.text).nth(1).is_some() || text[name.span.clone()].starts_with("--");
    let last_word = words(name.text).last().unwrap_or_default();
    let is_telling = match name.class {
        Class::ApiKey => true,
        Class::Token | Class::Secret | Class::Password if !one_of!("auth jwt pat cred creds", last_word) => {
            let is_given =
                name.is_variable() && is_compound && gap.trim_end().ends_with(['"', '\'', ':', '=']);
            is_mixed || is_given || (is_compound || is_adjacent) && value.len() != 40 && !value.contains('-')
        }
        Class::Hint if one_of!("key", last_word) => is_adjacent && is_mixed && name.is_variable(),
        Class::Hint => one_of!("keys tokens secrets", last_word) && is_adjacent && is_mixed,
        _ => false,
    };
    // Encoded data holds keywords by chance.
    let around = &text[run_start(text.as_bytes(), name.span.start, 40, is_key_byte)..name.span.end];
    let is_chance = around.len() > name.span.len() && oddness(around) >= 0.5;
    is_telling && !is_chance && leads_to(text, gap, key) && stands_alone(text, key)
}

/// The other half of a cloud's pair of keys, after its id.
pub fn secret_after_id(text: &str, id_end: usize) -> Option<Range<usize>> {
    let is_next = |key: &Range<usize>| !text[id_end..key.start].contains(|c: char| c.is_ascii_alphabetic());
    key_after(text, id_end).filter(|key| key.len() >= 30 && is_next(key) && stands_alone(text, key))
}

/// A plan of Terraform shows the new value after the old one.
pub fn planned_value(text: &str, old_end: usize) -> Option<Range<usize>> {
    let rest = text[old_end..].strip_prefix("\" -> \"")?;
    let start = text.len() - rest.len();
    Some(start..start + rest.find(['"', '\n']).unwrap_or(rest.len()))
}

/// What follows the keys that were found: the rest of a list, or of a key that is split over strings or lines.
pub fn sequels(text: &str, found: &[Finding]) -> Vec<Finding> {
    let (mut sequels, mut read) = (Vec::new(), 0);
    for finding in found.iter().filter(|finding| finding.span.len() >= SHORTEST_KEY) {
        let mut last = finding.span.clone();
        while last.end > read
            && let Some(next) = key_after(text, last.end).filter(|next| is_sequel(text, &last, next))
        {
            sequels.push(Finding { span: next.clone(), ..finding.clone() });
            last = next;
        }
        read = read.max(last.end);
    }
    sequels
}

fn is_sequel(text: &str, last: &Range<usize>, next: &Range<usize>) -> bool {
    let Some(gap) = text.get(last.end..next.start) else { return false };
    let is_joined = || {
        let rest = text.as_bytes()[next.end..].iter().take(16).take_while(|&&byte| byte != b'\n');
        is_mixed_case(&text[next.clone()]) && !rest.into_iter().any(u8::is_ascii_alphanumeric)
    };
    gap.bytes().all(|byte| b" \t\r\n\"'\\+,-".contains(&byte))
        && gap.matches('\n').count() <= 1
        && if gap.contains([',', '-']) { next.len() == last.len() } else { is_joined() }
        && stands_alone(text, next)
}

/// A few words that do not speak of something else, on the same line or on one of their own.
fn leads_to(text: &str, gap: &str, key: &Range<usize>) -> bool {
    let speaks_of_another = |word: &str| {
        HARMLESS.has(word) && !one_of!("name names", word)
            || one_of!(
                "commit integrity nonce state request session trace user client kid signature md",
                word
            )
    };
    let is_next_line = |(_, last): (&str, &str)| {
        let rest = text[key.end..text.floor_char_boundary(key.end + 16)].lines().next().unwrap_or_default();
        gap.matches('\n').count() <= 3
            && !gap.contains([';', ')'])
            && words(last).chain(words(rest)).all(|word| one_of!("string value", word))
    };
    words(gap).count() <= MOST_WORDS
        && !gap.contains("${")
        && !gap.contains(MASK_OPENING)
        // The checksums of `go.sum`.
        && !gap.ends_with("h1:")
        && !words(gap).any(speaks_of_another)
        && gap.rsplit_once('\n').is_none_or(is_next_line)
}

/// It is no part of a path or of an expression, and no id such as `req_…` or `sha512-…`.
fn stands_alone(text: &str, key: &Range<usize>) -> bool {
    let (bytes, value) = (text.as_bytes(), &text[key.clone()]);
    let is_word =
        |part: &str| (2..=12).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let has_label =
        value.split_once(['_', '-']).is_some_and(|(label, _)| is_word(label) || label.starts_with("sha"));
    !has_label
        && value.split('/').filter(|part| is_word(part)).count() * 12 <= value.len() / 4
        && !matches!(bytes[..key.start], [.., b'.' | b'@' | b'#' | b'\\' | b'%'])
        && !matches!(bytes[key.end..], [b'(' | b':', ..] | [b'.', b'a'..=b'z', ..])
        && !value.starts_with("0x")
        && !stand_in::is_constant(value)
        && !stand_in::is_placeholder(value)
}

/// Installers announce a password in a sentence that ends in a colon, and print it on a line of its own.
pub fn announced_password(text: &str, from: usize) -> Option<Range<usize>> {
    let near = &text[from..text.floor_char_boundary(from + 2 * LONGEST_GAP)];
    let (sentence, rest) =
        near.split_once('\n').filter(|(sentence, _)| sentence.trim_end().ends_with(':'))?;
    let start = from + near.len() - rest.trim_start().len();
    let word = rest.trim_start().lines().next()?.trim_end();
    let is_whole = from + near.len() == text.len() || start + word.len() < from + near.len();
    let is_password = word.len() >= 8
        && !word.contains([' ', ':', '=', '(', '"', '\'', '`', ',', '/', '<', '['])
        && judge::is_secret(Class::Password, Form::Mention, word);
    // `password for NAME:` is a prompt, and what follows it is the output of a command.
    (is_whole && is_password && words(sentence).count() <= MOST_WORDS && !sentence.starts_with(" for "))
        .then(|| start..start + word.len())
}
