//! The tree as indented text.

use std::fmt::{self, Display, Formatter};

use crate::{Region, RegionId, RegionTree, Selector, Step, Test};

/// Deeper regions are indented no further, which keeps the text linear in the tree.
const MAX_INDENT: usize = 200;

impl RegionTree {
    /// Prints one region a line, calling each node by `name`. Empty arms are left out.
    pub fn display<Name: Display>(&self, name: impl Fn(usize) -> Name) -> impl Display {
        fmt::from_fn(move |f| {
            let mut depth = 0;
            for step in self.walk() {
                let Step::Enter(id) = step else {
                    depth -= 1;
                    continue;
                };
                if !matches!(self.region(id), Region::Arm(_)) || self.children(id).next().is_some() {
                    write!(f, "{:1$}", "", (2 * depth).min(MAX_INDENT))?;
                    self.write_line(f, id, &name)?;
                }
                depth += 1;
            }
            Ok(())
        })
    }

    fn write_line<Name: Display>(
        &self,
        f: &mut Formatter,
        id: RegionId,
        name: &impl Fn(usize) -> Name,
    ) -> fmt::Result {
        match self.region(id) {
            Region::Simple(node) => writeln!(f, "{}", name(node)),
            Region::If(node) => writeln!(f, "if {}", name(node)),
            Region::Arm(edge) => writeln!(f, "edge {edge}"),
            Region::Switch(node) => writeln!(f, "switch @{} {}", id.0, name(node)),
            Region::Dispatch => writeln!(f, "switch @{} entry", id.0),
            Region::Case { choices, falls_through } => {
                writeln!(f, "case {choices:?}{}", if falls_through { ", falls through" } else { "" })
            }
            Region::Loop => writeln!(f, "loop @{}", id.0),
            Region::Block => writeln!(f, "block @{}", id.0),
            Region::Guard(Test::Is(label)) => writeln!(f, "if exit == {label}"),
            Region::Guard(Test::IsNot(label)) => writeln!(f, "if exit != {label}"),
            Region::Set(Selector::Entry, label) => writeln!(f, "entry = {label}"),
            Region::Set(Selector::Exit, label) => writeln!(f, "exit = {label}"),
            Region::Break(target) => writeln!(f, "break @{}", target.0),
            Region::Continue(target) => writeln!(f, "continue @{}", target.0),
        }
    }
}

impl Display for RegionTree {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.display(|node| fmt::from_fn(move |f| write!(f, "node {node}"))).fmt(f)
    }
}
