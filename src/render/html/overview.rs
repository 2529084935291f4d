//! Totals over many conversations, and a chart of when their tokens were spent.

use std::collections::BTreeMap;

use jiff::{ToSpan, civil::Date};
use maud::{Markup, Render, html};

use crate::{model::Usage, render::words};

/// A short history is drawn against this many days, so that one day is not one giant bar.
const FEWEST_DAYS: i32 = 30;
/// A longer history gets a bar for each week, or for as many weeks as it takes.
const MOST_BARS: i32 = 120;

/// Renders as one element, of class `overview`.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub conversations: usize,
    pub projects: usize,
    /// By local date. The totals are the sum of these.
    pub days: BTreeMap<Date, Usage>,
}

struct Bar {
    from: Date,
    usage: Usage,
}

impl Render for Overview {
    fn render(&self) -> Markup {
        let usage: Usage = self.days.values().copied().sum();
        let tokens = usage.tokens;
        let figure = |name: &str, value: String, exact: Option<String>| html! { div title=[exact] { dt { (name) } dd { (value) } } };
        let split = words::counted_kinds(tokens).join("\n");
        html! {
            section.overview {
                dl.totals {
                    (figure("Conversations", words::grouped(self.conversations as u64), None))
                    (figure("Projects", words::grouped(self.projects as u64), None))
                    (figure("Active days", words::grouped(self.days.len() as u64), None))
                    (figure("Tokens", words::rough(tokens.total()), Some(split)))
                    (figure("Cost", words::cost(usage), None))
                }
                @if let Some(chart) = self.chart() { (chart) }
            }
        }
    }
}

impl Overview {
    fn chart(&self) -> Option<Markup> {
        let (first, last) = (*self.days.keys().next()?, *self.days.keys().next_back()?);
        let days = ((last - first).get_days() + 1).max(FEWEST_DAYS);
        let width = if days <= MOST_BARS { 1 } else { 7 * ((days - 1) / (7 * MOST_BARS) + 1) };
        let bars: Vec<_> = (0..=(days - 1) / width)
            .rev()
            .map(|back| {
                let to = last.saturating_sub((back * width).days());
                let from = to.saturating_sub((width - 1).days());
                Bar { from, usage: self.days.range(from..=to).map(|(_, usage)| *usage).sum() }
            })
            .collect();
        let peak = bars.iter().map(|bar| bar.usage.tokens.total()).max()?;
        let period = match width {
            1 => "day".into(),
            7 => "week".into(),
            _ => format!("{} weeks", width / 7),
        };
        Some(html! {
            figure.activity {
                figcaption { span { "Tokens per " (period) } span { "peak " (words::rough(peak)) } }
                svg viewBox={ "0 0 " (bars.len() * 10) " 100" } preserveAspectRatio="none" role="img"
                    aria-label={ "Tokens per " (period) } {
                    @for (index, bar) in bars.iter().enumerate() { (bar.draw(index, peak)) }
                }
                p.axis { span { (bars[0].from) } span { (bars[bars.len() / 2].from) } span { (last) } }
            }
        })
    }
}

impl Bar {
    fn draw(&self, index: usize, peak: u64) -> Markup {
        let tokens = self.usage.tokens.total();
        let height = if tokens == 0 { 1 } else { ((100.0 * tokens as f64 / peak as f64) as u32).max(3) };
        html! {
            rect.quiet[tokens == 0] x=(index * 10 + 1) y=(100 - height) width="8" height=(height) {
                title {
                    (self.from) ": " (words::grouped(tokens)) " tokens"
                    @if let Some(cost) = words::price(self.usage) { ", " (cost) }
                }
            }
        }
    }
}
