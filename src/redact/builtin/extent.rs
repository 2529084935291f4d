//! Where a named value ends, in quotes or out of them.

use std::ops::Range;

use super::{
    judge::Form,
    link::{Link, past_margin, quote, skip_spaces},
    names::{self, Class, Name},
    run_end, run_start, stand_in, texture,
    words::{Words, one_of},
};

/// A longer value is masked up to its end all the same, but judged by this much of it.
pub const JUDGED: usize = 256;
/// What may stand between `Authorization:` and the credential.
const SCHEMES: Words =
    Words::new("bearer basic token bot apikey api-key key ssws splunk negotiate ntlm oauth jwt dpop");

/// What is often run with a variable set before it.
const COMMANDS: Words = Words::new(
    "npm npx pnpm yarn bun deno node python pytest uv cargo go mvn gradle dotnet bundle rails php make just \
    docker kubectl terraform psql mysql sudo bash sh run",
);

/// Where the value that starts at `at` ends, and how firmly it is attached to its name.
pub fn value(text: &str, name: &Name<'_>, link: Link, at: usize) -> Option<(Range<usize>, Form)> {
    let bytes = text.as_bytes();
    if link == Link::Element {
        let end = run_end(bytes, at, |byte| byte != b'<' && byte != b'\n');
        return bytes[end..].starts_with(b"</").then_some((at..end, Form::Literal));
    }
    if let Some(length) = quote(&bytes[at..]) {
        let form = match link {
            Link::Beside => Form::Mention,
            Link::Tight if name.is_variable() => Form::Variable,
            Link::Argument => Form::Setting,
            _ => Form::Literal,
        };
        let inside = quoted(bytes, at, length);
        let is_closed = bytes[inside.end..].starts_with(&bytes[at..at + length]);
        // In `"password: " + x` and in `f("PASSWORD=")`, the quote ends a string.
        let closes = match bytes[at + length..] {
            [b')' | b']' | b',' | b';', ..] => !is_closed || name.follows == bytes[at] && link == Link::Tight,
            [next, ..] => next.is_ascii_whitespace(),
            [] => false,
        };
        let is_command = bytes[at] == b'`' && form == Form::Variable && bytes[inside.clone()].contains(&b' ');
        return (!closes && !is_command).then_some((inside, form));
    }
    // After `$PASSWORD` a flag or another setting may follow, and after a file's name a line's number.
    let number = run_end(bytes, at, |byte| byte.is_ascii_digit());
    let setting = run_end(bytes, at, |byte| byte.is_ascii_lowercase() || byte == b'_');
    if link == Link::Beside
        && (bytes[at..].starts_with(b"-") || setting > at + 3 && bytes.get(setting) == Some(&b'='))
        || name.follows == b'/' && number > at && bytes.get(number) == Some(&b':')
        || is_in_minified_code(bytes, name)
    {
        return None;
    }
    let at = past_scheme(text, at);
    let word = at..run_end(&bytes[..bytes.len().min(at + JUDGED)], at, |byte| byte > b' ');
    let ends_line = matches!(bytes[skip_spaces(bytes, word.end)..], [] | [b'\n' | b'\r' | b'#', ..]);
    let form = unquoted_form(bytes, name, link, &bytes[word.clone()], ends_line);
    if form == Form::Variable
        && let Some(end) = passphrase_end(text, at)
    {
        return Some((at..end, form));
    }
    let is_whole = ends_line
        && !matches!(link, Link::Verb | Link::Beside | Link::Fallback)
        && b"\n\t +-:".contains(&name.follows)
        && !bytes[..name.span.start].ends_with(b", ");
    let mut span = unquoted(bytes, name, word, is_whole);
    if span.len() + 4 >= JUDGED {
        span.end = run_end(bytes, span.end, texture::is_token_byte);
    }
    let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    let is_code = matches!(bytes[span.end..], [b',' | b')', ..]) || stand_in::is_call(&text[span.clone()]);
    Some((span, if is_code && form != Form::Mention { Form::Bare } else { form }))
}

