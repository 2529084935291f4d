//! No text becomes a tag or an attribute, and prose is drawn as its author meant it.

use std::collections::BTreeMap;

use jiff::{ToSpan, civil::date};
use maud::Render;
use regex::Regex;

use super::{Overview, code::Highlighter, prose, transcript};
use crate::{
    model::{Tokens, Usage},
    render::samples::{filled_with, hostile_text, options},
};

fn drawn(markdown: &str) -> String {
    prose::render(markdown, &mut Highlighter::new()).into_string().trim_end().into()
}

/// Fails on any tag that could run, fetch or style, and on folds that do not pair up.
fn checker() -> impl Fn(&str) {
    let tag = Regex::new(r#"^/?([a-z][a-z0-9]*)((?: [a-z-]+(?: ?="[^"]*")?)*) ?/?>"#).unwrap();
    let attribute = Regex::new(r#" ([a-z-]+)(?: ?="([^"]*)")?"#).unwrap();
    move |html| {
        for rest in html.split('<').skip(1) {
            let found = tag.captures(rest).unwrap_or_else(|| panic!("not a tag: <{rest}"));
            assert!(
                !["script", "style", "iframe", "object", "link", "svg", "form"].contains(&&found[1]),
                "<{rest}"
            );
            for pair in attribute.captures_iter(&found[2]) {
                let starts = |starts: &[&str]| starts.iter().any(|start| pair[2].starts_with(start));
                let is_safe = match &pair[1] {
                    "src" => starts(&["images/", "data:image/svg+xml;base64,"]),
                    "href" => starts(&["#turn-", "images/", "files/", "https:", "mailto:"]),
                    name => name != "style" && !name.starts_with("on"),
                };
                assert!(is_safe, "<{rest}");
            }
        }
        for name in ["details", "section", "div"] {
            assert_eq!(
                html.matches(&format!("<{name}")).count(),
                html.matches(&format!("</{name}>")).count()
            );
        }
    }
}

#[test]
fn no_text_becomes_markup() {
    let check = checker();
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let conversation = filled_with(|| hostile_text(&mut random));
        let fragment = transcript(&conversation, "stem", &options(), &|file| file.path.clone());
        check(&fragment.html.0);
        assert_eq!(fragment.prompts.len(), 2);
    }
}

#[test]
fn no_formula_becomes_markup() {
    let check = checker();
    let commands =
        ["text", "color", "href", "url", "includegraphics", "htmlStyle", "fcolorbox", "operatorname", "tag"];
    for command in commands {
        for argument in ["<script>go()</script>", "red\" onclick=\"go()", "javascript:go()", "red"] {
            check(&drawn(&format!("```math\n\\{command}{{{argument}}}{{{argument}}}{{a}}\n```")));
        }
    }
    check(&drawn(&format!("$${}a{}$$", "{".repeat(4000), "}".repeat(4000))));
    check(&drawn(r"$$\def\a{\a\a}\a$$"));
}

#[test]
fn prices_and_variables_are_not_math() {
    for text in ["$5 and $10", "$5-$10", "$HOME/$USER", "5$, or 6$", "US$5/US$6", "${a}/${b}", "$1,$2,$3"] {
        assert_eq!(drawn(text), format!("<p>{text}</p>"));
    }
    assert_eq!(drawn("**$5** or **$10**"), "<p><strong>$5</strong> or <strong>$10</strong></p>");
    assert_eq!(drawn(r"`\(a\)` \[1\]"), r"<p><code>\(a\)</code> [1]</p>");
}

#[test]
fn the_groups_of_a_shell_command_are_not_math() {
    for text in [r"s/\(foo\)bar/x/", r"find . \( -name a -o -name b \)"] {
        assert_eq!(drawn(text), format!("<p>{text}</p>"));
    }
}

#[test]
fn math_is_drawn_in_every_common_notation() {
    for text in ["$x^2$", "$$x^2$$", r"\( x^2 \)", "\\[\nx^2\n\\]", "```math\nx^2\n```", "Pay $5 for $x^2$."]
    {
        assert!(drawn(text).contains("<msup><mi>x</mi><mn>2</mn></msup>"), "{text}");
    }
    assert!(drawn(r"$\mathbb{R}$").contains("<mi>ℝ</mi>"));
}

#[test]
fn the_lines_of_a_displayed_formula_are_not_markdown() {
    for (open, close) in [("$$", "$$"), (r"\[", r"\]")] {
        let formula = format!("{open}\na % why\n=\nb\n- \\log c\n{close}");
        let in_a_list = format!("1. Then\n{formula}").replace('\n', "\n   ");
        for text in [format!("So:\n{formula}\nDone"), formula.replace('\n', "\r\n"), in_a_list] {
            let html = drawn(&text);
            assert!(html.contains("<mi>a</mi><mo>=</mo><mi>b</mi><mo>−</mo><mo lspace"), "{text}: {html}");
        }
    }
    let two = drawn("$$a\n$$\nand\n- then\n$$\nb\n$$");
    assert!(two.matches("<math").count() == 2 && two.contains("<li>then"), "{two}");
}

#[test]
fn what_cannot_be_drawn_shows_its_source() {
    assert_eq!(drawn(r"$\nosuch{x}$"), r#"<p><code class="formula">$\nosuch{x}$</code></p>"#);
    assert_eq!(drawn("```mermaid\nno such <b>\n```"), "<pre><code>no such &lt;b&gt;</code></pre>");
    assert!(drawn("```mermaid\nblock-beta\ncolumns 99999999999\na\n```").starts_with("<pre>"));
    assert!(
        drawn("```mermaid\nflowchart LR\nA --> B\n```").contains("<img src=\"data:image/svg+xml;base64,")
    );
}

#[test]
fn code_and_diffs_are_coloured() {
    assert_eq!(
        drawn("```ts\nreturn \"<a>\" // why\n```"),
        "<pre><code><span class=\"keyword\">return</span> <span class=\"string\">&quot;&lt;a&gt;&quot;</span> \
         <span class=\"comment\">// why</span></code></pre>"
    );
    let typed = drawn("```ts\nexport function f(a: A): B {}\ninterface A {}\n```");
    assert!(typed.contains(">function</span>") && typed.contains(">interface</span>"), "{typed}");
    assert!(
        drawn("```diff\n a\n-b\n-c\n+d\n```").contains("<span> a\n</span><del>-b\n-c\n</del><ins>+d</ins>")
    );
}

#[test]
fn a_changed_line_shows_which_words_changed() {
    let diff = |old: &str, new: &str| drawn(&format!("```diff\n-{old}\n+{new}\n```"));
    assert!(
        diff("f(price, 0)", "f(prize, 0)").contains("f(<mark>price</mark>, 0)\n</del><ins>+f(<mark>prize</")
    );
    assert!(diff("总价 a a", "总价 a a <a").contains("-总价 a a\n</del><ins>+总价 a a<mark> &lt;a</mark>"));
    assert!(!diff("nothing alike", "at all here").contains("<mark>"));
}

#[test]
fn a_mask_stands_out_in_text_and_stays_whole_in_an_attribute() {
    let html = r#"<a title="[REDACTED:a] [REDACTED:b]">[REDACTED:c-1][REDACTED:<b>]</b></a>"#;
    let marked = html.replace("[REDACTED:c-1]", r#"<span class="mask">[REDACTED:c-1]</span>"#);
    assert_eq!(super::with_masks_marked(html).0, marked);
}

#[test]
fn the_chart_keeps_every_token_in_few_bars() {
    let usage = Usage { tokens: Tokens { input: 1, ..Tokens::default() }, cost: 0.0 };
    let counts = Regex::new(r": (\d+) tokens").unwrap();
    for span in [1, 30, 120, 121, 840, 841, 5000] {
        let days: BTreeMap<_, _> = (0..span).map(|day| (date(2020, 1, 1) + day.days(), usage)).collect();
        let html = Overview { days, ..Overview::default() }.render().0;
        let bars: Vec<i32> = counts.captures_iter(&html).map(|found| found[1].parse().unwrap()).collect();
        assert_eq!(bars.iter().sum::<i32>(), span);
        assert!((18..=120).contains(&bars.len()), "{span} days in {} bars", bars.len());
    }
}
