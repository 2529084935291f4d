//! Secrets that are given away by their name, in any syntax of config, code, command line or prose.

use std::ops::Range;

use super::{
    extent::{JUDGED, past_scheme, value},
    fields::value_before,
    judge::{self, Form},
    link::{Link, link, quote, skip_spaces},
    names::{self, Class, Name},
    nearby, run_end, texture,
    words::{one_of, words},
};
use crate::redact::finding::{Finding, MASK_OPENING, Source, marker};

/// Looks at the name around a keyword. Returns where the next name may start.
pub fn find(text: &str, keyword: Range<usize>, found: &mut Vec<Finding>) -> usize {
    let bytes = text.as_bytes();
    let run = run_end(bytes, keyword.start + 1, names::is_name_byte);
    let span = names::start(bytes, keyword.start)..run;
    let follows = match bytes[..span.start] {
        // A byte order mark, or the arrow after a line's number.
        [] | [.., 0xef, 0xbb, 0xbf] | [.., 0xe2, 0x86, 0x92] => b'\n',
        [.., last] => last,
    };
    if span.len() > names::LONGEST || bytes[..span.start].ends_with(MASK_OPENING.as_bytes()) {
        return run;
    }
    // Most keywords are in ordinary code and prose, and these are the cheapest ways to tell.
    let (link, key) = (link(bytes, &span, follows), nearby::key_after(text, run));
    let may_announce = bytes[run - 1] == b'd' && follows == b' ';
    let earlier = value_before(bytes, span.start);
    if link.is_none() && key.is_none() && earlier.is_none() && !may_announce {
        return run;
    }
    let Some(name) = names::at(text, span, follows) else { return run };
    let before = found.len();
    found.extend(
        earlier
            .filter(|_| name.is_variable())
            .and_then(|value| judge_value(text, name.text, name.class, Form::Literal, value)),
    );
    let resume = link.map_or(run, |(link, at)| linked(text, &name, link, at, found));
    if found.len() > before {
        return resume;
    }
    let announced = || nearby::announced_password(text, run).filter(|_| name.class == Class::Password);
    let nearby = key.filter(|key| nearby::is_its_key(text, &name, key));
    let nearby = nearby.or_else(|| may_announce.then(announced).flatten());
    found.extend(nearby.map(|span| Finding::new(span, Source::Context, name.class.kind(), Some(name.text))));
    resume
}

/// Looks at the value that starts at `at`. Returns where the next name may start.
fn linked(text: &str, name: &Name<'_>, link: Link, at: usize, found: &mut Vec<Finding>) -> usize {
    if name.class == Class::Cookie && link != Link::Verb {
        return cookies(text, at, found).max(name.span.end);
    }
    let Some((value, form)) = value(text, name, link, at) else { return name.span.end };
    if let Some(mut finding) = judge_value(text, name.text, name.class, form, value.clone()) {
        // A mask in place of a number would not be JSON without quotes.
        let key = text[name.span.end..at].trim_end().strip_suffix("\":");
        if let Some(key) = key.filter(|_| text[at..value.end].bytes().all(|byte| byte.is_ascii_digit())) {
            let quote = key[key.trim_end_matches('\\').len()..].to_owned() + "\"";
            finding.mask.replacement = Some(format!("{quote}{}{quote}", marker(&finding.mask)));
        }
        let new = nearby::planned_value(text, value.end);
        found.extend(new.and_then(|new| judge_value(text, name.text, name.class, form, new)));
        found.push(finding);
        return value.end;
    }
    // A short value is read again, since `auth="user=a password=b"` has names inside it.
    if value.len() > JUDGED && form != Form::Literal { value.end } else { name.span.end }
}

/// Looks at a JSON string under its key.
pub fn find_in_value(key: &str, text: &str, found: &mut Vec<Finding>) {
    match names::classify(key).filter(|_| key.len() <= names::LONGEST && !names::is_signature(key)) {
        Some(Class::Cookie) => drop(cookies(text, 0, found)),
        Some(class) => {
            let form =
                if names::is_capitals(key) && !text.contains(' ') { Form::Variable } else { Form::Literal };
            found.extend(judge_value(text, key, class, form, 0..text.trim_end().len()));
        }
        None => {}
    }
}

fn judge_value(text: &str, name: &str, class: Class, form: Form, span: Range<usize>) -> Option<Finding> {
    let start = past_scheme(text, span.start).min(span.end);
    let value = text.get(start..span.end)?;
    let value = &value[..value.floor_char_boundary(JUDGED)];
    let is_header = text.get(..start).is_some_and(|before| before.ends_with(' ') && !before.ends_with(": "))
        && words(name).any(|word| one_of!("authorization", word))
        && form != Form::Mention;
    let is_secret = judge::is_secret(class, form, value)
        || is_header && judge::is_secret(Class::Password, Form::Mention, value)
        || class == Class::Token && judge::is_basic_credential(value)
        || form == Form::Literal && one_of!("auth credentials", name) && judge::is_login(value);
    is_secret.then(|| Finding::new(start..span.end, Source::Context, class.kind(), Some(name)))
}

/// Masks the values in `a=1; session=…` that could identify a session. Returns the end of the list.
fn cookies(text: &str, at: usize, found: &mut Vec<Finding>) -> usize {
    let bytes = text.as_bytes();
    let mut at = at + quote(&bytes[at..]).unwrap_or(0);
    loop {
        let sign = run_end(bytes, at, names::is_name_byte);
        let is_pair = bytes.get(sign) == Some(&b'=')
            && bytes.get(sign + 1).is_some_and(|&next| next != b'=' && next > b' ');
        let start = if is_pair { sign + 1 + quote(&bytes[sign + 1..]).unwrap_or(0) } else { at };
        let end = run_end(bytes, start, texture::is_token_byte);
        let Some(value) = text.get(start..end) else { return at };
        let name = if is_pair { &text[at..sign] } else { "cookie" };
        let is_session =
            ["sess", "sid", "auth", "token"].iter().any(|word| name.to_ascii_lowercase().contains(word));
        let (class, form) =
            if is_session { (Class::Token, Form::Variable) } else { (Class::Hint, Form::Literal) };
        if judge::is_secret(class, form, value)
            && judge::is_distinctive(value)
            && bytes.get(end) != Some(&b'(')
        {
            found.push(Finding::new(start..end, Source::Context, Class::Cookie.kind(), Some(name)));
        }
        let after = end + quote(&bytes[end..]).unwrap_or(0);
        if bytes.get(after) != Some(&b';') {
            return end;
        }
        at = skip_spaces(bytes, after + 1);
    }
}
