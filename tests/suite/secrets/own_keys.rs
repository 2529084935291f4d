//! The user's own keys, which nothing in a conversation gives away.

use serde_json::json;
use support::{Sandbox, eventually, write};

use super::{assert_no_trace, draw, on_both, traces};

fn log_in(sandbox: &Sandbox, key: &str) {
    write(
        sandbox.opencode_data().join("auth.json"),
        json!({"acme": {"type": "api", "key": key}}).to_string(),
    );
}

#[test]
fn keys_from_opencode_and_from_the_project_are_masked_bare() {
    on_both(|sandbox, opencode| {
        let keys: [String; 4] = std::array::from_fn(|seed| draw("%w{6}-%w{7}-%d{2}", seed));
        log_in(sandbox, &keys[0]);
        let row = "INSERT INTO credential (id, integration_id, label, value, time_created, time_updated)
                   VALUES ('cred_1', 'zeta', 'Work', json_object('type', 'key', 'key', ?), 1, 1)";
        opencode.db().execute(row, [&keys[1]]).unwrap();
        let config = json!({"provider": {"own": {"options": {"apiKey": keys[2]}}}});
        write(sandbox.path(".config/opencode/opencode.json"), config.to_string());
        write(
            sandbox.project().join(".env.local"),
            format!("PORT=3000\nDB_PASSWORD={}\nREDIS_PASSWORD=redis\n", keys[3]),
        );
        let session = opencode.session("Bare");
        session.turn(&keys.join(" "), "redis is on 3000");
        sandbox.sync();
        sandbox.transcript(&session.id).has("redis is on 3000");
        keys.iter().for_each(|key| assert_no_trace(sandbox, key));
        let listed = sandbox.run(&["secrets"]).success().stdout_has("opencode-credential  acme");
        listed
            .stdout_has("opencode-credential  zeta")
            .stdout_has("api-key  apiKey")
            .stdout_has("password  DB_PASSWORD");
    });
}

#[test]
fn a_key_that_is_rotated_out_stays_masked_after_a_restart() {
    on_both(|sandbox, opencode| {
        let [old, new] = [0, 1].map(|seed| draw("%l{20}", seed));
        write(sandbox.project().join(".env"), format!("SHOP_TOKEN={old}"));
        let session = opencode.session(&format!("About {old}"));
        session.turn(&format!("{old} fails"), &format!("Yes, {old} has expired."));
        sandbox.sync();
        let name = sandbox.transcript(&session.id).name().to_owned();

        write(sandbox.project().join(".env"), format!("SHOP_TOKEN={new}\n"));
        session.turn(&format!("I replaced {old} with {new}"), "Good.");
        sandbox.sync();
        sandbox.run(&["sync", "--rebuild"]).success();
        sandbox.run(&["verify"]).success();
        assert_eq!(
            sandbox.transcript(&session.id).has("I replaced [REDACTED:token] with [REDACTED:token]").name(),
            name
        );
        [old, new].iter().for_each(|key| assert_no_trace(sandbox, key));
    });
}

#[test]
fn a_fork_does_not_bring_back_a_key_that_was_rotated_out() {
    on_both(|sandbox, opencode| {
        let key = draw("%l{20}", 0);
        write(sandbox.project().join(".env"), format!("SHOP_TOKEN={key}"));
        let session = opencode.session("Origin");
        session.turn(&format!("{key} fails"), "It has expired.");
        sandbox.sync();
        write(sandbox.project().join(".env"), "");
        let fork = session.fork();
        sandbox.sync();
        sandbox.transcript(&fork.id).has("[REDACTED:token] fails");
        assert_no_trace(sandbox, &key);
    });
}

#[test]
fn a_new_key_has_only_the_conversations_that_show_it_saved_again() {
    on_both(|sandbox, opencode| {
        let keys: [String; 3] = std::array::from_fn(|seed| draw("%l{20}", seed));
        keys.iter().for_each(|key| drop(opencode.session("Early").turn(&format!("{key} is it"), "Noted.")));
        sandbox.sync();
        let row =
            "INSERT INTO account VALUES ('a', 'dev@example.com', 'https://example.com', ?, '', 0, 1, 1)";
        let additions: [&dyn Fn(&str); 3] = [
            &|key| write(sandbox.project().join(".env"), format!("SHOP_TOKEN={key}")),
            &|key| log_in(sandbox, key),
            &|key| assert_eq!(opencode.db().execute(row, [key]), Ok(1)),
        ];
        for (key, add) in keys.iter().zip(additions) {
            assert!(!traces(sandbox, key).is_empty());
            add(key);
            sandbox.sync().stdout_has("Saved 1 conversation.");
            assert_no_trace(sandbox, key);
        }
        sandbox.sync().stdout_has("Nothing new");
        assert_eq!(sandbox.transcripts().len(), 3);
    });
}

#[test]
fn a_new_key_in_a_deleted_conversation_waits_for_a_scrub() {
    let (sandbox, key) = (Sandbox::new(), draw("%l{20}", 0));
    let session = sandbox.writer("2.2.5").session("Gone");
    session.turn(&format!("Take {key}"), "Noted.");
    sandbox.sync();
    session.delete();
    sandbox.sync();
    write(sandbox.project().join(".env"), format!("SHOP_TOKEN={key}"));
    sandbox.run(&["secrets", "--scrub", "--yes"]).success().stderr_has("1  token  SHOP_TOKEN");
    assert_no_trace(&sandbox, &key);
}

#[test]
fn the_daemon_notices_a_new_key_while_opencode_is_idle() {
    let (sandbox, key) = (Sandbox::new(), draw("%l{20}", 0));
    let opencode = sandbox.writer("2.2.5");
    let session = opencode.session("Early");
    session.turn(&format!("{key} is it"), "Noted.");
    let daemon = sandbox.watch();
    sandbox.wait_for_text(&session.id, &key);
    write(sandbox.project().join(".env"), format!("SHOP_TOKEN={key}"));
    sandbox.wait_for_text(&session.id, "[REDACTED:token] is it");
    eventually(|| traces(&sandbox, &key).is_empty());
    assert!(!daemon.log().contains(&key[..8]), "{}", daemon.log());
}

#[test]
fn a_worktree_has_keys_of_its_own_in_every_folder() {
    let (sandbox, key) = (Sandbox::new(), draw("%l{20}", 0));
    write(sandbox.path("tree/.git"), "gitdir: elsewhere");
    write(sandbox.path("tree/.env"), format!("SHOP_TOKEN={key}"));
    let opencode = sandbox.writer("2.2.5");
    opencode.session("In a worktree").turn(&format!("{key} is it"), "Noted.");
    let directory = sandbox.path("tree/src");
    opencode.db().execute("UPDATE session_v2 SET directory = ?", [directory.to_str()]).unwrap();
    sandbox.sync();
    assert_no_trace(&sandbox, &key);
}

#[test]
fn a_key_in_a_variable_is_masked_by_the_first_pass_that_has_it() {
    let (mut sandbox, key) = (Sandbox::new(), draw("%l{20}", 0));
    write(sandbox.path(".config/opencode/opencode.json"), r#"{"apiKey": "{env:GATEWAY}"}"#);
    sandbox.writer("2.2.5").session("Early").turn(&format!("{key} is it"), "Noted.");
    sandbox.sync();
    sandbox.set_env("GATEWAY", &key).sync();
    assert_no_trace(&sandbox, &key);
}
