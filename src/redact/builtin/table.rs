//! Secrets that are named by the head of their column: in Markdown, in a database's output, in CSV.

use std::ops::Range;

use super::{
    judge::{self, Form},
    names::{self, Class},
    run_end, run_start,
    words::words,
};
use crate::redact::finding::{Finding, Source};

pub const KEYWORDS: [&str; 5] = ["password", "secret", "token", "_key", "api key"];
const SEPARATORS: [&str; 5] = ["|", "│", "\t", ",", ";"];
const LONGEST_HEAD: usize = 400;

/// Looks at the table that a keyword may head. Returns how far it read.
pub fn find(text: &str, hit: Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    let bytes = text.as_bytes();
    let separator = separator_around(bytes, &hit)?;
    let start = run_start(bytes, hit.start, LONGEST_HEAD, |byte| byte != b'\n');
    let mut end = run_end(bytes, hit.end, |byte| byte != b'\n');
    // Otherwise a line with bars is a row like any other, or an expression.
    let is_head = || !text[start..end].contains(' ') || text[end..].split('\n').nth(1).is_some_and(is_rule);
    if end - start >= LONGEST_HEAD
        || matches!(separator, "|" | "│" | ";") && !is_head()
        || text[start..end].contains(|sign| "=;{(".contains(sign) && !separator.contains(sign))
    {
        return Some(end);
    }
    let heads: Vec<_> = cells(text, start..end, separator).map(|cell| head(&text[cell])).collect();
    for line in text[end..].split('\n').skip(1) {
        let row = end + 1..end + 1 + line.len();
        if line.matches(separator).count() + 1 == heads.len() {
            for (cell, head) in cells(text, row.clone(), separator).zip(&heads) {
                if let Some((name, class)) = *head
                    && judge::is_secret(class, Form::Mention, &text[cell.clone()])
                {
                    found.push(Finding::new(cell, Source::Context, class.kind(), Some(name)));
                }
            }
        } else if !is_rule(line) {
            break;
        }
        end = row.end;
    }
    Some(end)
}

fn is_rule(line: &str) -> bool {
    line.contains("--") || line.contains("──")
}

/// The sign on either side of the cell that ends with a keyword. A comma with a space after it is code or prose.
fn separator_around(text: &[u8], hit: &Range<usize>) -> Option<&'static str> {
    let after = &text[run_end(text, hit.end, |byte| b" *`\"".contains(&byte))..];
    let is_in_cell = |byte: u8| byte.is_ascii_alphabetic() || b"_ *`\"".contains(&byte);
    let mut separators = SEPARATORS.into_iter();
    match after {
        [b'\n' | b'\r', ..] => {
            let before = &text[..run_start(text, hit.start, 32, is_in_cell)];
            separators.find(|separator| before.ends_with(separator.as_bytes()))
        }
        [b',' | b';', b' ' | b'\n' | b'\r', ..] => None,
        _ => separators.find(|separator| after.starts_with(separator.as_bytes())),
    }
}

/// A head that names a secret, in a few words.
fn head(name: &str) -> Option<(&str, Class)> {
    let class = names::classify(name).filter(|_| words(name).count() <= 3)?;
    Some((name, class))
}

/// What is in each cell of a line, without its padding and quotes.
fn cells(text: &str, line: Range<usize>, separator: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = line.start;
    text[line].split(separator).map(move |cell| {
        let is_padding = |sign: char| sign.is_whitespace() || "`\"'".contains(sign);
        let start = next + cell.len() - cell.trim_start_matches(is_padding).len();
        next += cell.len() + separator.len();
        start..start + cell.trim_matches(is_padding).len()
    })
}
