//! Comparing the sources' listings with what we last saw: what has changed, what is gone, and what is amiss.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    Pass, Saver,
    family::{Gate, KeptOut},
};
use crate::{
    archive::{Sighting, SourceRecord},
    model::Time,
    opencode::{self, Entry, Found, Identity, Listing, Place, Source, Stamp, credentials::Project},
    problem::Problem,
};

#[derive(Default)]
pub struct Survey {
    pub sources: Vec<Surveyed>,
    /// The conversations to save, the latest last.
    pub stale: Vec<String>,
    /// The sessions that look unchanged, in sources that have been written to since their rows were checked.
    pub unchecked: Vec<Unchecked>,
    /// The latest first.
    pub projects: Vec<Project>,
    pub excluded: Vec<String>,
    pub forgotten: Vec<String>,
    /// The folders that an ignore file has come to cover, or no longer covers.
    ignored: Vec<(Stamp, bool)>,
    pub problems: Vec<Problem>,
}

pub struct Surveyed {
    pub place: Place,
    /// With subagents.
    pub sessions: usize,
    pub(super) identity: Identity,
    record: Option<SourceRecord>,
    change: Change,
}

impl Surveyed {
    pub(super) fn has_shrunk(&self) -> bool {
        matches!(self.change, Change::Replaced { shrank: true })
    }
}

enum Change {
    /// It is the source that we know, and these sessions have been deleted from it.
    Same { deleted: Vec<String> },
    /// Another has taken its place, which may have less.
    Replaced { shrank: bool },
}

pub struct Unchecked {
    pub session: String,
    place: Place,
    content_stamp: Stamp,
}

impl Unchecked {
    /// If that cannot be told, a save will find out why.
    pub fn has_changed(&self, sources: &[Box<dyn Source>]) -> bool {
        let source = sources.iter().find(|source| *source.place() == self.place);
        source.is_some_and(|source| source.content_stamp(&self.session).ok() != Some(self.content_stamp))
    }
}

impl Saver {
    /// Surveys the sources, and changes nothing.
    pub fn look(&self) -> Result<Survey> {
        self.look_at(&self.settings.locations.open(), false)
    }

    /// With `everything`, every conversation counts as stale.
    pub(super) fn look_at(&self, found: &Found, everything: bool) -> Result<Survey> {
        let records = self.archive.sources()?;
        let mut survey = Survey { problems: found.problems.clone(), ..Survey::default() };
        let mut entries = HashMap::<String, Entry>::new();
        let mut stale = Vec::new();
        for source in &found.sources {
            let place = source.place();
            let record = records.iter().find(|record| record.place == *place);
            let identity = match source.identity() {
                Ok(identity) => identity,
                Err(error) => {
                    survey.problems.push(opencode::unreadable(&place.path, &error));
                    continue;
                }
            };
            let listing = source.list();
            survey
                .problems
                .extend(listing.damage.iter().map(|error| opencode::unreadable(&place.path, error)));
            let sightings =
                record.map(|record| self.archive.sightings_in(record.id)).transpose()?.unwrap_or_default();
            let change = self.change_in(record, identity, &listing, &sightings)?;
            let is_same = matches!(change, Change::Same { .. });
            let was_written = record.is_none_or(|record| record.identity.written != identity.written);
            for entry in &listing.entries {
                let seen =
                    sightings.get(&entry.id).filter(|it| it.stamp == entry.stamp && it.gone_at.is_none());
                let Some(seen) = seen.filter(|_| is_same && !everything) else {
                    stale.push((entry.updated_at, entry.id.clone()));
                    continue;
                };
                let unchecked = || Unchecked {
                    session: entry.id.clone(),
                    place: place.clone(),
                    content_stamp: seen.content_stamp,
                };
                // A running reply grows in place, which not every release lets a listing show.
                if seen.running && unchecked().has_changed(&found.sources) {
                    stale.push((entry.updated_at, entry.id.clone()));
                } else if was_written {
                    survey.unchecked.push(unchecked());
                }
            }
            if let Change::Same { deleted } = &change {
                stale.extend(deleted.iter().map(|id| (Time(i64::MAX), id.clone())));
            }
            let sessions = listing.entries.len();
            survey.sources.push(Surveyed {
                place: place.clone(),
                sessions,
                identity,
                record: record.cloned(),
                change,
            });
            for entry in listing.entries {
                if entries.get(&entry.id).is_none_or(|other| other.updated_at <= entry.updated_at) {
                    entries.insert(entry.id.clone(), entry);
                }
            }
        }
        survey.problems.extend(self.alarms(&survey, &records)?);
        survey.problems.iter_mut().for_each(|problem| super::redact_problem(&self.redactor, problem));
        let ours = if everything { self.archive.conversation_ids()? } else { self.outstanding()? };
        self.group(stale, ours, &entries, &mut survey)?;
        survey.projects = self.projects(&entries)?;
        Ok(survey)
    }

    /// The conversations that have to be saved again though OpenCode has not changed them.
    fn outstanding(&self) -> Result<Vec<String>> {
        let missed = self.archive.that_missed_a_copy()?.into_iter();
        let back = missed.filter(|it| it.publication.missed_copy_is_back()).map(|it| it.summary.session.id);
        Ok(back.chain(self.archive.outstanding(self.recipe)?).collect())
    }

