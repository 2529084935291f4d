//! Secrets that are all of a command's output, and whose name is only in the command.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{
    compile,
    extent::JUDGED,
    judge::{self, Form},
    names,
};
use crate::redact::finding::{Finding, Source};

/// The ways to print one value by its name.
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?x) (?: (?:echo|printf) [^$|\n]* \$ (?:\{|env:)? | printenv \s+ | \bcat \s+ (?:\S*/)? \.?
        | \boutput \s+ (?:-raw \s+)? | config [:\s] get \s+ | \.(?:data|env)\. | environ \[["'] | -field[=\s]
        | --(?:name|secret|secret-id) [=\s] (?:\S*/)? ) ([\w-]+)"#,
    )
});

pub fn find(command: &str, output: &str) -> Option<Finding> {
    let word = output.trim_end();
    if command.is_empty() || !(1..=JUDGED).contains(&word.len()) || word.contains(char::is_whitespace) {
        return None;
    }
    QUESTION.captures_iter(command.as_bytes()).find_map(|asked| {
        let name = command.get(asked.get(1)?.range())?;
        let class = names::classify(name).filter(|&class| judge::is_secret(class, Form::Mention, word))?;
        Some(Finding::new(0..word.len(), Source::Context, class.kind(), Some(name)))
    })
}
