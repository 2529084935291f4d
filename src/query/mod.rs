//! Reading the archive: what the command line, the MCP server and the viewer all call.

mod facts;
mod filter;
pub mod json;
mod library;
mod period;
mod projects;
mod search;
mod stats;
mod veil;

pub use facts::{files, may_be_live};
pub use filter::{Filter, Scope};
pub use library::{Configs, Library, Opener};
pub use period::Period;
pub use projects::Project;
pub use search::{Excerpt, Found, Hit, Pattern, REPLY_MARK, Search, Snippet, Syntax, Voice};
pub use stats::{Stats, Tally, overview};
