//! `forget`: erasing conversations, after asking.

use std::io::Write;

use anyhow::{Result, ensure};

use super::{
    Exit,
    output::{self, Bar},
};
use crate::{
    render::words::{count, excerpt},
    save::{Forgotten, Mode, Saver},
    settings::Flags,
};

#[derive(clap::Args)]
pub struct Args {
    /// Conversation ids, or any unique part of each
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    let saver = super::saver(flags)?;
    // A conversation can be forgotten before it was ever saved, and its forks must be known.
    saver.pass()?.catch_up(Mode::default(), &Bar::new("Saving"))?;
    let mut conversations = Vec::new();
    let gone = saver.archive.forgotten()?;
    for part in &args.ids {
        if gone.contains(part) {
            writeln!(anstream::stderr(), "{part} is already forgotten.")?;
            continue;
        }
        let (session, conversation) = saver.archive.find_session(part)?;
        ensure!(session == conversation, "{session} is a subagent; to erase it, forget {conversation}");
        conversations.extend(Some(conversation).filter(|id| !conversations.contains(id)));
    }
    if !args.yes && !conversations.is_empty() && !is_confirmed(&saver, &conversations)? {
        writeln!(anstream::stderr(), "Nothing was erased.")?;
        return Ok(Exit::Partly);
    }
    let (forgotten, problem) = saver.pass()?.forget(&conversations)?;
    output::problems(problem.as_slice());
    let is_gone = forgotten
        .iter()
        .all(|it| it.edited_files.is_empty() && it.missing_folders.is_empty() && it.forks.is_empty());
    Exit::done_if(is_gone && problem.is_none()).after(|| match args.json {
        true => output::json(&serde_json::json!({ "forgotten": forgotten })),
        false => forgotten.iter().try_for_each(print),
    })
}

fn is_confirmed(saver: &Saver, conversations: &[String]) -> Result<bool> {
    for id in conversations {
        let summary = saver.archive.saved(id)?.unwrap_or_default().summary;
        let (title, messages) = (excerpt(&summary.session.title, 50), count(summary.messages, "message"));
        writeln!(anstream::stderr(), "{id}  {title} ({messages})")?;
    }
    let what = count(conversations.len(), "conversation");
    output::confirm(&format!("Erase {what} from the archive and from every folder, for good?"))
}

fn print(Forgotten { sessions, edited_files, missing_folders, forks }: &Forgotten) -> Result<()> {
    let mut out = output::stdout();
    let subagents = match sessions.len() - 1 {
        0 => String::new(),
        subagents => format!(" and {}", count(subagents, "subagent")),
    };
    writeln!(out, "Forgot {}{subagents}. OpenCode's own copy, if it has one, is untouched.", sessions[0])?;
    for path in edited_files {
        writeln!(out, "  Left, as it is not as we wrote it: {}", output::path(path))?;
    }
    for folder in missing_folders {
        writeln!(
            out,
            "  Not found; if it was moved or unmounted, delete the copy in it: {}",
            output::path(folder)
        )?;
    }
    for fork in forks {
        writeln!(out, "  Left, with the messages that they share through a fork: {fork}")?;
    }
    Ok(())
}
