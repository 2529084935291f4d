//! One captured request, decoded: what was sent, what each part of it weighs, and what came back.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    captures::{
        envelope::{Envelope, Response, State},
        part::{self, Part},
        prompt::{self, Kind, Piece},
        request::{Message, Request},
    },
    opencode,
    render::words::{count, excerpt, size},
};

/// A request repeats its whole conversation; all but this many messages are folded away together.
const RECENT_MESSAGES: usize = 5;
/// The pictures that a browser draws and that cannot hold a script.
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

fn share(bytes: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * bytes as f64 / whole.max(1) as f64)
}

/// A size, and its share of the request.
fn weight(bytes: usize, whole: usize) -> Markup {
    let share = share(bytes, whole);
    html! {
        span.weight {
            span { (size(bytes as u64)) }
            svg aria-hidden="true" { rect width=(share) height="100%" {} }
            span { (share) }
        }
    }
}

/// How the request divides into system prompt, tools and messages.
pub fn composition(request: &Request) -> Markup {
    let shares = [
        ("system", "System prompt", request.system.iter().map(|text| text.len()).sum()),
        ("tools", "Tools", request.tools.iter().map(|tool| tool.bytes).sum()),
        ("messages", "Messages", request.messages.iter().map(|message| message.bytes).sum()),
    ];
    let drawn = shares.iter().map(|(.., bytes)| bytes).sum();
    let starts = [0, shares[0].2, shares[0].2 + shares[1].2];
    html! {
        div.composition {
            svg aria-hidden="true" {
                @for ((class, _, bytes), start) in shares.iter().zip(starts) {
                    rect class={ "of-" (class) } x=(share(start, drawn)) width=(share(*bytes, drawn)) height="100%" {}
                }
            }
            @for (class, label, bytes) in shares {
                span class={ "of-" (class) } {
                    (label) " " b { (share(bytes, request.bytes)) } " " (size(bytes as u64))
                }
            }
        }
    }
}

pub fn overview(envelope: &Envelope, request: &Request) -> Markup {
    let (earlier, recent) = request.messages.split_at(request.messages.len().saturating_sub(RECENT_MESSAGES));
    // What follows the model's last answer is what this request adds.
    let first_new = recent.iter().rposition(|message| message.role == "assistant").map_or(0, |at| at + 1);
    html! {
        h3 { "System prompt" }
        @if request.system.is_empty() { p.quiet { "None was sent." } }
        div #system.rows {
            @for text in &request.system { (pieces(&prompt::split(text), request.bytes)) }
        }
        h3 { "Messages" }
        @if envelope.body["previous_response_id"].is_string() {
            p.quiet { "This request continues an earlier response, so the provider already had the messages before these." }
        }
        div #messages.rows {
            @if !earlier.is_empty() {
                details.fold {
                    summary {
                        span.gist { (count(earlier.len(), "earlier message")) }
                        (weight(earlier.iter().map(|message| message.bytes).sum(), request.bytes))
                    }
                    div.rows { @for each in earlier { (message(each, request.bytes, false)) } }
                }
            }
            @for (at, each) in recent.iter().enumerate() { (message(each, request.bytes, at >= first_new)) }
        }
        h3 { "Response" }
        div #response {
            @match &envelope.response {
                Some(answer) => (response(answer)),
                None => p.quiet { "None was recorded: the request is still under way, or it never connected." },
            }
        }
        @if !request.parameters.is_empty() {
            h3 { "Parameters" }
            (fields(request.parameters.iter().copied()))
        }
    }
}

pub fn tools(request: &Request) -> Markup {
    let mut largest_first: Vec<_> = request.tools.iter().collect();
    largest_first.sort_by_key(|tool| std::cmp::Reverse(tool.bytes));
    html! {
        @if largest_first.is_empty() { p.quiet { "No tools were offered." } }
        div #tools.rows {
            @for tool in largest_first {
                details.fold {
                    summary { b { (tool.name) } span.gist { (excerpt(tool.description, 120)) } (weight(tool.bytes, request.bytes)) }
                    (verbatim(tool.description))
                    (json(tool.schema))
                }
            }
        }
    }
}

fn pieces(all: &[Piece], whole: usize) -> Markup {
    html! {
        @for Piece { kind, text } in all.iter().filter(|piece| !piece.text.trim().is_empty()) {
            details.fold {
                summary {
                    @match kind {
                        Kind::Prose => span.gist { (excerpt(text, 120)) },
                        Kind::Instructions { path } => {
                            b { (path.rsplit(['/', '\\']).next().unwrap_or(path)) }
                            span.gist { (path) }
                        },
                        Kind::Element { tag, name, inside } => {
                            b { "<" (tag) ">" }
                            span.gist { (name.map_or_else(|| contents(inside), str::to_owned)) }
                        },
                    }
                    (weight(text.len(), whole))
                }
                @match kind {
                    Kind::Element { inside, .. } if inside.iter().any(|piece| piece.kind != Kind::Prose) => {
                        div.rows { (pieces(inside, whole)) }
                    },
                    _ => (verbatim(text.trim_end())),
                }
            }
        }
    }
}

