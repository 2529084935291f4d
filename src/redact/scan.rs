//! Redacts one string: gathers what every source finds in it, and rewrites it once.

use super::{
    Known, Rules, builtin,
    disguises::{self, Reading},
    finding::{self, Finding, MASK_OPENING, Source},
    json_text,
    strings::{Role, Slot},
    values::Values,
};
use crate::model::Mask;

/// Providers sign or encrypt reasoning under these keys, and refuse to resume if a byte of it changes.
const OPAQUE_KEYS: [&str; 9] = [
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
    "encryptedContent",
    "reasoningEncryptedContent",
    "reasoningOpaque",
    "reasoning_opaque",
    "redactedData",
];

/// JSON in a string of JSON is common, and one more level happens.
const DEEPEST_DISGUISE: usize = 3;

/// Adds what it finds in a text, which stands in a slot.
type Find<'a> = dyn Fn(Slot<'_>, &str, &mut Vec<Finding>) + 'a;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rules: &'a Rules,
    known: Option<&'a Values>,
    learned: Option<&'a Values>,
    /// The masks that the text has already.
    standing: &'a [Mask],
}

impl<'a> Scanner<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, known: None, learned: None, standing: &[] }
    }

    pub fn with_known(self, known: &'a Known) -> Self {
        Self { known: Some(known.values()).filter(|values| !values.is_empty()), ..self }
    }

    pub fn with_learned(self, learned: &'a Values) -> Self {
        Self { learned: Some(learned).filter(|values| !values.is_empty()), ..self }
    }

    pub fn with_standing(self, standing: &'a [Mask]) -> Self {
        Self { standing, ..self }
    }

    /// What the rules and the known values find, in no order. Allocates only if that is something.
    pub fn find(&self, slot: Slot<'_>, text: &str) -> Vec<Finding> {
        self.search(slot, text, 0, &|slot, text, found| {
            if self.rules.builtin {
                builtin::find(text, (slot.role == Role::Value).then_some(slot.name), found);
                found.extend(builtin::answer::find(slot.command, text));
            }
            if let Some(known) = self.known {
                known.find(text, found);
            }
            self.rules.find(text, found);
        })
    }

    /// Adds the repeats of learned values to `found`, and merges it all.
    pub fn complete(&self, slot: Slot<'_>, text: &str, mut found: Vec<Finding>) -> Vec<Finding> {
        if let Some(learned) = self.learned {
            found.extend(self.search(slot, text, 0, &|_, text, found| learned.find(text, found)));
        }
        finding::merge(text, found)
    }

    /// The text with `found` and the repeats of learned values masked, or `None` if it has neither.
    pub fn mask(
        &self,
        slot: Slot<'_>,
        text: &str,
        found: Vec<Finding>,
        masks: &mut Vec<Mask>,
    ) -> Option<String> {
        let found = self.complete(slot, text, found);
        if found.is_empty() {
            return None;
        }
        let mut masked = String::with_capacity(text.len());
        let mut previous = 0..0;
        for Finding { span, mut mask, .. } in found {
            masked.push_str(&text[previous.end..span.start]);
            masked.push_str(&finding::marker(&mask));
            // A name is stored too, so it must not be, or hold, a secret itself.
            mask.name.take_if(|name| {
                let found = self.complete(Slot::TEXT, name, self.find(Slot::TEXT, name));
                !found.is_empty() || text[previous.clone()].contains(name.as_str())
            });
            masks.push(mask);
            previous = span;
        }
        masked.push_str(&text[previous.end..]);
        Some(masked)
    }

    /// Runs `find` on the text as it reads, and keeps the findings that should be masked.
    fn search(&self, slot: Slot<'_>, text: &str, depth: usize, find: &Find<'_>) -> Vec<Finding> {
        let mut found = Vec::new();
        let uncoloured = Reading::uncoloured(text);
        let plain = uncoloured.as_ref().map_or(text, |uncoloured| &uncoloured.text);
        find(slot, plain, &mut found);
        if depth < DEEPEST_DISGUISE {
            let search = |inside: &str| self.search(Slot::TEXT, inside, depth + 1, find);
            if let Some(lines) = Reading::without_file_names(plain) {
                let inside = search(&lines.text).into_iter();
                found.extend(inside.map(|it| Finding { span: lines.written(&it.span), ..it }));
            }
            json_text::revise(plain, &mut found, search);
            // A payload that holds a secret is masked whole.
            for (span, decoded) in disguises::encoded_texts(plain) {
                let inside = search(&decoded).pop();
                found.extend(inside.map(|it| Finding { span, source: it.source.max(Source::Learned), ..it }));
            }
        }
        if found.is_empty() {
            return found;
        }
        if is_opaque(slot, plain) {
            found.retain(|finding| finding.span.len() == plain.len());
        }
        let standing = self.standing_in(plain);
        found.retain(|Finding { span, source, mask }| {
            let allowed = *source != Source::User && self.rules.allows(&plain[span.clone()], mask);
            !allowed && !finding::covers(&standing, span)
        });
        if let Some(uncoloured) = &uncoloured {
            found.iter_mut().for_each(|finding| finding.span = uncoloured.written(&finding.span));
        }
        found
    }

    /// Where the text is masked already. Leaving that alone makes redaction idempotent.
    fn standing_in(&self, text: &str) -> Vec<Finding> {
        let mut spans = Vec::new();
        for (at, _) in text.match_indices(MASK_OPENING) {
            let kind = &text.as_bytes()[at + MASK_OPENING.len()..];
            let length =
                kind.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')).count();
            if kind.get(length) == Some(&b']') && builtin::is_kind_like(&kind[..length]) {
                spans.push(at..at + MASK_OPENING.len() + length + 1);
            }
        }
        let mut replacements = self.rules.fixed_replacements();
        replacements.extend(self.standing.iter().filter_map(|mask| mask.replacement.as_deref()));
        replacements.sort_unstable();
        replacements.dedup();
        for replacement in replacements {
            spans.extend(text.match_indices(replacement).map(|(at, _)| at..at + replacement.len()));
        }
        finding::merge(
            text,
            spans.into_iter().map(|span| Finding::new(span, Source::Earlier, "", None)).collect(),
        )
    }
}

fn is_opaque(slot: Slot<'_>, text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte);
    slot.role == Role::Value && OPAQUE_KEYS.contains(&slot.name) && text.bytes().all(is_base64)
}
