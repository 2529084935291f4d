//! A name and a value with only a space, or a few words of prose, between them.

use std::ops::Range;

use super::{
    link::{Link, skip_spaces},
    run_end,
    words::one_of,
};

/// Commands that set a variable with no `=`.
const SETTERS: [&str; 6] = ["ENV ", "setx ", "setenv ", "set -x ", "set -gx ", "set -Ux "];

/// Settings of Redis and of LDAP, whose value follows a space.
const DIRECTIVES: [&str; 4] = ["requirepass", "masterauth", "bindpw", "rootpw"];

pub fn spaced(text: &[u8], name: &Range<usize>, at: usize) -> Option<(Link, usize)> {
    let word_end = |at: usize| run_end(&text[..text.len().min(at + 40)], at, |byte| byte.is_ascii_graphic());
    let said = |word: &Range<usize>| str::from_utf8(&text[word.clone()]).unwrap_or_default();
    let before = &text[name.start.saturating_sub(160)..name.start];
    let is_netrc = || {
        &text[name.clone()] == b"password"
            && memchr::memmem::find(before, b"login ").is_some()
            && [&b"machine "[..], b"default"].iter().any(|word| memchr::memmem::find(before, word).is_some())
            && before.trim_ascii_end().rsplit(u8::is_ascii_whitespace).take(4).any(|word| word == b"login")
    };
    let is_sql = &text[name.clone()] == b"PASSWORD" && text[at] == b'\'';
    let is_flag = text[name.start] == b'-' && text[at] != b'-';
    if is_flag
        || is_sql
        || SETTERS.iter().any(|setter| before.ends_with(setter.as_bytes()))
        || DIRECTIVES.iter().any(|directive| text[name.clone()].ends_with(directive.as_bytes()))
        || is_netrc()
    {
        return Some((Link::Argument, at));
    }
    if before.ends_with(b"#define ") {
        return Some((Link::Assigns, at));
    }
    // `the password for the staging database is …`
    let mut word = at..word_end(at);
    let is_announced = ["is generated ", "generated ", "has been set ", "has been reset ", "was set "]
        .iter()
        .any(|words| text[at..].starts_with(words.as_bytes()));
    let has_subject = is_announced
        || one_of!("for of on to from should will i we you they that", said(&word))
        || matches!(text[word.clone()], [b'(' | b'[', ..]);
    let is_changed = || {
        let mut last_words = before.rsplit(u8::is_ascii_whitespace).take(4).flat_map(str::from_utf8);
        last_words.any(|word| one_of!("set reset change changed", word))
    };
    for _ in 0..if has_subject { 6 } else { 1 } {
        let next = skip_spaces(text, word.end);
        let is_verb = one_of!("is was is: be", said(&word));
        match &text[word.clone()] {
            _ if is_verb && one_of!("now still just actually simply", said(&(next..word_end(next)))) => {
                return Some((Link::Verb, skip_spaces(text, word_end(next))));
            }
            _ if is_verb && text[next..].starts_with(b"set to ") => return Some((Link::Verb, next + 7)),
            b"to" if is_announced || word.start > at && is_changed() => return Some((Link::Verb, next)),
            word if (is_verb || word == b"=") && !is_announced => return Some((Link::Verb, next)),
            [.., b':'] if has_subject || word.len() > 4 && text[word.clone()].ends_with(b"ed:") => {
                return Some((Link::Beside, next));
            }
            b"{" if text[next..].starts_with(b"get; set; } = ") => return Some((Link::Assigns, next + 14)),
            b"string" | b"String" if text[next..].starts_with(b"= ") => {
                return Some((Link::Assigns, next + 2));
            }
            _ => word = next..word_end(next),
        }
    }
    let value = if text[at..].starts_with(b"to ") { at + 3 } else { at };
    // Most of what comes this far is a sentence that goes on with an ordinary word.
    let letters = run_end(text, value, |byte| byte.is_ascii_lowercase());
    let is_word = letters - value < 16 && text.get(letters).is_none_or(|next| b" \n,".contains(next));
    (!is_word).then_some((Link::Beside, value))
}
