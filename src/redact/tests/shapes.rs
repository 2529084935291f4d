//! What the built-in rules mask in a text, and what they leave.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::prelude::*;
use serde_json::json;

use super::{generate, github_token, redact, redactor, secret};
use crate::redact::Known;

fn cases(table: &str) -> impl Iterator<Item = String> {
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# "))
        .map(|line| line.replace('⏎', "\n"))
}

fn without_kinds(text: &str) -> String {
    regex::Regex::new(r"\[REDACTED:[a-z0-9-]+\]").unwrap().replace_all(text, "@@").into_owned()
}

#[test]
fn the_value_is_masked_and_its_name_stays() {
    let passwords =
        ["hunter2x9", "Summer2024!", "Tr0ub4dor*3", "Kaffee_2024", "VxxcnLGeyc", "%a{20}"].map(secret);
    let keys = ["%a{32}", "%h{40}", "%u{43}", "%g"].map(secret);
    let (mut secrets, mut wrong) = (&passwords[..], Vec::new());
    for case in cases(include_str!("masked.txt")).filter(|case| case != "[password]") {
        if case == "[key]" {
            secrets = &keys;
            continue;
        }
        for secret in secrets {
            let masked = redact(&case.replacen("@@", secret, 1));
            if without_kinds(&masked) != case || redact(&masked) != masked {
                wrong.push(masked);
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_text_is_masked_alike_in_a_json_string_and_with_any_line_ending() {
    let wrappings: [fn(&str) -> String; 3] = [
        |text| json!({"output": format!("first\n{text}\nlast"), "exit": 0}).to_string(),
        |text| {
            json!({"body": json!({"text": format!("é\n{text}")}).to_string()})
                .to_string()
                .replace('é', r"\u00e9")
        },
        |text| text.replace('\n', "\r\n"),
    ];
    let texts = cases(include_str!("masked.txt")).map(|case| case.replacen("@@", &secret("%a{32}"), 1));
    for text in texts.chain(cases(include_str!("untouched.txt"))) {
        for wrap in wrappings {
            assert_eq!(without_kinds(&redact(&wrap(&text))), without_kinds(&wrap(&redact(&text))));
        }
    }
}

#[test]
fn code_placeholders_and_ids_are_untouched() {
    let redactor = redactor("{}");
    let wrong: Vec<_> = cases(include_str!("untouched.txt"))
        .filter(|case| matches!(redactor.text(case), Cow::Owned(_)))
        .map(|case| redact(&case))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_environment_gives_away_even_a_plain_word() {
    assert_eq!(
        redact("DB_PASSWORD=postgres\nDB_USER=postgres"),
        "DB_PASSWORD=[REDACTED:password]\nDB_USER=postgres"
    );
    assert_eq!(redact("PASSPHRASE=\"open the pod bay\"\r\n"), "PASSPHRASE=\"[REDACTED:password]\"\r\n");
    assert_eq!(redact("SECRET_KEY=x7(k&2,;q)#'b$z!9)\n"), "SECRET_KEY=[REDACTED:secret]\n");
    assert_eq!(redact("PASSPHRASE=correct horse battery staple\nA=1"), "PASSPHRASE=[REDACTED:password]\nA=1");
    assert_eq!(redact("db:\n  password: swordfish\n"), "db:\n  password: [REDACTED:password]\n");
    assert_eq!(redact("DB_PASSWORD=pässwörd€1\n"), "DB_PASSWORD=[REDACTED:password]\n");
}

#[test]
fn a_password_with_spaces_is_masked_whole_and_a_command_after_one_is_not() {
    assert_eq!(redact(r#""password": "Sommer 2024!""#), r#""password": "[REDACTED:password]""#);
    assert_eq!(redact("GPG_PASSPHRASE=Hunter two nine\n"), "GPG_PASSPHRASE=[REDACTED:password]\n");
    assert_eq!(
        redact("PGPASSWORD=postgres npm run migrate"),
        "PGPASSWORD=[REDACTED:password] npm run migrate"
    );
}

#[test]
fn a_generated_password_is_not_taken_for_a_port_or_a_variable() {
    assert_eq!(redact(&secret("redis://app:32/%a{28}@db/0")), "redis://app:[REDACTED:url-password]@db/0");
    assert_eq!(redact("DB_PASSWORD=kq%nW%Uqg!K"), "DB_PASSWORD=[REDACTED:password]");
}

#[test]
fn the_rest_of_a_list_or_of_a_split_key_is_masked_too() {
    let cases = [
        r#"API_KEYS=["@@", "@@", "@@"]"#,
        "api_keys:\n  - @@\n  - @@\nport: 1",
        "const apiKey = \"@@\" +\n  \"@@\";",
        "api_key: |\n  @@\n  @@\n",
    ];
    for case in cases {
        assert_eq!(without_kinds(&redact(&secret(&case.replace("@@", "%a{32}")))), case);
    }
    let (key, commit) = (secret("%a{40}"), secret("%h{40}"));
    assert_eq!(redact(&format!("TOKEN={key}\n{commit}")), format!("TOKEN=[REDACTED:token]\n{commit}"));
}

#[test]
fn a_masked_number_gets_quotes_and_nothing_else() {
    let fields = format!(r#"{{"name":"DB_PASSWORD","note":"{}","value":482913}}"#, github_token());
    assert_eq!(without_kinds(&redact(&fields)), r#"{"name":"DB_PASSWORD","note":"@@","value":"@@"}"#);
}

#[test]
fn a_plan_gives_away_both_the_old_value_and_the_new() {
    assert_eq!(
        without_kinds(&redact(r#"~ password = "Kaffee_2023" -> "hunter2x9""#)),
        r#"~ password = "@@" -> "@@""#
    );
}

#[test]
fn a_short_key_needs_no_quotes() {
    for case in ["api_key: @@", "curl -H \"X-Api-Key: @@\"", "app --token @@"] {
        assert_eq!(without_kinds(&redact(&case.replace("@@", &secret("q7Zx%a{8}")))), case);
    }
}

#[test]
fn a_basic_credential_is_masked_however_short() {
    assert_eq!(redact("auth: 'admin:hunter2x9'"), "auth: '[REDACTED:token]'");
    let pair = STANDARD.encode("me:pw1");
    assert_eq!(redact(&format!("Authorization: Basic {pair}")), "Authorization: Basic [REDACTED:token]");
    assert_eq!(redact(&format!(r#"{{"auth": "{pair}"}}"#)), r#"{"auth": "[REDACTED:token]"}"#);
}

#[test]
fn the_secret_after_an_access_key_is_masked_with_it() {
    assert_eq!(redact(&secret("ci,AKIA%C{16},%a{40}\n")), "ci,[REDACTED:aws-access-key],[REDACTED:secret]\n");
}

#[test]
fn a_key_with_no_prefix_is_told_from_a_hashed_file_name() {
    assert_eq!(redact(&secret("try %h{32}.%a{16}.")), "try [REDACTED:zai-key].");
    let file = secret("%h{32}.ServiceWorkerMap %h{32}.%h{16} %h{40}.%a{16}");
    assert_eq!(redact(&file), file);
}

#[test]
fn a_data_url_with_a_key_in_its_text_is_masked() {
    let url = |text: &str| format!("data:text/plain;base64,{}", STANDARD.encode(text));
    assert_eq!(
        redact(&url(&format!("my key: {}", github_token()))),
        "data:text/plain;base64,[REDACTED:github-token]"
    );
    assert_eq!(redact(&url("no key")), url("no key"));
}

#[test]
fn a_bare_repeat_is_masked_too() {
    assert_eq!(
        redact("Try hunter2x9 or hunter2x90. My password is hunter2x9"),
        "Try [REDACTED:password] or hunter2x90. My password is [REDACTED:password]"
    );
}

#[test]
fn a_repeat_with_a_backslash_is_masked_in_a_string() {
    let text = "PASSWORD='otter\\new42'\nhint: \"I tried otter\\new42 twice\"";
    assert_eq!(without_kinds(&redact(text)), "PASSWORD='@@'\nhint: \"I tried @@ twice\"");
}

#[test]
fn a_repeat_in_base64_is_masked_too() {
    let text = format!("PASSWORD=hunter2x9\ndb: {}", STANDARD.encode("hunter2x9\n"));
    assert_eq!(redact(&text), "PASSWORD=[REDACTED:password]\ndb: [REDACTED:password]");
}

#[test]
fn a_key_split_by_colour_codes_is_masked_and_other_colours_stay() {
    let token = github_token();
    let coloured = format!("\x1b[32mok\x1b[0m \x1b[01;31m\x1b[K{}\x1b[m\x1b[K{} é", &token[..4], &token[4..]);
    assert_eq!(redact(&coloured), "\x1b[32mok\x1b[0m \x1b[01;31m\x1b[K[REDACTED:github-token] é");
}

#[test]
fn all_of_a_private_key_is_masked_in_every_wrapping() {
    let mut random = fastrand::Rng::with_seed(1);
    for last in ["%b{64}", "%b{22}==", "%b{8}", "%b{3}="].repeat(20) {
        let body = ["%b{64}", "%b{64}", "%b{64}", last].map(|line| generate(line, &mut random));
        let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
        let lines = [&[begin], &body[..], &[end]].concat();
        let each = |wrap: &dyn Fn(usize, &str) -> String| -> String {
            lines.iter().enumerate().map(|(index, line)| wrap(index + 1, line)).collect()
        };
        let wrappings = [
            lines.join("\n"),
            lines.join("\r\n"),
            lines.join(" "),
            lines.join("\\n"),
            lines.join("\\\\n"),
            each(&|number, line| format!("{number:05}| {line}\n")),
            each(&|number, line| format!("{number}: {line}\n")),
            each(&|_, line| format!("+{line}\n")),
            each(&|_, line| format!("-{line}\n")),
            each(&|_, line| format!("    \"{line}\\n\" +\n")),
            each(&|number, line| format!("deploy/keys/server.pem:{number}:{line}\n")),
            format!(
                "{}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0\n\n{}",
                lines[0],
                lines[1..].join("\n")
            ),
            each(&|_, line| format!("{}\n", json!({"log": format!("{line}\n"), "at": 1}))),
            json!(lines).to_string(),
            json!({"pem": lines.join("\n"), "b": ""}).to_string(),
            lines[..5].join("\n"),
            lines[..5].join("\n") + "\n\n(output cut off)",
            lines[1..].join("\n"),
            format!("{}\n{}... (output cut off)", lines[..3].join("\n"), &lines[3][..40]),
        ];
        for wrapping in wrappings {
            let masked = redact(&wrapping);
            let is_left = |line: &String| {
                masked.contains(&line[1..line.len().min(9)]) || masked.contains(&line[line.len() - 4..])
            };
            assert!(!body.iter().any(is_left), "{wrapping}\n{masked}");
            assert_eq!(
                masked.matches("PRIVATE KEY").count(),
                wrapping.matches("PRIVATE KEY").count(),
                "{masked}"
            );
            assert_eq!(masked.contains("cut off)"), wrapping.contains("cut off)"), "{masked}");
            assert_eq!(redact(&masked), masked);
        }
        let encoded = format!("data: {}", STANDARD.encode(lines.join("\n")));
        assert_eq!(redact(&encoded), "data: [REDACTED:private-key]");
        let certificate = lines.join("\n").replace("RSA PRIVATE KEY", "CERTIFICATE");
        assert_eq!(redact(&certificate), certificate);
    }
}

#[test]
fn a_line_of_a_private_key_is_masked_where_it_is_repeated() {
    let mut random = fastrand::Rng::with_seed(2);
    let body = [(); 3].map(|()| generate("%a{64}", &mut random));
    for separator in ["\n", "\\n", "\n+", "\n12: "] {
        let key = ["-----BEGIN PRIVATE KEY-----", &body.join(separator), "-----END PRIVATE KEY-----"]
            .join(separator);
        let masked = redact(&format!("$ sed -n 3p tls\n{}\n$ cat tls\n{key}", body[1]));
        assert!(masked.starts_with("$ sed -n 3p tls\n[REDACTED:private-key]\n$ cat"), "{masked}");
    }
}

#[test]
fn json_is_masked_by_key_and_in_keys_but_not_in_signatures() {
    let (token, other) = (github_token(), secret("%h{1}ghp_%a{36}")[1..].to_owned());
    let signature = secret("%b{20}/AIza%a{35}+%b{80}");
    let mut value = json!({
        "password": "swordfish", "db": {"password": 48151623, "DB_PASSWORD": 48291736, "PASS": 4096}, "max_tokens": 100, "key": "name",
        "headers": [{"name": "X-Api-Key", "value": secret("%h{32}")}],
        &token: 1, &other: 2, "signature": signature,
    });
    redactor("{}").json(&mut value, &Known::default());
    let expected = json!({
        "password": "[REDACTED:password]", "max_tokens": 100, "key": "name",
        "db": {"password": "[REDACTED:password]", "DB_PASSWORD": "[REDACTED:password]", "PASS": 4096},
        "headers": [{"name": "X-Api-Key", "value": "[REDACTED:api-key]"}],
        "[REDACTED:github-token]": 1, "[REDACTED:github-token] #7": 2, "signature": signature,
    });
    assert_eq!(value, expected);
}

/// Pieces of everything that the rules look for, and of what trips up code that works on bytes.
pub fn fragments() -> impl Strategy<Value = String> {
    let fixed = "password|PASSWORD|token|api_key|--secret|Cookie|Authorization|Bearer |=|: |:| is | |\n|\"|'|\\|\\n|,|;|&|\
        (|)|<|>|{|}|://|@|/|é|密|：|\x1b[0m|\x1b|hunter2x9|value|mysql -p|curl -u a:|ghp_|eyJ|:AA|-----BEGIN PRIVATE KEY-----|\
        -----END PRIVATE KEY-----|LS0tLS1CRUdJTi|IBAAKCA|- |&a|\"\"\"|name|482913|[REDACTED:token]";
    let piece = prop_oneof![
        9 => prop::sample::select(fixed.split('|').collect::<Vec<_>>()).prop_map(str::to_owned),
        1 => any::<u64>().prop_map(|seed| generate("%a{36}", &mut fastrand::Rng::with_seed(seed))),
    ];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(super::seeded(1000))]

    #[test]
    fn json_stays_json(first in fragments(), second in fragments()) {
        let masked = redact(&json!({"a": first, "b": second}).to_string());
        prop_assert!(serde_json::from_str::<serde_json::Value>(&masked).is_ok(), "{masked}");
    }

    #[test]
    fn no_text_hides_a_key_on_its_own_line(before in fragments(), after in fragments()) {
        let token = github_token();
        let masked = redact(&format!("{before}\n{token}\n{after}"));
        prop_assert!(!masked.contains(&token[4..]));
    }
}
