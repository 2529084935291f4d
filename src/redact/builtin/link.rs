//! The syntax between a name and its value: signs, types and tags.

use std::ops::Range;

use super::{
    fields::{labelled_value, next_item},
    run_end,
    spaced::spaced,
};

/// How a name leads to its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// `=` with no space around it.
    Tight,
    /// `:`, `=`, `=>`, `:=` and the like.
    Assigns,
    /// `${NAME:-value}`.
    Fallback,
    /// `<name>value</name>`.
    Element,
    /// A flag's argument, or a word of `.netrc` or of SQL.
    Argument,
    /// `is`, in prose.
    Verb,
    /// A space, a comma, a bracket or a comparison.
    Beside,
}

/// What leads from the look-up of a variable to the value that is used without it.
const FALLBACKS: [&str; 7] = [" or ", " || ", " ?? ", " ?: ", " { ", ".unwrap_or(", ".unwrap_or_else(|_| "];

const MATCHERS: [&str; 2] = [").toBe(", ").toEqual("];

pub fn skip_spaces(text: &[u8], at: usize) -> usize {
    run_end(text, at, |byte| byte == b' ' || byte == b'\t')
}

/// Skips a line's number or the sign of a diff, and the spaces after it.
pub fn past_margin(text: &[u8], at: usize) -> usize {
    let number = run_end(text, at, |byte| byte.is_ascii_digit());
    match text[number..] {
        [b':' | b'|', b' ', ..] | [b'\t', ..] if number > at => skip_spaces(text, number + 1),
        [b'+' | b'-', b' ', ..] if number == at => skip_spaces(text, at + 1),
        _ => at,
    }
}

/// The length of the quote, perhaps escaped, that `text` starts with.
pub fn quote(text: &[u8]) -> Option<usize> {
    let escapes = text.iter().take(7).take_while(|&&byte| byte == b'\\').count();
    matches!(text.get(escapes)?, b'"' | b'\'' | b'`').then_some(escapes + 1)
}

/// What follows a name, and where that says the value starts.
pub fn link(text: &[u8], name: &Range<usize>, follows: u8) -> Option<(Link, usize)> {
    let closing = quote(&text[name.end..]).unwrap_or(0);
    let closed = run_end(text, name.end + closing, |byte| matches!(byte, b']' | b'[' | b'*'));
    let at = skip_spaces(text, closed);
    if let Some(value) = labelled_value(text, at, closing > 0) {
        // An object of that name may only describe it.
        return Some((if text[at] == b':' { Link::Beside } else { Link::Assigns }, value));
    }
    let (link, length) = match text[at..] {
        [b'=' | b'!', b'=', b'=', ..] | [b'|', b'|', b'=', ..] | [b'?', b'?', b'=', ..] => (Link::Beside, 3),
        [b'|', b'|', ..] | [b'?', b'?', ..] | [b'-', b'>', b' ', ..] | [b'-', b' ', ..] => (Link::Beside, 2),
        [b'<', b'-', b' ', ..] => (Link::Assigns, 2),
        [0xe2, 0x94, 0x82, b' ', ..] => (Link::Beside, '│'.len_utf8()),
        [b'%', b'3', b'D', ..] => return Some((Link::Tight, at + 3)),
        [b's', b' ', b'n', b'o', b'w', b' ', ..] if closing > 0 && at == closed => (Link::Verb, 5),
        [b's', b' ', ..] if closing > 0 && at == closed => (Link::Verb, 1),
        [b'=' | b'!', b'=', ..] => (Link::Beside, 2),
        [b':', b':', ..] => return None,
        [b':', b'-' | b'=', ..] if follows == b'{' => return Some((Link::Fallback, at + 2)),
        // Spring needs no dash.
        [b':', next, ..] if follows == b'{' && text[..name.start].ends_with(b"${") => {
            return next.is_ascii_alphanumeric().then_some((Link::Fallback, at + 1));
        }
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => (Link::Assigns, 2),
        [b'=', next, ..] if at == name.end && next != b' ' => return Some((Link::Tight, at + 1)),
        [b':', b'*', b'*', b' ', ..] => (Link::Assigns, 3),
        [b'=' | b':', ..] => (Link::Assigns, 1),
        [0xef, 0xbc, 0x9a, ..] => (Link::Assigns, '：'.len_utf8()),
        [b'>', ..] if follows == b'<' || closing > 0 => return Some((Link::Element, at + 1)),
        // The first of two arguments, or a flag in a list.
        [b',', ..] if closing > 0 && (text[name.start] == b'-' || opens_call(&text[..name.start])) => {
            (Link::Beside, 1)
        }
        [b')', b'.', b't', ..] => {
            let matcher = MATCHERS.iter().find(|matcher| text[at..].starts_with(matcher.as_bytes()))?;
            (Link::Beside, matcher.len())
        }
        // A field that an assertion compares.
        [b',', b' ', b'"' | b'\'', ..] if follows == b'(' && text[name.clone()].contains(&b'.') => {
            (Link::Beside, 1)
        }
        [b')', ..] if closing > 0 => {
            let fallback =
                FALLBACKS.iter().find(|fallback| text[at + 1..].starts_with(fallback.as_bytes()))?;
            (Link::Beside, 1 + fallback.len())
        }
        [b'(', b'"' | b'\'', ..] => (Link::Beside, 1),
        // The next cell of a table, rather than the next member of a union.
        [b'|', b' ', ..] if !b"\"'".contains(&follows) => (Link::Beside, 1),
        [b'\n' | b'\r', ..]
            if matches!(text[..=name.start], [.., b'-', b' ', b'-'] | [.., b'-', b' ', b'"', b'-']) =>
        {
            return next_item(text, at);
        }
        [] | [b'\n', ..] => return None,
        _ if at == closed => return None,
        _ => return spaced(text, name, at),
    };
    let value = skip_spaces(text, at + length);
    Some((link, if link == Link::Assigns { past_preamble(text, value) } else { value }))
}

