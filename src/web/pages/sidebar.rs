//! The list of conversations: by project, with subagents under the sessions that dispatched them.

use std::collections::HashMap;

use indexmap::IndexMap;
use maud::{Markup, html};

use super::{Scene, address_of, frame};
use crate::{
    captures::{Progress, Total},
    render::words,
    web::catalog::Entry,
};

/// The projects share this many rows, but each has a few. The rest of its conversations are folded away.
const ROWS: usize = 36;
const FEWEST_ROWS: usize = 6;
/// Subagents nested deeper than this are reached through their parent's transcript.
const DEEPEST: usize = 16;

struct Node<'a> {
    entry: &'a Entry,
    children: Vec<Node<'a>>,
    /// Of its captures and its subagents'.
    captured: Option<Total>,
}

impl Node<'_> {
    /// What OpenCode charged, if it knew a price.
    fn charged(&self) -> Option<f64> {
        self.entry.summary().map(|summary| summary.usage.cost).filter(|cost| *cost > 0.0)
    }

    fn dollars(&self) -> f64 {
        self.charged().or(self.captured.map(|total| total.dollars)).unwrap_or(0.0)
    }
}

pub fn draw(scene: &Scene) -> Markup {
    let mut roots = forest(scene);
    if scene.costliest_first {
        roots.sort_by(|one, other| other.dollars().total_cmp(&one.dollars()));
    }
    let mut projects = IndexMap::<_, Vec<&Node>>::new();
    roots.iter().for_each(|root| projects.entry(&root.entry.session.project_root).or_default().push(root));
    let mut projects: Vec<_> = projects.into_values().collect();
    if scene.costliest_first {
        let spent = |project: &[&Node]| project.iter().map(|node| node.dollars()).sum::<f64>();
        projects.sort_by(|one, other| spent(other).total_cmp(&spent(one)));
    }
    let rows = (ROWS / projects.len().max(1)).max(FEWEST_ROWS);
    html! {
        div.order {
            span { (words::count(roots.len(), "conversation")) }
            button data-order="time" aria-pressed=(!scene.costliest_first) { "Recent" }
            button data-order="cost" aria-pressed=(scene.costliest_first) { "Cost" }
        }
        div.projects {
            @for nodes in &projects {
                @let session = &nodes[0].entry.session;
                @let (shown, folded) = nodes.split_at(rows.min(nodes.len()));
                details.project data-key=(session.project_root) open {
                    summary title=(session.project_root) {
                        b { @if session.project_root.is_empty() { "Captures only" } @else { (session.project_name()) } }
                        small { (words::grouped(nodes.len() as u64)) }
                    }
                    (list(scene, shown.iter().copied()))
                    @if !folded.is_empty() {
                        details.more {
                            summary { (words::grouped(folded.len() as u64)) " more" }
                            (list(scene, folded.iter().copied()))
                        }
                    }
                }
            }
        }
        (progress(scene))
    }
}

/// The conversations, most recent first.
fn forest<'a>(scene: &'a Scene) -> Vec<Node<'a>> {
    let mut entries: Vec<&Entry> = scene.catalog.values().map(AsRef::as_ref).collect();
    entries.sort_unstable_by_key(|entry| entry.session.latest_first());
    let mut children = HashMap::<&str, Vec<&Entry>>::new();
    entries.retain(|entry| {
        let parent = entry.session.parent_id.as_deref().filter(|parent| scene.catalog.contains_key(*parent));
        let parent = parent.filter(|_| entry.saved.is_none());
        parent.map(|parent| children.entry(parent).or_default().push(entry)).is_none()
    });
    entries.into_iter().map(|entry| grow(scene, entry, &mut children, 0)).collect()
}

fn grow<'a>(
    scene: &Scene,
    entry: &'a Entry,
    unplaced: &mut HashMap<&str, Vec<&'a Entry>>,
    depth: usize,
) -> Node<'a> {
    let mut own = unplaced.remove(&*entry.session.id).filter(|_| depth < DEEPEST).unwrap_or_default();
    own.sort_by_key(|child| child.session.created_at);
    let children: Vec<_> = own.into_iter().map(|child| grow(scene, child, unplaced, depth + 1)).collect();
    let total = scene.captured.get(&entry.session.id).and_then(|listed| listed.total);
    let captured = children.iter().filter_map(|child| child.captured).chain(total).reduce(Total::plus);
    Node { entry, children, captured }
}

fn list<'a>(scene: &Scene, nodes: impl Iterator<Item = &'a Node<'a>>) -> Markup {
    html! { ul { @for node in nodes { (row(scene, node)) } } }
}

fn row(scene: &Scene, node: &Node) -> Markup {
    let (Entry { session, conversation, .. }, summary) = (node.entry, node.entry.summary());
    let requests = scene.captured.get(&session.id).map(|listed| listed.count);
    let used_tokens = summary.is_some_and(|summary| summary.usage.tokens.total() > 0);
    html! {
        li data-key=(session.id) {
            a href={ (address_of(&session.id)) @if conversation.is_none() { "/requests" } } {
                span dir="auto" { (node.entry.title()) }
                small {
                    (frame::when(scene, session.updated_at))
                    @if let Some(count) = requests { " · " (words::count(count, "request")) }
                    (frame::badges(session, summary))
                }
                small {
                    @match (node.charged(), node.captured) {
                        (Some(dollars), _) => (words::dollars(dollars)),
                        (None, Some(total)) => (frame::total(total)),
                        (None, None) => @if used_tokens { "cost unknown" },
                    }
                }
            }
            @if !node.children.is_empty() { (list(scene, node.children.iter())) }
        }
    }
}

/// Shown only while a total is still to come, so that a sweep that finds nothing new passes unseen.
fn progress(scene: &Scene) -> Markup {
    let Progress { done, total, running, .. } = scene.viewer.captures.progress();
    let awaited = running && done < total && scene.captured.values().any(|listed| listed.total.is_none());
    let backlog = scene.viewer.follower.standing().backlog;
    html! {
        @if backlog > 1 { label.sweep { "Saving: " (words::count(backlog, "conversation")) " to go" progress {} } }
        @if awaited && !scene.viewer.captures.prices().is_empty() {
            label.sweep {
                "Pricing " (words::grouped(done as u64)) " of " (words::count(total, "request"))
                progress max=(total) value=(done) {}
            }
        }
    }
}
