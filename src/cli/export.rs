//! `export`: an offline site and JSON.

use std::{io::Write, path::PathBuf};

use anyhow::{Result, bail, ensure};

use super::{
    Exit,
    output::{self, Bar},
    reading::{self, Selection},
};
use crate::{
    archive::Saved,
    export::{self, Report, Request},
    query::Library,
    settings::{Flags, Format},
};

/// The folder that opencode-export writes to.
const DEFAULT_FOLDER: &str = "opencode_export";

#[derive(clap::Args)]
pub struct Args {
    /// Only these conversations; any unique part of an id will do
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The folder to write [default: opencode_export]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Leave out the site
    #[arg(long)]
    no_html: bool,
    /// Leave out data/sessions.json
    #[arg(long)]
    no_json: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut args: Args, flags: &Flags) -> Result<Exit> {
    let (library, caught_up) = reading::open(flags)?;
    let configured = &library.settings.export;
    let mut formats = configured.formats.clone();
    formats.retain(|format| match format {
        Format::Html => !args.no_html,
        Format::Json => !args.no_json,
    });
    let given = args.out.as_deref().map(|folder| library.settings.folders.expand(folder));
    let folder = given.or_else(|| configured.folder.clone()).unwrap_or_else(|| DEFAULT_FOLDER.into());
    ensure!(library.archive().count()? > 0, reading::EMPTY);
    let request = Request { conversations: choose(&library, &mut args)?, folder, formats };
    let report = export::export(&library, request, &Bar::new("Exporting"))?;
    Exit::done_if(caught_up == Exit::Done && report.problems.is_empty())
        .after(|| if args.json { output::json(&report) } else { print(&report) })
}

fn choose(library: &Library, args: &mut Args) -> Result<Vec<Saved>> {
    if args.ids.is_empty() {
        let project = &mut args.selection.project;
        *project = project.take().or_else(|| library.settings.export.project.clone());
        return export::selected(library, library.select(&args.selection.filter(library)?)?);
    }
    let named =
        args.ids.iter().map(|id| Ok(library.find(id)?.summary.session.id)).collect::<Result<Vec<_>>>()?;
    let mut chosen = library.select(&args.selection.filter(library)?)?;
    chosen.retain(|saved| named.contains(&saved.summary.session.id));
    if let Some(id) = named.iter().find(|id| chosen.iter().all(|saved| saved.summary.session.id != **id)) {
        bail!(
            "{id} has no messages, or is outside --project, --since or --until; leave out the id or the option"
        );
    }
    Ok(chosen)
}

fn print(report: &Report) -> Result<()> {
    output::problems(&report.problems);
    let mut out = output::stdout();
    writeln!(out, "{}", report.headline())?;
    for file in report.files() {
        writeln!(out, "  {}", output::path(file))?;
    }
    Ok(())
}
