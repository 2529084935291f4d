//! Attached files: decoded, and told apart as text, which is redacted, or bytes, which cannot be.

use std::{borrow::Cow, collections::HashMap};

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::model::{Attachment, Content, Digest, terminal};

/// The bytes of the binary attachments read so far, each held once.
#[derive(Default)]
pub struct Files(pub HashMap<Digest, Vec<u8>>);

impl Files {
    /// An attachment given by address. Only a `data:` address has content; no other is ever opened.
    pub(super) fn at_url(&mut self, name: String, mime: String, url: &str) -> Attachment {
        let Some((header, payload)) = url.strip_prefix("data:").and_then(|rest| rest.split_once(',')) else {
            return Attachment { name, mime, content: Content::Link(terminal::plain(url).into_owned()) };
        };
        let declared = header.split(';').next().unwrap_or_default();
        let mime = if mime.is_empty() { terminal::one_line(declared) } else { mime };
        if header.ends_with(";base64") {
            self.in_base64(name, mime, payload)
        } else {
            self.of_bytes(name, mime, percent_encoding::percent_decode_str(payload).collect())
        }
    }

    pub(super) fn in_base64(&mut self, name: String, mime: String, encoded: &str) -> Attachment {
        match from_base64(encoded) {
            Some(bytes) => self.of_bytes(name, mime, bytes),
            None => {
                let content = Content::Text(terminal::plain(encoded).into_owned());
                Attachment { name, mime: "text/plain".to_owned(), content }
            }
        }
    }

    pub(super) fn of_bytes(&mut self, name: String, mime: String, bytes: Vec<u8>) -> Attachment {
        let mime = mime.to_ascii_lowercase();
        let content = if let Some(text) = attached_text(&mime, &bytes) {
            Content::Text(terminal::into_plain(text.into_owned()))
        } else {
            let (digest, size) = (Digest::of(&bytes), bytes.len() as u64);
            self.0.entry(digest).or_insert(bytes);
            Content::Binary { digest, size }
        };
        Attachment { name, mime, content }
    }
}

/// OpenCode also accepts it in lines, and in the alphabet of URLs.
pub fn from_base64(encoded: &str) -> Option<Vec<u8>> {
    let tidied = || encoded.split_whitespace().collect::<String>().replace('-', "+").replace('_', "/");
    STANDARD_PAD_INDIFFERENT.decode(encoded).or_else(|_| STANDARD_PAD_INDIFFERENT.decode(tidied())).ok()
}

/// The text of an attached file, if it is text. A `.env` file can arrive as `application/octet-stream`, so the
/// bytes have a say too.
pub fn attached_text<'a>(mime: &str, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
    let mime = mime.to_ascii_lowercase();
    let is_in_texts = |byte: &u8| !byte.is_ascii_control() || b"\t\n\r\x08\x0c\x1a\x1b".contains(byte);
    let encoding = match &*mime {
        it if it.starts_with("text/") || it.ends_with("xml") || it.ends_with("json") => UTF_8,
        it if it.starts_with("image/") || it == "application/pdf" => return None,
        _ if Encoding::for_bom(bytes).is_some()
            || str::from_utf8(bytes).is_ok_and(|it| !it.contains('\0')) =>
        {
            UTF_8
        }
        // It has a letter for nearly every byte, so text in another code page can be converted back.
        _ if bytes.iter().all(is_in_texts) => WINDOWS_1252,
        _ => return None,
    };
    Some(encoding.decode(bytes).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(mime: &str, bytes: &[u8]) -> Content {
        let url = format!("data:{mime};base64,{}", STANDARD_PAD_INDIFFERENT.encode(bytes));
        Files::default().at_url(String::new(), String::new(), &url).content
    }

    #[test]
    fn text_is_decoded_whatever_it_is_labelled() {
        let text = Content::Text("A=1\n".to_owned());
        assert_eq!(content("application/octet-stream", b"A=1\r\n"), text);
        assert_eq!(content("application/octet-stream", b"\xff\xfeA\0=\x001\0\n\0"), text);
        assert_eq!(
            content("application/octet-stream", b"\x1b[1m# caf\xe9\n"),
            Content::Text("# café\n".into())
        );
        assert_eq!(content("image/svg+xml", b"\xef\xbb\xbfA=1\n"), text);
    }

    #[test]
    fn base64_is_read_in_lines_and_in_either_alphabet() {
        let url = "data:IMAGE/PNG;base64,-_-_\r\n+/8\r\n";
        let picture = Files::default().at_url(String::new(), String::new(), url);
        assert!(picture.is_image());
        assert_eq!(picture.content, Content::Binary { digest: Digest::of(b"\xfb\xff\xbf\xfb\xff"), size: 5 });
    }

    #[test]
    fn a_pdf_stays_bytes_even_if_it_reads_as_text() {
        assert_eq!(
            content("application/pdf", b"%PDF\r"),
            Content::Binary { digest: Digest::of(b"%PDF\r"), size: 5 }
        );
    }
}
