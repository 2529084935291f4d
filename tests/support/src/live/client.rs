//! A running `opencode serve`, driven through the API of either generation.

use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::Request;

use super::install::PASSWORD;
use super::{Model, command};
use crate::{Attachment, Daemon, PATIENCE, Sandbox, eventually, wait_for};

/// The server is killed when this is dropped.
pub struct OpenCode {
    pub process: Daemon,
    port: u16,
    is_v2: bool,
    directory: String,
}

impl OpenCode {
    pub fn serve(sandbox: &Sandbox, release: &str, model: &Model) -> Self {
        Self::serve_with(command(sandbox, release, model), release)
    }

    /// Serves with a [`command`] that the caller has adjusted.
    pub fn serve_with(mut command: Command, release: &str) -> Self {
        command.args(["serve", "--hostname", "127.0.0.1", "--port", "0"]);
        let directory = command.get_current_dir().unwrap().to_str().unwrap().into();
        let process = Daemon::spawn(&mut command);
        let port = wait_for(|| {
            process.log().split_once("listening on http://127.0.0.1:")?.1.split_once('\n')?.0.parse().ok()
        });
        let server = Self { process, port, is_v2: release.starts_with('2'), directory };
        // A request that arrives while the server starts may never be answered.
        eventually(|| {
            server.try_call("GET", server.sessions(), &Value::Null, Duration::from_secs(5)).is_ok()
        });
        server
    }

    /// Starts a session and returns its id.
    pub fn create(&self) -> String {
        let body = if self.is_v2 { json!({"location": {"directory": self.directory}}) } else { json!({}) };
        self.id_in(&self.call("POST", self.sessions(), &body))
    }

    /// Sends a prompt and waits for the end of the turn.
    pub fn prompt(&self, session: &str, text: &str) {
        self.prompt_with(session, text, &[]);
    }

    pub fn prompt_with(&self, session: &str, text: &str, attachments: &[Attachment]) {
        if self.is_v2 {
            let files: Vec<_> =
                attachments.iter().map(|file| json!({"name": file.name, "uri": file.data_url()})).collect();
            self.act(session, "prompt", &json!({"text": text, "files": files}));
            self.call("POST", &format!("/api/experimental/session/{session}/wait"), &json!({}));
        } else {
            let file = |file: &Attachment| json!({"type": "file", "filename": file.name, "mime": file.mime, "url": file.data_url()});
            let parts =
                [json!({"type": "text", "text": text})].into_iter().chain(attachments.iter().map(file));
            self.act(session, "message", &json!({"parts": parts.collect::<Value>()}));
        }
    }

    /// Stages an undo of the last prompt. The next prompt commits it.
    pub fn undo(&self, session: &str) {
        let export = self.export(session);
        let mut messages =
            export["messages"].as_array().unwrap().iter().map(|row| row.get("info").unwrap_or(row));
        let prompt =
            messages.rfind(|message| message["role"] == "user" || message["type"] == "user").unwrap();
        self.act(
            session,
            if self.is_v2 { "revert/stage" } else { "revert" },
            &json!({"messageID": prompt["id"]}),
        );
    }

    pub fn fork(&self, session: &str) -> String {
        self.id_in(&self.act(session, "fork", &json!({})))
    }

    pub fn rename(&self, session: &str, title: &str) {
        self.call("PATCH", &self.session(session), &json!({"title": title}));
    }

    pub fn delete(&self, session: &str) {
        self.call("DELETE", &self.session(session), &Value::Null);
    }

    pub fn has(&self, session: &str) -> bool {
        self.try_call("GET", &self.session(session), &Value::Null, PATIENCE).is_ok()
    }

    /// OpenCode's own view of a session, as `{info, messages}`.
    pub fn export(&self, session: &str) -> Value {
        let get = |path: &str| self.call("GET", path, &Value::Null);
        if self.is_v2 {
            get(&format!("/api/experimental/session/{session}/export"))["data"].take()
        } else {
            json!({"info": get(&self.session(session)), "messages": get(&format!("/session/{session}/message"))})
        }
    }

    /// Any request; `Value::Null` sends no body.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        self.try_call(method, path, body, PATIENCE).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    fn try_call(&self, method: &str, path: &str, body: &Value, limit: Duration) -> Result<Value, String> {
        let config =
            Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(limit));
        let request = Request::builder()
            .method(method)
            .uri(format!("http://127.0.0.1:{}{path}", self.port))
            .header("content-type", "application/json")
            .header(
                "authorization",
                format!("Basic {}", BASE64_STANDARD.encode(format!("opencode:{PASSWORD}"))),
            )
            .header(
                "x-opencode-directory",
                utf8_percent_encode(&self.directory, NON_ALPHANUMERIC).to_string(),
            );
        let agent = config.build().new_agent();
        let response = match body {
            Value::Null => agent.run(request.body(()).unwrap()),
            body => agent.run(request.body(body.to_string()).unwrap()),
        };
        let mut response = response.map_err(|error| error.to_string())?;
        let text = response.body_mut().read_to_string().map_err(|error| error.to_string())?;
        if !response.status().is_success() {
            return Err(format!("{} {text}", response.status()));
        }
        Ok(text.parse().unwrap_or(Value::Null))
    }

    fn act(&self, session: &str, action: &str, body: &Value) -> Value {
        self.call("POST", &format!("{}/{action}", self.session(session)), body)
    }

    fn sessions(&self) -> &'static str {
        if self.is_v2 { "/api/session" } else { "/session" }
    }

    fn session(&self, id: &str) -> String {
        format!("{}/{id}", self.sessions())
    }

    fn id_in(&self, response: &Value) -> String {
        let session = if self.is_v2 { &response["data"] } else { response };
        session["id"].as_str().unwrap().into()
    }
}
