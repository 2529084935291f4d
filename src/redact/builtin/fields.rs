//! A name and a value that are two fields of an object, or two items of a list.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    compile,
    link::{Link, next_word, past_margin, quote, skip_spaces},
    run_end, run_start,
};

/// `name="password" value="…"`, `name: PASSWORD` with `value: …` on the next line, and Terraform's `default`.
/// After a name in quotes, or in the object that it names, a few other fields, such as a type, may come first.
pub fn labelled_value(text: &[u8], mut at: usize, is_quoted: bool) -> Option<usize> {
    const MOST_FIELDS: usize = 4;
    if text[at..].starts_with(b"--value ") {
        return Some(at + 8);
    }
    text.get(at)
        .filter(|&&next| next != b':' || is_quoted && text[skip_spaces(text, at + 1)..].starts_with(b"{"))?;
    for _ in 0..if is_quoted { MOST_FIELDS } else { 1 } {
        let near = &text[..text.len().min(at + 128)];
        let start = run_end(near, at, |byte| {
            byte.is_ascii_whitespace() || byte.is_ascii_digit() || b",\"+-|:{".contains(&byte)
        });
        let start = start + if near[start..].starts_with(b"android:") { "android:".len() } else { 0 };
        let end = run_end(near, start, |byte| byte.is_ascii_alphabetic());
        let sign = run_end(near, end, |byte| byte == b'"' || byte == b' ');
        let value = matches!(near.get(sign)?, b':' | b'=').then(|| skip_spaces(near, sign + 1))?;
        if matches!(&near[start..end], b"value" | b"Value" | b"ParameterValue" | b"default") {
            return Some(value);
        }
        at = match near[value..] {
            [b'"', ..] => value + 2 + memchr::memchr(b'"', &near[value + 1..])?,
            _ => run_end(near, value, |byte| byte.is_ascii_alphanumeric()),
        };
    }
    None
}

/// The value of an object whose `value` comes first, and then the `name` that starts at `name`.
pub fn value_before(text: &[u8], name: usize) -> Option<Range<usize>> {
    static FIELDS: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(?:\{\s*"|- )value"?: ?"?([^\s"]+)"?,?\s*"?(?:name|key)"?: ?"?$"#));
    let label = &text[..run_start(text, name, 4, |byte| b"\": ".contains(&byte))];
    let from = (label.ends_with(b"name") || label.ends_with(b"key")).then(|| name.saturating_sub(400))?;
    let value = FIELDS.captures(&text[from..name])?.get(1)?;
    Some(from + value.start()..from + value.end())
}

/// A flag's argument in a list of YAML.
pub fn next_item(text: &[u8], at: usize) -> Option<(Link, usize)> {
    let line = next_word(text, at);
    let dash = [past_margin(text, line), line].into_iter().find(|&at| text[at..].starts_with(b"- "))?;
    let first = text.get(dash + 2 + quote(&text[dash + 2..]).unwrap_or(0))?;
    (*first != b'-').then_some((Link::Argument, dash + 2))
}
