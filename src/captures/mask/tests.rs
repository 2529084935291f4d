use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::captures::reply::Reply;

const MASK: &str = "[REDACTED:github-token]";

fn token() -> String {
    format!("gh{}_{}", 'p', "q7Zk2Lm9Xw4Rt8Yb3Nc6Vd1Hs5Jf0Gp2Ae7U")
}

fn masker() -> Masker {
    Masker { redactors: vec![Redactor::new(&Rules::default())], known: Arc::default() }
}

fn masked(file: &str) -> String {
    String::from_utf8(masker().file(file.into())).unwrap()
}

fn masked_stream(raw: &str, cut_short: bool) -> String {
    let mut envelope = json!({"response": {"raw": {"text": raw}}});
    masker().envelope(&mut envelope, cut_short);
    json::text(&envelope["response"]["raw"]["text"]).to_owned()
}

/// `text` streamed in pieces of `length` characters, by each provider.
fn streams(text: &str, length: usize) -> [String; 5] {
    let formats: [fn(String) -> Value; 5] = [
        |it| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": it}}),
        |it| json!({"choices": [{"index": 0, "delta": {"content": it}}]}),
        |it| json!({"type": "response.output_text.delta", "output_index": 0, "delta": it}),
        |it| json!({"candidates": [{"content": {"parts": [{"text": it}]}}]}),
        |it| json!({"contentBlockIndex": 0, "delta": {"text": it}}),
    ];
    let characters: Vec<_> = text.chars().collect();
    formats.map(|event| {
        characters.chunks(length).map(|it| format!("data: {}\n\n", event(it.iter().collect()))).collect()
    })
}

fn said(stream: &str) -> Value {
    Reply::assemble(stream).unwrap().content[0]["text"].clone()
}

#[test]
fn only_the_secret_changes() {
    let file = format!(
        "{{\"url\":\"u\",\r\n  \"body\": {{\"a\": \"caf\\u00e9 \\ud83d\", \"n\": 1.0, \"b\": \"use {}\"}}}}",
        token()
    );
    assert_eq!(masked(&file), file.replace(&token(), MASK));
    let corrupt = &file[..file.len() - 2];
    assert_eq!(masked(corrupt), corrupt.replace(&token(), MASK));
}

#[test]
fn a_key_in_the_url_is_masked_whatever_it_looks_like() {
    let file = masked(&json!({"url": "https://h/m:generate?alt=sse&key=plain&api-version=1"}).to_string());
    assert!(
        !file.contains("plain")
            && file.contains("?alt=sse&key=[REDACTED")
            && file.contains("]&api-version=1")
    );
    assert_eq!(masked(&file), file);
}

#[test]
fn attached_text_is_masked_inside_its_base64() {
    let attach = |text: &str| {
        let data = BASE64.encode(format!("use {text}\n"));
        json!([{"source": {"data": data}}, {"url": format!("data:text/plain;base64,{data}")}, {"data": "iVBORw0KGgo="}])
    };
    assert_eq!(masked(&attach(&token()).to_string()), attach(MASK).to_string());
    let mut wrapped = BASE64.encode(format!("use {}\n", token()));
    wrapped.insert(20, '\n');
    assert_eq!(masked(&json!({"data": wrapped}).to_string()), attach(MASK)[0]["source"].to_string());
}

#[test]
fn tool_arguments_are_masked_and_stay_json() {
    let call = |secret: &str| json!({"arguments": json!({"command": format!("cd \"a\"\n{secret}\nls")}).to_string()});
    assert_eq!(masked(&call(&token()).to_string()), call(MASK).to_string());
}

#[test]
fn events_away_from_a_secret_keep_their_bytes() {
    let between = " and then a good deal of ordinary text, and ";
    let [stream, ..] = streams(&format!("Use {0}{between}{0} too", token()), 4);
    let after = masked_stream(&stream, false);
    let kept = stream.lines().zip(after.lines()).filter(|(old, new)| old == new && !old.is_empty()).count();
    assert_eq!(kept, ("Use ".len() + between.len() + " too".len()) / 4);
}

#[test]
fn interleaved_tool_calls_are_joined_apart() {
    let piece = |index: u8, it: &str| json!({"choices": [{"delta": {"tool_calls": [{"index": index, "function": {"arguments": it}}]}}]});
    let token = token();
    let stream =
        [piece(0, &token[..9]), piece(1, "other"), piece(0, &token[9..])].map(|it| it.to_string()).join("\n");
    let expected = [piece(0, MASK), piece(1, "other"), piece(0, "")].map(|it| it.to_string()).join("\n");
    assert_eq!(masked_stream(&stream, false), expected);
}

#[test]
fn a_stream_that_stops_inside_a_secret_keeps_none_of_it() {
    for stream in streams(&format!("Use {}", &token()[..14]), 3) {
        let after = masked_stream(&(stream + "data: {\"delta\": \"Xw4R"), true);
        assert_eq!(said(&after), "Use ");
        assert!(!after.contains("Xw4R"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn a_secret_is_masked_however_it_is_split(before in "[a-zé\"\n ]{0,30}", after in "[a-zé\"\n ]{0,30}", length in 1..50_usize) {
        for stream in streams(&format!("{before} {} {after}", token()), length) {
            prop_assert_eq!(said(&masked_stream(&stream, false)), format!("{before} {MASK} {after}"));
        }
    }
}
