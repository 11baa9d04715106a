//! Prints a module's declarations.

use std::fmt::{self, Display, Formatter};

use kc_interface::host::Parameter;

use super::keywords::{FUNCTION_KINDS, LINKAGES, SPACES, pointer_uses, word_for};
use super::{Printer, TEXT_VERSION, literal};
use crate::{Function, Global, Linkage, Module, Nest, SourceLoop, Symbol};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "kir {TEXT_VERSION}")?;
        if !self.globals.is_empty() || !self.source_loops.is_empty() {
            writeln!(out)?;
        }
        for data in self.globals.values() {
            global(out, self, data)?;
        }
        for (id, data) in &self.source_loops {
            write!(out, "loop #{} ", id.as_u32())?;
            source_loop(out, data)?;
        }
        for (id, data) in &self.nests {
            write!(out, "\nnest #{} ", id.as_u32())?;
            nest(out, self, data)?;
        }
        self.functions.values().try_for_each(|func| write!(out, "\n{}", func.display(self)))
    }
}

impl Function {
    /// Its text form. `module` gives the names of what it refers to, and need not hold it.
    pub fn display<'m>(&'m self, module: &'m Module) -> impl Display + 'm {
        fmt::from_fn(move |out| {
            let printer = Printer::new(module, self);
            heading(out, self.linkage, word_for(FUNCTION_KINDS, self.kind), &self.name)?;
            let values =
                self.layout.first().and_then(|&entry| self.blocks.get(entry)).map(|entry| &entry.params);
            let params = separated(self.params.iter().enumerate(), |out, (index, ty)| {
                if let Some(&value) = values.and_then(|values| values.get(index)) {
                    write!(out, "{}: ", printer.local(value))?;
                }
                write!(
                    out,
                    "{ty}{}",
                    if self.restricted.contains(&(index as u32)) { " restrict" } else { "" }
                )
            });
            write!(out, "({params}")?;
            if self.variadic {
                out.write_str(if self.params.is_empty() { "..." } else { ", ..." })?;
            }
            out.write_str(")")?;
            if !self.returns.is_empty() {
                write!(out, " -> {}", separated(&self.returns, |out, ty| ty.fmt(out)))?;
            }
            self.structs.iter().try_for_each(|value| value.fmt(out))?;
            if self.is_defined() {
                out.write_str(" {\n")?;
                printer.body(out)?;
                out.write_str("}")?;
            }
            writeln!(out)
        })
    }
}

/// Items with commas between them.
pub(super) fn separated<I: IntoIterator + Clone>(
    items: I,
    show: impl Fn(&mut Formatter<'_>, I::Item) -> fmt::Result,
) -> impl Display {
    fmt::from_fn(move |out| {
        for (index, item) in items.clone().into_iter().enumerate() {
            out.write_str(if index == 0 { "" } else { ", " })?;
            show(out, item)?;
        }
        Ok(())
    })
}

pub(super) fn symbol(module: &Module, symbol: Symbol) -> impl Display {
    let name = match symbol {
        Symbol::Global(id) => module.globals.get(id).map(|global| &global.name),
        Symbol::Function(id) => module.functions.get(id).map(|func| &func.name),
    };
    fmt::from_fn(move |out| match name {
        Some(name) => write!(out, "@{}", literal::symbol(name)),
        None => out.write_str("@?"),
    })
}

fn heading(out: &mut Formatter<'_>, linkage: Linkage, keyword: Option<&str>, name: &str) -> fmt::Result {
    for word in word_for(LINKAGES, linkage).into_iter().chain(keyword) {
        write!(out, "{word} ")?;
    }
    write!(out, "@{}", literal::symbol(name))
}

fn global(out: &mut Formatter<'_>, module: &Module, global: &Global) -> fmt::Result {
    heading(out, global.linkage, word_for(SPACES, global.space), &global.name)?;
    write!(out, " size {} align {}", global.size, global.align)?;
    match global.init.as_chunks::<4>() {
        ([], []) => {}
        (words, []) if global.align >= 4 => {
            let word = |out: &mut Formatter<'_>, &bytes| write!(out, "{:#010x}", u32::from_le_bytes(bytes));
            data_lines(out, "i32 ", words.chunks(8).map(|line| separated(line, word)))?;
        }
        _ => data_lines(out, "", global.init.chunks(64).map(literal::string))?,
    }
    if !global.relocations.is_empty() {
        let addresses = separated(&global.relocations, |out, relocation| {
            write!(out, "{}: {}", relocation.offset, symbol(module, relocation.target))?;
            if relocation.addend == 0 { Ok(()) } else { write!(out, " + {}", relocation.addend) }
        });
        write!(out, " addresses [{addresses}]")?;
    }
    writeln!(out)
}

fn data_lines(
    out: &mut Formatter<'_>,
    ty: &str,
    lines: impl ExactSizeIterator<Item: Display>,
) -> fmt::Result {
    let (before, after, last) = if lines.len() == 1 { ("", "", "") } else { ("\n    ", ",", "\n") };
    out.write_str(" = [")?;
    for line in lines {
        write!(out, "{before}{ty}{line}{after}")?;
    }
    write!(out, "{last}]")
}

fn source_loop(out: &mut Formatter<'_>, data: &SourceLoop) -> fmt::Result {
    write!(
        out,
        "in {}{}",
        literal::string(data.function.as_bytes()),
        if data.vouched { " vouched" } else { "" }
    )?;
    match data.unroll {
        Some(u32::MAX) => writeln!(out, " unroll"),
        Some(count) => writeln!(out, " unroll {count}"),
        None => writeln!(out),
    }
}

fn nest(out: &mut Formatter<'_>, module: &Module, nest: &Nest) -> fmt::Result {
    let Nest { source, body, axes, accumulators, combine, parameters, cpu_only } = nest;
    writeln!(out, "{{\n    body {}\n    axes {axes}", symbol(module, Symbol::Function(*body)))?;
    if let Some(source) = source {
        writeln!(out, "    loop #{}", source.as_u32())?;
    }
    for accumulator in accumulators {
        let ty = accumulator.ty;
        writeln!(out, "    accumulator {ty} {}", literal::constant(ty, accumulator.identity))?;
    }
    if let Some(combine) = combine {
        writeln!(out, "    combine {}", symbol(module, Symbol::Function(*combine)))?;
    }
    for &parameter in parameters {
        match parameter {
            Parameter::Scalar => out.write_str("    scalar")?,
            Parameter::Pointer(mut usage) => {
                out.write_str("    pointer")?;
                for (word, _) in pointer_uses(&mut usage).into_iter().filter(|(_, holds)| **holds) {
                    write!(out, " {word}")?;
                }
            }
        }
        writeln!(out)?;
    }
    if let Some(reason) = cpu_only {
        writeln!(out, "    cpu_only {}", literal::string(reason.as_bytes()))?;
    }
    writeln!(out, "}}")
}
