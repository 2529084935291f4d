//! What is read, where it goes, and how far saving has got.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::Serialize;
use tempfile::TempDir;

use crate::{
    archive::Saved,
    files,
    model::{Iso, Time},
    opencode::Layout,
    problem::{Problem, Severity},
    publish::is_writable_folder,
    render::words::count,
    save::Saver,
    settings::Settings,
};

/// A remedy names this many conversations at most.
const IDS_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Saving {
    pub sources: Vec<Source>,
    pub destinations: Destinations,
    pub archive: Archive,
    pub last_save: Option<LastSave>,
    /// Conversations that have changed since they were saved, or never were.
    pub backlog: usize,
    /// Conversations that were stored before their folder was excluded.
    stored_but_excluded: Vec<String>,
    /// The places that `secrets --scrub` would mask.
    unscrubbed: usize,
}

#[derive(Serialize)]
pub struct Source {
    pub path: PathBuf,
    pub kind: Layout,
    /// With subagents.
    pub sessions: usize,
}

#[derive(Serialize)]
pub struct Destinations {
    pub global: Option<PathBuf>,
    pub local: Option<PathBuf>,
    pub flat: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Archive {
    pub path: PathBuf,
    pub conversations: usize,
    pub bytes: u64,
}

/// Of the conversation that was active last.
#[derive(Serialize)]
pub struct LastSave {
    pub at: Iso,
    id: String,
    pub title: String,
}

impl Saving {
    pub fn survey(settings: Settings, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let archive = settings.archive.clone();
        let remedy = "Check that you can read and write it and its folder.";
        Self::try_survey(settings, problems)
            .map_err(|error| Problem::from_error(archive.display(), error, remedy))
    }

    fn try_survey(mut settings: Settings, problems: &mut Vec<Problem>) -> Result<Self> {
        let path = settings.archive.clone();
        // Creating the archive would count as the first run, so an empty one stands in for it.
        let stand_in = (!path.exists()).then(TempDir::new).transpose()?;
        if let Some(folder) = &stand_in {
            settings.archive = folder.path().join("archive.db");
        }
        let saver = Saver::new(settings)?;
        let (survey, saved) = (saver.look()?, saver.archive.all_saved()?);
        let Settings { locations, destinations, .. } = &saver.settings;
        let destinations = Destinations {
            global: destinations.global.clone(),
            local: destinations.local.clone(),
            flat: destinations.flat.clone(),
        };
        let stored_but_excluded = saver.excluded_among(&saved)?;
        let unscrubbed = saved.iter().map(|it| it.summary.unscrubbed.len()).sum();

        if survey.sources.is_empty() && survey.problems.is_empty() {
            problems.push(locations.nothing_found().of(Severity::Notice));
        }
        problems.extend(survey.problems);
        problems.extend(saver.archive.problems()?);
        let told: HashSet<_> = problems.iter().map(|problem| PathBuf::from(&problem.subject)).collect();
        problems.extend(destinations.unwritable().filter(|it| !told.contains(Path::new(&it.subject))));
        problems.extend(still_stored(&stored_but_excluded).into_iter().chain(awaiting_scrub(unscrubbed)));

        let sources = survey.sources.into_iter();
        let size = |file: &Path| files::size_and_time(file).map_or(0, |(size, _)| size);
        let bytes = size(&path) + size(&path.with_extension("db-wal"));
        Ok(Self {
            sources: sources
                .map(|it| Source { path: it.place.path, kind: it.place.layout, sessions: it.sessions })
                .collect(),
            destinations,
            archive: Archive { conversations: saved.len(), bytes, path },
            last_save: saved.iter().max_by_key(|it| it.summary.session.updated_at).map(LastSave::of),
            backlog: survey.stale.len(),
            stored_but_excluded,
            unscrubbed,
        })
    }
}

impl Destinations {
    /// Found before a save fails there.
    fn unwritable(&self) -> impl Iterator<Item = Problem> {
        let keys = [("save.global", &self.global), ("save.local", &self.local), ("save.flat", &self.flat)];
        keys.into_iter().filter_map(|(key, folder)| {
            let folder = folder.as_ref().filter(|folder| folder.is_absolute())?;
            let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok());
            let what = format!("cannot write transcripts to {}", folder.display());
            let remedy = format!("Make it a folder that you can write to, or change `{key}`.");
            (!nearest.is_some_and(is_writable_folder)).then(|| Problem::new(folder.display(), what, remedy))
        })
    }
}

impl LastSave {
    fn of(Saved { summary, publication }: &Saved) -> Self {
        let transcripts = publication.copies.iter().filter_map(|copy| copy.files.first());
        // The earliest, since the user may have edited a copy.
        let written = transcripts.filter_map(|file| files::size_and_time(&file.path)).map(|(_, at)| at).min();
        let session = &summary.session;
        let at = written.map_or(session.updated_at, |nanoseconds| Time(nanoseconds / 1_000_000));
        Self { at: Iso(at), id: session.id.clone(), title: session.title.clone() }
    }
}

fn still_stored(ids: &[String]) -> Option<Problem> {
    let what = format!("the archive still holds {} from excluded folders", count(ids.len(), "conversation"));
    let remedy = match ids.len() {
        0 => return None,
        1..=IDS_SHOWN => format!("To erase that, run `opencode-autosave forget {}`.", ids.join(" ")),
        _ => "To erase that, run `opencode-autosave forget` with the ids that `status --json` lists.".into(),
    };
    Some(Problem::new("save.exclude", what, remedy).of(Severity::Notice))
}

fn awaiting_scrub(places: usize) -> Option<Problem> {
    let what =
        format!("the redaction rules match {} in text that only the archive holds", count(places, "place"));
    let remedy = "Run `opencode-autosave secrets --scrub`, which shows them and asks before it masks them.";
    (places > 0).then(|| Problem::new("redact", what, remedy).of(Severity::Alarm))
}
