//! What stands where a secret could, and is none: placeholders, references and code.

use percent_encoding::percent_decode_str;

use super::{
    names::is_capitals,
    texture::{digits, has_digit, has_symbol, is_mixed_case, is_random, oddness},
    words::{Words, one_of},
};

/// Values that are words of a language or of a schema.
const KEYWORDS: Words = Words::new(
    "true false null none nil undefined yes no on off string str text number int bool boolean \
    any bytes required optional empty unset default auto enabled disabled hidden attribute property hashed masked filtered unknown \
    ignored invalid wrong bad include omit same-origin never always prompt stdin env file n/a tbd value \
    inherit not foo bar baz test xxx abc blah bearer basic",
);

const PLACEHOLDER_WORDS: Words = Words::new(
    "your yours example placeholder changeme changeit change dummy fake sample here \
    todo fixme replace replaceme insert redacted removed mock some xxx yourpassword mypassword required",
);

/// A value made of these is the name of a field or a variable.
pub const NAME_WORDS: Words = Words::new(
    "password passwords passwd pass pwd pw passphrase secret secrets token tokens key keys \
    apikey auth credential credentials",
);

fn starts_with_any(value: &str, openings: &str) -> bool {
    openings.split(' ').any(|opening| value.starts_with(opening))
}

/// `$NAME`, `${name}`, `{{ name }}`, `<name>`, `%s` and their like: the secret is somewhere else.
fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:-/! ".contains(&byte))
            && !is_random(name)
    };
    let encloses = |(open, close): (&str, &str)| {
        value.split_once(open).is_some_and(|(before, rest)| match rest.split_once(close) {
            Some((inside, after)) => {
                is_name(inside) && !is_random(before) && !is_random(after) && is_name(before)
            }
            None => before.is_empty() && is_name(rest) && !has_digit(rest),
        })
    };
    let variable = value.trim_start_matches('\\').strip_prefix('$').is_some_and(|name| {
        is_name(name) && (oddness(name) < 0.3 && digits(name) < 2 || name.len() < 4 || is_capitals(name))
    });
    // `{quote(password)}` in a format string, and `"+password+"` between two strings.
    let is_spliced = matches!(value.as_bytes(), [b'{', .., b'}'] | [b'+', .., b'+'])
        && !value.contains([':', ','])
        && !is_random(value);
    let is_template = value
        .strip_prefix('@')
        .is_some_and(|name| is_capitals(name) && !has_digit(name) && NAME_WORDS.has_any_word_of(name));
    variable
        || is_spliced
        || is_template
        || encloses(("%", "%")) && !is_mixed_case(value) && oddness(value) < 0.45
        || starts_with_any(value, "${ $( {{ <% #{ %( {env: {file: ENC[ ENC( !vault arn: npm: workspace:")
        || [("${", "}"), ("{", "}"), ("<", ">"), ("[", "]")].into_iter().any(encloses)
            && (oddness(value) < 0.45 || value.len() < 8 || !has_digit(value))
}

/// A piece of a regular expression or of a web page, a colour code, a model's token, or rules for a form's field.
fn is_markup(value: &str) -> bool {
    const PATTERN: [&str; 9] = ["(?:", "[^", "a-z", "A-Z", "0-9]", r"\s*", r"\w+", r"\d+", "|pass"];
    const ENTITIES: [&str; 7] = ["&lt", "&gt", "&#x3C", "&quot", "&ldquo", "&rdquo", "&nbsp"];
    starts_with_any(value, r".*/ .+/ \033[ \e[ \x1b[ <|")
        || value.contains('|') && value.split('|').any(|rule| one_of!("required nullable confirmed", rule))
        || value.contains(['[', '(', '\\']) && PATTERN.iter().any(|piece| value.contains(piece))
        || ENTITIES
            .iter()
            .any(|entity| value.starts_with(entity) || value.trim_end_matches(';').ends_with(entity))
}

/// Where a secret is kept.
fn is_file(value: &str) -> bool {
    let is_path = starts_with_any(value, r"/ ./ ../ ~/ \\")
        || matches!(value.as_bytes(), [b'A'..=b'Z', b':', b'\\' | b'/', ..]);
    let has_ending =
        value.rsplit_once('.').is_some_and(|(_, ending)| one_of!("json pem key p12 p8 jks txt", ending));
    (is_path || has_ending) && !has_symbol(value.trim_start_matches('~')) && oddness(value) < 0.45
}

/// Random, and meant to be seen: an id of OpenCode's, an Ethereum address, a public key in DER, an alphabet.
fn is_public(value: &str) -> bool {
    value.split_once('_').is_some_and(|(kind, id)| one_of!("ses msg prt", kind) && id.len() == 26)
        || value.len() == 42 && value.starts_with("0x")
        || starts_with_any(value, "MFkwEwYH MIIBIjAN MIICIjAN MCowBQYD")
        || value.contains("abcdefghijklmnopqrstuvwxyz")
}

