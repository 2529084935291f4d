//! Merging what the sources show of a session into what we hold of it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    Sighting, SourceId,
    manifest::{Listed, Offer, Witness},
};
use crate::{
    model::{Body, Conversation, Digest, Generation, Message, Session, Time},
    opencode::{Layout, Reading, Stamp},
    redact::{Known, Learned, Redacted, Redactor},
};

/// A session as the archive holds it, without its messages.
#[derive(Clone, Default, PartialEq)]
pub struct Stored {
    pub session: Session,
    pub(super) manifest: Vec<Listed>,
    pub(super) sightings: Vec<Sighting>,
}

impl Stored {
    /// Distrusts the manifest where `digest_of` finds another body than it lists, so that a merge writes it again.
    pub fn audit(&mut self, digest_of: impl Fn(&str) -> Option<Digest>) {
        for listed in self.manifest.iter_mut().filter(|listed| digest_of(&listed.id) != Some(listed.digest)) {
            (listed.digest, listed.masked) = (Digest::default(), false);
        }
    }

    /// The ids of the messages in which something is masked.
    pub fn masked_messages(&self) -> impl Iterator<Item = &str> {
        self.manifest.iter().filter(|listed| listed.masked).map(|listed| listed.id.as_str())
    }
}

/// What one source shows of a session now.
pub struct Incoming {
    pub source: SourceId,
    pub layout: Layout,
    pub conversation: Redacted<Conversation>,
    pub reading: Reading,
}

/// A session after merging. Its messages are kept apart, in the same order as its manifest.
pub struct Merged {
    pub(super) before: Option<Stored>,
    pub(super) after: Stored,
    pub(super) messages: Vec<Message>,
    /// For each message: the length of its encoding if it has changed.
    pub(super) changed: Vec<Option<usize>>,
    /// For each message: whether some of it did not come from a source just now.
    retained: Vec<bool>,
    header_retained: bool,
    remasked: bool,
}

impl Merged {
    pub fn new(
        before: Option<Stored>,
        incoming: Vec<Incoming>,
        mut load: impl FnMut(&str, Digest) -> Result<Message>,
    ) -> Result<Self> {
        let Stored { session: held, mut manifest, mut sightings } = before.clone().unwrap_or_default();
        let (witnesses, shown): (Vec<_>, Vec<_>) =
            incoming.into_iter().map(|it| testify(it, &mut sightings)).unzip();
        let mut offers = gather_offers(&witnesses, shown);
        drop_migrated_twins(&mut offers, &manifest);
        let listed: HashSet<&str> = manifest.iter().map(|listed| listed.id.as_str()).collect();
        let mut new: Vec<_> = offers.keys().filter(|id| !listed.contains(id.as_str())).cloned().collect();
        // Ids rise with time, so this leaves the sorting of whole messages next to nothing to move.
        new.sort_unstable();
        manifest.extend(new.into_iter().map(Listed::new));

        let mut remasked = false;
        let mut merged = Vec::with_capacity(manifest.len());
        for mut listed in manifest {
            let offers = offers.remove(&listed.id).unwrap_or_default();
            listed.note_presence(&witnesses, &offers, held.updated_at);
            let (revised, changed) = listed.take_best(offers, &mut load)?;
            let mut message = revised.message;
            remasked |= revised.remasked;
            message.undone = listed.is_undone();
            merged.push((listed, (message, (revised.retains, changed))));
        }
        merged.sort_by(|(a, _), (b, _)| (a.order, &a.id).cmp(&(b.order, &b.id)));
        let (manifest, (messages, (retained, changed))) = merged.into_iter().unzip();
        let (session, header_retained) = header(held, &witnesses, &sightings);
        let after = Stored { session, manifest, sightings };
        Ok(Self { before, after, messages, changed, retained, header_retained, remasked })
    }

    pub fn id(&self) -> &str {
        &self.after.session.id
    }

    pub fn session(&self) -> &Session {
        &self.after.session
    }

    /// Whether the archive lacks its present title or todos.
    pub fn is_retitled(&self) -> bool {
        let is_stale =
            |held: &Session| (&held.title, &held.todos) != (&self.session().title, &self.session().todos);
        self.before.as_ref().is_some_and(|before| is_stale(&before.session))
    }

