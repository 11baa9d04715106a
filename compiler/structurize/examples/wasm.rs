//! Structures a toy graph, whose loop has two entries, into WebAssembly's blocks and branches.

use kc_structurize::{Exits, Region, RegionId, RegionTree, Step, structurize};

fn main() {
    let graph: &[&[usize]] = &[&[1, 2], &[2, 5], &[3, 4, 1], &[4], &[1, 5], &[]];
    let tree = structurize(graph, Exits::MultiLevel);
    let mut depth = 0;
    for step in tree.walk() {
        let code = match step {
            Step::Enter(id) => enter(&tree, id, graph),
            Step::Leave(id) => leave(&tree, id),
        };
        for line in code {
            depth -= usize::from(line == "end" || line == "else");
            println!("{}{line}", "  ".repeat(depth));
            depth +=
                usize::from(["block", "loop", "if", "else"].iter().any(|opener| line.starts_with(opener)));
        }
    }
}

fn enter(tree: &RegionTree, id: RegionId, graph: &[&[usize]]) -> Vec<String> {
    let this = id.index();
    match tree.region(id) {
        Region::Simple(node) if graph[node].is_empty() => vec![format!("call $node{node}"), "return".into()],
        // A node that branches leaves the index of its edge on the stack.
        Region::Simple(node) => vec![format!("call $node{node}")],
        Region::If(_) => vec!["i32.eqz".into(), "if".into()],
        Region::Arm(0) => vec![],
        Region::Arm(_) => vec!["else".into()],
        Region::Switch(_) => [vec!["local.set $edge".into()], branch_table(tree, id, "$edge")].concat(),
        Region::Dispatch => branch_table(tree, id, "$entry"),
        Region::Case { .. } => vec!["end".into()],
        Region::Loop => vec![format!("block $after{this}"), format!("loop $again{this}")],
        Region::Block => vec![format!("block $after{this}")],
        Region::Set(_, label) => vec![format!("i32.const {label}"), "local.set $entry".into()],
        Region::Break(target) => vec![format!("br $after{}", target.index())],
        Region::Continue(target) => vec![format!("br $again{}", target.index())],
        Region::Guard(_) => unreachable!("multi-level exits need no guards"),
    }
}

fn leave(tree: &RegionTree, id: RegionId) -> Vec<String> {
    match (tree.region(id), tree.parent(id)) {
        (Region::If(_) | Region::Switch(_) | Region::Dispatch | Region::Block, _) => vec!["end".into()],
        (Region::Loop, _) => vec![format!("br $again{}", id.index()), "end".into(), "end".into()],
        (Region::Case { falls_through: false, .. }, Some(switch)) => {
            vec![format!("br $after{}", switch.index())]
        }
        _ => vec![],
    }
}

/// Opens one block for each case, the first innermost, so that each case's code follows its block's end.
fn branch_table(tree: &RegionTree, switch: RegionId, local: &str) -> Vec<String> {
    let mut code = Vec::new();
    let mut table = Vec::new();
    for case in tree.children(switch) {
        let Region::Case { choices, .. } = tree.region(case) else {
            unreachable!("a switch holds only cases")
        };
        let label = format!("$case{}", case.index());
        for &choice in choices {
            table.resize(table.len().max(choice + 1), label.clone());
            table[choice] = label.clone();
        }
        code.push(format!("block {label}"));
    }
    code.push(format!("block $after{}", switch.index()));
    code.reverse();
    code.extend([format!("local.get {local}"), format!("br_table {}", table.join(" "))]);
    code
}
