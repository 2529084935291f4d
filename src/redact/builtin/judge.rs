//! Decides whether a value is a secret, given its name and how it is attached to that.
//!
//! A wrong mask destroys the user's text, so the less the syntax says, the more the value has to.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{
    names::{Class, is_capitals},
    stand_in::{NAME_WORDS, is_constant, is_expression, is_placeholder},
    texture::{digits, has_digit, has_letter, has_symbol, is_mixed_case, is_random, is_token_byte, oddness},
    words::{Words, one_of, words},
};

/// How a value is attached to its name, from the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `NAME=value` in capitals, as in an environment.
    Variable,
    /// Unquoted where code cannot stand: a query string, a connection string, a flag, a `.properties` file.
    Setting,
    /// A string literal.
    Literal,
    /// One plain word that is the rest of a line of YAML or of an INI file.
    Line,
    /// Unquoted, so code as likely as config.
    Bare,
    /// Only near the name: in prose, or as an argument.
    Mention,
}

/// Words with digits that are often said of passwords and keys.
const TECHNICAL_WORDS: Words = Words::new(
    "sha md base utf aes rsa argon pbkdf pkcs bcrypt scrypt oauth ed hs rs es ipv tls \
    http python int uint float bit bits byte bytes char chars character characters digit digits rfc iso ascii \
    latin win field input v u i x amd arm aarch ms px rem kb mb gb varchar string hash gcm cbc ctr encoded",
);

const GRAMMAR: Words =
    Words::new("a an the is are be to of for in on or and not no must should with at this that it as if");

/// A password as people make them under a policy: letters with digits or symbols.
fn is_composed(value: &str) -> bool {
    let inner = value.trim_end_matches(['?', '!', '*']).trim_start_matches(['*', '&']);
    let is_technical = value.len() < 20
        && words(value).next().is_some_and(|word| word.len() > 1 || value.len() < 8)
        && TECHNICAL_WORDS.has_every_word_of(
            value.trim_end_matches(|c: char| c.is_ascii_lowercase()).strip_suffix('-').unwrap_or(value),
        )
        || one_of!("argon2id argon2i pbkdf2-sha256", value);
    value.len() >= 6 && has_letter(value) && (has_digit(value) || has_symbol(inner)) && !is_technical
}

/// Letters in both cases, at random rather than as in `camelCase`.
fn is_scrambled(value: &str) -> bool {
    let is_word = |word: &str| word.len() > 1 && word[1..].bytes().all(|byte| byte.is_ascii_lowercase());
    value.len() >= 8 && is_mixed_case(value) && oddness(value) >= 0.3 && !words(value).all(is_word)
}

/// Several plain words, none of them one that a sentence would need.
fn is_passphrase(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b" -".contains(&byte))
        && words(value).count() >= 4
        && (words(value).count() >= 12 || !NAME_WORDS.has_any_word_of(value))
        && !GRAMMAR.has_any_word_of(value)
}

/// Words that end in a number, as in `Sommer 2024!`. A message would go on: `At least 8 characters`.
fn is_composed_phrase(value: &str) -> bool {
    value.rsplit(' ').next().is_some_and(has_digit)
        && (digits(value) >= 2 || value.len() >= 16 || value.ends_with('!'))
        && value.is_ascii()
        && !value.contains([':', '(', ',', '=', '{', '%'])
        && ![GRAMMAR, NAME_WORDS, TECHNICAL_WORDS]
            .iter()
            .any(|list| value.split(' ').any(|word| list.has(word)))
}

/// `color.primary.500` or `test-key-123`: words, and a short number apart from them.
fn is_numbered_name(value: &str) -> bool {
    value.split(['-', '_', '.']).all(|part| !has_digit(part) || part.len() <= 3 && !has_letter(part))
}

/// The digits in `f\u00fcr` make no password. Any foreign letter stands in for each such escape.
fn unescaped(value: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\+u[0-9a-fA-F]{4}").expect("the pattern is valid"));
    if value.as_bytes().contains(&b'\\') { ESCAPE.replace_all(value, "é") } else { Cow::Borrowed(value) }
}

pub fn is_secret(class: Class, form: Form, value: &str) -> bool {
    let value = &*unescaped(value);
    let is_chosen = matches!(class, Class::Password | Class::Pass | Class::Secret);
    let shortest = if is_chosen { 3 } else { 6 };
    value.len() >= shortest
        && if is_chosen { is_password(class, form, value) } else { is_token(class, form, value) }
        && !is_placeholder(value)
}

