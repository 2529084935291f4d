//! `secrets --scrub`: masking the text that only the archive holds, which cannot be taken back.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::{Args, label, ledger::tally};
use crate::{
    archive::Summary,
    cli::{
        Exit,
        output::{self, Bar},
    },
    render::words::{count, excerpt, grouped},
    save::{Mode, Progress, Saver, Work},
    settings::Flags,
};

/// Those with the most matches are named.
const CONVERSATIONS_SHOWN: usize = 10;

pub fn run(args: &Args, flags: &Flags) -> Result<Exit> {
    let saver = crate::cli::saver(flags)?;
    // This counts the matches by today's rules, and masks all that can be unmasked again.
    let mut report = saver.pass()?.catch_up(Mode::default(), &Bar::new("Saving"))?;
    let before = with_matches(&saver, &args.ids)?;
    if !before.is_empty() {
        preview(&before)?;
        if !args.yes && !output::confirm("Mask them in the archive and in every folder, for good?")? {
            writeln!(anstream::stderr(), "Nothing was changed.")?;
            return Ok(Exit::Partly);
        }
        let mut queue: Vec<_> = before.iter().map(|summary| summary.session.id.clone()).collect();
        let (mode, bar) = (Mode { scrub: true, ..Mode::default() }, Bar::new("Scrubbing"));
        bar.expect(queue.len());
        let mut pass = saver.pass()?;
        report
            .problems
            .extend(pass.save(Work { queue: &mut queue, mode, deadline: None, progress: &bar })?.problems);
        saver.archive.drop_old_bytes()?;
    }
    let after = with_matches(&saver, &args.ids)?;
    let (scrubbed, left) = (matches(&before).saturating_sub(matches(&after)), matches(&after));
    let conversations = before.len().saturating_sub(after.len());
    report.problems.retain(|problem| problem.is_failure());
    let problems = crate::problem::distinct(report.problems);
    Exit::done_if(problems.is_empty() && left == 0).after(|| {
        if args.json {
            return output::json(&json!({
                "scrubbed": scrubbed, "conversations": conversations, "unscrubbed": left, "problems": problems,
            }));
        }
        output::problems(&problems);
        let mut out = output::stdout();
        match before.len() {
            0 => writeln!(out, "Nothing to scrub: today's rules match nothing that is not masked.")?,
            _ => writeln!(out, "Masked {} in {}.", count(scrubbed, "place"), count(conversations, "conversation"))?,
        }
        if left > 0 {
            writeln!(out, "{} still to mask: run this again.", count(left, "place"))?;
        }
        Ok(())
    })
}

/// Among the conversations named, or among all. The one with the most matches comes first.
fn with_matches(saver: &Saver, parts: &[String]) -> Result<Vec<Summary>> {
    let named =
        parts.iter().map(|part| Ok(saver.archive.find_session(part)?.1)).collect::<Result<Vec<_>>>()?;
    let mut summaries: Vec<_> = saver.archive.all_saved()?.into_iter().map(|saved| saved.summary).collect();
    summaries.retain(|it| !it.unscrubbed.is_empty() && (named.is_empty() || named.contains(&it.session.id)));
    summaries.sort_by_key(|summary| std::cmp::Reverse(summary.unscrubbed.len()));
    Ok(summaries)
}

fn matches(summaries: &[Summary]) -> usize {
    summaries.iter().map(|summary| summary.unscrubbed.len()).sum()
}

/// Counts only. Even a title may hold what is about to be masked.
fn preview(summaries: &[Summary]) -> Result<()> {
    let mut out = anstream::stderr().lock();
    writeln!(
        out,
        "Today's rules match {} in text that only the archive holds:",
        count(matches(summaries), "place")
    )?;
    for ((kind, name), times) in tally(summaries.iter().flat_map(|summary| &summary.unscrubbed)) {
        writeln!(out, "  {:>7}  {}", grouped(times as u64), label(kind, name))?;
    }
    writeln!(out, "in {}:", count(summaries.len(), "conversation"))?;
    for Summary { session, unscrubbed, .. } in summaries.iter().take(CONVERSATIONS_SHOWN) {
        writeln!(out, "  {:>7}  {}", grouped(unscrubbed.len() as u64), excerpt(&session.id, 60))?;
    }
    if let Some(others) = summaries.get(CONVERSATIONS_SHOWN..).filter(|others| !others.is_empty()) {
        writeln!(out, "  {:>7}  {}", grouped(matches(others) as u64), count(others.len(), "other"))?;
    }
    Ok(())
}
