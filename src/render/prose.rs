//! Lets the Markdown of a user or a model into the transcript, without letting it out of its place.
//!
//! The text keeps its own bytes, and is patched where it would reach further: an open fence is closed, headings
//! move below ours, HTML is escaped, images become links, and definitions of links and footnotes, which hold
//! for a whole document, become plain text. A patch can change how the rest is read, so the text is parsed
//! again until it needs none.

use std::{borrow::Cow, ops::Range};

use memchr::{memchr, memchr_iter, memchr2_iter, memchr3, memmem};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{model::terminal, redact::MASK_OPENING};

/// Text that still needs patches after this many is shown as code, which keeps the work linear.
const MOST_ROUNDS: usize = 6;
/// `#` is the title, and `##` a turn.
const OUR_HEADING_LEVELS: usize = 2;
/// Viewers differ over tables and math, and so over where code begins and ends. Text must be safe in each
/// reading. The first always applies, the others when the text has their character.
const READINGS: [(Option<u8>, Options); 3] = [
    (None, Options::ENABLE_TABLES.union(Options::ENABLE_MATH)),
    (Some(b'$'), Options::ENABLE_TABLES),
    (Some(b'|'), Options::empty()),
];

/// The text as it can be embedded, or `None` if it has to be shown as code.
pub fn contain(text: &str) -> Option<Cow<'_, str>> {
    let mut text = match terminal::plain(text) {
        Cow::Borrowed(plain) => Cow::from(without_blank_ends(plain)),
        Cow::Owned(plain) => without_blank_ends(&plain).to_owned().into(),
    };
    if is_harmless(&text) {
        return Some(text);
    }
    for round in 0..MOST_ROUNDS {
        let readings = READINGS
            .iter()
            .filter(|(sign, _)| sign.is_none_or(|sign| memchr(sign, text.as_bytes()).is_some()));
        // Headings move once. After that, only those that a patch has brought to light are too high.
        let mut found =
            readings.map(|(sign, options)| patches(&text, *options, round == 0 && sign.is_none()));
        match found.find(|patches| !patches.is_empty()) {
            Some(patches) => text = apply(&text, patches).into(),
            None => return Some(text),
        }
    }
    None
}

fn without_blank_ends(text: &str) -> &str {
    let blank = text.len() - text.trim_start().len();
    text[text[..blank].rfind('\n').map_or(0, |end| end + 1)..].trim_end()
}

/// Most prose has nothing that could start a tag, link, fence or heading, and needs no parser.
fn is_harmless(text: &str) -> bool {
    let bytes = text.as_bytes();
    let could_underline = |line: &str| line.trim_end().ends_with(['=', '-']);
    memchr3(b'<', b'[', b'#', bytes).is_none()
        && !["```", "~~~", "$$", "%%"].iter().any(|marker| text.contains(marker))
        && !text.lines().any(could_underline)
}

pub struct Patch {
    pub range: Range<usize>,
    pub with: Cow<'static, str>,
}

impl Patch {
    fn insert(at: usize, text: impl Into<Cow<'static, str>>) -> Self {
        Self { range: at..at, with: text.into() }
    }

    pub fn escape(at: usize) -> Self {
        Self::insert(at, "\\")
    }
}

/// Of two patches that overlap, the second waits for the next round.
pub fn apply(text: &str, mut patches: Vec<Patch>) -> String {
    patches.sort_by_key(|patch| patch.range.start);
    let (mut patched, mut done) = (String::with_capacity(text.len() + 4 * patches.len()), 0);
    for Patch { range, with } in patches {
        if let Some(kept) = text.get(done..range.start) {
            patched.extend([kept, &with]);
            done = range.end;
        }
    }
    patched + &text[done..]
}

/// What the parser made of one byte.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Markup,
    Text,
    Math,
    Code,
}

fn patches(text: &str, options: Options, move_headings: bool) -> Vec<Patch> {
    // The parser gets a copy with no tags, since that is how the text will read once they are escaped. The
    // copy goes on with a paragraph, which an open fence swallows.
    let tags: Vec<_> = memchr_iter(b'<', text.as_bytes())
        .filter(|&at| opens_tag(text, at) && !is_escaped(text, at))
        .collect();
    let copy =
        apply(text, tags.iter().map(|&at| Patch { range: at..at + 1, with: ",".into() }).collect()) + "\n\nx";

    let mut readings = vec![Reading::Markup; copy.len()];
    let (mut patches, mut in_code) = (Vec::new(), false);
    for (event, range) in Parser::new_ext(&copy, options).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                in_code = true;
                if matches!(kind, CodeBlockKind::Fenced(_)) && range.end == copy.len() {
                    patches.push(Patch::insert(
                        text.len(),
                        format!("\n{}", opening_fence(&copy[range.clone()])),
                    ));
                }
                readings[range].fill(Reading::Code);
            }
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Code(_) => {
                // A tag or a footnote that starts a later line would end the paragraph, and this code with it.
                let first_line = copy[range.clone()].find('\n').unwrap_or(range.len());
                readings[range.clone()].fill(Reading::Text);
                readings[range][..first_line].fill(Reading::Code);
            }
            Event::InlineMath(_) | Event::DisplayMath(_) => readings[range].fill(Reading::Math),
            Event::Text(_) if !in_code => readings[range].fill(Reading::Text),
            Event::Start(Tag::Heading { level, .. })
                if move_headings || level as usize <= OUR_HEADING_LEVELS =>
            {
                lower_heading(&copy, range, level as usize, &mut patches);
            }
            Event::Start(Tag::Image { .. }) => patches.push(image_to_link(text, range.start)),
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                patches.extend(link(text, range, link_type, &dest_url));
            }
            // What the parser takes for a tag, though we did not.
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                patches.extend(copy[range.clone()].find('<').map(|at| Patch::escape(range.start + at)));
            }
            _ => {}
        }
    }
    let is_live = |at: &usize| readings[*at] != Reading::Code && !is_escaped(text, *at);
    let places = |marker: &'static str| memmem::find_iter(text.as_bytes(), marker).filter(is_live);
    // A backslash would spoil a formula, where a space changes nothing.
    let disarm =
        |at| if readings[at] == Reading::Math { Patch::insert(at + 1, " ") } else { Patch::escape(at) };
    patches.extend(tags.into_iter().filter(is_live).map(disarm));
    patches.extend(definitions(text, &readings).map(Patch::escape));
    // Obsidian hides all that follows `%%`, and several viewers take all that follows a lone `$$` for math.
    patches.extend(places("%%").filter(|&at| readings[at] == Reading::Text).map(|at| Patch::escape(at + 1)));
    if places("$$").count() % 2 == 1 {
        patches.extend(places("$$").last().map(|at| Patch { range: at..at + 2, with: r"\$\$".into() }));
    }
    patches
}

