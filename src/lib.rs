//! Keeps every OpenCode conversation as redacted Markdown. `docs/architecture.md` is the map.

pub mod archive;
pub mod captures;
pub mod cli;
pub mod daemon;
pub mod export;
pub mod files;
pub mod mcp;
pub mod model;
pub mod opencode;
pub mod problem;
pub mod publish;
pub mod query;
pub mod redact;
pub mod render;
pub mod restore;
pub mod save;
pub mod service;
pub mod settings;
pub mod threads;
pub mod web;
