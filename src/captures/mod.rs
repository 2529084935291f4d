//! Captures: exactly what was sent to a model and what came back, one file for each request.
//!
//! The files are in the format of the Wiretap plugin, so that its folders and ours are read alike. Its
//! folders are only ever read. Ours is filled by `plugin.js`, which pipes each exchange to a [`Recorder`].

pub mod envelope;
pub mod folder;
pub mod health;
mod index;
mod json;
mod mask;
pub mod part;
pub mod plugin;
mod prices;
pub mod prompt;
mod record;
pub mod reply;
pub mod request;
mod retention;
mod shallow;
mod summary;
mod tables;

pub use index::{Capture, Index, Listed, Progress, Total};
pub use mask::Masker;
pub use prices::{Cost, Prices};
pub use record::Recorder;
pub use summary::Summary;
pub use tables::PriceTables;
