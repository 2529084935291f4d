//! Private keys, however they are wrapped, numbered, escaped or cut off.
//!
//! The body is followed as a chain of long runs of base64, whatever stands between them: line numbers, diff
//! signs, quotes, `\n`. One mask covers it, and the `BEGIN` and `END` lines stay.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{run_end, run_start, texture};
use crate::redact::finding::{Finding, Source};

#[derive(Clone, Copy, PartialEq)]
pub enum Landmark {
    Begin,
    End,
    /// PuTTY's header for the private half.
    Putty,
    /// How the encoding of a key starts, for one that has lost its `BEGIN` line.
    Body,
    /// A whole PEM file in base64, as in a kubeconfig.
    Encoded,
}

pub const LANDMARKS: [(&str, Landmark); 13] = [
    ("BEGIN ", Landmark::Begin),
    ("-END ", Landmark::End),
    ("Private-Lines:", Landmark::Putty),
    ("b3BlbnNzaC1rZXktdjE", Landmark::Body),
    ("IBADANBgkqhkiG9w0BAQEFAAS", Landmark::Body),
    ("IBAAKCA", Landmark::Body),
    ("IBAAKBgQ", Landmark::Body),
    ("MC4CAQAwBQYDK2V", Landmark::Body),
    ("MHcCAQEEI", Landmark::Body),
    ("AgEAMBMGByqGSM49", Landmark::Body),
    ("LS0tLS1CRUdJTi", Landmark::Encoded),
    ("0tLS0tQkVHSU4g", Landmark::Encoded),
    ("tLS0tLUJFR0lOI", Landmark::Encoded),
];

pub const KIND: &str = "private-key";
/// Lines of a key are 64 to 76 characters long, unless something has wrapped them again.
const LONG_RUN: usize = 24;
/// No file name or id in the margin is this long.
const FULL_LINE: usize = 60;
/// Room for a file name and a line number between two lines, or for headers before the first.
const LONGEST_GAP: usize = 240;
const MOST_HEADER_LINES: usize = 6;