fn is_password(class: Class, form: Form, value: &str) -> bool {
    if value.contains(char::is_whitespace) {
        let is_jumble = oddness(value) >= 0.45 && value.len() >= 12 && value.is_ascii();
        let is_phrase = is_passphrase(value) || class == Class::Password && is_composed_phrase(value);
        return form == Form::Variable || form != Form::Mention && (is_phrase || is_jumble);
    }
    if matches!(form, Form::Bare | Form::Mention) && is_expression(value) {
        return false;
    }
    let is_pin = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_name = NAME_WORDS.has_any_word_of(value)
        && digits(value) < 2
        && !has_symbol(value.trim_start_matches('#'))
        && oddness(value) < 0.3;
    let is_letters = value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_strong = is_random(value)
        || !is_name && (is_composed(value) || is_passphrase(value) || is_letters && is_scrambled(value));
    let is_stock = value.len() < 10 && ["pass", "pw", "test"].iter().any(|word| value.contains(word));
    let is_word =
        value.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_lowercase()) && !is_name && !is_stock;
    let is_unmistakable = is_random(value) || is_strong && !value.contains(['-', '\\']);
    match (class, form) {
        (_, Form::Variable) => has_letter(value) || value.len() >= 4,
        (Class::Pass, Form::Mention) => false,
        // A short commit hash.
        (Class::Secret, Form::Mention)
            if value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
        {
            false
        }
        // In Kubernetes and Compose, `secret: name` refers to one.
        (Class::Secret, Form::Line) => is_unmistakable || is_word && value.len() >= 12,
        (_, Form::Line) => is_strong || is_pin || is_word && value.len() >= 6,
        (Class::Pass, _) | (Class::Secret, Form::Bare | Form::Mention) => is_unmistakable,
        (_, Form::Setting) => {
            let is_phrase = value.split('-').count() >= 3;
            is_strong
                || is_pin
                || (!is_name || is_phrase) && !value.contains(['.', '(', '[']) && value.len() >= 4
        }
        (_, Form::Literal) => {
            // A label, such as `Passwort`, has one capital at most.
            let is_phrase = is_letters && !is_name && words(value).count() > 1 && is_mixed_case(value);
            is_strong
                || is_pin
                || is_word && (class == Class::Password || value.len() >= 8)
                || is_phrase && class == Class::Password && value.len() >= 8
        }
        (_, Form::Bare | Form::Mention) => is_strong || is_pin,
    }
}

fn is_token(class: Class, form: Form, value: &str) -> bool {
    let is_plain = value.bytes().all(is_token_byte);
    match (class, form) {
        _ if value.contains(char::is_whitespace) || !value.is_ascii() || is_constant(value) => false,
        (Class::Hint | Class::Key, Form::Variable) => value.len() >= 16 && is_random(value),
        (Class::Hint | Class::Key, Form::Mention) => false,
        // Hashes, UUIDs and paths are the keys of caches and maps.
        (Class::Key, Form::Literal | Form::Bare)
            if value.contains(['.', ':', '-']) || !value.contains(|c: char| matches!(c, 'G'..='Z')) =>
        {
            false
        }
        (Class::Hint | Class::Key, _) => {
            value.len() >= 20 && is_plain && is_random(value) && oddness(value) >= 0.5
        }
        (_, Form::Variable) => value.len() >= 8 && has_letter(value) || is_composed(value),
        (_, Form::Bare | Form::Mention) => {
            let is_jumble =
                form == Form::Bare && has_digit(value) && is_scrambled(value) && oddness(value) >= 0.55;
            is_plain && is_random(value) && (value.len() >= 16 || is_jumble)
        }
        _ if is_random(value) => {
            is_plain
                || has_digit(value)
                    && oddness(value) >= 0.5
                    && !value.contains("]{")
                    && !value.contains("a-z")
        }
        _ => {
            is_plain
                && value.len() >= 10
                && digits(value) >= 3
                && is_composed(value)
                && !is_numbered_name(value)
        }
    }
}

/// Whether a secret is unusual enough to be masked wherever it appears, with no context.
pub fn is_distinctive(value: &str) -> bool {
    const COMMON: Words =
        Words::new("test admin root user abc qwerty localhost postgres mysql redis dev demo guest");
    let is_common =
        one_of!("administrator configuration authentication authorization confirmation elasticsearch", value)
            || (value.len() < 8 || digits(value) <= 2 && !has_symbol(value))
                && COMMON.has_every_word_of(value)
            || NAME_WORDS.has_every_word_of(value) && value.len() < 10;
    let own_words =
        || words(value).filter(|word| word.len() > 3 && !NAME_WORDS.has(word) && !COMMON.has(word));
    let is_long = value.len() >= 12
        && (!NAME_WORDS.has_any_word_of(value)
            || value.len() >= 20 && !value.contains('_')
            || own_words().count() >= 2 && !is_capitals(value));
    let is_number = value.len() >= 8 && !has_letter(value) && !"01234567890".contains(value);
    let is_foreign = value.len() >= 8 && !value.is_ascii();
    let is_jumble = value.len() >= 8 && has_letter(value) && oddness(value) >= 0.5;
    let is_word_and_more = value.len() >= 8 || words(value).next().is_some_and(|word| word.len() >= 6);
    (is_composed(value) && is_word_and_more || is_jumble || is_long || is_number || is_foreign)
        && !is_common
        && !is_placeholder(value)
}

/// `user:password`, as a value of `auth`.
pub fn is_login(value: &str) -> bool {
    value.split_once(':').is_some_and(|(user, password)| {
        user.bytes().all(|byte| byte.is_ascii_lowercase())
            && is_secret(Class::Password, Form::Mention, password)
    })
}

/// `user:password` in base64, as HTTP's basic scheme, Docker and npm write it.
pub fn is_basic_credential(value: &str) -> bool {
    use base64::{Engine, engine::general_purpose::STANDARD};
    value.len() >= 8
        && STANDARD
            .decode(value)
            .is_ok_and(|pair| pair.contains(&b':') && pair.iter().all(|byte| (b' '..=b'~').contains(byte)))
}
