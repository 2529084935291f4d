//! The command line: one module for each command, with its arguments and how it tells its result.

mod capture;
mod export;
mod forget;
mod list;
mod logging;
mod manual;
mod mcp;
mod output;
mod reading;
mod redact;
mod restore;
mod search;
mod secrets;
mod serve;
mod service;
mod show;
mod stats;
mod status;
mod sync;
mod verify;
mod watch;

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::{
    save::Saver,
    service::or_main_config,
    settings::{Flags, Settings},
};

#[derive(Parser)]
#[command(version, about, max_term_width = 110)]
#[command(
    after_help = "Start with `opencode-autosave service install`. With no command, it shows the status."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
    /// Log what is being done
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Save conversations as they happen, in the foreground
    Watch(watch::Args),
    /// Save whatever has changed, once
    Sync(sync::Args),
    /// Run `watch` as a user service
    Service(service::Args),
    /// Show whether it is running, where files go, and what is wrong
    Status(status::Args),
    /// List projects, or their conversations
    List(list::Args),
    /// Show one conversation's details, or its transcript
    Show(show::Args),
    /// Find text in every conversation
    Search(search::Args),
    /// Sum tokens and cost by day, project and model
    Stats(stats::Args),
    /// Write an offline HTML site and JSON
    Export(export::Args),
    /// List the secrets that were masked, so that you can rotate them
    Secrets(secrets::Args),
    /// Mask the secrets in standard input
    Redact(redact::Args),
    /// Check that the archive holds everything that OpenCode does
    Verify(verify::Args),
    /// Put conversations back into OpenCode
    Restore(restore::Args),
    /// Erase conversations from the archive and from every folder
    Forget(forget::Args),
    /// Browse conversations and provider requests in a browser
    Serve(serve::Args),
    /// Serve the archive to agents over MCP, on standard input and output
    Mcp(mcp::Args),
    /// Record what OpenCode sends to models
    Capture(capture::Args),
    /// Write man pages and shell completions
    #[command(hide = true)]
    Manual(manual::Args),
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// Partly done, or unhealthy.
    Partly = 1,
}

const COULD_NOT_RUN: u8 = 2;

impl Exit {
    fn done_if(is_done: bool) -> Self {
        if is_done { Self::Done } else { Self::Partly }
    }

    /// A reader that leaves early, as in `verify | head`, must not turn a verdict into success.
    fn after(self, print: impl FnOnce() -> Result<()>) -> Result<Self> {
        print().or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) }).map(|()| self)
    }
}

/// For a command that does not only read the archive.
fn settings(flags: &Flags) -> Result<Settings> {
    Settings::load(&or_main_config(flags)?)
}

fn saver(flags: &Flags) -> Result<Saver> {
    Saver::new(settings(flags)?)
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&error);
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn run(Cli { command, flags, verbose }: Cli) -> Result<Exit> {
    let log_file = match &command {
        Some(Command::Watch(args)) => args.log_file.as_deref(),
        _ => None,
    };
    logging::start(verbose, log_file)?;
    match command.unwrap_or_else(|| Command::Status(status::Args::default())) {
        Command::Watch(args) => watch::run(args, &flags),
        Command::Sync(args) => sync::run(args, &flags),
        Command::Service(args) => service::run(args, &flags),
        Command::Status(args) => status::run(args, &flags),
        Command::List(args) => list::run(args, &flags),
        Command::Show(args) => show::run(args, &flags),
        Command::Search(args) => search::run(args, &flags),
        Command::Stats(args) => stats::run(args, &flags),
        Command::Export(args) => export::run(args, &flags),
        Command::Secrets(args) => secrets::run(args, &flags),
        Command::Redact(args) => redact::run(args, &flags),
        Command::Verify(args) => verify::run(args, &flags),
        Command::Restore(args) => restore::run(args, &flags),
        Command::Forget(args) => forget::run(args, &flags),
        Command::Serve(args) => serve::run(args, &flags),
        Command::Mcp(args) => mcp::run(args, &flags),
        Command::Capture(args) => capture::run(args, &flags),
        Command::Manual(args) => manual::run(args),
    }
}

/// Whoever reads our output has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
