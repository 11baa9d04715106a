//! Tests of kc-ir through its public interface.

mod eval;
mod graphs;
mod reference;
mod text;
mod verify;

use kc_ir::Module;

/// A module with every kind of declaration and instruction format, as the printer writes it.
const EVERYTHING: &str = include_str!("files/everything.kir");

fn module(text: &str) -> Module {
    kc_ir::parse(text, 1).unwrap_or_else(|faults| panic!("{faults:#?}"))
}

/// Checks that a text gives exactly the codes that its `// error:` comments list, each on that line.
fn assert_marked_errors(text: &str) {
    let marked =
        (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, line.split_once("// error:")?.1)));
    let expected: Vec<_> =
        marked.flat_map(|(line, ids)| ids.split_whitespace().map(move |id| (line, id))).collect();
    let faults = kc_ir::parse(text, 1).expect_err("the text has faults");
    let line_of = |offset: u32| text[..offset as usize - 1].matches('\n').count() + 1;
    let found: Vec<_> =
        faults.iter().map(|fault| (line_of(fault.span().start), fault.code.unwrap().id)).collect();
    let messages: Vec<_> =
        found.iter().zip(&faults).map(|(at, fault)| format!("{at:?} {}", fault.message)).collect();
    assert_eq!(found, expected, "{messages:#?}");
}