    /// Deleting never takes a session back in time or shrinks the file, and does not take everything at once.
    fn change_in(
        &self,
        record: Option<&SourceRecord>,
        identity: Identity,
        listing: &Listing,
        sightings: &HashMap<String, Sighting>,
    ) -> Result<Change> {
        let present = |id: &str| sightings.get(id).filter(|sighting| sighting.gone_at.is_none());
        let went_back = listing
            .entries
            .iter()
            .any(|it| present(&it.id).is_some_and(|seen| it.updated_at < seen.updated_at));
        let listed: HashSet<&str> = listing.entries.iter().map(|entry| entry.id.as_str()).collect();
        let missing = sightings.keys().filter(|id| present(id).is_some() && !listed.contains(id.as_str()));
        let missing: Vec<String> = missing.filter(|_| listing.damage.is_none()).cloned().collect();
        let mut conversations_lost = 0;
        for id in missing.iter().filter(|_| listed.is_empty()) {
            conversations_lost += usize::from(self.archive.parent_of(id)?.flatten().is_none());
        }
        Ok(
            if went_back
                || conversations_lost > 1
                || record.is_some_and(|it| is_another(it.identity, identity))
            {
                Change::Replaced { shrank: went_back || !missing.is_empty() }
            } else {
                Change::Same { deleted: missing }
            },
        )
    }

    /// Turns stale sessions into their conversations, and leaves out those that are not to be stored.
    fn group(
        &self,
        mut stale: Vec<(Time, String)>,
        ours: Vec<String>,
        entries: &HashMap<String, Entry>,
        survey: &mut Survey,
    ) -> Result<()> {
        let unwanted = self.archive.unwanted()?;
        let gate = Gate::new(&self.settings.exclude, &self.archive, &unwanted);
        stale.sort_unstable();
        let mut taken = HashSet::new();
        for (_, id) in stale.into_iter().rev() {
            let lineage = gate.lineage(&id, |id| entries.get(id));
            let list = match lineage.kept_out {
                None => &mut survey.stale,
                Some(KeptOut::Excluded) => &mut survey.excluded,
                Some(KeptOut::Forgotten) => &mut survey.forgotten,
            };
            if taken.insert((lineage.root.clone(), lineage.kept_out)) {
                list.push(lineage.root);
            }
        }
        survey.stale.extend(ours.into_iter().filter(|id| taken.insert((id.clone(), None))));
        survey.stale.reverse();
        survey.ignored = gate.into_news();
        Ok(())
    }
}

fn is_another(known: Identity, found: Identity) -> bool {
    found.file != known.file || found.pages < known.pages
}

impl Pass<'_> {
    /// Makes sure that the sources are the ones that the archive knows, before anything is read from them.
    pub(super) fn identify_sources(&mut self) -> Result<()> {
        if !self.sources.is_empty() {
            return Ok(());
        }
        let records = self.saver.archive.sources()?;
        let known = self.found.sources.iter().map(|source| {
            let record = records.iter().find(|record| record.place == *source.place())?;
            let identity =
                source.identity().ok().filter(|&identity| !is_another(record.identity, identity))?;
            Some((record.place.clone(), (record.id, identity)))
        });
        match known.collect() {
            Some(sources) => self.sources = sources,
            None => drop(self.survey(false)?),
        }
        Ok(())
    }

    /// Surveys the sources, and records which of them were replaced and which sessions were deleted.
    pub fn survey(&mut self, everything: bool) -> Result<Survey> {
        let mut survey = self.saver.look_at(&self.found, everything)?;
        self.find_new_keys(&mut survey)?;
        let now = Time::now();
        self.sources = self.saver.archive.write(|archive| {
            archive.put_problems(None, &survey.problems)?;
            archive.drop_problems_of_strangers(&survey.stale)?;
            survey
                .ignored
                .iter()
                .try_for_each(|&(folder, is_ignored)| archive.note_ignored(folder, is_ignored))?;
            let mut sources = HashMap::new();
            for Surveyed { place, identity, change, .. } in &survey.sources {
                let id = archive.put_source(place, *identity)?;
                match change {
                    Change::Same { deleted } => {
                        deleted.iter().try_for_each(|it| archive.note_deleted(id, it, now))?;
                    }
                    Change::Replaced { shrank } => archive.note_replaced(id, shrank.then_some(now))?,
                }
                sources.insert(place.clone(), (id, *identity));
            }
            Ok(sources)
        })?;
        Ok(survey)
    }

    /// Every session of this survey has been checked or saved.
    pub(super) fn note_checked(&self, survey: &Survey) -> Result<()> {
        let is_news =
            |it: &&Surveyed| it.record.as_ref().is_none_or(|was| was.identity.written != it.identity.written);
        self.saver.archive.write(|archive| {
            let mut checked =
                survey.sources.iter().filter(is_news).filter_map(|it| self.sources.get(&it.place));
            checked.try_for_each(|(id, identity)| archive.note_checked(*id, identity.written))
        })
    }
}
