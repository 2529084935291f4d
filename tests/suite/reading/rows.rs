//! A row that is damaged or unknown costs only its own block.

use serde_json::json;
use support::secret;

use super::*;

#[test]
fn a_block_of_an_unknown_type_or_shape_is_shown_raw_and_redacted() {
    let kept = format!("kept {}", secret("ghp_%a{36}"));
    for release in RELEASES {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer(release);
        let blocks = [
            json!({"type": "hologram", "frames": [kept]}).to_string(),
            json!({"type": "hologram", &kept: 1}).to_string(),
            json!({"type": null, "text": kept}).to_string(),
            json!({"text": kept}).to_string(),
            json!({"type": "text", "body": kept}).to_string(),
            json!({"type": "text", "text": {"value": kept}}).to_string(),
            json!({"type": "tool", "state": null, "note": kept}).to_string(),
            json!({"type": "tool", "state": {"input": {"a": kept}}}).to_string(),
            json!({"type": "tool", "state": {"status": "error", "error": kept}}).to_string(),
            json!({"type": "file", "url": null, "filename": kept}).to_string(),
            tool(&opencode, &json!(format!(r#"{{"command": "echo {kept} and"#)).to_string(), "null"),
            tool(&opencode, "null", &json!({"lines": [kept]}).to_string()),
        ];
        let sessions = blocks.each_ref().map(|block| with_block(&opencode, block));
        sandbox.sync();
        for (session, block) in sessions.iter().zip(&blocks) {
            let shown = shown_block(&sandbox, session).replace('\\', "");
            assert!(shown.contains("kept [REDACTED:github-token]"), "{release}: {block} became {shown}");
        }
    }
}

#[test]
fn invalid_json_is_shown_raw_and_redacted_and_is_reported() {
    let cut = format!(r#"{{"type":"text","text":"kept {} and"#, secret("ghp_%a{36}"));
    let too_deep = format!(r#"{}"kept"{}"#, "[".repeat(100_000), "]".repeat(100_000));
    for release in RELEASES {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer(release);
        let [cut, too_deep] = [&cut, &too_deep].map(|block| with_block(&opencode, block));
        sandbox.run(&["sync"]).exits(1).stderr_has(&cut.id).stderr_has("not valid JSON");
        for (session, kept) in [(cut, "kept [REDACTED:github-token] and"), (too_deep, r#"[["kept"]]"#)] {
            let transcript = sandbox.transcript(&session.id);
            transcript
                .has("Unreadable")
                .has(kept)
                .has("\nThe first answer.\n")
                .has("Before it.")
                .has("After it.");
        }
        // Nothing more can be done about it, so it does not fail every pass.
        sandbox.sync();
    }
}

#[test]
fn a_message_that_lacks_fields_keeps_its_text_and_its_place() {
    let changes = [
        "json_remove(data, '$.time')",
        "json_remove(data, '$.role', '$.agent')",
        "json_set(data, '$.time', 'noon', '$.tokens', null, '$.cost', 'free', '$.model', 7, '$.error', null)",
        "json_set(data, '$.time.completed', 1e300, '$.tokens.input', -1, '$.tokens.cache', json('[]'))",
    ];
    for (release, table) in [("1.19.5", "message"), ("2.2.5", "session_message")] {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer(release);
        let sessions = changes.map(|change| {
            let session = opencode.session("Fix the cart");
            session.turn("One.", "Two.");
            session.turn("Three.", "Four.");
            let change = format!("UPDATE {table} SET data = {change} WHERE session_id = ?");
            opencode.db().execute(&change, [&session.id]).unwrap();
            session
        });
        sandbox.sync();
        for (session, change) in sessions.iter().zip(changes) {
            let text = sandbox.transcript(&session.id).text;
            let turns: Vec<_> =
                text.split("\n## ").skip(1).map(|turn| (&turn[..4], turn.lines().nth(2))).collect();
            let expected = [("User", "One."), ("Assi", "Two."), ("User", "Three."), ("Assi", "Four.")];
            assert_eq!(turns, expected.map(|(role, text)| (role, Some(text))), "{release}: {change}");
        }
    }
}

#[test]
fn an_unfinished_message_of_any_role_is_whole_once_a_later_one_follows() {
    for change in ["'$.role', 'narrator'", "'$.summary', json('true')"] {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer("1.19.5");
        let session = opencode.session("Fix the cart");
        session.prompt("One.");
        session.reply().say("Never finished");
        let change =
            format!("UPDATE message SET data = json_set(data, {change}) WHERE data ->> 'role' != 'user'");
        opencode.db().execute(&change, []).unwrap();
        session.turn("Three.", "Four.");
        sandbox.sync();
        sandbox.transcript(&session.id).has("Never finished");
    }
}

#[test]
fn a_key_between_nuls_is_masked() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let arguments = ["gh", &secret("ghp_%a{36}"), "--password", &secret("7%a{20}"), "shop"].join("\0");
    let session = with_block(&opencode, tool(&opencode, "{}", &json!(arguments).to_string()));
    sandbox.sync();
    sandbox.transcript(&session.id).has("gh [REDACTED:github-token] --password [REDACTED:password] shop");
}

#[test]
fn text_reads_as_it_did_on_the_terminal() {
    for release in RELEASES {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer(release);
        let output =
            r#""half \ud83d whole \ud83d\ude00\nnul\u0000@\n\u001b[32mPASS\u001b[0m\r\n10%\r55%\r100%\n""#;
        let block = tool(&opencode, r#"{"\u001b[1mname": "a\u0007b"}"#, output);
        let (before, after) = block.split_once('@').unwrap();
        let session = with_block(&opencode, [before.as_bytes(), b"\xff\xfe", after.as_bytes()].concat());
        session.rename("A \x1b[1mbold\x1b[0m\0 title");
        sandbox.sync();
        let shown = shown_block(&sandbox, &session);
        assert!(shown.contains("\nhalf \u{fffd} whole 😀\nnul \u{fffd}\u{fffd}\nPASS\n100%\n"), "{shown}");
        assert!(shown.contains("**name** `ab`"), "{shown}");
        sandbox.transcript(&session.id).has("# A bold title").lacks("\x1b").lacks("\\u00");
    }
}

#[test]
fn the_rarer_parts_of_opencode_1_are_shown() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("1.19.5");
    let busy = json!({"name": "APIError", "data": {"message": "Overloaded"}});
    let streaming = json!({"status": "pending", "input": "{\"content\":\"whole\\nhal"});
    let cases = [
        (json!({"type": "agent", "name": "plan"}), "agent plan"),
        (
            json!({"type": "subtask", "agent": "review", "prompt": "Review it.", "description": "d"}),
            "Review it.",
        ),
        (json!({"type": "retry", "attempt": 2, "error": busy}), "Retry 2: Overloaded"),
        (json!({"type": "text", "text": "Not sent.", "ignored": true}), "Not sent."),
        (json!({"type": "file", "mime": "text/plain", "url": "data:text/plain,50%25%20off"}), "50% off"),
        (json!({"type": "tool", "tool": "write", "state": streaming}), "whole\\n"),
    ];
    let sessions = cases.each_ref().map(|(block, _)| with_block(&opencode, block.to_string()));
    sandbox.sync();
    for (session, (_, expected)) in sessions.iter().zip(cases) {
        let shown = shown_block(&sandbox, session);
        assert!(shown.contains(expected) && !shown.contains("Unknown") && !shown.contains("hal"), "{shown}");
    }
}

#[test]
fn the_rarer_messages_of_opencode_2_are_shown() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let session = opencode.session("Fix the cart");
    session.turn("The first prompt.", "The first answer.");
    let failed = json!({"type": "provider.error", "message": "Too long to summarise."});
    let cases = [
        ("skill", json!({"name": "deploy", "text": "Run make."}), "Run make."),
        ("user", json!({"text": "Ship", "skills": [{"name": "ship", "text": "Tag it."}]}), "Tag it."),
        ("agent-switched", json!({"agent": "plan"}), "agent plan"),
        ("model-switched", json!({"model": {"providerID": "lab", "id": "large"}}), "model lab/large"),
        ("location-switched", json!({"location": {"directory": "/srv/shop"}}), "Moved to /srv/shop"),
        ("compaction", json!({"status": "failed", "error": failed}), "Too long to summarise."),
        ("user", json!({"text": "", "files": [{"name": "lost.png", "uri": "media:00"}]}), "lost.png"),
        ("telepathy", json!({"thought": "From a later release."}), "From a later release."),
    ];
    for (seq, (kind, data, _)) in (100..).zip(&cases) {
        let insert = "INSERT INTO session_message VALUES ('msg_' || ?1, ?2, ?3, ?1, 2e12, 2e12, ?4)";
        opencode.db().execute(insert, (seq, &session.id, kind, data.to_string())).unwrap();
    }
    sandbox.sync();
    let text = sandbox.transcript(&session.id).text;
    let places =
        cases.map(|(.., expected)| text.find(expected).unwrap_or_else(|| panic!("{expected}: {text}")));
    assert!(places.is_sorted() && text.matches("Unknown").count() == 1, "{text}");
}

#[test]
fn content_in_rows_of_its_own_reads_the_same() {
    let [inline, apart] = [(); 2].map(|()| Sandbox::with_verbatim_fixture("2.2.5"));
    let move_content = r#"
        INSERT INTO session_part
        SELECT step.id, session_id, key, value ->> 'type', NULL, time_created, time_updated, value
        FROM session_message AS step, json_each(step.data, '$.content') ORDER BY key DESC;
        UPDATE session_message SET data = json_set(data, '$.content', json('[{"type":"text","text":"stale"}]'))
        WHERE id IN (SELECT message_id FROM session_part)"#;
    apart.db().execute_batch(move_content).unwrap();
    let [inline, apart] = [inline, apart].map(|sandbox| {
        sandbox.sync();
        sandbox.transcripts().into_iter().map(|transcript| transcript.text).collect::<Vec<_>>()
    });
    assert_eq!(inline, apart);
}