fn unquoted_form(text: &[u8], name: &Name<'_>, link: Link, word: &[u8], ends_line: bool) -> Form {
    let before = &text[..name.span.start];
    let is_argument = b"(,".contains(&name.follows)
        || before.ends_with(b", ")
        || before.ends_with(b"  ") && !name.is_variable();
    // The last field of an object in code looks the same, but for how the line before it ends.
    let is_yaml = || {
        let previous = before[before.len().saturating_sub(160)..].trim_ascii_end();
        ends_line
            && text[name.span.end..].starts_with(b": ")
            && (name.follows == b'\n' || before.ends_with(b"  ") || before.ends_with(b"\n "))
            && !matches!(previous, [.., b',' | b'{' | b'(' | b';'])
            && word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let is_ini = || ends_line && text[name.span.end..].starts_with(b" = ") && is_in_section(before);
    match link {
        Link::Tight if is_argument || name.text.starts_with("self.") || name.text.starts_with("this.") => {
            Form::Bare
        }
        Link::Tight if name.is_variable() => Form::Variable,
        Link::Tight => Form::Setting,
        Link::Argument if text[name.span.start] != b'-' => Form::Setting,
        Link::Assigns if name.is_variable() && is_yaml() => Form::Setting,
        Link::Assigns if matches!(name.class, Class::Password | Class::Secret) && (is_yaml() || is_ini()) => {
            Form::Line
        }
        Link::Assigns | Link::Argument | Link::Verb => Form::Bare,
        Link::Fallback | Link::Element => Form::Literal,
        Link::Beside => Form::Mention,
    }
}

/// There, whatever has no quotes is code.
fn is_in_minified_code(text: &[u8], name: &Name<'_>) -> bool {
    const REACH: usize = 120;
    if !b",;{)".contains(&name.follows) {
        return false;
    }
    let is_in_line = |byte| byte != b'\n';
    let end = run_end(&text[..text.len().min(name.span.end + REACH)], name.span.end, is_in_line);
    let around = &text[run_start(text, name.span.start, REACH, is_in_line)..end];
    let count = |signs: &[u8]| around.iter().filter(|byte| signs.contains(byte)).count();
    around.len() > REACH && count(b" ") <= 8 && count(b"()") >= 4
}

/// Whether one of the last lines is a heading such as `[client]`, perhaps after its number.
fn is_in_section(before: &[u8]) -> bool {
    before[before.len().saturating_sub(240)..].split(|&byte| byte == b'\n').any(|line| {
        let margin = past_margin(line, skip_spaces(line, 0));
        matches!(line[margin..].trim_ascii_end(), [b'[', name @ .., b']'] if name.iter().all(|&byte| names::is_name_byte(byte)))
    })
}

/// The end of the line, if it is several plain words and no command: `env` prints a passphrase without quotes.
fn passphrase_end(text: &str, at: usize) -> Option<usize> {
    let bytes = &text.as_bytes()[..text.len().min(at + JUDGED)];
    let end = run_end(bytes, at, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    let ends_line = matches!(text.as_bytes()[end..], [] | [b'\n' | b'\r', ..]);
    let (first, rest) = text.get(at..end)?.trim_end().split_once(' ')?;
    let is_word = !first.is_empty() && !texture::has_digit(first) && !texture::is_random(first);
    let is_sentence = rest.split_once(' ').is_none_or(|(second, _)| one_of!("is in to and for or", second));
    (ends_line && is_word && !is_sentence && !COMMANDS.has_any_word_of(rest)).then_some(end)
}

/// The inside of the string that opens at `at`. One that is never closed ends with its line.
fn quoted(text: &[u8], at: usize, quote: usize) -> Range<usize> {
    let mark = &text[at..at + quote];
    let start = match text[at..].starts_with(&mark.repeat(3)) {
        // A line break straight after three quotes is no part of the string.
        true => past_margin(text, run_end(text, at + 3 * quote, |byte| byte == b'\r' || byte == b'\n')),
        false => at + quote,
    };
    let mut end = start;
    while end < text.len() && !matches!(text[end], b'\r' | b'\n') && !text[end..].starts_with(mark) {
        end += if text[end] == b'\\' && quote == 1 && text.get(end + 1).is_some_and(u8::is_ascii_graphic) {
            2
        } else {
            1
        };
    }
    start..end
}

/// The part of `word` that is the value. If the word is all that is left of a line, most signs belong to it.
fn unquoted(text: &[u8], name: &Name<'_>, word: Range<usize>, is_whole: bool) -> Range<usize> {
    let starts_pair = |at: usize| {
        let end = run_end(&text[..word.end.min(at + 32)], at, |byte| {
            byte.is_ascii_alphabetic() || b"_-".contains(&byte)
        });
        end > at + 2 && (text.get(end) == Some(&b'=') || end == word.end && !is_whole && text[at - 1] != b'&')
    };
    let ends = |at: usize| match text[at] {
        b'&' if b"?&".contains(&name.follows) => true,
        b';' if name.follows == b';' => true,
        b'}' if name.follows == b'{' => true,
        b'&' | b';' | b',' => starts_pair(at + 1),
        b'\\' => {
            !is_whole && matches!(text[at + 1..], [b'n' | b'r' | b'"', ..])
                || matches!(text[at + 1..], [b'n', b'A'..=b'Z', b'A'..=b'Z', ..])
        }
        b'"' | b'\'' | b'`' => !is_whole || at + 2 >= word.end,
        b'%' => text[at..].starts_with(b"%26") && text[name.span.end] == b'%',
        b'<' => text[at + 1..].starts_with(b"/"),
        0x80.. => !is_whole && at > word.start && text[at] >= 0xe2,
        _ => false,
    };
    let end = word.clone().find(|&at| ends(at)).unwrap_or(word.end);
    let trailing: &[u8] = if is_whole { b",;" } else { b",;.:)]}" };
    let end = run_start(text, end, end - word.start, |byte| trailing.contains(&byte));
    // `f(password=x)` closes a bracket that the value did not open.
    let plain = run_end(&text[..end], word.start, names::is_name_byte);
    let closes = plain < end && text[plain..end].iter().all(|byte| b")]}".contains(byte));
    word.start..if closes && !name.is_variable() { plain } else { end }
}

pub fn past_scheme(text: &str, at: usize) -> usize {
    let end = run_end(text.as_bytes(), at, |byte| byte.is_ascii_alphabetic() || byte == b'-');
    let is_scheme =
        text.as_bytes().get(end) == Some(&b' ') && text.get(at..end).is_some_and(|word| SCHEMES.has(word));
    // OpenSSL writes `pass:PASSWORD`.
    if is_scheme || text.get(at..=end) == Some("pass:") { end + 1 } else { at }
}
