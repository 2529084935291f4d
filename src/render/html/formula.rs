//! Math in prose: telling it from prices, and turning it into MathML.

use std::{borrow::Cow, iter, ops::Range, sync::LazyLock};

use katex::{KatexContext, OutputFormat, Settings, StrictMode, StrictSetting};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::{Captures, Regex};

use crate::render::prose::{Patch, apply};

const LONGEST_FORMULA: usize = 10_000;

static KATEX: LazyLock<KatexContext> = LazyLock::new(KatexContext::default);
/// `\(…\)`; `\[ … \]`, whose space tells it from escaped brackets; and `$$…$$` within a paragraph.
static DELIMITED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\\((.+?)\\\)|\\\[(\s(?s:.+?))\\\]|\$\$((?:.|\n *[^\s$])+?(?:\n *)?)\$\$"));
static SHELL_GROUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ -[a-z]{3,} "));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^\\])%.*"));
/// A function's name, and the invisible operator that applies it.
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern("<mi>([A-Za-z]+)</mi><mo>\u{2061}</mo>"));
static STYLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#" style="[^"]*""#));
static LETTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"<mi mathvariant="(double-struck|script)">([A-Z])</mi>"#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Rewrites the delimiters that many models use to the dollars that the parser knows. A displayed formula goes
/// on one line, or a line of it such as `=` or `- b` would be read as a heading or a list.
pub fn with_dollars(text: &str) -> Cow<'_, str> {
    if ![r"\(", r"\[", "$$"].iter().any(|delimiter| text.contains(delimiter)) {
        return text.into();
    }
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
    });
    let (mut rewritten, mut done) = (String::with_capacity(text.len()), 0);
    for code in code.chain(iter::once(text.len()..text.len())) {
        let prose = &text[done..code.start];
        rewritten.extend([
            &DELIMITED.replace_all(prose, |found: &Captures| in_dollars(prose, found)),
            &text[code.clone()],
        ]);
        done = code.end;
    }
    rewritten.into()
}

fn in_dollars(text: &str, found: &Captures) -> String {
    match found.get(2).or(found.get(3)).map(|lines| lines.as_str()) {
        // A group of `sed` or of `find` keeps its backslashes.
        None if is_price(text, &found.get_match().range()) || SHELL_GROUP.is_match(&found[1]) => {
            found[0].replace('\\', r"\\")
        }
        None => format!("${}$", found[1].trim()),
        // In a quotation, each line begins with a `>` that is not the formula's.
        Some(lines) if !lines.contains('\n') || lines.contains("\n>") => format!("$${lines}$$"),
        Some(lines) => format!("$${}$$", COMMENT.replace_all(lines, "$1").replace(['\r', '\n'], " ")),
    }
}

/// Escapes the dollars of prices and variables, so that the Markdown between two of them is still read.
pub fn without_prices(text: &str, options: Options) -> Cow<'_, str> {
    if !text.contains('$') {
        return text.into();
    }
    let events = Parser::new_ext(text, options).into_offset_iter();
    let prices =
        events.filter(|(event, range)| matches!(event, Event::InlineMath(_)) && is_price(text, range));
    apply(text, prices.flat_map(|(_, range)| [range.start, range.end - 1].map(Patch::escape)).collect())
        .into()
}

/// In `$5-$10` and `$HOME/$USER` the second dollar opens something, where a formula's would close it.
pub fn is_price(text: &str, between_dollars: &Range<usize>) -> bool {
    let (before, after) = (&text[..between_dollars.start], &text[between_dollars.end..]);
    after.starts_with(|next: char| next.is_ascii_alphanumeric() || "{(".contains(next))
        || before.ends_with(|last: char| last.is_ascii_alphanumeric())
}

/// The formula as MathML or, if it is not one, as its source.
pub fn render(source: &str, is_display: bool) -> Markup {
    let dollars = if is_display { "$$" } else { "$" };
    mathml(source, is_display).unwrap_or_else(|| html! { code.formula { (dollars) (source) (dollars) } })
}

fn mathml(source: &str, display_mode: bool) -> Option<Markup> {
    if source.len() > LONGEST_FORMULA {
        return None;
    }
    let settings = Settings {
        display_mode,
        output: OutputFormat::Mathml,
        throw_on_error: true,
        strict: StrictSetting::Mode(StrictMode::Ignore),
        ..Settings::default()
    };
    let mathml = katex::render_to_string(&KATEX, source, &settings).ok()?;
    let mathml = STYLE.replace_all(&mathml, "");
    // Chromium would set `n \log n` as one word.
    let mathml = FUNCTION.replace_all(&mathml, r#"<mo lspace="0.17em" rspace="0.17em">$1</mo>"#);
    Some(PreEscaped(LETTER.replace_all(&mathml, styled_letter).into_owned()))
}

/// Chromium ignores `mathvariant`, and would show the reals as a plain R.
fn styled_letter(found: &Captures) -> String {
    let alphabet = if &found[1] == "script" {
        "𝒜ℬ𝒞𝒟ℰℱ𝒢ℋℐ𝒥𝒦ℒℳ𝒩𝒪𝒫𝒬ℛ𝒮𝒯𝒰𝒱𝒲𝒳𝒴𝒵"
    } else {
        "𝔸𝔹ℂ𝔻𝔼𝔽𝔾ℍ𝕀𝕁𝕂𝕃𝕄ℕ𝕆ℙℚℝ𝕊𝕋𝕌𝕍𝕎𝕏𝕐ℤ"
    };
    let letter = alphabet.chars().zip('A'..).find(|(_, plain)| found[2].starts_with(*plain));
    format!("<mi>{}</mi>", letter.map_or('?', |(styled, _)| styled))
}
