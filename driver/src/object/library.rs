//! A program as a library for C: its header, and the forms of its entries that return a status.

use std::fmt::Write;

use kc_ir::{Builder, Function, Global, Linkage, Module, Opcode, SlotData, Space, Type, ValueDef};
use kc_lower::{Entry, ParameterKind};

use crate::trampoline::build_trampoline;
use crate::{Program, c_name};

/// The entries that have a form with a context.
fn with_context_form(program: &Program) -> impl Iterator<Item = &Entry> {
    program.entries().iter().filter(|entry| {
        let func = &program.ir().functions[entry.function];
        entry.name != "main" && !program.is_kernel(entry) && !func.variadic
    })
}

/// Gives each entry a `NAME_kc(context, parameters…, result)`, which packs them for `kc_context_call`.
pub(super) fn add_context_forms(program: &Program, module: &mut Module) {
    let mut call = Function::new(
        "kc_context_call",
        vec![Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::I64],
        vec![Type::I32],
    );
    call.linkage = Linkage::Import;
    let call = module.functions.push(call);
    for entry in with_context_form(program) {
        let trampoline = build_trampoline(module, entry.function);
        let callee = &module.functions[entry.function];
        let (count, result) = (callee.params.len(), callee.returns.first().copied());
        let params =
            [Type::PTR].into_iter().chain(callee.params.iter().copied()).chain(result.map(|_| Type::PTR));
        let mut func = Function::new(format!("{}_kc", entry.name), params.collect(), vec![Type::I32]);
        func.linkage = Linkage::Export;
        let is_buffer = module.globals.push(Global {
            name: format!("{}.buffers", entry.name).into(),
            linkage: Linkage::Internal,
            space: Space::Constant,
            size: count as u64,
            align: 1,
            init: callee.params.iter().map(|&ty| u8::from(ty == Type::PTR)).collect(),
            relocations: Vec::new(),
        });

        let words = func.add_slot(SlotData { size: 8 * count.max(1) as u64, align: 8, name: None });
        let [trampoline, is_buffer] = [ValueDef::Function(trampoline), ValueDef::Global(is_buffer)]
            .map(|def| func.intern(Type::PTR, def));
        let mut to = Builder::define(&mut func);
        let given = to.func.param_values().to_vec();
        for (index, &argument) in given[1..=count].iter().enumerate() {
            let word = to.offset(words, 8 * index as i64);
            to.store(word, argument);
        }
        let length = to.int(Type::I64, count as i64);
        let status = to.value(
            Opcode::Call,
            Type::I32,
            call.as_u32(),
            &[given[0], trampoline, words, is_buffer, length],
        );
        if let Some(ty) = result {
            // A result that is unwanted, or that there is none of, goes nowhere.
            let null = to.func.constant(Type::PTR, 0);
            let tests = [to.op(Opcode::Ne, &[given[count + 1], null]), to.op_imm(Opcode::Eq, status, 0)];
            let is_wanted = to.op(Opcode::And, &tests);
            let (place, value) = (to.select(is_wanted, given[count + 1], words), to.load(ty, words));
            to.store(place, value);
        }
        to.ret(&[status]);
        module.functions.push(func);
    }
}

impl Program {
    /// A C header for the program's [object file](Program::object).
    pub fn header(&self) -> String {
        let mut forms = String::new();
        for entry in with_context_form(self) {
            let mut parameters = vec!["kc_context *".to_owned()];
            for (index, parameter) in entry.parameters.iter().enumerate() {
                let name = kc_lower::name_in_header(&parameter.name);
                parameters.push(match &parameter.kind {
                    ParameterKind::Scalar(number) => format!("{} {name}", c_name(*number)),
                    ParameterKind::Pointer(_) if self.may_write(entry, index) => format!("kc_buffer *{name}"),
                    ParameterKind::Pointer(_) => format!("const kc_buffer *{name}"),
                });
            }
            if !self.ir().functions[entry.function].returns.is_empty() {
                parameters.push(format!("{} *", entry.result.map_or("void *", c_name)));
            }
            _ = writeln!(forms, "kc_status {}_kc({});", entry.name, parameters.join(", "));
        }
        format!(
            "/* Made by kc. Link with the library, then -lm -ldl -lpthread. */\n#pragma once\n\n\
             #include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
             /* The functions as they were written. An error ends the program. */\n{}\n{}\n\
             /* The same on a context. Each pointer is a buffer, and a result goes to a last parameter unless that is null. */\n\
             {forms}\n#ifdef __cplusplus\n}}\n#endif\n",
            self.0.declarations,
            kc_linked::CONTEXT_HEADER
        )
    }
}