/// Skips line breaks and indentation.
pub fn next_word(text: &[u8], from: usize) -> usize {
    run_end(&text[..text.len().min(from + 80)], from, |byte| byte.is_ascii_whitespace())
}

/// Whether the name is in the first argument of a call, perhaps as a selector: `fill('#password', …)`.
fn opens_call(before: &[u8]) -> bool {
    let (before, escape) = match before.strip_suffix(b"#").unwrap_or(before) {
        [before @ .., b'"' | b'\'' | b'`'] => (before, before.ends_with(b"\\")),
        _ => return false,
    };
    before[before.len().saturating_sub(40)..before.len() - usize::from(escape)]
        .trim_ascii_end()
        .ends_with(b"(")
}

/// Skips what can stand between the sign and the value: a type, a constructor, a string's prefix, a line break.
fn past_preamble(text: &[u8], at: usize) -> usize {
    const WRAPPERS: [&str; 16] = [
        "Field(default=",
        "SecretStr(",
        "PASSWORD(",
        "String::from(",
        "Some(",
        "[]byte(",
        "Secret::new(",
        "Buffer.from(",
        "Hash::make(",
        "bcrypt(",
        "crypt(",
        "await hash(",
        "make_password(",
        "generate_password_hash(",
        "z.string().default(",
        "!!str ",
    ];
    let near = &text[..text.len().min(at + 48)];
    let typed = run_end(near, at, |byte| byte.is_ascii_alphanumeric() || b"&'<>[]|?_ ".contains(&byte));
    let is_typed = typed > at && text[..typed].ends_with(b" ") && text[typed..].starts_with(b"= ");
    let past_wrapper = |at: usize| {
        at + WRAPPERS
            .iter()
            .find(|wrapper| text[at..].starts_with(wrapper.as_bytes()))
            .map_or(0, |it| it.len())
    };
    let at = past_wrapper(if is_typed && quote(&text[past_wrapper(typed + 2)..]).is_some() {
        typed + 2
    } else {
        at
    });
    match text[at..] {
        // An anchor of YAML.
        [b'&', b'a'..=b'z', ..] if text[..at].ends_with(b": ") => {
            let end = run_end(near, at + 1, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            let is_rust = matches!(&text[at + 1..end], b"mut" | b"dyn" | b"impl");
            if text[end..].starts_with(b" ") && !is_rust { end + 1 } else { at }
        }
        // The one value of a form's field.
        [b'[', b'\'', ..] => at + 1,
        [b'b' | b'r' | b'u' | b'@' | b'L' | b'N', b'"' | b'\'', ..] => at + 1,
        [b'|' | b'>', b'\n' | b'\r', ..] | [b'|' | b'>', b'-', b'\n' | b'\r', ..] => {
            let value = past_margin(text, next_word(text, at + 2));
            if text[value - 1].is_ascii_whitespace() && text[value - 1] != b'\n' { value } else { at }
        }
        [b'\n' | b'\r', ..] => {
            let value = next_word(text, at);
            let end =
                run_end(&text[..text.len().min(value + 128)], value, |byte| !byte.is_ascii_whitespace());
            // On a line of its own, a word that ends in a colon is the next key.
            let is_other = text[value..end].ends_with(b":")
                || text[value - 1] == b'\n'
                || memchr::memchr_iter(b'\n', &text[at..value]).count() > 1
                || text[..at].trim_ascii_end().ends_with(b"=") && quote(&text[value..]).is_none();
            if is_other { at } else { value }
        }
        _ => at,
    }
}
