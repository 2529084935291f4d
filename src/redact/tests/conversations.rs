//! Whole conversations: every string, learning, and masks that only grow.

use proptest::prelude::*;
use serde_json::json;

use super::{Redactor, github_token, redactor, shapes::fragments};
use crate::{
    model::{
        Attachment, Block, Body, Content, Conversation, Mask, Message, Model, Session, Shell, Todo, Tool,
    },
    redact::{Earlier, Known},
};

fn conversation(bodies: impl IntoIterator<Item = Body>) -> Conversation {
    let blocks =
        bodies.into_iter().enumerate().map(|(key, body)| Block::new(key.to_string(), body)).collect();
    Conversation {
        messages: vec![Message { id: "msg".into(), blocks, ..Message::default() }],
        ..Conversation::default()
    }
}

fn said(texts: &[&str]) -> Conversation {
    conversation(texts.iter().map(|&text| Body::Text(text.into())))
}

fn texts(conversation: &Conversation) -> Vec<&str> {
    conversation.messages[0].texts().collect()
}

fn save(
    redactor: &Redactor,
    raw: &Conversation,
    known: &Known,
    stored: Option<&Conversation>,
) -> Conversation {
    let earlier = stored.map(|stored| Earlier {
        sessions: std::slice::from_ref(&stored.session),
        messages: &stored.messages,
    });
    redactor.conversation(vec![raw.clone()], known, earlier.unwrap_or_default()).0.remove(0).into_inner()
}

fn knowing(value: &str) -> Known {
    let mut known = Known::default();
    known.insert("env-secret", "SHOP_KEY", value);
    known
}

/// A conversation with `text` in every string.
fn saturated(text: &str) -> Conversation {
    let text = || text.to_owned();
    let data = json!({text(): [text(), {"deep": text()}]});
    let extra = data.as_object().unwrap().clone();
    let attachment = |content| Attachment { name: text(), mime: text(), content };
    let tool = Tool {
        name: text(),
        input: data.clone(),
        output: text(),
        error: text(),
        diff: text(),
        attachments: vec![attachment(Content::Link(text()))],
        metadata: extra.clone(),
        ..Tool::default()
    };
    let mut all = conversation([
        Body::Text(text()),
        Body::Reasoning(text()),
        Body::Tool(Box::new(tool)),
        Body::FullOutput(text()),
        Body::Attachment(attachment(Content::Text(text()))),
        Body::Shell(Shell { command: text(), output: text(), exit: None }),
        Body::Inserted { label: text(), text: text() },
        Body::Notice(text()),
        Body::Compaction { summary: text() },
        Body::Error { name: text(), message: text() },
        Body::Unknown { kind: text(), data },
        Body::Unreadable(text()),
    ]);
    let todos = vec![Todo { content: text(), status: text(), priority: text() }];
    all.session =
        Session { title: text(), directory: text(), project_root: text(), todos, ..Session::default() };
    let message = &mut all.messages[0];
    (message.agent, message.finish, message.model) =
        (text(), text(), Some(Model { provider: text(), id: text() }));
    message.blocks[0].extra = extra.clone();
    message.extra = extra;
    all
}

#[test]
fn every_string_is_masked_and_every_mask_is_recorded() {
    let token = github_token();
    let raw = saturated(&token);
    let saved = save(&redactor("{}"), &raw, &Known::default(), None);
    assert!(!format!("{saved:?}").contains(&token));
    assert_eq!(saved.redactions(), format!("{raw:?}").matches(&token).count());
}

#[test]
fn a_mask_records_its_name_unless_that_is_secret() {
    let token = github_token();
    let raw = said(&[&format!("CI={token} DB_PASSWORD=hunter2x9 FALCON_PASSWORD=hunter3x9")]);
    let saved = save(&redactor("exact: [FALCON]"), &raw, &Known::default(), None);
    let masks: Vec<_> =
        saved.messages[0].all_masks().map(|mask| (mask.kind.as_str(), mask.name.as_deref())).collect();
    assert_eq!(
        masks,
        [
            ("github-token", Some("CI")),
            ("password", Some("DB_PASSWORD")),
            ("custom", None),
            ("password", None)
        ]
    );
}

#[test]
fn a_value_learned_in_one_view_is_masked_in_all_and_in_retained_messages() {
    let views = vec![said(&["I will log in with hunter2x9."]), said(&["DB_PASSWORD=hunter2x9"])];
    let (views, learned) = redactor("{}").conversation(views, &Known::default(), Earlier::default());
    assert_eq!(texts(&views[0]), ["I will log in with [REDACTED:password]."]);

    let mut retained = said(&["was it hunter2x9?"]);
    assert!(learned.mask(&mut retained.messages[0]));
    assert_eq!((texts(&retained), retained.redactions()), (vec!["was it [REDACTED:password]?"], 1));
    assert!(!learned.mask(&mut retained.messages[0]));
}

#[test]
fn a_known_value_is_masked_whatever_it_looks_like_unless_it_is_common() {
    let raw = said(&["a blue/otter \"dances\" 9, blue%2Fotter%20%22dances%22%209, postgres, true, 3000"]);
    let mut known = knowing("blue/otter \"dances\" 9");
    ["postgres", "true", "3000", ""].iter().for_each(|value| known.insert("env-secret", "X", value));
    let saved = save(&redactor("{}"), &raw, &known, None);
    assert_eq!(texts(&saved), ["a [REDACTED:env-secret], [REDACTED:env-secret], postgres, true, 3000"]);
}

