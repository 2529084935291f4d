//! `capture`: turning the recording of provider requests on and off, and the recorder that the plugin starts.

use std::{
    env,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Exit, output};
use crate::{
    captures::{
        Recorder, health,
        plugin::{Invocation, Plugin},
    },
    render::words::count,
    settings::{Flags, Folders, Retention, Settings},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the plugin to OpenCode, so that each request is recorded with its secrets masked
    Install,
    /// Remove the plugin, and keep what was recorded
    Uninstall,
    /// Write one exchange, which the plugin sends to standard input
    #[command(hide = true)]
    Record,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    let folders = Folders::find()?;
    let (plugin, captures) = (Plugin::of(&folders), folders.captures());
    let told = match args.action {
        Action::Install => install(&plugin, flags)?,
        Action::Uninstall => uninstall(&plugin, &captures)?,
        Action::Record => {
            let outcome = record(&plugin, flags);
            health::note(&captures, &outcome);
            return outcome?.apply_when_due(&captures).map(|()| Exit::Done);
        }
    };
    if args.json {
        let (path, captures) = (plugin.path.to_string_lossy(), captures.to_string_lossy());
        output::json(&json!({"installed": plugin.is_installed(), "plugin": path, "captures": captures}))?;
    } else {
        writeln!(output::stdout(), "{told}")?;
    }
    Ok(Exit::Done)
}

fn install(plugin: &Plugin, flags: &Flags) -> Result<String> {
    let Settings { folders, capture, .. } = super::settings(flags)?;
    let mut args = vec!["capture".into(), "record".into()];
    if flags.config.is_some() {
        args.extend(["--config".into(), flags.config_file(&folders)]);
    }
    let program = env::current_exe().context("cannot tell where this program is")?;
    let env =
        ["XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name.into(), env::var(name).unwrap_or_default()));
    plugin.install(&Invocation { program, args, env: env.into() })?;
    Ok(format!(
        "Installed {}\n\
         Restart OpenCode. Its requests are then recorded, with secrets masked, in {}\n\
         {}. `opencode-autosave serve` shows them.",
        output::path(&plugin.path),
        output::path(&folders.captures()),
        limits(capture),
    ))
}

fn limits(Retention { keep_days, max_megabytes }: Retention) -> String {
    let days = format!("for {}", count(keep_days as usize, "day"));
    let size = if max_megabytes > 0 { format!(", up to {max_megabytes} MB") } else { String::new() };
    format!("They are kept {}{size}", if keep_days > 0 { &days } else { "at any age" })
}

fn uninstall(plugin: &Plugin, captures: &Path) -> Result<String> {
    let done = if plugin.uninstall()? { "Removed the plugin." } else { "The plugin was not installed." };
    let left = captures.exists().then(|| format!(" What was recorded stays in {}", output::path(captures)));
    Ok(format!("{done}{}", left.unwrap_or_default()))
}

/// Gives the limits that the captures are then to be held to.
fn record(plugin: &Plugin, flags: &Flags) -> Result<Retention> {
    let lines = Recorder::drain(io::stdin());
    let saver = super::saver(flags)?;
    let settings = &saver.settings;
    let wanted = |session: &str, directory: Option<&str>| {
        let is_excluded = directory.is_some_and(|directory| settings.exclude.covers(Path::new(directory)));
        // A running OpenCode keeps a plugin that has been removed.
        Ok(plugin.is_installed() && !is_excluded && !saver.keeps_out(session)?)
    };
    Recorder { settings, wanted: &wanted }.record(lines)?;
    Ok(settings.capture)
}
