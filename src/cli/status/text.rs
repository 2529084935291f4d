//! The status, for people.

use std::{io::Write, path::Path};

use anyhow::Result;

use super::{
    Status,
    running::{Daemon, Life},
    saving::{Saving, Source},
};
use crate::{
    cli::output::{self, BAD, BOLD, DIM, DOUBTFUL, GOOD},
    model::{Iso, Time, terminal},
    opencode::Layout,
    problem::Problem,
    render::words::{count, excerpt, size},
    service::Installed,
};

const PROBLEMS_SHOWN: usize = 10;

/// A label, and its lines.
type Row = (&'static str, Vec<String>);

pub fn print(status: &Status) -> Result<()> {
    let mut out = output::stdout();
    let (style, headline) = headline(status);
    writeln!(out, "{style}{headline}{style:#}\n")?;
    for (label, lines) in rows(status) {
        for (index, line) in lines.iter().enumerate() {
            writeln!(out, "  {DIM}{:<12}{DIM:#} {line}", if index == 0 { label } else { "" })?;
        }
    }
    for Problem { severity, what, remedy, .. } in status.problems.iter().take(PROBLEMS_SHOWN) {
        let (style, label) = output::label(*severity);
        let (what, remedy) = (terminal::plain(what), terminal::plain(remedy));
        writeln!(out, "\n{style}{label}:{style:#} {what}\n  {BOLD}{remedy}{BOLD:#}")?;
    }
    if let more @ 1.. = status.problems.len().saturating_sub(PROBLEMS_SHOWN) {
        writeln!(out, "\n`status --json` lists {}.", count(more, "more problem"))?;
    }
    Ok(())
}

fn headline(status: &Status) -> (anstyle::Style, &'static str) {
    match &status.saving {
        _ if status.daemon.state != Life::Running => (BAD, "Conversations are not being saved."),
        _ if status.problems.iter().any(Problem::is_failure) => (BAD, "Running, but something is wrong."),
        _ if !status.healthy => (DOUBTFUL, "Running, but something needs a look."),
        Some(saving) if saving.sources.is_empty() => (GOOD, "Waiting for OpenCode's first conversation."),
        _ => (GOOD, "Conversations are being saved."),
    }
}

fn rows(Status { daemon, service, config, saving, .. }: &Status) -> Vec<Row> {
    let mut rows = vec![("Daemon", vec![life(daemon)]), ("Service", vec![installation(service.as_ref())])];
    rows.extend(saving.iter().flat_map(progress));
    let absent = match (config.exists, saving) {
        (true, _) => "",
        (false, Some(_)) => " (none yet, so the defaults apply)",
        (false, None) => " (not found)",
    };
    rows.push(("Config", vec![format!("{}{absent}", output::path(&config.path))]));
    rows.extend(service.iter().map(|service| ("Log", vec![output::path(Path::new(&service.log))])));
    rows
}

fn life(daemon: &Daemon) -> String {
    let state = match daemon.state {
        Life::Running => "running",
        Life::Unresponsive => "not answering",
        Life::Stopped => "not running",
    };
    match daemon.pid.zip(daemon.started_at) {
        Some((pid, started_at)) => format!("{state} (process {pid}, started {})", ago(started_at)),
        None => state.into(),
    }
}

fn installation(service: Option<&Installed>) -> String {
    let state = match service.map(|service| service.starts_at_login) {
        None => "not installed",
        Some(None) => "installed",
        Some(Some(true)) => "installed, starts at login",
        Some(Some(false)) => "installed, but disabled",
    };
    state.into()
}

fn progress(Saving { sources, destinations, archive, last_save, backlog, .. }: &Saving) -> [Row; 5] {
    let or = |lines: Vec<String>, none: &str| if lines.is_empty() { vec![none.to_owned()] } else { lines };
    // Each release makes the other's tables too.
    let is_unused = |source: &Source| {
        source.sessions == 0 && sources.iter().any(|other| other.path == source.path && other.sessions > 0)
    };
    let folders = [&destinations.global, &destinations.local, &destinations.flat].into_iter().flatten();
    let folder = |folder: &Path| {
        format!("{}{}", output::path(folder), if folder.is_relative() { " in each project" } else { "" })
    };
    let held = match archive.conversations {
        0 => "empty".to_owned(),
        held => format!("{}, {}", count(held, "conversation"), size(archive.bytes)),
    };
    let last_save = last_save.iter().map(|save| format!("{}: {}", ago(save.at), excerpt(&save.title, 60)));
    [
        ("Reads", or(sources.iter().filter(|it| !is_unused(it)).map(source).collect(), "nothing")),
        ("Transcripts", or(folders.map(|it| folder(it)).collect(), "turned off")),
        ("Archive", vec![format!("{} ({held})", output::path(&archive.path))]),
        ("Last save", or(last_save.collect(), "never")),
        ("Backlog", vec![if *backlog == 0 { "none".into() } else { count(*backlog, "conversation") }]),
    ]
}

fn source(Source { path, kind, sessions }: &Source) -> String {
    let kind = match kind {
        Layout::Json => "OpenCode before 1.2",
        Layout::V1 => "OpenCode 1",
        Layout::V2 => "OpenCode 2",
    };
    format!("{} ({kind}, {})", output::path(path), count(*sessions, "session"))
}

fn ago(Iso(then): Iso) -> String {
    let seconds = usize::try_from(Time::now().0.saturating_sub(then.0) / 1000).unwrap_or(0);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")];
    match units.into_iter().find(|&(length, _)| seconds >= length) {
        Some((length, unit)) => format!("{} ago", count(seconds / length, unit)),
        None => "just now".into(),
    }
}
