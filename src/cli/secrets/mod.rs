//! `secrets`: what has been masked, so that the user knows what to rotate. We hold no value to show.

mod ledger;
mod scrub;

use std::io::{BufWriter, Write};

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::{
    Exit,
    output::{self, BOLD, DIM},
    reading,
};
use crate::{
    render::words::{count, excerpt, minute},
    settings::Flags,
};
use ledger::{Appearance, Ledger, Secret};

/// Under each secret, unless `--all` is given.
const CONVERSATIONS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Only these conversations; any unique part of an id will do
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// List every conversation that a secret appeared in, not only the latest
    #[arg(long, conflicts_with = "scrub")]
    all: bool,
    /// Apply today's rules to the text that only the archive holds. Shows what that masks, and asks
    #[arg(long)]
    scrub: bool,
    /// Do not ask
    #[arg(short, long, requires = "scrub")]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    secrets: Vec<Secret>,
    /// The matches that wait for `--scrub`.
    unscrubbed: usize,
}

pub fn run(args: Args, flags: &Flags) -> Result<Exit> {
    if args.scrub {
        return scrub::run(&args, flags);
    }
    let (library, exit) = reading::open(flags)?;
    let mut chosen = match args.ids.is_empty() {
        true => library.conversations()?,
        false => args.ids.iter().map(|part| library.find(part)).collect::<Result<_>>()?,
    };
    chosen.sort_by(|a, b| a.summary.session.id.cmp(&b.summary.session.id));
    chosen.dedup_by(|a, b| a.summary.session.id == b.summary.session.id);
    let mut ledger = Ledger::default();
    // The rules of `--config` can mask what no summary counts.
    for saved in chosen.iter().filter(|saved| saved.summary.redactions > 0 || flags.config.is_some()) {
        ledger.add(&library.read(&saved.summary.session.id)?);
    }
    let unscrubbed = chosen.iter().map(|saved| saved.summary.unscrubbed.len()).sum();
    let listing = Listing { secrets: ledger.into_secrets(), unscrubbed };
    if args.json {
        output::json(&listing)?;
    } else {
        let shown = if args.all || !args.ids.is_empty() { usize::MAX } else { CONVERSATIONS_SHOWN };
        listing.print(chosen.len(), shown, &library.settings.render.zone)?;
    }
    Ok(exit)
}

impl Listing {
    fn print(&self, searched: usize, shown: usize, zone: &TimeZone) -> Result<()> {
        let mut out = BufWriter::new(output::stdout());
        for secret in &self.secrets {
            let (label, times) = (label(&secret.kind, secret.name.as_deref()), count(secret.count, "time"));
            writeln!(out, "{BOLD}{label}{BOLD:#}  masked {times}")?;
            let conversations = secret.by_conversation();
            for appearances in conversations.iter().take(shown) {
                writeln!(out, "  {}", line(appearances, zone))?;
            }
            if conversations.len() > shown {
                let more = count(conversations.len() - shown, "earlier conversation");
                writeln!(out, "  {DIM}and {more}, which --all lists{DIM:#}")?;
            }
            writeln!(out)?;
        }
        if self.secrets.is_empty() {
            writeln!(out, "No secret has been masked in {}.", count(searched, "conversation"))?;
        } else {
            writeln!(out, "The model's provider may have seen these, and OpenCode keeps them in the clear.")?;
            writeln!(
                out,
                "Rotate those that are real; `redact.allow` in the config brings back a false alarm."
            )?;
        }
        if self.unscrubbed > 0 {
            let places = count(self.unscrubbed, "more place");
            writeln!(
                out,
                "Today's rules match {places}, in text that only the archive holds: see `secrets --scrub`."
            )?;
        }
        Ok(out.flush()?)
    }
}

/// `github-token GITHUB_TOKEN`.
fn label(kind: &str, name: Option<&str>) -> String {
    name.map_or_else(|| kind.to_owned(), |name| format!("{kind}  {}", excerpt(name, 60)))
}

/// The appearances in one conversation, of which the first is the latest.
fn line(appearances: &[&Appearance], zone: &TimeZone) -> String {
    let Some(Appearance { at, conversation, project, title, .. }) = appearances.first() else {
        return String::new();
    };
    let mut places: Vec<_> = appearances.iter().map(|appearance| appearance.place.as_str()).collect();
    places.sort_unstable();
    places.dedup();
    let (when, places) = (minute(at.0, zone), excerpt(&places.join(", "), 60));
    let (id, project, title) = (excerpt(conversation, 60), excerpt(project, 24), excerpt(title, 40));
    format!("{when}  {DIM}{id}{DIM:#}  {project}: {title}  {DIM}({places}){DIM:#}")
}