    /// Masks, in the text that only we hold, the secrets that the rest of the conversation has given away.
    pub fn mask_retained(&mut self, learned: &Learned) -> Result<()> {
        for index in 0..self.messages.len() {
            if self.retained[index] && learned.mask(&mut self.messages[index]) {
                self.note_masks(index)?;
            }
        }
        Ok(())
    }

    /// Whether today's rules match any of the text that only we hold.
    pub fn is_unscrubbed(&self, redactor: &Redactor, known: &Known) -> bool {
        let mut retained = self.messages.iter().zip(&self.retained).filter(|(_, retained)| **retained);
        retained.any(|(message, _)| !redactor.scrub(&mut message.clone(), known).is_empty())
            || self.header_retained && !redactor.scrub(&mut self.after.session.clone(), known).is_empty()
    }

    /// Applies today's rules to a conversation's sessions as one text. This cannot be taken back.
    pub fn scrub(sessions: &mut [Self], redactor: &Redactor, known: &Known) -> Result<()> {
        Self::lend(sessions, |conversation| redactor.scrub(conversation, known));
        sessions
            .iter_mut()
            .try_for_each(|it| (0..it.messages.len()).try_for_each(|index| it.note_masks(index)))
    }

    fn note_masks(&mut self, index: usize) -> Result<()> {
        if let Some(length) = self.after.manifest[index].record(&self.messages[index])? {
            (self.changed[index], self.remasked) = (Some(length), true);
        }
        Ok(())
    }

    /// The messages that the archive does not yet hold as they are now.
    pub fn changed_messages(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().zip(&self.changed).filter_map(|(message, changed)| changed.and(Some(message)))
    }

    /// The messages that are new to a session that the archive already had.
    pub fn added_messages(&self) -> impl Iterator<Item = &Message> {
        let held = self
            .before
            .as_ref()
            .map(|it| it.manifest.iter().map(|listed| &listed.id).collect::<HashSet<_>>());
        self.changed_messages()
            .filter(move |message| held.as_ref().is_some_and(|held| !held.contains(&message.id)))
    }

    /// Whether text that the archive held in the clear may now be under a mask.
    pub fn is_remasked(&self) -> bool {
        self.remasked
            || self.before.as_ref().is_some_and(|before| before.session.masks != self.after.session.masks)
    }

    pub fn is_new(&self) -> bool {
        self.before.is_none()
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Shows the sessions as one conversation. The first is its root, and parents precede children.
    pub fn show<T>(sessions: &mut [Self], show: impl FnOnce(&Conversation) -> T) -> T {
        Self::lend(sessions, |conversation| show(conversation))
    }

    fn lend<T>(sessions: &mut [Self], borrower: impl FnOnce(&mut Conversation) -> T) -> T {
        let lent = sessions.iter_mut().map(|merged| Conversation {
            session: merged.after.session.clone(),
            messages: std::mem::take(&mut merged.messages),
            subagents: Vec::new(),
        });
        let mut root = Conversation::nest(lent.collect());
        let result = borrower(&mut root);
        let mut pending = vec![root];
        while let Some(Conversation { session, messages, subagents }) = pending.pop() {
            pending.extend(subagents);
            if let Some(merged) = sessions.iter_mut().find(|merged| merged.id() == session.id) {
                (merged.after.session, merged.messages) = (session, messages);
            }
        }
        result
    }
}

/// Takes a source's view apart, and records that it was seen.
fn testify(incoming: Incoming, sightings: &mut Vec<Sighting>) -> (Witness, Vec<(Message, Time)>) {
    let Incoming { source, layout, conversation, reading } = incoming;
    let Conversation { session, messages, .. } = conversation.into_inner();
    let Reading { entry, content_stamp, revised_at, damage } = reading;
    let earlier = sightings.extract_if(.., |sighting| sighting.source == source).next();
    let continuous = earlier.is_some_and(|earlier| {
        let counts = entry.sequence.zip(earlier.sequence);
        earlier.gone_at.is_none()
            && entry.updated_at >= earlier.updated_at
            && counts.is_none_or(|(now, then)| now >= then)
    });
    sightings.push(Sighting {
        source,
        // A stamp that matches nothing has it read again.
        stamp: if damage.is_none() { entry.stamp } else { Stamp::default() },
        content_stamp,
        updated_at: entry.updated_at,
        sequence: entry.sequence,
        running: session.running,
        gone_at: None,
    });
    sightings.sort_by_key(|sighting| sighting.source);
    let witness = Witness { source, session, layout, continuous, whole: damage.is_none() };
    (witness, messages.into_iter().zip(revised_at).collect())
}

fn gather_offers(witnesses: &[Witness], shown: Vec<Vec<(Message, Time)>>) -> HashMap<String, Vec<Offer<'_>>> {
    let mut offers = HashMap::<_, Vec<_>>::new();
    for (witness, messages) in witnesses.iter().zip(shown) {
        // A source's own order stands, even where its times step back.
        let mut order = (Time(i64::MIN), 0);
        for (message, revised_at) in messages {
            order =
                if message.created_at > order.0 { (message.created_at, 0) } else { (order.0, order.1 + 1) };
            let offer = Offer { witness, message, order, revised_at };
            offers.entry(offer.message.id.clone()).or_insert_with(|| Vec::with_capacity(1)).push(offer);
        }
    }
    offers
}

