//! Settings that have been parsed, so that only their names are in doubt.

use super::{
    extent::past_scheme,
    names::{self, Class},
    texture::{has_digit, has_symbol, is_random},
    words::{one_of, words},
};

/// A name ends in what its value is: `SHOP_KEY` is a key, and `AUTH_DOMAIN` a domain.
fn class_of(name: &str) -> Option<Class> {
    let is_telling = || words(name).last().is_some_and(|last| one_of!("key salt pepper", last));
    names::classify(name).filter(|&class| class != Class::Hint || is_telling())
}

pub fn is_secret_name(name: &str) -> bool {
    class_of(name).is_some()
}

pub fn is_password_name(name: &str) -> bool {
    class_of(name) == Some(Class::Password)
}

/// The kind of secret that a setting holds, and the part of its value that is secret.
pub fn secret_in_setting<'a>(name: &str, value: &'a str) -> Option<(&'static str, &'a str)> {
    let class = class_of(name)?;
    let value = &value[past_scheme(value, 0)..];
    // A key may as well be one of a cache or a queue, and those are words.
    let is_vague = matches!(class, Class::Hint | Class::Key);
    (!is_vague || !is_plain_words(value)).then_some((class.kind(), value))
}

fn is_plain_words(value: &str) -> bool {
    !has_digit(value) && !has_symbol(value) && !is_random(value)
}

/// For development, people give the user, the database and the password one name, often the project's own. To
/// mask that wherever it appears would ruin the conversation, and hide nothing.
pub fn is_also_a_name(value: &str, text: &str) -> bool {
    const MOST_TRIES: usize = 32;
    let names_something = |(at, _): (usize, &str)| {
        let last_word = names::before(text, at).and_then(|name| words(name).last());
        text[..at].ends_with("://")
            || last_word
                .is_some_and(|word| one_of!("user username login db database name host project", word))
    };
    !value.is_empty()
        && is_plain_words(value)
        && text.match_indices(value).take(MOST_TRIES).any(names_something)
}
