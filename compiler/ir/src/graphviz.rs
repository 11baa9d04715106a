//! Draws a module's control-flow graphs in Graphviz's `dot` language.

use std::fmt::{self, Display, Write};

use crate::text::Printer;
use crate::{Block, FuncId, Function, Module, Opcode};

/// One graph, with a cluster for each function that has a body. Merge hints are dotted edges.
pub fn graphviz(module: &Module) -> impl Display + '_ {
    fmt::from_fn(move |out| {
        out.write_str("digraph kc {\n  node [shape=box, fontname=monospace];\n")?;
        for (id, func) in module.functions.iter().filter(|(_, func)| func.is_defined()) {
            writeln!(out, "  subgraph cluster_{id} {{\n    label=\"{}\";", escaped(&func.name))?;
            let printer = Printer::new(module, func);
            for &block in &func.layout {
                draw_block(out, &printer, id, func, block)?;
            }
            out.write_str("  }\n")?;
        }
        out.write_str("}\n")
    })
}

fn draw_block(
    out: &mut impl Write,
    printer: &Printer<'_>,
    id: FuncId,
    func: &Function,
    block: Block,
) -> fmt::Result {
    let node = |block| format!("{id}_{}", printer.label(block));
    write!(out, "    {} [label=\"{}:\\l", node(block), escaped(printer.block_header(block)))?;
    for &inst in &func.blocks[block].insts {
        // `dot` limits the length of one quoted string, but joins several.
        write!(out, "\" +\n      \"  {}\\l", escaped(printer.inst(inst)))?;
    }
    out.write_str("\"];\n")?;
    let last = func.terminator(block).map(|inst| (func.insts[inst].op, func.args(inst)));
    for (index, edge) in func.out_edges(block).iter().enumerate() {
        let label = match last {
            Some((Opcode::Branch, _)) => (index == 0).to_string(),
            Some((Opcode::Switch, _)) if index == 0 => "default".into(),
            Some((Opcode::Switch, cases)) => func.as_signed(cases[index]).unwrap_or(0).to_string(),
            _ => String::new(),
        };
        writeln!(out, "    {} -> {} [label=\"{label}\"];", node(block), node(edge.target))?;
    }
    match printer.merge(block) {
        Some(merge) => {
            writeln!(out, "    {} -> {} [style=dotted, constraint=false];", node(block), node(merge))
        }
        None => Ok(()),
    }
}

/// Text as it must stand within a quoted label, where `dot` reads backslashes and HTML entities.
fn escaped(text: impl Display) -> String {
    let mut escaped = String::new();
    for letter in text.to_string().chars() {
        match letter {
            '"' | '\\' => escaped.extend(['\\', letter]),
            '&' => escaped.push_str("&amp;"),
            '\n' => escaped.push_str("\\l"),
            _ if letter.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}
