//! What an edit changed, as a diff.

use std::borrow::Cow;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Fact, Item, tools::Input};
use crate::model::Tool;

/// Longer texts are shown as replaced whole. A deadline would make the same edit look different at each save.
const MOST_LINES_COMPARED: usize = 4000;

pub(super) fn input(tool: &Tool) -> Option<Input<'_>> {
    let replacement = tool.argument("oldString").zip(tool.argument("newString"));
    let (diff, taken): (Cow<str>, &[&str]) = match (tool.argument("patchText"), replacement) {
        (Some(patch), _) => (patch.into(), &["patchText"]),
        (None, Some((old, new))) if tool.diff.is_empty() => {
            (compare(old, new).into(), &["oldString", "newString"])
        }
        (None, Some(_)) => (without_banner(&tool.diff).into(), &["oldString", "newString"]),
        (None, None) if tool.diff.is_empty() => return None,
        (None, None) => (without_banner(&tool.diff).into(), &[]),
    };
    let subject =
        tool.argument("patchText").map(patched_files).filter(|files| !files.is_empty()).map(Cow::from);
    Some(Input { subject, fact: Some(changes(&diff)), items: vec![Item::code(None, "diff", diff)], taken })
}

fn compare(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut diff = String::new();
    let mut add = |sign: &str, lines: &[&str]| diff.extend(lines.iter().flat_map(|line| [sign, *line, "\n"]));
    if old.len() + new.len() > MOST_LINES_COMPARED {
        add("-", &old);
        add("+", &new);
        return diff;
    }
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if step.tag() == DiffTag::Equal {
            add(" ", &old[step.old_range()]);
        } else {
            add("-", &old[step.old_range()]);
            add("+", &new[step.new_range()]);
        }
    }
    diff
}

/// OpenCode opens a diff with four lines that name the file, which the call does already.
fn without_banner(diff: &str) -> &str {
    let is_of_one_file = diff.starts_with("Index: ") && !diff.contains("\nIndex: ");
    diff.find("\n@@").filter(|_| is_of_one_file).map_or(diff, |end| &diff[end + 1..])
}

fn changes(diff: &str) -> Fact {
    let (mut added, mut removed, mut lines) = (0, 0, diff.lines().peekable());
    while let Some(line) = lines.next() {
        // A pair of `---` and `+++` lines names a file. Alone, such a line is a change like any other.
        if !line.starts_with("--- ") || lines.next_if(|next| next.starts_with("+++ ")).is_none() {
            added += usize::from(line.starts_with('+'));
            removed += usize::from(line.starts_with('-'));
        }
    }
    Fact::Changes { added, removed }
}

/// The names in lines such as `*** Update File: src/cart.js`.
fn patched_files(patch: &str) -> String {
    let paths = patch.lines().filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1));
    paths.filter_map(|path| path.rsplit(['/', '\\']).next()).collect::<Vec<_>>().join(", ")
}
