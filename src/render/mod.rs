//! How a conversation looks. No I/O.
//!
//! `outline` decides what is shown and in what order. The formats only spell it out.

mod files;
pub mod html;
pub mod json;
pub mod markdown;
mod outline;
mod prose;
#[cfg(test)]
mod samples;
pub mod words;

use jiff::tz::TimeZone;
use serde::Deserialize;

pub use files::{FileContent, LinkedFile, linked_text, relative_url};

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub tool_output: ToolOutput,
    pub reasoning: bool,
    pub zone: TimeZone,
}

impl Options {
    /// Leaves nothing out.
    pub fn whole(zone: TimeZone) -> Self {
        Self { tool_output: ToolOutput::Full, reasoning: true, zone }
    }
}

/// How much of what tools returned is shown. Their input and their errors always are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolOutput {
    #[default]
    Full,
    Brief,
    None,
}

/// A rendered conversation, and the files that must lie beside it for its links to work.
#[derive(Debug)]
pub struct Transcript<'a> {
    pub text: String,
    pub files: Vec<LinkedFile<'a>>,
}
