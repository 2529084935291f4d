//! The syntax between a name and its value: signs, types, tags and words.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{compile, run_end, run_start, words::one_of};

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

/// Commands that set a variable with no `=`.
const SETTERS: [&str; 6] = ["ENV ", "setx ", "setenv ", "set -x ", "set -gx ", "set -Ux "];

/// Settings of Redis and of LDAP, whose value follows a space.
const DIRECTIVES: [&str; 4] = ["requirepass", "masterauth", "bindpw", "rootpw"];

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
        return Some((Link::Assigns, value));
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
        [b')', ..] if closing > 0 => {
            let fallback =
                FALLBACKS.iter().find(|fallback| text[at + 1..].starts_with(fallback.as_bytes()))?;
            (Link::Beside, 1 + fallback.len())
        }
        [b'(', b'"' | b'\'', ..] => (Link::Beside, 1),
        // The next cell of a table, rather than the next member of a union.
        [b'|', b' ', ..] if !b"\"'".contains(&follows) => (Link::Beside, 1),
        [b'\n' | b'\r', ..] if text[..name.start + 1].ends_with(b"- -") => return next_item(text, at),
        [] | [b'\n', ..] => return None,
        _ if at == closed => return None,
        _ => return spaced(text, name, at),
    };
    let value = skip_spaces(text, at + length);
    Some((link, if link == Link::Assigns { past_preamble(text, value) } else { value }))
}

/// A flag's argument in a list of YAML.
fn next_item(text: &[u8], at: usize) -> Option<(Link, usize)> {
    let dash = run_end(&text[..text.len().min(at + 80)], at, |byte| byte.is_ascii_whitespace());
    matches!(text[dash..], [b'-', b' ', first, ..] if first != b'-').then_some((Link::Argument, dash + 2))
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

/// A name and a value with only a space, or a few words of prose, between them.
fn spaced(text: &[u8], name: &Range<usize>, at: usize) -> Option<(Link, usize)> {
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
        || one_of!("for of on to should will i we you they that", said(&word))
        || matches!(text[word.clone()], [b'(' | b'[', ..]);
    for _ in 0..if has_subject { 6 } else { 1 } {
        let next = skip_spaces(text, word.end);
        let is_verb = one_of!("is was is: be", said(&word));
        match &text[word.clone()] {
            _ if is_verb && text.get(next..next + 4).is_some_and(|it| it.eq_ignore_ascii_case(b"now ")) => {
                return Some((Link::Verb, next + 4));
            }
            b"to" if is_announced => return Some((Link::Verb, next)),
            word if (is_verb || word == b"=") && !is_announced => return Some((Link::Verb, next)),
            [.., b':'] if has_subject || word.len() > 4 && text[word.clone()].ends_with(b"ed:") => {
                return Some((Link::Beside, next));
            }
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

/// `name="password" value="…"`, `name: PASSWORD` with `value: …` on the next line, and Terraform's `default`.
/// After a name in quotes, or in the object that it names, a few other fields, such as a type, may come first.
fn labelled_value(text: &[u8], mut at: usize, is_quoted: bool) -> Option<usize> {
    const MOST_FIELDS: usize = 3;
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

/// Skips what can stand between the sign and the value: a type, a constructor, a string's prefix, a line break.
fn past_preamble(text: &[u8], at: usize) -> usize {
    const WRAPPERS: [&str; 9] = [
        "Field(default=",
        "SecretStr(",
        "PASSWORD(",
        "String::from(",
        "Some(",
        "[]byte(",
        "Secret::new(",
        "Buffer.from(",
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
    let next_line =
        |from: usize| run_end(&text[..text.len().min(from + 80)], from, |byte| byte.is_ascii_whitespace());
    match text[at..] {
        // An anchor of YAML.
        [b'&', b'a'..=b'z', ..] if text[..at].ends_with(b": ") => {
            let end = run_end(near, at + 1, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            if text[end..].starts_with(b" ") { end + 1 } else { at }
        }
        [b'b' | b'r' | b'u' | b'@' | b'L' | b'N', b'"' | b'\'', ..] => at + 1,
        [b'|' | b'>', b'\n' | b'\r', ..] | [b'|' | b'>', b'-', b'\n' | b'\r', ..] => {
            let value = past_margin(text, next_line(at + 2));
            if text[value - 1].is_ascii_whitespace() && text[value - 1] != b'\n' { value } else { at }
        }
        [b'\n' | b'\r', ..] => {
            let value = next_line(at);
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
