//! Text that does not read as it is written: with colour codes or file names, in a JSON string, in a `data:` URL.

use std::{ops::Range, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use memchr::{memchr, memmem::Finder};
use regex::bytes::Regex;

use super::builtin::compile;

/// A text as it reads, which knows where each part of it was written.
#[derive(Default)]
pub struct Reading {
    pub text: String,
    cuts: Vec<Cut>,
}

/// Where a code was dropped, or an escape gave way to its character.
struct Cut {
    at: usize,
    is_character: bool,
    /// How far the written text is ahead after it.
    lead: usize,
}

impl Reading {
    /// Without colour codes, which `grep --color` puts in the middle of a key. `None` if it has none.
    pub fn uncoloured(written: &str) -> Option<Self> {
        static CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)"));
        memchr(0x1b, written.as_bytes())?;
        Some(Self::of(written, CODE.find_iter(written.as_bytes()).map(|code| (code.range(), None))))
    }

    /// Without the `file:12:` or `file-13-` that `grep -n` puts before each line, and so between a name and
    /// a value on the next. `None` unless it has several lines, and one of the first three has that.
    pub fn without_file_names(written: &str) -> Option<Self> {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?m)^[^\s:]*[./][^\s:]*?(?::\d+:|-\d+-)"));
        let bytes = written.as_bytes();
        let head = bytes[..memchr(b'\n', bytes).map(|_| bytes.len().min(1000))?].split(|&byte| byte == b'\n');
        let mut first_words = head.take(3).filter_map(|line| line.split(u8::is_ascii_whitespace).next());
        let places = || PLACE.find_iter(bytes).map(|place| (place.range(), None));
        first_words.any(|word| PLACE.is_match(word)).then(|| Self::of(written, places()))
    }

    /// The inside of a JSON string. What is no valid escape stays.
    pub fn unescaped(written: &str) -> Self {
        let mut from = 0;
        let escapes = std::iter::from_fn(|| {
            let start = from + memchr(b'\\', &written.as_bytes()[from..])?;
            let (character, length) = escape(&written[start + 1..]).unwrap_or(('\\', 0));
            from = start + 1 + length;
            Some((start..from, Some(character)))
        });
        Self::of(written, escapes)
    }

    fn of(written: &str, changes: impl Iterator<Item = (Range<usize>, Option<char>)>) -> Self {
        let (mut reading, mut from) = (Self::default(), 0);
        for (span, character) in changes {
            reading.text.push_str(&written[from..span.start]);
            let at = reading.text.len();
            reading.text.extend(character);
            reading.cuts.push(Cut {
                at,
                is_character: character.is_some(),
                lead: span.end - reading.text.len(),
            });
            from = span.end;
        }
        reading.text.push_str(&written[from..]);
        reading
    }

    /// Where a span was written: with its escapes whole, and without the codes on either side of it.
    pub fn written(&self, span: &Range<usize>) -> Range<usize> {
        let lead = |is_before: &dyn Fn(&Cut) -> bool| {
            self.cuts[..self.cuts.partition_point(is_before)].last().map_or(0, |cut| cut.lead)
        };
        span.start + lead(&|cut| (cut.at, cut.is_character) <= (span.start, false))
            ..span.end + lead(&|cut| cut.at < span.end)
    }
}

/// What follows a backslash: its character, and its length.
fn escape(rest: &str) -> Option<(char, usize)> {
    let character = match rest.bytes().next()? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        sign @ (b'"' | b'\\' | b'/') => sign.into(),
        b'u' => {
            let code = u32::from_str_radix(rest.get(1..5)?, 16).ok()?;
            return Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), 5));
        }
        _ => return None,
    };
    Some((character, 1))
}

/// The payloads of `data:` URLs that are text.
pub fn encoded_texts(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    static ENCODING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(";base64,"));
    ENCODING.find_iter(text.as_bytes()).filter_map(|at| {
        let start = at + ENCODING.needle().len();
        let length = text[start..]
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
            .count();
        // The first bytes of a picture are no text, so it is never decoded further.
        let decode = |length: usize| STANDARD.decode(&text[start..start + length / 4 * 4]).ok();
        decode(length.min(16)).filter(|head| head.utf8_chunks().count() == 1)?;
        Some((start..start + length, String::from_utf8(decode(length)?).ok()?))
    })
}