/// The upgrade moves the text that OpenCode had put into a prompt to a new message with the prompt's time.
fn drop_migrated_twins(offers: &mut HashMap<String, Vec<Offer>>, manifest: &[Listed]) {
    let held =
        manifest.iter().filter(|listed| listed.generation == Generation::V1).map(|listed| listed.order.0);
    let shown = offers.values().flatten().filter(|offer| offer.message.generation == Generation::V1);
    let times: HashSet<Time> = held.chain(shown.map(|offer| offer.message.created_at)).collect();
    offers.retain(|_, offers| {
        !offers.iter().all(|Offer { message, .. }| {
            let is_synthetic =
                |body: &Body| matches!(body, Body::Inserted { label, .. } if label == "synthetic");
            message.generation == Generation::V2
                && times.contains(&message.created_at)
                && matches!(&message.blocks[..], [only] if is_synthetic(&only.body))
        })
    });
}

/// The session's own fields, from the source that has it latest, and whether they are retained instead.
fn header(held: Session, witnesses: &[Witness], sightings: &[Sighting]) -> (Session, bool) {
    // On a tie OpenCode 1 wins: its renames leave the time alone, and so does the upgrade's copy.
    let precedence =
        |it: &&Witness| (it.session.updated_at, it.layout == Layout::V1, it.layout == Layout::V2);
    let latest =
        witnesses.iter().rev().max_by_key(precedence).filter(|it| it.session.updated_at >= held.updated_at);
    // OpenCode 1's rows can also tell by themselves that OpenCode 2 has deleted its copy of them.
    let implied = || witnesses.iter().filter_map(|witness| witness.session.deleted_at).min();
    let gone_at = sightings.iter().filter_map(|sighting| sighting.gone_at).min().or_else(implied);
    let deleted_at = match gone_at {
        Some(at) if witnesses.iter().any(|witness| witness.session.updated_at > at) => None,
        None if witnesses.is_empty() => held.deleted_at,
        gone_at => gone_at,
    };
    let Some(latest) = latest else { return (Session { deleted_at, ..held }, true) };
    let mut session = Session { deleted_at, ..latest.session.clone() };
    // OpenCode 2 has no todos, and OpenCode 1 knows a fork's origin only while that exists.
    for other in witnesses.iter().map(|witness| &witness.session).chain([&held]) {
        if session.todos.is_empty() {
            session.todos.clone_from(&other.todos);
        }
        session.forked_from = session.forked_from.take().or_else(|| other.forked_from.clone());
    }
    let tied = witnesses.iter().filter(|witness| witness.session.updated_at == session.updated_at);
    session.archived_at = tied.filter_map(|witness| witness.session.archived_at).max();
    let todos_are_retained =
        !session.todos.is_empty() && witnesses.iter().all(|it| it.session.todos.is_empty());
    (session, todos_are_retained)
}