/// Stands where a secret would, without being one.
pub fn is_placeholder(value: &str) -> bool {
    let is_version =
        matches!(value.trim_start_matches(['^', '~']).as_bytes(), [b'0'..=b'9', b'.', b'0'..=b'9', b'.', ..]);
    let is_date =
        matches!(value.as_bytes(), [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', _, _, b'T', ..]);
    let is_number = |text: &str| text.parse::<u16>().is_ok();
    let is_port_map =
        value.split_once(':').is_some_and(|(outer, inner)| is_number(outer) && is_number(inner));
    let is_duration = value
        .strip_suffix('s')
        .and_then(|it| it.split_once('.'))
        .is_some_and(|(whole, part)| is_number(whole) && is_number(part));
    let filler = value.bytes().filter(|byte| b"xX*.#0_-?".contains(byte)).count();
    !percent_decode_str(value).decode_utf8_lossy().chars().any(char::is_alphanumeric)
        || filler * 4 > value.len() * 3
        || ["[REDACTED", "...", "…", "****", "xxxxx", "XXXXX", "••", "://", "openssl rand", "openssl-rand"]
            .iter()
            .any(|sign| value.contains(sign))
        || is_version
        || is_date
        || is_port_map
        || is_duration
        || is_public(value)
        || KEYWORDS.has(value)
        || is_reference(value)
        || is_markup(value)
        || is_file(value)
        || value.ends_with("-xxx")
        || starts_with_any(value, "your_ your- YOUR_") && oddness(value) < 0.38
        || PLACEHOLDER_WORDS.has_any_word_of(value) && oddness(value) < 0.25 && digits(value) < 2
}

/// `EVP_PKEY_ECDH_KDF_X9_63`.
pub fn is_constant(value: &str) -> bool {
    let is_part =
        |part: &str| part.len() <= 12 && part.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9'));
    value.split('_').count() >= 3 && value.split('_').all(is_part)
}

/// Whether unquoted text reads as code: a variable, a path to one, a call or a type.
pub fn is_expression(value: &str) -> bool {
    let operand =
        value.trim_start_matches(['&', '*', '!', '@', '$', '(', '[', '{', '-', ':', '.', '_', '<', '|']);
    let length =
        operand.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(byte)).count();
    let (head, rest) = operand.split_at(length);
    let unit = head.trim_start_matches(|c: char| c.is_ascii_digit());
    if unit.len() < head.len() {
        return head.starts_with("0x") && head.len() <= 20 && !rest.starts_with(['/', '+'])
            || value.starts_with('!') && head.len() == 1
            || one_of!("usize u8 u16 u32 u64 i32 i64 f32 f64", unit);
    }
    let is_constant = head.contains('_') && is_capitals(head);
    let is_function = head.contains('_') && !is_mixed_case(head) && rest.starts_with('(');
    if is_constant
        || is_function
        || is_compiled(value, head, rest)
        || head.contains("::")
        || rest.starts_with("()")
    {
        return true;
    }
    if is_random(head) {
        return false;
    }
    let is_plain = oddness(head) < 0.4 || head.len() <= 4;
    // No language names things as people do passwords: `Kaffee_24`, `kaffee_2024`.
    let number = head.len() - head.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let is_numbered =
        !head.contains('.') && (number >= 4 || number >= 2 && head.starts_with(char::is_uppercase));
    let is_path = head.trim_end_matches('.').contains(['.', ':', '_']) && !is_numbered;
    let is_file = rest.starts_with('/') && oddness(value) < 0.3;
    let opens = ["(", "[", "<", "{", "->", "?.", "!(", "![", "\"", "'", ",", ";", ")"]
        .iter()
        .any(|it| rest.starts_with(it));
    // A generated password has brackets too, but among a jumble of other things.
    let is_jumble = value.len() >= 10 && oddness(value) >= 0.5 && has_symbol(value);
    !is_jumble && (opens || is_file || is_plain && rest.len() <= 1 && (is_path || !has_digit(head)))
}

/// JavaScript as compilers write it: `_process$env`, `utils$1.get(`, `e}),`, `this.#t`. `head` is the first name in `value`.
fn is_compiled(value: &str, head: &str, rest: &str) -> bool {
    let is_renamed = value.trim_start_matches('(').starts_with('_') && rest.starts_with('$')
        || matches!(rest.as_bytes(), [b'$', b'0'..=b'9', b'.' | b'(', ..]);
    let is_minified = head.len() <= 2 && starts_with_any(rest, "}) }, }; }} )}");
    is_renamed && !is_random(head) || is_minified || head == "this."
}

/// Code even where a setting could stand: `get_token()`, `os.environ["X"]`, `settings.SECRET_KEY`.
pub fn is_call(value: &str) -> bool {
    let head = value.split(['(', '[']).next().unwrap_or_default();
    let first = head.split("||").next().unwrap_or_default();
    let is_name = first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte))
        && oddness(first) < 0.3;
    let is_path =
        first.contains('.') && first.rsplit('.').next().is_some_and(|last| NAME_WORDS.has_any_word_of(last));
    value.starts_with("this.")
        || is_name && head.len() >= 3 && (head.len() < value.len() && oddness(value) < 0.4 || is_path)
}
