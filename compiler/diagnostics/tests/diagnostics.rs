//! The source map, the three forms of a diagnostic, and suggestions.

use kc_diagnostics::{Code, Diagnostic, Expansion, Format, SourceMap, Span, closest, render};

const CODE: &Code = &Code { id: "E0001", title: "a mistake", explanation: "" };
const TEXT: &str = "#define TWICE(x) x + oops\nint y = 1 + TWICE(2);\n";

fn find(needle: &str) -> Span {
    let start = TEXT.rfind(needle).unwrap() as u32 + 1;
    Span::new(start, start + needle.len() as u32)
}

/// The map of `TEXT`, and the span of `oops` in the expansion.
fn expanded() -> (SourceMap, Span) {
    let mut sources = SourceMap::default();
    sources.add_file("a.c", TEXT.as_bytes()).unwrap();
    let expansion = Expansion { name: Span::new(9, 14), body: find("x + oops"), call: find("TWICE(2)") };
    let shift = sources.add_expansion(expansion).unwrap();
    (sources, Span::new(find("oops").start + shift, find("oops").end + shift))
}

#[test]
fn saved_bytes_do_not_move_positions() {
    let mut sources = SourceMap::default();
    sources.add_file("first.c", b"").unwrap();
    let file = sources.add_file("b.c", b"\xef\xbb\xbf// caf\xe9\r\n/* \xc3\xa9 */ x").unwrap();
    let x = file.start() + file.text().find('x').unwrap() as u32;
    assert!(file.text().starts_with("//"));
    assert_eq!(sources.location(Span::new(x, x + 1)).unwrap().to_string(), "b.c:2:9");
    assert_eq!(sources.location(Span::NONE), None);
}

#[test]
fn joining_leaves_an_expansion_only_when_it_must() {
    let (sources, oops) = expanded();
    let plus = Span::new(oops.start - 2, oops.start - 1);
    assert_eq!(sources.join(plus, oops), Span::new(plus.start, oops.end));
    assert_eq!(sources.snippet(sources.join(find("1"), oops)), "1 + TWICE(2)");
    assert_eq!(sources.join(Span::NONE, oops), oops);
    assert_eq!(sources.join(find("1"), Span::NONE), find("1"));
}

#[test]
fn an_error_in_a_macro_shows_both_places() {
    let (sources, oops) = expanded();
    let error = Diagnostic::error(CODE, oops, "cannot find `oops`").with_help("declare it");
    assert_eq!(render(&sources, &error, Format::Short), "a.c:2:13: error[E0001]: cannot find `oops`\n");
    let human = render(&sources, &error, Format::Human { color: false });
    assert!(human.contains("---- in this expansion of `TWICE`") && human.contains("^^^^^^^^"), "{human}");
    let json: serde_json::Value = serde_json::from_str(&render(&sources, &error, Format::Json)).unwrap();
    assert_eq!((&json["line"], &json["labels"][1]["line"]), (&2.into(), &1.into()));
    assert_eq!(json["rendered"], human);
}

#[test]
fn a_diagnostic_needs_no_position() {
    let error = Diagnostic::error(CODE, Span::NONE, "no device");
    for format in [Format::Short, Format::Human { color: false }] {
        assert_eq!(render(&SourceMap::default(), &error, format).trim_end(), "error[E0001]: no device");
    }
}

#[test]
fn suggestions_are_close() {
    assert_eq!(closest("valeus", ["count", "values", "value"]), Some("values"));
    assert_eq!(closest("n", ["m", "N"]), Some("N"));
    assert_eq!(closest("z", ["x", "y"]), None);
}
