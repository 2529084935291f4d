//! The JSON in a row, read leniently: a field that is missing or of another type costs only itself.

mod json;
mod parse;

use std::borrow::Cow;

use serde_json::Value;

pub use json::Json;
pub use parse::{lossy, parse, parse_stream, without_lone_surrogates};

use crate::model::{Block, Body, Extra, Time, Tokens, ToolKind, Usage, terminal};

/// A row's fields or, if it is not a JSON object, its text.
pub type Parsed<'a> = Result<Fields<'a>, String>;

impl<'a> From<Json<'a>> for Parsed<'a> {
    fn from(json: Json<'a>) -> Self {
        match json {
            Json::Object(fields) => Ok(fields),
            other => Err(other.into_value().to_string()),
        }
    }
}

/// An object whose fields are taken out one by one. What is left at the end is what we do not know.
#[derive(Debug, Default)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Fields<'a> {
    pub fn peek(&self, key: &str) -> &Json<'a> {
        self.0.iter().find(|(name, _)| name == key).map_or(&Json::Null, |(_, value)| value)
    }

    /// Supplies the `type` from a column, for rows that do not repeat it.
    pub fn or_of_type(mut self, kind: String) -> Self {
        if self.peek("type").is_null() {
            self.0.insert(0, ("type".into(), Json::Text(kind.into())));
        }
        self
    }

    fn take(&mut self, key: &str) -> Json<'a> {
        self.0.iter().position(|(name, _)| name == key).map_or(Json::Null, |at| self.0.remove(at).1)
    }

    pub fn discard(&mut self, keys: &[&str]) {
        self.0.retain(|(name, _)| !keys.contains(&&**name));
    }

    pub fn value(&mut self, key: &str) -> Value {
        self.take(key).into_value()
    }

    /// The field exactly as written; a value of another type as its JSON.
    pub fn verbatim(&mut self, key: &str) -> Cow<'a, str> {
        match self.take(key) {
            Json::Text(text) => text,
            Json::Null => Cow::Borrowed(""),
            other => other.into_value().to_string().into(),
        }
    }

    pub fn text(&mut self, key: &str) -> String {
        terminal::into_plain(self.verbatim(key).into_owned())
    }

    pub fn some_text(&mut self, key: &str) -> Option<String> {
        Some(self.text(key)).filter(|text| !text.is_empty())
    }

    /// What a program printed.
    pub fn output(&mut self, key: &str) -> String {
        terminal::into_screen(self.verbatim(key).into_owned())
    }

    /// What a tool of this kind gave back.
    pub fn output_of(&mut self, kind: ToolKind, key: &str) -> String {
        kind.readable(self.verbatim(key).into_owned())
    }

    pub fn flag(&mut self, key: &str) -> bool {
        self.take(key).is_true()
    }

    pub fn integer(&mut self, key: &str) -> Option<i64> {
        self.take(key).as_integer()
    }

    pub fn time(&mut self, key: &str) -> Option<Time> {
        self.integer(key).map(Time)
    }

    /// A value of another type stays where it is, and so is kept with the rest.
    pub fn object(&mut self, key: &str) -> Self {
        if self.peek(key).is_object() {
            Parsed::from(self.take(key)).unwrap_or_default()
        } else {
            Self::default()
        }
    }

    pub fn list(&mut self, key: &str) -> impl ExactSizeIterator<Item = Parsed<'a>> + use<'a> {
        let items = match self.take(key) {
            Json::List(items) => items,
            Json::Null => Vec::new(),
            lone => vec![lone],
        };
        items.into_iter().map(Parsed::from)
    }

    /// `cost` and `tokens`, which have one shape wherever they occur.
    pub fn usage(&mut self) -> Usage {
        let count = |json: &Json| json.as_integer().unwrap_or(0).max(0).unsigned_abs();
        let tokens = self.take("tokens");
        let tokens = Tokens {
            input: count(tokens.get("input")),
            output: count(tokens.get("output")),
            reasoning: count(tokens.get("reasoning")),
            cache_read: count(tokens.get("cache").get("read")),
            cache_write: count(tokens.get("cache").get("write")),
        };
        Usage { tokens, cost: self.value("cost").as_f64().unwrap_or(0.0) }
    }

    pub fn rest(self) -> Extra {
        let plain =
            |(key, value): (Cow<str>, Json)| (terminal::into_plain(key.into_owned()), value.into_value());
        self.0.into_iter().map(plain).collect()
    }

    /// A block with this body, which keeps the remaining fields.
    pub fn into_block(self, key: String, body: Body) -> Block {
        Block { extra: self.rest(), ..Block::new(key, body) }
    }

    /// A block for something of a type or shape that we do not know.
    pub fn into_unknown(self, key: String, kind: &str) -> Block {
        let kind = terminal::plain(kind).into_owned();
        Block::new(key, Body::Unknown { kind, data: Value::Object(self.rest()) })
    }
}
