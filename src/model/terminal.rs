//! Text as a terminal would have shown it, with nothing left in it that a terminal would obey.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex, RegexBuilder};

/// Escape sequences (CSI, OSC, and the short ones), then the control characters that move no cursor.
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x)
        \x1b \[ [0-?]* [\x20-/]* [@-~]
      | \x1b \] (?u:[^\x07\x1b\n])* (?: \x07 | \x1b\\ )
      | \x1b [\x20-/]* [0-~]
      | [\x00-\x07\x0b\x0c\x0e-\x1f\x7f]
      | (?u:[\u{80}-\u{9f}])",
    )
});

/// What a progress bar sends in place of `\r`.
static LINE_START: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b\[[01]?G"));
static WITH_NUL: LazyLock<Regex> = LazyLock::new(|| compile(r"(?u:.*)\x00(?u:.*)"));

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// Words that a NUL kept apart stay apart, or a key would not be recognised. In UTF-16 it follows each letter.
fn without_controls(text: &str) -> String {
    let is_wide = |line: &str| line.matches('\0').count() * 3 > line.chars().count();
    let spaced = WITH_NUL
        .replace_all(text, |line: &Captures| line[0].replace('\0', if is_wide(&line[0]) { "" } else { " " }));
    CONTROLS.replace_all(&spaced, "").into_owned()
}

/// Removes colours and control characters, and ends every line with `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if is_plain(text) {
        return Cow::Borrowed(text);
    }
    let mut stripped = without_controls(text);
    stripped.retain(|character| character != '\x08');
    Cow::Owned(stripped.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Like [`plain`], for a program's output: a line that was redrawn after `\r` reads as it was drawn last.
pub fn into_screen(mut output: String) -> String {
    if is_plain(&output) {
        return output;
    }
    let stripped = without_controls(&LINE_START.replace_all(&output, "\r"));
    // An output can be giant, so its room is used again.
    output.clear();
    for line in stripped.split('\n') {
        let drawn = line.rsplit('\r').find(|drawn| !drawn.trim().is_empty()).or(line.split('\r').next());
        output.extend([&typed_over(drawn.unwrap_or_default()), "\n"]);
    }
    output.pop();
    output
}

/// What follows backspaces takes the place of what they passed, as in a spinner or a manual's bold letters.
fn typed_over(line: &str) -> Cow<'_, str> {
    if !line.contains('\x08') {
        return line.into();
    }
    let (mut cells, mut cursor) = (Vec::new(), 0_usize);
    for typed in line.chars() {
        if typed == '\x08' {
            cursor = cursor.saturating_sub(1);
        } else {
            cells.splice(cursor..cells.len().min(cursor + 1), [typed]);
            cursor += 1;
        }
    }
    cells.into_iter().collect()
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
            into_screen("\x1b[32mPASS\x1b[0m cart\n10%\r100%\r\ndone\x07\n".into()),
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
    fn what_nothing_was_drawn_over_stays() {
        assert_eq!(into_screen("all is well\x08\x08\x08\x08W\ndone\x1b[G ".into()), "all is Well\ndone");
    }

    #[test]
    fn a_nul_parts_words_but_not_the_letters_of_wide_text() {
        assert_eq!(plain("tar\0x\0z\0f\0backup.tgz\n1: w\0ï\0d\0e\0!\0"), "tar x z f backup.tgz\n1: wïde!");
    }

    #[test]
    fn typed_text_keeps_lines_that_end_in_a_carriage_return() {
        assert_eq!(plain("one\rtwo\r\nthree"), "one\ntwo\nthree");
    }
}
