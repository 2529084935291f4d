//! `watch`: the daemon, in the foreground.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::{daemon, problem, service::or_main_config, settings::Flags};

#[derive(clap::Args)]
pub struct Args {
    /// Log to this file, which is kept small, instead of standard error
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    let outcome = or_main_config(flags).and_then(|flags| daemon::run(&flags));
    // Whoever gives a log file does not see standard error.
    if let (Err(error), Some(_)) = (&outcome, args.log_file) {
        tracing::error!("{}", problem::causes(error));
    }
    outcome.map(Exit::done_if)
}