#[test]
fn a_rotated_key_or_a_removed_rule_stays_masked_until_it_is_allowed() {
    let raw = saturated("use otter-9-dances, alice, as user");
    let first = save(&redactor("exact: [[alice, user]]"), &raw, &knowing("otter-9-dances"), None);
    assert_eq!(save(&redactor("{}"), &raw, &Known::default(), Some(&first)), first);

    let allowing = redactor("allow: [alice, otter-9-dances]");
    assert_eq!(save(&allowing, &raw, &Known::default(), Some(&first)), raw);
}

#[test]
fn a_rotated_key_stays_masked_in_output_that_has_grown_and_in_new_repeats() {
    let mut running = said(&["one otter-9-dances\n"]);
    running.messages[0].blocks[0].provisional = true;
    let first = save(&redactor("{}"), &running, &knowing("otter-9-dances"), None);
    let grown = said(&["one otter-9-dances\ntwo\n", "again: otter-9-dances"]);
    let second = save(&redactor("{}"), &grown, &Known::default(), Some(&first));
    assert_eq!(texts(&second), ["one [REDACTED:env-secret]\ntwo\n", "again: [REDACTED:env-secret]"]);
}

#[test]
fn a_rotated_key_stays_masked_when_the_text_before_it_has_changed() {
    let mut running = said(&["…cut\nconnecting with otter-9-dances now\n"]);
    running.messages[0].blocks[0].provisional = true;
    let first = save(&redactor("{}"), &running, &knowing("otter-9-dances"), None);
    let finished = said(&["the whole start\nconnecting with otter-9-dances now\ndone"]);
    let second = save(&redactor("{}"), &finished, &Known::default(), Some(&first));
    assert_eq!(texts(&second), ["the whole start\nconnecting with [REDACTED:env-secret] now\ndone"]);
}

#[test]
fn scrubbing_adds_only_what_is_new() {
    let raw = said(&["DB_PASSWORD=hunter2x9 for Falcon, by alice"]);
    let mut stored = save(&redactor("exact: [[alice, Falcon's owner]]"), &raw, &Known::default(), None);
    let stricter = redactor("patterns: [Falcon, RED]");
    let added = stricter.scrub(&mut stored.messages[0], &Known::default());
    assert_eq!(added, [Mask { kind: "custom".into(), ..Mask::default() }]);
    assert_eq!(texts(&stored), ["DB_PASSWORD=[REDACTED:password] for [REDACTED:custom], by Falcon's owner"]);
    assert_eq!(stricter.scrub(&mut stored.messages[0], &Known::default()), []);
}

proptest! {
    #![proptest_config(super::seeded(500))]

    #[test]
    fn saving_again_changes_nothing(one in fragments(), two in fragments()) {
        let redactor = redactor("{exact: [[value, ' ']], patterns: [['(ey)J', '\\1_']]}");
        let raw = said(&[&one, &two]);
        let once = save(&redactor, &raw, &Known::default(), None);
        prop_assert_eq!(save(&redactor, &raw, &Known::default(), Some(&once)), once);
    }

    #[test]
    fn saving_in_steps_equals_saving_at_once(lines in prop::collection::vec(fragments(), 1..4)) {
        let (redactor, known) = (redactor("{}"), Known::default());
        let (mut text, mut stored) = (String::new(), None);
        for line in &lines {
            text = format!("{text}{line}\n");
            let mut running = said(&[&text]);
            running.messages[0].blocks[0].provisional = true;
            stored = Some(save(&redactor, &running, &known, stored.as_ref()));
        }
        let raw = said(&[&text]);
        prop_assert_eq!(save(&redactor, &raw, &known, stored.as_ref()), save(&redactor, &raw, &known, None));
    }

    #[test]
    fn without_any_rule_the_masks_stay(text in fragments()) {
        let raw = said(&[&text]);
        let once = save(&redactor("{}"), &raw, &Known::default(), None);
        let again = save(&redactor("builtin: false"), &raw, &Known::default(), Some(&once));
        prop_assert!(texts(&again)[0].matches("hunter2x9").count() <= texts(&once)[0].matches("hunter2x9").count());
        prop_assert!(again.redactions() >= once.redactions());
    }
}

#[test]
fn an_output_is_masked_by_the_name_that_its_command_asked_for() {
    let output_of = |command: &str, output: &str| {
        let tool = Tool { input: json!({"command": command}), output: output.into(), ..Tool::default() };
        let saved = save(&redactor("{}"), &conversation([Body::Tool(tool.into())]), &Known::default(), None);
        let Body::Tool(tool) = &saved.messages[0].blocks[0].body else { unreachable!() };
        tool.output.clone()
    };
    for command in [
        "echo \"$DB_PASSWORD\"",
        "docker exec db printenv POSTGRES_PASSWORD",
        "cat /run/secrets/db_password",
        "terraform output -raw db_password",
        "kubectl get secret db -o jsonpath='{.data.password}' | base64 -d",
    ] {
        assert_eq!(output_of(command, "hunter2x9\n"), "[REDACTED:password]\n", "{command}");
        assert_eq!(output_of(command, "unset\n"), "unset\n", "{command}");
    }
    for command in ["git log -S password --format=%h", "echo $DB_USER", "cat password_hash"] {
        assert_eq!(output_of(command, "hunter2x9\n"), "hunter2x9\n", "{command}");
    }
}
