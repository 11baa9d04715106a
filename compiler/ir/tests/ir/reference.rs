//! The manual's page on the IR is current.

use std::fmt::Write;

use kc_ir::{AtomicOp, Effects, Immediate, Opcode, Rule, Scalar, Scope};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ir.md");
const MARKER: &str = "<!-- The rest is generated: KC_BLESS=1 cargo test -p kc-ir reference -->\n";

fn types(rule: Rule) -> String {
    let uniform = |count: u8, kind| format!("`({}) -> T`, {kind}", vec!["T"; count.into()].join(", "));
    match rule {
        Rule::Int(count) => uniform(count, "integer"),
        Rule::Bits(count) => uniform(count, "integer or `bool`"),
        Rule::Float(count) => uniform(count, "float"),
        Rule::IntCompare => "`(T, T) -> bool`, not float".into(),
        Rule::FloatCompare => "`(T, T) -> bool`, float".into(),
        Rule::Convert => "`(T) -> U`".into(),
        Rule::Fixed(operands, result) => {
            let operands: Vec<&str> = operands.iter().map(|scalar| scalar.name()).collect();
            let result =
                if result == Scalar::Void { String::new() } else { format!(" -> {}", result.name()) };
            format!("`({}){result}`", operands.join(", "))
        }
        Rule::Special => String::new(),
    }
}

fn tables() -> Result<String, std::fmt::Error> {
    let mut text =
        String::from("\n| Opcode | Types | Immediate | Effects | Meaning |\n|---|---|---|---|---|\n");
    for &op in Opcode::ALL {
        let immediate = Some(op.immediate()).filter(|&kind| kind != Immediate::None);
        let immediate = immediate.map_or(String::new(), |kind| format!("{kind:?}").to_lowercase());
        let effects = op.effects() - Effects::COMMUTES - Effects::TERMINATOR;
        let effects: Vec<String> =
            effects.iter_names().map(|(name, _)| name.to_lowercase().replace('_', " ")).collect();
        writeln!(
            text,
            "| `{}` | {} | {immediate} | {} | {} |",
            op.name(),
            types(op.rule()),
            effects.join(", "),
            op.meaning()
        )?;
    }
    text += "\n| Atomic | Stores |\n|---|---|\n";
    AtomicOp::ALL.iter().try_for_each(|op| writeln!(text, "| `{}` | {} |", op.name(), op.meaning()))?;
    text += "\n| Scope | Threads |\n|---|---|\n";
    Scope::ALL.iter().try_for_each(|scope| writeln!(text, "| `{}` | {} |", scope.name(), scope.meaning()))?;
    Ok(text)
}

#[test]
fn the_opcode_reference_is_current() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, old) = page.split_once(MARKER).unwrap();
    let new = tables().unwrap();
    if std::env::var_os("KC_BLESS").is_some() {
        std::fs::write(PAGE, [prose, MARKER, &new].concat()).unwrap();
    } else {
        assert!(old == new, "docs/ir.md is out of date: {MARKER}");
    }
}

#[test]
fn the_examples_are_sound() {
    let page = include_str!("../../../../docs/ir.md");
    let examples =
        page.split("```kir\n").skip(1).map(|rest| crate::module(rest.split("```").next().unwrap()));
    assert_eq!(examples.count(), 2);
}
