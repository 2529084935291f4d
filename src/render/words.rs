//! Numbers, times and long texts, put briefly for people.

use jiff::tz::TimeZone;
use unicode_segmentation::UnicodeSegmentation;

use crate::model::{Role, Session, Status, Time, Tokens, Usage, terminal::one_line};

/// `1 line`, `2,500 lines`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// `512 B`, `11.4 kB`, `30.0 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..999_950 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `950`, `12.3k`, `4.5M`.
pub fn rough(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}B", number as f64 / 1e9),
    }
}

/// `$1,012.50`, and `$0.0028` where cents would say nothing. Nothing but 0 reads as 0.
pub fn dollars(cost: f64) -> String {
    let cents = (cost * 100.0).round() as u64;
    match cost {
        0.0001..0.1 => format!("${cost:.4}"),
        f64::MIN_POSITIVE..0.0001 => "<$0.0001".into(),
        _ => format!("${}.{:02}", grouped(cents / 100), cents % 100),
    }
}

/// `None` if tokens were used at no cost: OpenCode records 0 for a model whose price it does not know.
pub fn price(usage: Usage) -> Option<String> {
    (usage.cost > 0.0 || usage.tokens.total() == 0).then(|| dollars(usage.cost))
}

/// The [`price`], or else `unknown`.
pub fn cost(usage: Usage) -> String {
    price(usage).unwrap_or_else(|| "unknown".into())
}

/// The five kinds of token, by name.
pub fn kinds(tokens: Tokens) -> [(&'static str, u64); 5] {
    [
        ("input", tokens.input),
        ("output", tokens.output),
        ("reasoning", tokens.reasoning),
        ("cache read", tokens.cache_read),
        ("cache write", tokens.cache_write),
    ]
}

/// Each kind with its count, such as `2,000 input`.
pub fn counted_kinds(tokens: Tokens) -> [String; 5] {
    kinds(tokens).map(|(name, number)| format!("{} {name}", grouped(number)))
}

/// `2027-01-02 16:52`.
pub fn minute(time: Time, zone: &TimeZone) -> String {
    time.in_zone(zone).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn role(role: Role) -> &'static str {
    match role {
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::System => "system",
    }
}

/// What sets a conversation apart in a list. Most have nothing.
pub fn marks(session: &Session, status: Status) -> impl Iterator<Item = &'static str> {
    let marks = [
        session.deleted_at.map(|_| "deleted"),
        session.archived_at.map(|_| "archived"),
        (status != Status::Idle).then(|| status.as_str()),
    ];
    marks.into_iter().flatten()
}

/// The start of a text on one line, ending in `…` if it has more than `longest` characters.
pub fn excerpt(text: &str, longest: usize) -> String {
    // Room for the widest emoji in every place, so that a megabyte of text costs no more than a line.
    let text = text.trim();
    let start = &text[..text.floor_char_boundary(longest * 32)];
    let mut line = one_line(start);
    let end = if line.len() > longest { line.grapheme_indices(true).nth(longest) } else { None };
    if let Some(end) = end.map(|(end, _)| end).or((start.len() < text.len()).then_some(line.len())) {
        line.truncate(line[..end].trim_end().len());
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!([count(1, "line"), count(1_002_500, "line")], ["1 line", "1,002,500 lines"]);
        assert_eq!([size(999), size(11_393), size(999_999)], ["999 B", "11.4 kB", "1.0 MB"]);
        assert_eq!(
            [0.0, 0.000_04, 0.002_79, 0.999, 1234.5].map(dollars),
            ["$0.00", "<$0.0001", "$0.0028", "$1.00", "$1,234.50"]
        );
    }

    #[test]
    fn an_excerpt_is_one_line_of_whole_characters() {
        assert_eq!(excerpt(" one\n\ttwo ", 7), "one two");
        assert_eq!(excerpt("one two", 4), "one…");
        assert_eq!(excerpt("👨‍👩‍👧修复总价", 2), "👨‍👩‍👧修…");
    }
}
