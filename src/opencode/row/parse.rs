//! From a row's bytes to its fields. Invalid UTF-8 and half an emoji cost one character each.

use std::{
    io::{self, BufRead, BufReader, Cursor, Read, Seek},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde::de::DeserializeSeed;
use serde_json::Deserializer;

use super::{
    Parsed,
    json::{Json, Position},
};
use crate::model::terminal;

const PIECE: usize = 64 << 10;

pub fn parse(bytes: &[u8]) -> Parsed<'_> {
    let clean = str::from_utf8(bytes).ok().and_then(|text| whole(Deserializer::from_str(text)).ok());
    let json = clean.or_else(|| whole(Deserializer::from_reader(Mended::new(bytes))).ok());
    json.map_or_else(|| Err(terminal::into_plain(lossy(bytes.to_vec()))), Parsed::from)
}

/// Parses a row of any size without holding its text beside its fields.
pub fn parse_stream(mut row: impl Read + Seek) -> io::Result<Parsed<'static>> {
    if let Ok(json) = whole(Deserializer::from_reader(BufReader::with_capacity(PIECE, &mut row))) {
        return Ok(json.into());
    }
    row.rewind()?;
    if let Ok(json) = whole(Deserializer::from_reader(Mended::new(BufReader::new(&mut row)))) {
        return Ok(json.into());
    }
    let mut bytes = Vec::new();
    row.rewind()?;
    row.read_to_end(&mut bytes)?;
    Ok(Err(terminal::into_plain(lossy(bytes))))
}

fn whole<'a>(mut parser: Deserializer<impl serde_json::de::Read<'a>>) -> serde_json::Result<Json<'a>> {
    let json = Position::Row.deserialize(&mut parser)?;
    parser.end().map(|()| json)
}

/// Copies nothing if the bytes are valid.
pub fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// JavaScript writes half of an emoji as `\ud83d` when it cuts a string, and JSON parsers refuse that.
pub fn without_lone_surrogates(json: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"(\\\\|{pair})|\\u[dD][89a-fA-F][[:xdigit:]]{{2}}"))
            .expect("the pattern is valid")
    });
    let mend = |found: &Captures| found.get(1).map_or("\u{fffd}", |whole| whole.as_str()).to_owned();
    ESCAPE.replace_all(json, mend).into_owned()
}

/// JSON as a parser accepts it, mended a piece at a time.
struct Mended<R> {
    source: R,
    piece: Cursor<String>,
}

impl<R: BufRead> Mended<R> {
    fn new(source: R) -> BufReader<Self> {
        BufReader::new(Self { source, piece: Cursor::default() })
    }
}

impl<R: BufRead> Read for Mended<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            let mut bytes = Vec::new();
            self.source.by_ref().take(PIECE as u64).read_to_end(&mut bytes)?;
            // No character and no escape goes on past a space.
            self.source.read_until(b' ', &mut bytes)?;
            let text = encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0;
            self.piece = Cursor::new(without_lone_surrogates(&text));
        }
        self.piece.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_and_invalid_bytes_cost_one_character_each() {
        let text = b"a\\ud83d b\xff \\ud83d\\ude00 \\\\ud83d \\ude00\\u0007".repeat(PIECE / 8);
        let row = [b"\xef\xbb\xbf{\"text\": \"", &text[..], b"\"}"].concat();
        let expected = "a\u{fffd} b\u{fffd} 😀 \\ud83d \u{fffd}".repeat(PIECE / 8);
        assert!(parse(&row).unwrap().text("text") == expected);
        assert!(parse_stream(Cursor::new(&row)).unwrap().unwrap().text("text") == expected);
    }

    #[test]
    fn what_is_not_an_object_is_kept_as_text() {
        assert_eq!(parse(b"{\"text\": \"cut").unwrap_err(), "{\"text\": \"cut");
        assert_eq!(parse(b"{} {}").unwrap_err(), "{} {}");
        assert_eq!(parse_stream(Cursor::new("[1]")).unwrap().unwrap_err(), "[1]");
    }

    #[test]
    fn bulk_is_left_out_only_where_opencode_puts_it() {
        let input = r#""input":{"summary":{"diffs":1},"state":{"metadata":{"preview":2}}}"#;
        let row = format!(r#"{{"content":[{{"state":{{{input},"metadata":{{"preview":3,"exit":4}}}}}}]}}"#);
        let kept = Json::Object(parse(row.as_bytes()).unwrap()).into_value();
        assert_eq!(kept.to_string(), row.replace(r#""preview":3,"#, ""));
    }
}
