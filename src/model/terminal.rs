//! Text as a terminal would have shown it, with nothing left in it that a terminal would obey.

use std::{borrow::Cow, mem, sync::LazyLock};

use regex::{Captures, Regex, RegexBuilder};

/// Escape sequences (CSI, OSC, and the short ones), then lone control characters but for `\t`, `\n` and `\r`.
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x)
        \x1b \[ [0-?]* [\x20-/]* [@-~]
      | \x1b \] (?u:[^\x07\x1b\n])* (?: \x07 | \x1b\\ )
      | \x1b [\x20-/]* [0-~]
      | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f]
      | (?u:[\u{80}-\u{9f}])",
    )
});

/// What a progress bar sends in place of `\r`.
static LINE_START: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b\[[01]?G"));
/// The NULs of UTF-16 that was read as bytes, or else those that stand between two words.
static NULS: LazyLock<Regex> = LazyLock::new(|| compile(r"(?<wide>(?:[\t-~]\x00){4,})|\x00+[\t\n\r ]?"));

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// Words that a NUL kept apart stay apart, or a key would not be recognised.
fn without_controls(text: &str) -> String {
    let spaced = NULS.replace_all(text, |nuls: &Captures| {
        match nuls[0].ends_with('\0') && nuls.name("wide").is_none() {
            true => " ".to_owned(),
            false => nuls[0].to_owned(),
        }
    });
    CONTROLS.replace_all(&spaced, "").into_owned()
}

/// Removes colours and control characters, and ends every line with `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if is_plain(text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(without_controls(text).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Like [`plain`], for a program's output: a line that was redrawn after `\r` reads as it was drawn last.
pub fn into_screen(mut output: String) -> String {
    if is_plain(&output) {
        return output;
    }
    let stripped = typed_over(&LINE_START.replace_all(&output, "\r"));
    // An output can be giant, so its room is used again.
    output.clear();
    for line in stripped.split('\n') {
        output.extend([line.rsplit('\r').find(|drawn| !drawn.is_empty()).unwrap_or(""), "\n"]);
    }
    output.pop();
    output
}

/// What follows backspaces takes the place of what they passed, as in a spinner or a manual's bold letters.
fn typed_over(output: &str) -> String {
    let mut pieces = output.split('\x08').map(without_controls);
    let (mut screen, mut passed) = (pieces.next().unwrap_or_default(), 0);
    for piece in pieces {
        passed += 1;
        if !piece.is_empty() {
            let line = screen.char_indices().rev().take_while(|(_, it)| !matches!(it, '\n' | '\r'));
            let cursor =
                line.take(mem::take(&mut passed)).last().filter(|_| !piece.starts_with(['\n', '\r']));
            screen.replace_range(cursor.map_or(screen.len(), |(at, _)| at).., &piece);
        }
    }
    screen
}

/// [`plain`], without copying text that needs nothing.
pub fn into_plain(text: String) -> String {
    if is_plain(&text) { text } else { plain(&text).into_owned() }
}

/// Plain text on one line, with single spaces between its words.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    plain(text).split_whitespace().for_each(|word| line.extend([word, " "]));
    line.pop();
    line
}

/// A cheap test that nearly all text passes. `0xc2` starts the C1 controls, among others.
fn is_plain(text: &str) -> bool {
    let suspect =
        |byte: u8| (byte < 0x20) & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
    // No early exit within a chunk, so that the compiler can use vector instructions.
    text.as_bytes().chunks(256).all(|chunk| !chunk.iter().fold(false, |found, &byte| found | suspect(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_as_it_did_on_the_terminal() {
        assert_eq!(
            into_screen("\x1b[32mPASS\x1b[0m cart\n10%\r100%\r\ndone\0\n".into()),
            "PASS cart\n100%\ndone\n"
        );
        assert_eq!(into_screen("\x1b]8;;http://a\x07link\x1b]8;;\x1b\\ \x1b(B£5\u{9b}".into()), "link £5");
    }

    #[test]
    fn what_was_drawn_over_is_gone() {
        let output = "10%\x1b[1G\x1b[0K100%\nN\x08NÄ\x08Ä _\x08x |\x1b[0m\x08/\x08ok\n10%\x08\x08\x0899%\x08\n\x08end\x08";
        assert_eq!(into_screen(output.into()), "100%\nNÄ x ok\n99%\nend");
    }

    #[test]
    fn a_nul_parts_words_but_not_the_letters_of_wide_text() {
        assert_eq!(plain("mysql\0-p\0x\0\0db\0\nsay: w\0i\0d\0e\0!\0"), "mysql -p x db\nsay: wide!");
    }

    #[test]
    fn typed_text_keeps_lines_that_end_in_a_carriage_return() {
        assert_eq!(plain("one\rtwo\r\nthree"), "one\ntwo\nthree");
    }
}