/// Looks at a landmark. `read` is how far this rule has read. Returns how far it has now.
pub fn find(
    text: &str,
    landmark: Landmark,
    hit: Range<usize>,
    read: usize,
    found: &mut Vec<Finding>,
) -> Option<usize> {
    let bytes = text.as_bytes();
    let span = match landmark {
        Landmark::Begin if bytes[..hit.start].trim_ascii_end().ends_with(b"---") => {
            body(text, label_end(bytes, hit.end)?)
        }
        Landmark::Begin => None,
        Landmark::End => label_end(bytes, hit.end).and_then(|_| tail(text, read, hit.start)),
        Landmark::Putty => body(text, hit.end),
        Landmark::Body => {
            let start = run_start(bytes, hit.start, 8, is_base64);
            let start = (start..=hit.start)
                .find(|&at| matches!(bytes[at], b'M' | b'b') && super::starts_word(bytes, at))?;
            body(text, start)
        }
        Landmark::Encoded => {
            let end = run_end(bytes, hit.start, |byte| is_base64(byte) && byte != b'=');
            let start = run_start(bytes, hit.start, hit.start - read, |byte| is_base64(byte) && byte != b'=');
            if !encodes_key(&bytes[start..end]) {
                return Some(end);
            }
            body(text, start)
        }
    }?;
    let end = span.end.max(hit.end);
    found.push(Finding::new(span, Source::Format, KIND, None));
    Some(end)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

fn is_private(label: &[u8]) -> bool {
    ["PRIVATE KEY", "SECRET KEY", "Static key"]
        .iter()
        .any(|words| memchr::memmem::find(label, words.as_bytes()).is_some())
}

/// The end of `RSA PRIVATE KEY-----`, if that is the kind of label at `at`.
fn label_end(text: &[u8], at: usize) -> Option<usize> {
    let end =
        run_end(&text[..text.len().min(at + 48)], at, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    (is_private(&text[at..end]) && text[end..].starts_with(b"---"))
        .then(|| end + text[end..].iter().take(5).take_while(|&&byte| byte == b'-').count())
}

fn encodes_key(run: &[u8]) -> bool {
    STANDARD.decode(&run[..run.len() / 4 * 4]).is_ok_and(|decoded| is_private(&decoded))
}

/// The runs of base64 from `at` on, up to the next `----`, each with the line breaks since the one before.
fn runs(text: &[u8], mut at: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    std::iter::from_fn(move || {
        // A string in code may have both a `\n` and a real break at the end of each line.
        let (from, mut breaks, mut escaped) = (at, 0, 0);
        loop {
            let (length, is_escaped_break) = match text[at..] {
                [] | [b'-', b'-', b'-', b'-', ..] => return None,
                _ if at - from > LONGEST_GAP => return None,
                [b'\\', letter @ (b'n' | b'r' | b't'), ..] => (2, letter == b'n'),
                [b'%', b'0', b'A', ..] => (3, true),
                // The sign of a diff, or of joined strings.
                [b'+', next, ..] if !is_base64(next) => (1, false),
                [byte, ..] if is_base64(byte) => break,
                _ => (1, false),
            };
            breaks += usize::from(text[at] == b'\n');
            escaped += usize::from(is_escaped_break);
            at += length;
        }
        let start = at;
        // JSON may escape a slash.
        while text.get(at).is_some_and(|&byte| is_base64(byte)) || text[at..].starts_with(b"\\/") {
            at += 1;
        }
        Some((start..at, breaks.max(escaped)))
    })
}

fn is_key_line(run: &str) -> bool {
    run.len() >= LONG_RUN && texture::oddness(run) >= 0.3
}

fn is_piece(text: &str, run: &Range<usize>) -> bool {
    run.len() >= 8 && texture::oddness(&text[run.clone()]) >= 0.4
}

/// The lines of a body that was found. Shown apart from its start and its end, they have no landmark.
pub fn lines(body: &str) -> impl Iterator<Item = &str> {
    runs(body.as_bytes(), 0)
        .map(|(run, _)| body[run].trim_start_matches('+'))
        .filter(|line| line.len() >= FULL_LINE && is_key_line(line))
}

/// The body that follows `from`.
fn body(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut long: Option<Range<usize>> = None;
    // The words since the last long run, each with how many lines later it is. A short last line is among them.
    let (mut short, mut line) = (Vec::new(), 0);
    // How many words, such as those of a file name, stand before each line, and how many breaks come between two.
    let (mut margin, mut spacing) = (0, 1);
    for (run, breaks) in runs(bytes, from) {
        line += breaks;
        let (last, most_lines) = long.as_ref().map_or((from, MOST_HEADER_LINES), |long| (long.end, 2));
        if run.start - last > LONGEST_GAP || line > most_lines {
            break;
        }
        if is_key_line(&text[run.clone()]) {
            let is_first = long.is_none();
            long =
                Some(long.or_else(|| pieces(text, &short)).map_or(run.start, |before| before.start)..run.end);
            margin = short.drain(..).filter(|&(_, at)| at == line).count();
            (spacing, line) = (if is_first { 1 } else { line }, 0);
        } else if !bytes[run.clone()].iter().all(|byte| byte.is_ascii_digit() || *byte == b'+') {
            short.push((run, line));
        }
    }
    let Some(mut span) = long else { return pieces(text, &short) };
    // The last line is one word, on the same line or the next. PGP adds a checksum after it.
    for line in 0..=2 {
        let words: Vec<_> = short.iter().filter(|&&(_, at)| at == line).map(|(run, _)| run).collect();
        let is_padded =
            |run: &Range<usize>| run.len() >= 4 && (bytes[run.end - 1] == b'=' || bytes[run.start] == b'=');
        let is_alone = line == 0 && words.len() == 1 || line == spacing && words.len() == margin + 1;
        // A note may follow where the key was cut off.
        let cut = words.get(margin).filter(|run| {
            line == spacing && is_piece(text, run) && texture::is_mixed_case(&text[(**run).clone()])
        });
        if let Some(last) = words.last().filter(|run| is_alone || is_padded(run)).or(cut) {
            span.end = last.end;
        }
    }
    // The sign of a diff stays, so that the diff is still one.
    span.start +=
        usize::from(bytes[span.start] == b'+' && bytes[..from].ends_with(b"-") && is_added_line(bytes, from));
    Some(span)
}

/// The start of a key that was cut off within its first line, or shortened.
fn pieces(text: &str, words: &[(Range<usize>, usize)]) -> Option<Range<usize>> {
    let mut words = words.iter().map(|(run, _)| run);
    let first = words.next().filter(|&run| is_piece(text, run) || text[run.clone()].starts_with("MII"))?;
    Some(first.start..words.take_while(|run| is_piece(text, run)).last().unwrap_or(first).end)
}

fn is_added_line(text: &[u8], at: usize) -> bool {
    text[run_start(text, at, 64, |byte| byte != b'\n')] == b'+'
}

/// The body before an `END` line, for a key whose start was cut off.
fn tail(text: &str, read: usize, end: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = run_start(bytes, end, 8, |byte| byte == b'-');
    let mut first = None;
    let mut edge = at;
    while at > read && edge - at <= LONGEST_GAP / 2 && !bytes[..at].ends_with(b"----") {
        let start = run_start(bytes, at, at - read, is_base64);
        if start < at && is_key_line(&text[start..at]) {
            (first, edge) =
                (Some(start + usize::from(bytes[..start].ends_with(b"\\") && bytes[start] == b'n')), start);
        }
        at = start.min(at - 1);
    }
    body(text, first?)
}
