//! Warning of a store that has lost conversations, until the user has acknowledged that.

use std::path::Path;

use anyhow::Result;

use super::{Pass, Saver, Survey, Surveyed};
use crate::{
    archive::SourceRecord,
    model::Time,
    problem::{Problem, Severity},
};

/// How long a store that lost conversations stays in `status`.
const ALARM_MILLISECONDS: i64 = 7 * 24 * 60 * 60 * 1000;
const ALARM_REMEDY: &str = "Everything that was saved is kept, and `restore` puts a conversation back. \
                            If this is as it should be, `sync --rebuild` clears the message.";

impl Saver {
    pub(super) fn alarms(&self, survey: &Survey, records: &[SourceRecord]) -> Result<Vec<Problem>> {
        let locations = &self.settings.locations;
        let alarm = |path: &Path, what: &str| {
            Problem::new(path.display(), format!("{} {what}", path.display()), ALARM_REMEDY)
                .of(Severity::Alarm)
        };
        let mut alarms = Vec::new();
        for record in records {
            let path = &record.place.path;
            let surveyed = survey.sources.iter().find(|surveyed| surveyed.place == record.place);
            let shrank_now = surveyed.is_some_and(Surveyed::has_shrunk);
            let shrank_lately = record.shrank_at.is_some_and(|at| Time::now().0 - at.0 < ALARM_MILLISECONDS);
            if surveyed.is_some() && (shrank_now || shrank_lately) {
                alarms.push(alarm(path, "has shrunk: it was replaced by an empty or older copy, or pruned"));
            }
            let is_explained = survey.problems.iter().any(|problem| Path::new(&problem.subject) == path)
                || survey
                    .sources
                    .iter()
                    .any(|it| it.place.path == *path && it.identity.file == record.identity.file);
            if surveyed.is_none()
                && !is_explained
                && locations.covers(path)
                && !self.archive.sightings_in(record.id)?.is_empty()
            {
                alarms.push(alarm(path, "has vanished, or no longer has its tables of conversations"));
            }
        }
        Ok(alarms)
    }
}

impl Pass<'_> {
    pub(super) fn acknowledge_alarms(&mut self) -> Result<()> {
        self.survey(false)?;
        let records = self.saver.archive.sources()?;
        self.saver.archive.write(|archive| {
            for record in &records {
                if !self.sources.contains_key(&record.place)
                    && self.saver.settings.locations.covers(&record.place.path)
                {
                    archive.note_replaced(record.id, None)?;
                }
                archive.acknowledge(record.id)?;
            }
            Ok(())
        })
    }
}
