//! Picking the keys out of each kind of file. A config or a `.env` that is half written still gives what it has.

use std::{env, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value};

use crate::redact::Known;

const LOGIN_KIND: &str = "opencode-credential";

/// `auth.json` and `mcp-auth.json`.
pub fn logins(text: &str, known: &mut Known) {
    for (name, entry) in &serde_json::from_str::<Map<_, _>>(text).unwrap_or_default() {
        login(name, entry, known);
    }
}

pub fn login(name: &str, login: &Value, known: &mut Known) {
    for (field, value) in login.as_object().into_iter().flatten() {
        let is_secret = match field.as_str() {
            // There, it is the name of a variable.
            "key" => login["type"] != "wellknown",
            "access" | "refresh" | "codeVerifier" => true,
            _ => Known::is_secret_name(field),
        };
        match value {
            Value::String(secret) if is_secret => known.insert(LOGIN_KIND, name, secret),
            nested => self::login(name, nested, known),
        }
    }
}

/// `opencode.json`, with comments or without.
pub fn config(text: &str, known: &mut Known) {
    known.insert_found_in(text);
    for (name, value) in members(text) {
        let from_environment = reference(&value, "{env:").and_then(|variable| env::var(variable).ok());
        known.insert_named(name, from_environment.as_ref().unwrap_or(&value));
    }
}

/// Each `{env:NAME}` in a config that this process has a value for.
pub fn variables_in_use(text: &str) -> Vec<&str> {
    let named = text.match_indices("{env:").filter_map(|(at, opening)| reference(&text[at..], opening));
    named.filter(|name| env::var_os(name).is_some()).collect()
}

/// Each `"apiKey": "{file:PATH}"` in a config, as its name and its path.
pub fn files_with_keys(text: &str) -> Vec<(String, String)> {
    if !text.contains("{file:") {
        return Vec::new();
    }
    let secret = members(text).filter(|(name, _)| Known::is_secret_name(name));
    secret
        .filter_map(|(name, value)| Some((name.to_owned(), reference(&value, "{file:")?.to_owned())))
        .collect()
}

fn reference<'a>(value: &'a str, opening: &str) -> Option<&'a str> {
    Some(value.split_once(opening)?.1.split_once('}')?.0)
}

/// The members that are strings, at any depth.
fn members(json: &str) -> impl Iterator<Item = (&str, String)> {
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""([A-Za-z0-9_.-]+)"[ \t]*:[ \t\r\n]*("(?:[^"\\\n]|\\.)*")"#)
            .expect("the pattern is valid")
    });
    MEMBER.captures_iter(json).filter_map(|member| {
        let (_, [name, value]) = member.extract();
        Some((name, serde_json::from_str(value).ok()?))
    })
}

pub fn dotenv(text: &str, known: &mut Known) {
    // This takes in the passwords inside URLs, and the keys that are commented out.
    known.insert_found_in(text);
    for line in text.split(['\n', '\r']) {
        let Some((name, value)) = line.split_once('=') else { continue };
        let name = name.split_whitespace().next_back().unwrap_or_default();
        for value in readings(value.trim()).iter().filter(|value| !Known::is_also_a_name(value, text)) {
            known.insert_named(name, value);
        }
    }
}

/// Loaders disagree on escapes and on where a comment starts, so a value may be either of two.
fn readings(value: &str) -> [String; 2] {
    let Some(quote) = value.chars().next().filter(|first| "\"'`".contains(*first)) else {
        let before = |comment| value.split(comment).next().unwrap_or_default().to_owned();
        return [before(" #"), before("#")];
    };
    let (mut written, mut unescaped) = (String::new(), String::new());
    let mut characters = value[1..].chars();
    while let Some(character) = characters.next().filter(|&character| character != quote) {
        let escaped = (character == '\\' && quote == '"').then(|| characters.next()).flatten();
        written.extend([character].into_iter().chain(escaped));
        unescaped.push(escaped.map_or(character, |escaped| if escaped == 'n' { '\n' } else { escaped }));
    }
    [written, unescaped]
}
