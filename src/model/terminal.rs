//! Text as a terminal would have shown it, with nothing left in it that a terminal would obey.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Regex, RegexBuilder};

/// Escape sequences (CSI, OSC, and the short ones), then lone control characters but for `\t`, `\n` and `\r`.
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \x1b \[ [0-?]* [\x20-/]* [@-~]
      | \x1b \] (?u:[^\x07\x1b\n])* (?: \x07 | \x1b\\ )
      | \x1b [\x20-/]* [0-~]
      | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f]
      | (?u:[\u{80}-\u{9f}])";
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
});

/// Removes colours and control characters, and ends every line with `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if is_plain(text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(CONTROLS.replace_all(text, "").replace("\r\n", "\n").replace('\r', "\n"))
}

/// Like [`plain`], for a program's output: a line that was redrawn after `\r` reads as it was drawn last.
pub fn into_screen(mut output: String) -> String {
    if is_plain(&output) {
        return output;
    }
    let stripped = CONTROLS.replace_all(&output, "").into_owned();
    // An output can be giant, so its room is used again.
    output.clear();
    for line in stripped.split('\n') {
        output.extend([line.rsplit('\r').find(|drawn| !drawn.is_empty()).unwrap_or(""), "\n"]);
    }
    output.pop();
    output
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
    fn typed_text_keeps_lines_that_end_in_a_carriage_return() {
        assert_eq!(plain("one\rtwo\r\nthree"), "one\ntwo\nthree");
    }
}
