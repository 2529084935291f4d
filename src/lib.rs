//! Keeps every OpenCode conversation as redacted Markdown. `docs/architecture.md` is the map.

mod archive;
mod captures;
pub mod cli;
mod daemon;
mod export;
mod files;
mod mcp;
pub mod model;
pub mod opencode;
mod problem;
mod publish;
mod query;
pub mod redact;
mod render;
mod restore;
mod save;
mod service;
pub mod settings;
mod threads;
mod web;
