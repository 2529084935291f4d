//! What both generations of OpenCode send, from the plugin to the screen.

use std::{fs, path::Path};

use serde_json::{Value, json};
use support::{
    Daemon, Sandbox, files_under,
    live::{self, Model, OpenCode, Step, V1, V2},
    read, secret, wait_for, write,
};

use super::{open_viewer, press, sees};
use crate::browser::Browser;

/// A provider's name, its library, and the API that it speaks. Under the name `openai`, OpenCode 2 uses a WebSocket.
const PROVIDERS: [(&str, &str, &str); 5] = [
    ("anthropic", "anthropic", "Anthropic Messages"),
    ("google", "google", "Google Gemini"),
    ("amazon-bedrock", "amazon-bedrock", "Bedrock Converse"),
    ("openai", "openai", "OpenAI Responses"),
    ("compressed", "openai", "OpenAI Responses"),
];

/// OpenCode with the scripted model, and with each of [`PROVIDERS`] played by `providers.js`.
fn start(sandbox: &Sandbox, release: &str, model: &Model, key: &str) -> (OpenCode, Daemon) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/viewer/providers.js");
    let providers = Daemon::spawn(sandbox.program("node").arg(script));
    let port: u16 = wait_for(|| providers.log().strip_prefix("port ")?.split_once('.')?.0.parse().ok());
    let command = live::command(sandbox, release, model);
    let path = sandbox.path(".config/opencode/opencode.json");
    let mut config: Value = read(&path).parse().unwrap();
    config["small_model"] = "lab/scripted".into();
    for (name, library, _) in PROVIDERS {
        let options =
            json!({"baseURL": format!("http://127.0.0.1:{port}/v1"), "apiKey": key, "region": "us-east-1"});
        config["provider"][name] =
            json!({"npm": format!("@ai-sdk/{library}"), "options": options, "models": {"m": {}}});
    }
    let compressed = &mut config["provider"]["compressed"]["options"];
    (compressed["transport"], compressed["encoding"]) = ("http".into(), "zstd".into());
    write(path, config.to_string());
    (OpenCode::serve_with(command, release), providers)
}

/// Says hello to a provider in a new session, and checks that OpenCode got the answer.
fn greet(opencode: &OpenCode, sandbox: &Sandbox, release: &str, provider: &str) -> String {
    let session = if release == V2 {
        let wanted = json!({"location": {"directory": sandbox.project()}, "model": {"providerID": provider, "id": "m"}});
        let session =
            opencode.call("POST", "/api/session", &wanted)["data"]["id"].as_str().unwrap().to_owned();
        opencode.prompt(&session, "Hello");
        session
    } else {
        let prompt = json!({"model": {"providerID": provider, "modelID": "m"}, "parts": [{"type": "text", "text": "Hello"}]});
        let session = opencode.create();
        opencode.call("POST", &format!("/session/{session}/message"), &prompt);
        session
    };
    assert!(opencode.export(&session).to_string().contains("Hello from the provider."), "{provider}");
    session
}

/// Waits for a finished capture of a session that holds `text`, and returns its name and content.
fn capture_with(sandbox: &Sandbox, session: &str, text: &str) -> (String, Value) {
    let finished = |path: &Path| {
        let name = path.file_name()?.to_str().filter(|name| name.ends_with(".json"))?;
        let capture: Value = read(path).parse().unwrap();
        capture["response"]["message"].to_string().contains(text).then(|| (name.to_owned(), capture))
    };
    wait_for(|| {
        files_under(sandbox.data().join("captures").join(session)).iter().find_map(|path| finished(path))
    })
}

