//! What went wrong without stopping the rest, and how to mend it.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing; all is well.
    Notice,
    /// Everything is saved, but OpenCode's data needs a look.
    Alarm,
    /// Something was not saved.
    Failure,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    /// The path or the session id that it is about.
    pub subject: String,
    pub what: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(subject: impl ToString, what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            severity: Severity::Failure,
            subject: subject.to_string(),
            what: what.into(),
            remedy: remedy.into(),
        }
    }

    /// The problem that `error` is, or else one with its causes and this remedy.
    pub fn from_error(subject: impl ToString, error: anyhow::Error, remedy: &str) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(subject, causes(&error), remedy))
    }

    pub fn of(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn is_failure(&self) -> bool {
        self.severity == Severity::Failure
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.what, self.remedy)
    }
}

impl std::error::Error for Problem {}

/// An error and its causes on one line. A remedy, which follows a semicolon in any of them, goes to the end.
pub fn causes(error: &anyhow::Error) -> String {
    // SQLite's errors end in a restatement by number.
    let told = error.chain().filter(|cause| !cause.is::<rusqlite::ffi::Error>());
    let told: Vec<_> = told.map(ToString::to_string).collect();
    let split = told.iter().map(|text| text.split_at(text.rfind("; ").unwrap_or(text.len())));
    let (causes, remedies): (Vec<_>, String) = split.unzip();
    causes.join(": ") + &remedies
}

pub fn sqlite_code(error: &anyhow::Error) -> Option<rusqlite::ErrorCode> {
    error.chain().find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

/// Each problem once, the worst first.
pub fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by(|a, b| b.severity.cmp(&a.severity).then_with(|| a.cmp(b)));
    let mut told = HashSet::new();
    problems.retain(|problem| told.insert(problem.what.clone()));
    problems
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_remedy_comes_after_the_cause() {
        let error = anyhow::anyhow!("File exists").context("cannot write /a; choose another folder");
        assert_eq!(super::causes(&error), "cannot write /a: File exists; choose another folder");
    }
}
