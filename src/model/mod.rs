//! One model of a conversation, whichever release of OpenCode stored it. No I/O.
//!
//! The archive stores these types by field name, so renaming a field or a variant changes its format.

mod block;
mod conversation;
mod message;
pub mod terminal;
mod time;
mod tool;
mod usage;

pub use block::{Attachment, Block, Body, Content, Digest, Loss, Mask, Shell};
pub use conversation::{Conversation, Generation, Session, Status, Todo};
pub use message::{Message, Model, Role};
pub use time::{Iso, Time};
pub use tool::{Tool, ToolKind, ToolStatus};
pub use usage::{Tokens, Usage};

/// The fields of a row that the model has no place for: provider state, and whatever a later release adds.
pub type Extra = serde_json::Map<String, serde_json::Value>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For a key of the config whose entries are all commented out.
pub fn or_default<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Default + serde::Deserialize<'de>,
    D: serde::Deserializer<'de>,
{
    <Option<T> as serde::Deserialize>::deserialize(deserializer).map(Option::unwrap_or_default)
}