fn is_captured_and_shown(release: &str) {
    let mut sandbox = Sandbox::new();
    let (token, key) = (secret("ghp_%a{36}"), secret("%l{32}"));
    write(sandbox.project().join("AGENTS.md"), "Prices are in cents.\n");
    let rates = json!({"models": {"m": {"cost": {"input": 100, "output": 1000}}}});
    write(sandbox.path("prices.json"), json!({"anthropic": rates}).to_string());
    sandbox.set_env("OPENCODE_MODELS", sandbox.path("prices.json"));
    // A copy, so that it can go missing.
    let program = sandbox.path("a folder's \"name\"/autosave");
    crate::copy_binary(&program);
    support::run(sandbox.program(&program).args(["capture", "install"])).success();

    let dispatch =
        json!({"description": "Check prices", "prompt": "List the prices", "subagent_type": "general"});
    let model = Model::start([
        (
            "Fix the cart",
            vec![
                Step::say("A helper will look.").call("task", dispatch),
                Step::say(&format!("Pushed with {token} just now.")),
            ],
        ),
        ("List the prices", vec![Step::say("All five are right.")]),
    ]);
    let (opencode, providers) = start(&sandbox, release, &model, &key);
    let session = opencode.create();
    opencode.prompt(&session, &format!("Fix the cart and push with {token}"));
    let greeted = PROVIDERS.map(|(name, ..)| greet(&opencode, &sandbox, release, name));

    let (_, last) = capture_with(&sandbox, &session, "Pushed with [REDACTED:github-token] just now.");
    let as_masked = |body: &Value| body.to_string().replace(&token, "[REDACTED:github-token]");
    assert!(model.requests().iter().any(|sent| as_masked(sent) == as_masked(&last["body"])), "{last:#}");
    let greetings =
        greeted.each_ref().map(|session| capture_with(&sandbox, session, "Hello from the provider."));
    if release == V2 {
        assert_eq!(greetings[3].1["response"]["status"], 101);
        providers.wait_for_log("/v1/responses zstd");
    }
    for file in files_under(sandbox.data().join("captures")) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        assert!(!text.contains(&token) && !text.contains(&key), "{file:?}");
    }

    let browser = Browser::start();
    let viewer = open_viewer(&sandbox, &browser);
    sees(&browser, ".totals", "Conversations6");
    let helper = format!("li[data-key='{session}'] li a");
    sees(&browser, &helper, "1 request");
    browser.click(&format!("li[data-key='{session}'] > a"));
    sees(&browser, ".turn.assistant", "Pushed with");
    press(&browser, "r");
    sees(&browser, "#response", "Pushed with [REDACTED:github-token] just now.");
    sees(&browser, "#system summary", "AGENTS.md");
    sees(&browser, "#system summary", "<env>");
    press(&browser, "2");
    sees(&browser, "#tools summary", "read");
    press(&browser, "3");
    sees(&browser, ".exchange pre", "\"timestamp\"");
    browser.click(&helper);
    sees(&browser, ".bar h1", "Check prices");
    browser.click(".switch a:last-child");
    sees(&browser, "#response", "All five are right.");

    let origin = browser.eval("location.origin");
    for (((name, _, api), session), (file, _)) in PROVIDERS.iter().zip(&greeted).zip(&greetings) {
        browser.open(&format!("{}/conversations/{session}/requests/{file}", origin.as_str().unwrap()));
        for (place, text) in [
            (".exchange", *api),
            ("#system", "AGENTS.md"),
            ("#messages", "Hello"),
            ("#response", "Hello from the provider."),
            (".figures", "1,000"),
        ] {
            sees(&browser, place, text);
        }
        if (release, *name) == (V2, "anthropic") {
            sees(&browser, ".figures", "$0.20");
        }
    }
    assert_eq!(browser.errors(), [""; 0]);
    drop(viewer);

    fs::remove_file(program).unwrap();
    greet(&opencode, &sandbox, release, "openai");
    sandbox.spawn(&["serve", "--port", "0"]).wait_for_log("which is gone");
    write_stuck_program(&sandbox.path("a folder's \"name\"/autosave"));
    greet(&opencode, &sandbox, release, "anthropic");
}

/// It reads nothing, and ends when its own file is gone.
fn write_stuck_program(path: &Path) {
    write(path, "#!/bin/sh\nwhile [ -e \"$0\" ]; do sleep 1; done\n");
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn opencode_1_is_captured_and_shown_and_goes_on_without_us() {
    is_captured_and_shown(V1);
}

#[test]
fn opencode_2_is_captured_and_shown_and_goes_on_without_us() {
    is_captured_and_shown(V2);
}
