//! Finds secrets and masks them. No I/O.
//!
//! A secret is found in one of four ways: by the built-in rules (`builtin`), by the user's rules (`rules`),
//! by a value that we know or have learned (`known`, `values`), or because the archive masked it before (`earlier`).
//! Each gives findings in the raw text, and `scan` turns them into masks in one rewrite.

mod builtin;
mod disguises;
mod earlier;
mod finding;
mod json_text;
mod known;
mod rules;
mod scan;
mod stream;
mod strings;
#[cfg(test)]
mod tests;
mod tree;
mod values;

use std::{borrow::Cow, ops::Deref};

pub use earlier::Earlier;
pub use finding::MASK_OPENING;
pub use known::Known;
pub use rules::Rules;
use scan::Scanner;
pub use stream::Stream;
pub use strings::Parts;
use strings::Slot;
pub use values::Learned;

use crate::model::{Conversation, Digest, Mask};

/// Something that has been through the redactor. Only this module can make one.
#[derive(Clone, Debug, PartialEq)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Cheap to build: the built-in rules are shared, and each is compiled when its keyword first appears.
#[derive(Clone, Debug)]
pub struct Redactor {
    rules: Rules,
}

impl Redactor {
    pub fn new(rules: &Rules) -> Self {
        Self { rules: rules.clone() }
    }

    /// Changes when the user's rules or the built-in ones do.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(format!("{} {}", builtin::fingerprint(), self.rules.fingerprint()).as_bytes())
    }

    /// Masks the secrets in a text, bare repeats included, and changes nothing else.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let scanner = Scanner::new(&self.rules);
        let found = scanner.find(Slot::TEXT, text);
        let mut learned = values::Values::default();
        learned.learn(text, &found);
        let masked = scanner.with_learned(&learned).mask(Slot::TEXT, text, found, &mut Vec::new());
        masked.map_or(Cow::Borrowed(text), Cow::Owned)
    }

    /// Redacts bytes as they arrive. Those that are not UTF-8 pass through.
    pub fn stream<'a>(&'a self, known: &'a Known) -> Stream<'a> {
        Stream::new(Scanner::new(&self.rules).with_known(known))
    }

    /// Masks the secrets in every string and key. A value's key is its context.
    pub fn json(&self, value: &mut serde_json::Value, known: &Known) {
        tree::redact(Scanner::new(&self.rules).with_known(known), value, Earlier::default());
    }

    /// Redacts the raw views of one conversation tree, and returns them in the same order.
    ///
    /// A secret recognised anywhere in the tree is masked everywhere in it, and so is whatever `earlier`
    /// has masked, unless it is now allowed.
    pub fn conversation(
        &self,
        mut views: Vec<Conversation>,
        known: &Known,
        earlier: Earlier<'_>,
    ) -> (Vec<Redacted<Conversation>>, Learned) {
        let values = tree::redact(Scanner::new(&self.rules).with_known(known), &mut views, earlier);
        (views.into_iter().map(Redacted).collect(), Learned::new(values))
    }

    /// Applies today's rules to a stored message, session or whole conversation, and returns the masks that this
    /// added. A repeat is found only within what is given.
    pub fn scrub(&self, stored: &mut impl Parts, known: &Known) -> Vec<Mask> {
        tree::scrub(Scanner::new(&self.rules).with_known(known), stored)
    }
}
