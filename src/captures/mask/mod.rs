//! Masks the secrets in a capture, and leaves its other bytes as they are.
//!
//! The redactor sees plain strings, and a capture hides text from it in three ways: split over the events of
//! a stream, in base64, and as JSON inside a string. Each is shown to it in the clear, together with the rest
//! of the capture so that a secret recognised in one place is masked in all, and then put back as it came.

mod stream;
#[cfg(test)]
mod tests;

use std::{
    borrow::Cow,
    path::Path,
    sync::{Arc, LazyLock},
};

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64};
use regex::Regex;
use serde_json::Value;
use stream::Stream;

use super::{Summary, json, part::data_url};
use crate::{
    opencode,
    redact::{Known, MASK_OPENING, Redactor, Rules},
    settings::Settings,
};

/// Some providers take the API key in the URL, where it need not look like one.
static CREDENTIAL_IN_QUERY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)([?&][a-z0-9_-]*(?:key|token|secret|password|signature|sig|credential|auth|code)=)[^&#\[][^&#]*";
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Masker {
    redactors: Vec<Redactor>,
    known: Arc<Known>,
}

impl Masker {
    /// Knows OpenCode's keys as they are now, and those of the project that `directory` is in.
    pub fn of(settings: &Settings, directory: Option<&str>) -> Self {
        let known = settings.credentials().known_at(directory.map(Path::new));
        Self { redactors: vec![Redactor::new(&settings.redact)], known }
    }

    /// Masks by these rules too.
    pub fn and(mut self, rules: &Rules) -> Self {
        self.redactors.push(Redactor::new(rules));
        self.redactors.dedup_by_key(|redactor| redactor.fingerprint());
        self
    }

    pub(super) fn fingerprint(&self) -> String {
        self.redactors.iter().map(|redactor| redactor.fingerprint().to_string()).collect()
    }

    fn json(&self, value: &mut Value) {
        self.redactors.iter().for_each(|redactor| redactor.json(value, &self.known));
    }

    pub fn text(&self, text: &str) -> String {
        let mut value = Value::from(text);
        self.json(&mut value);
        json::text(&value).to_owned()
    }

    /// A capture file, masked. One that is not JSON is masked as plain text.
    pub fn file(&self, bytes: Vec<u8>) -> Vec<u8> {
        let text = String::from_utf8_lossy(&bytes);
        let masked = match json::parse::<Value>(&text) {
            Ok(before) => {
                let mut after = before.clone();
                self.envelope(&mut after, false);
                json::patch(&text, &before, &after)
            }
            Err(_) => self.text(&text),
        };
        if masked == text { bytes } else { masked.into_bytes() }
    }

    pub(super) fn summary(&self, mut summary: Summary) -> Summary {
        let optional = [&mut summary.model, &mut summary.provider, &mut summary.purpose];
        let always = [&mut summary.endpoint, &mut summary.timestamp];
        for text in optional.into_iter().flatten().chain(always).chain(&mut summary.calls) {
            *text = self.text(text);
        }
        summary
    }

    /// If the response was `cut_short`, its last word goes too: half a secret cannot be recognised.
    pub(super) fn envelope(&self, envelope: &mut Value, cut_short: bool) {
        const RAW: &str = "/response/raw/text";
        let raw = envelope.pointer_mut(RAW).filter(|raw| raw.is_string()).map(Value::take);
        let stream = Stream::parse(raw.as_ref().map_or("", json::text));
        let mut whole = Value::Array(vec![envelope.take(), stream.unfold(cut_short)]);
        self.with_encoded_text(&mut whole);
        *envelope = whole[0].take();
        if let (Some(_), Some(place)) = (&raw, envelope.pointer_mut(RAW)) {
            *place = stream.fold(whole[1].take()).into();
        }
        if let Some(Value::String(url)) = envelope.get_mut("url") {
            *url = CREDENTIAL_IN_QUERY
                .replace_all(url, format!("${{1}}{MASK_OPENING}url-credential]"))
                .into_owned();
        }
    }

    fn with_encoded_text(&self, tree: &mut Value) {
        let mut encoded = Vec::new();
        for (place, (key, leaf)) in leaves(tree).into_iter().enumerate() {
            encoded.extend(
                leaf.as_str().and_then(|text| Encoded::decode(key, text)).map(|found| (place, found)),
            );
        }
        let clear = encoded.iter().map(|(_, found)| found.clear.clone()).collect();
        let mut whole = Value::Array(vec![tree.take(), clear]);
        self.json(&mut whole);
        *tree = whole[0].take();
        // Masking keeps the order and the number of leaves.
        let mut leaves = leaves(tree);
        for ((place, found), masked) in encoded.iter().zip(json::items(&whole[1])) {
            if let Some((_, leaf)) = leaves.get_mut(*place).filter(|_| *masked != found.clear) {
                **leaf = found.encode(masked).into();
            }
        }
    }
}

/// Every scalar, in order, with the key that it is under.
fn leaves(tree: &mut Value) -> Vec<(&str, &mut Value)> {
    fn collect<'a>(key: &'a str, value: &'a mut Value, found: &mut Vec<(&'a str, &'a mut Value)>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| collect(key, item, found)),
            Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| collect(key, value, found)),
            leaf => found.push((key, leaf)),
        }
    }
    let mut found = Vec::new();
    collect("", tree, &mut found);
    found
}

/// A string that holds text in another form.
struct Encoded {
    clear: Value,
    form: Form,
}

enum Form {
    /// After this prefix, which a `data:` URL has.
    Base64(String),
    /// As this document.
    Json(String),
}

impl Encoded {
    fn decode(key: &str, text: &str) -> Option<Self> {
        if text.starts_with('{') && text.contains('\\') {
            return Some(Self { clear: json::parse(text).ok()?, form: Form::Json(text.to_owned()) });
        }
        let bare = || ["data", "bytes", "file_data"].contains(&key).then_some(("", text));
        let (mime, payload) = data_url(text).or_else(bare)?;
        let bytes = opencode::from_base64(payload)?;
        let clear: Cow<str> = opencode::attached_text(mime, &bytes)?;
        Some(Self { clear: clear.into(), form: Form::Base64(text[..text.len() - payload.len()].to_owned()) })
    }

    fn encode(&self, masked: &Value) -> String {
        match &self.form {
            Form::Base64(prefix) => format!("{prefix}{}", BASE64.encode(json::text(masked))),
            Form::Json(original) => json::patch(original, &self.clear, masked),
        }
    }
}
