//! Tool calls, under the names of either OpenCode.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Attachment, Extra, Time, is_default, terminal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Running,
    #[default]
    Completed,
    Failed,
}

/// The tools that are shown in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    Read,
    Write,
    Edit,
    Todos,
    Subagent,
    Other,
}

impl ToolKind {
    /// A program redraws lines, and an unknown tool may run one. In a file, what precedes a `\r` is text like the rest.
    pub fn readable(self, output: String) -> String {
        match self {
            Self::Shell | Self::Other => terminal::into_screen(output),
            _ => terminal::into_plain(output),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tool {
    pub name: String,
    pub call_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub status: ToolStatus,
    /// Normally an object; a string while it streams, or if it was cut off.
    pub input: Value,
    pub output: String,
    #[serde(skip_serializing_if = "is_default")]
    pub error: String,
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<i64>,
    /// What an edit changed, as a unified diff, where OpenCode recorded it.
    #[serde(skip_serializing_if = "is_default")]
    pub diff: String,
    /// The session id of the subagent that this call dispatched.
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub attachments: Vec<Attachment>,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    /// OpenCode's metadata, without the keys that only repeat the fields above.
    #[serde(skip_serializing_if = "Extra::is_empty")]
    pub metadata: Extra,
}

impl Tool {
    pub fn kind(&self) -> ToolKind {
        match self.name.as_str() {
            "bash" | "shell" => ToolKind::Shell,
            "read" => ToolKind::Read,
            "write" => ToolKind::Write,
            "edit" | "multiedit" | "patch" | "apply_patch" => ToolKind::Edit,
            "todowrite" => ToolKind::Todos,
            "task" | "subagent" => ToolKind::Subagent,
            _ => ToolKind::Other,
        }
    }

    /// The input's string argument of that name.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.input.get(name)?.as_str()
    }

    /// The file that the call is about.
    pub fn path(&self) -> Option<&str> {
        self.argument("filePath").or_else(|| self.argument("path"))
    }
}