/// Whether a `<` could start HTML, as opposed to an autolink or a comparison.
fn opens_tag(text: &str, at: usize) -> bool {
    let rest = &text[at + 1..];
    let after_name = rest.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || each == '-');
    let name_ends = after_name.chars().next().is_none_or(|next| next.is_whitespace() || "/>".contains(next));
    rest.starts_with(['/', '!', '?'])
        || (rest.starts_with(|first: char| first.is_ascii_alphabetic()) && name_ends)
}

fn is_escaped(text: &str, at: usize) -> bool {
    text.as_bytes()[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn opening_fence(block: &str) -> &str {
    let block = block.trim_start();
    let mark = if block.starts_with('~') { '~' } else { '`' };
    &block[..block.len() - block.trim_start_matches(mark).len()]
}

fn lower_heading(text: &str, range: Range<usize>, level: usize, patches: &mut Vec<Patch>) {
    let heading = text[range.clone()].trim_end_matches([' ', '\t', '\n']);
    let lowered = (level + OUR_HEADING_LEVELS).min(6);
    match heading.rsplit_once('\n') {
        None if lowered == level => {}
        None => patches
            .extend(heading.find('#').map(|at| Patch::insert(range.start + at, "#".repeat(lowered - level)))),
        Some((title, _)) if !title.contains('\n') => {
            patches.push(Patch::insert(range.start, "#".repeat(lowered) + " "));
            patches.push(Patch {
                range: range.start + title.len()..range.start + heading.len(),
                with: "".into(),
            });
        }
        // Several lines over a row of dashes are seldom meant as a heading.
        Some((lines, underline)) => {
            patches.extend(
                underline.find(['=', '-']).map(|at| Patch::escape(range.start + lines.len() + 1 + at)),
            );
        }
    }
}

fn image_to_link(text: &str, at: usize) -> Patch {
    if text[..at].ends_with('!') || text[at + 1..].starts_with(MASK_OPENING) {
        Patch::escape(at)
    } else if text[at..].starts_with("![](") {
        Patch { range: at..at + 2, with: "[image".into() }
    } else {
        Patch { range: at..at + 1, with: "".into() }
    }
}

/// Disarms a link that would run code or eat a mask's brackets, and spells out one whose definition is going.
fn link(text: &str, range: Range<usize>, kind: LinkType, address: &str) -> Option<Patch> {
    let source = text.get(range.clone())?;
    let scheme = address.split_once(':').unwrap_or_default().0.trim();
    let runs_code = ["javascript", "vbscript", "data"].iter().any(|known| known.eq_ignore_ascii_case(scheme));
    let is_plain = !address.contains(|each: char| each.is_whitespace() || "()<>\\`|".contains(each));
    let label = match kind {
        LinkType::Inline | LinkType::Autolink if runs_code || source.starts_with(MASK_OPENING) => {
            return Some(Patch::escape(range.start));
        }
        _ if runs_code || !is_plain || source.contains(MASK_OPENING) => return None,
        LinkType::Reference => range.start + source.rfind('[')?..range.end,
        LinkType::Collapsed if source.ends_with("[]") => range.end - 2..range.end,
        LinkType::Collapsed if text[range.end..].starts_with("[]") => range.end..range.end + 2,
        LinkType::Shortcut => range.end..range.end,
        _ => return None,
    };
    Some(Patch { range: label, with: format!("({address})").into() })
}

/// The colons that make `[label]: address` and `[^label]: note` definitions.
fn definitions(text: &str, readings: &[Reading]) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let mut is_footnote = false;
    memchr2_iter(b'[', b']', bytes).filter_map(move |at| {
        if bytes[at] == b'[' {
            is_footnote |= bytes.get(at + 1) == Some(&b'^');
            return None;
        }
        let is_footnote = !is_escaped(text, at) && std::mem::take(&mut is_footnote);
        let colon = (bytes.get(at + 1) == Some(&b':')).then(|| readings[at + 1])?;
        (colon == Reading::Markup || (colon == Reading::Text && is_footnote)).then_some(at + 1)
    })
}
