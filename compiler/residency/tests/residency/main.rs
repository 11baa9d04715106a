//! Where acquires go, and whether their ranges hold.

mod placement;
mod ranges;

use kc_ir::Module;

/// A nest that writes through its one pointer, for `launch #0(1, 1, 1, 1, null, POINTER, 0, 4, 0, 4)`.
const NEST: &str = "kir 1
    nest #0 {\n body @body\n axes 1\n pointer\n }
    nest_part @body(%i: i32, %p: ptr) {\n b:\n store.in_footprint %p, %i\n return\n }
";

/// Rewrites a module, in which `LAUNCH(x)` stands for a launch on `x`.
fn rewritten(text: &str) -> Module {
    let mut pieces = text.split("LAUNCH(");
    let mut source = format!("{NEST}{}", pieces.next().unwrap());
    for (pointer, rest) in pieces.map(|piece| piece.split_once(')').unwrap()) {
        source += &format!("launch #0(1, 1, 1, 1, null, {pointer}, 0, 4, 0, 4){rest}");
    }
    let mut module = kc_ir::parse(&source, 1).unwrap_or_else(|errors| panic!("{errors:?}\n{source}"));
    kc_residency::insert_acquires(&mut module, kc_residency::Scope::WholeProgram);
    assert_eq!(kc_ir::verify(&module), [], "{module}");
    module
}
