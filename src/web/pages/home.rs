//! The home page: whatever is wrong, the totals, and the latest conversations.

use maud::{Markup, html};

use super::{Main, Scene, address_of, frame};
use crate::{
    archive::Summary,
    captures::{Total, plugin::Plugin},
    daemon::Control,
    problem::{self, Severity},
    render::words,
    threads::lock,
    web::Failure,
};

const LATEST: usize = 6;
const MOST_PROBLEMS: usize = 5;

pub fn page<'a>(scene: &'a Scene) -> Result<Main<'a>, Failure> {
    let conversations = scene.conversations();
    let body = html! {
        div.scroller tabindex="-1" { div.reading {
            (problems(scene))
            @if scene.catalog.is_empty() {
                div.empty {
                    h2 { "No conversations yet" }
                    p { "Start one in OpenCode, and it appears here as it happens." }
                    p { "If OpenCode keeps its data somewhere unusual, name the database:" }
                    pre { "opencode-autosave serve --db FILE" }
                }
            } @else {
                @if !conversations.is_empty() {
                    (lock(&scene.viewer.shelf).overview)
                    h2 { "Latest" }
                    ul.cards { @for saved in conversations.iter().take(LATEST) { (card(scene, &saved.summary)) } }
                }
                h2 { "Captured requests" }
                (captures(scene))
            }
        } }
    };
    Ok(Main::drawn("Overview", frame::view("home", &html! { h1 { "Overview" } }, &body)))
}

fn problems(scene: &Scene) -> Markup {
    let viewer = scene.viewer;
    let mut all = viewer.setup_problems();
    all.extend(viewer.follower.standing().failure);
    all.extend(Control::new(&viewer.settings.folders.data).state().into_iter().flat_map(|it| it.problems));
    let shelf = lock(&viewer.shelf);
    all.extend(
        shelf.problems.iter().chain(&shelf.refusal).filter(|it| it.severity > Severity::Notice).cloned(),
    );
    let all = problem::distinct(all);
    html! {
        @for problem in all.iter().take(MOST_PROBLEMS) { p.banner { (problem) } }
        @if all.len() > MOST_PROBLEMS { p.quiet { code { "opencode-autosave status" } " lists the rest." } }
        @for problem in viewer.captures.problems() { p.banner { (problem) } }
    }
}

fn card(scene: &Scene, summary: &Summary) -> Markup {
    let session = &summary.session;
    html! {
        li { a href=(address_of(&session.id)) {
            b dir="auto" { (session.title) }
            small { (session.project_name()) " · " (frame::when(scene, session.updated_at)) (frame::badges(session, Some(summary))) }
            small {
                (words::count(summary.messages, "message")) " · " (words::rough(summary.usage.tokens.total())) " tokens"
                @if let Some(cost) = words::price(summary.usage) { " · " (cost) }
            }
        } }
    }
}

fn captures(scene: &Scene) -> Markup {
    let requests = scene.captured.values().map(|listed| listed.count).sum();
    let total = scene.captured.values().filter_map(|listed| listed.total).reduce(Total::plus);
    html! {
        @if requests > 0 {
            p.quiet {
                (words::count(requests, "request")) " in " (words::count(scene.captured.len(), "session"))
                @if let Some(total) = total { " · " (frame::total(total)) }
            }
        }
        @if Plugin::of(&scene.viewer.settings.folders).is_installed() {
            p.quiet { "Capturing is on. A conversation's Requests tab shows exactly what was sent to the model." }
        } @else {
            p.quiet {
                "To record exactly what OpenCode sends to the model, run "
                code { "opencode-autosave capture install" } " and restart OpenCode."
            }
        }
    }
}
