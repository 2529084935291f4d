//! `restore`: putting conversations back into OpenCode.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    Exit,
    output::{self, BOLD, Bar},
};
use crate::{
    model::terminal,
    opencode::import::Program,
    problem,
    render::words::{count, excerpt},
    restore::{LeftOut, Restored, restore},
    save::{Mode, Progress},
    settings::Flags,
};

#[derive(clap::Args)]
pub struct Args {
    /// Conversation ids, or any unique part of each
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// The OpenCode to restore into [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    opencode: Option<PathBuf>,
    /// The project's folder, if it has moved
    #[arg(long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    let saver = super::saver(flags)?;
    let catch_up = || saver.pass()?.catch_up(Mode::default(), &Bar::new("Saving"));
    catch_up()?;
    let mut ids = Vec::new();
    for part in &args.ids {
        let (_, id) = saver.archive.find_session(part)?;
        ids.extend(Some(id).filter(|id| !ids.contains(id)));
    }
    let [program, directory] =
        [&args.opencode, &args.directory].map(|path| Some(saver.settings.folders.expand(path.as_ref()?)));
    let opencode = Program::find(program.as_deref())?;

    let (mut restored, mut failed) = (Vec::new(), Vec::new());
    let bar = Bar::new("Restoring");
    bar.expect(ids.len());
    for id in &ids {
        match restore(&saver, &opencode, id, directory.as_deref())
            .with_context(|| format!("cannot restore {id}"))
        {
            Ok(one) => restored.push(one),
            Err(error) if ids.len() == 1 => return Err(error),
            Err(error) => failed.push((id, error)),
        }
        bar.advance();
    }
    drop(bar);
    // The transcripts stop saying that they were deleted.
    catch_up()?;
    Exit::done_if(failed.is_empty()).after(|| if args.json {
        let failed = failed.iter().map(|(id, error)| json!({"id": id, "error": problem::causes(error)}));
        output::json(
            &json!({"opencode": opencode.version, "restored": restored, "failed": failed.collect::<Vec<_>>()}),
        )
    } else {
        failed.iter().for_each(|(_, error)| output::error(error));
        restored.iter().try_for_each(|one| print(one, &opencode))
    })
}

fn print(restored: &Restored, opencode: &Program) -> Result<()> {
    let mut out = output::stdout();
    write!(out, "Restored \"{}\"", excerpt(&restored.title, 60))?;
    if restored.subagents > 0 {
        write!(out, " and {}", count(restored.subagents, "subagent"))?;
    }
    writeln!(out, " into OpenCode {}.", opencode.version)?;
    let LeftOut { undone_messages, signed_reasoning, unknown_parts } = restored.left_out;
    for (label, number, noun, why) in [
        ("Still masked", restored.masks, "secret", ""),
        ("Left out", undone_messages, "undone message", ""),
        (
            "Left out",
            signed_reasoning,
            "block",
            " of signed reasoning that a provider would no longer accept",
        ),
        ("Left out", unknown_parts, "part", " of a kind that this release cannot give back"),
    ] {
        if number > 0 {
            writeln!(out, "  {label}: {}{why}", count(number, noun))?;
        }
    }
    let command = restored.resume.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    Ok(writeln!(out, "  Resume it with: {BOLD}{}{BOLD:#}", terminal::plain(&command))?)
}

/// A word as it must be typed into a shell.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/_-.:@".contains(c) || c == std::path::MAIN_SEPARATOR;
    match word {
        _ if word.chars().all(is_plain) => word.to_owned(),
        _ if cfg!(windows) => format!("\"{word}\""),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