/// The names of the elements inside another, or else the start of its text.
fn contents(inside: &[Piece]) -> String {
    let name = |piece: &Piece| match piece.kind {
        Kind::Element { name: Some(name), .. } => Some(name.to_owned()),
        _ => None,
    };
    let names: Vec<_> = inside.iter().filter_map(name).collect();
    if names.is_empty() {
        excerpt(inside.first().map_or("", |piece| piece.text), 120)
    } else {
        names.join(", ")
    }
}

fn message(message: &Message, whole: usize, open: bool) -> Markup {
    html! {
        details.fold open[open] {
            summary { b { (message.role) } span.gist { (gist(&message.parts)) } (weight(message.bytes, whole)) }
            (parts(&message.parts))
        }
    }
}

fn gist(all: &[Part]) -> String {
    let of = |part: &Part| match part {
        Part::Text(text) => excerpt(text, 120),
        Part::Thinking(_) => "reasoning".to_owned(),
        Part::ToolUse { name, .. } => format!("calls {name}"),
        Part::ToolResult { content, .. } => gist(content),
        Part::Media { mime, .. } => mime.to_string(),
        Part::Other(block) => block["type"].as_str().unwrap_or("data").to_owned(),
    };
    all.iter().take(4).map(of).collect::<Vec<_>>().join(" · ")
}

fn parts(all: &[Part]) -> Markup {
    html! {
        @for part in all {
            @match part {
                Part::Text(text) => (verbatim(text)),
                Part::Thinking(text) => div.piece.thought {
                    small { "Reasoning" @if text.is_empty() { " (encrypted)" } }
                    (verbatim(text))
                },
                Part::ToolUse { id, name, input } => div.piece {
                    small { "Call to " b { (name) } " " code { (id) } }
                    @match input.as_str() {
                        Some(text) => (serde_json::from_str(text).map_or_else(|_| verbatim(text), |it| json(&it))),
                        None => (json(input)),
                    }
                },
                Part::ToolResult { id, content, failed } => div.piece.bad[*failed] {
                    small { @if *failed { "Error from " } @else { "Result of " } code { (id) } }
                    (parts(content))
                },
                Part::Media { mime, base64 } => div.piece { (media(mime, base64)) },
                Part::Other(block) => (json(block)),
            }
        }
    }
}

fn media(mime: &str, base64: &str) -> Markup {
    let bytes = opencode::from_base64(base64).unwrap_or_default();
    html! {
        small { "Attachment " code { (mime) } " " (size(bytes.len() as u64)) }
        @if PICTURES.contains(&mime) {
            img src={ "data:" (mime) ";base64," (base64) } alt="An attached picture" loading="lazy";
        } @else if let Some(text) = opencode::attached_text(mime, &bytes) {
            (verbatim(&text))
        }
    }
}

/// Why a response is not whole, in the provider's words if it gave any.
pub fn trouble(response: &Response) -> Markup {
    let body = || response.raw.as_ref()?.text.trim_start_matches("data:").parse::<Value>().ok();
    let reason = |body: Value| {
        ["/error/message", "/message"].iter().find_map(|at| Some(excerpt(body.pointer(at)?.as_str()?, 400)))
    };
    html! {
        @if response.state != State::Complete {
            p.banner {
                @if response.state == State::Aborted { "Cut short" } @else { "Failed" }
                @if let Some(error) = &response.error { " (" (error) ")" }
                @if let Some(reason) = body().and_then(reason) { ": " (reason) }
            }
        }
    }
}

fn response(response: &Response) -> Markup {
    html! {
        div.rows {
            @if let Some(reply) = &response.message {
                details.fold open {
                    summary { b { "assistant" } span.gist { @if let Some(why) = &reply.stop_reason { "stop reason: " (why) } } }
                    (parts(&reply.content.iter().map(part::part).collect::<Vec<_>>()))
                }
            }
            @if let Some(raw) = &response.raw {
                details.fold open[response.message.is_none()] {
                    summary {
                        b { "body" }
                        span.gist { (raw.encoding) ", " (size(raw.bytes)) @if raw.truncated { ", of which the start was kept" } }
                    }
                    (verbatim(&raw.text))
                }
            }
            @if !response.headers.is_empty() {
                details.fold {
                    summary { b { "headers" } }
                    (fields(response.headers.iter().map(|(name, value)| (name.as_str(), value))))
                }
            }
        }
    }
}

fn fields<'a>(all: impl Iterator<Item = (&'a str, &'a Value)>) -> Markup {
    html! {
        dl.fields {
            @for (name, value) in all {
                dt { (name) }
                dd { @match value { Value::String(text) => (text), other => (other.to_string()) } }
            }
        }
    }
}

/// HTML drops a line break that opens a `pre`, so the text is one element further in.
pub fn verbatim(text: &str) -> Markup {
    html! { @if !text.is_empty() { pre { span { (text) } } } }
}

fn json(value: &Value) -> Markup {
    verbatim(&format!("{value:#}"))
}
