//! Writes one kernel as an entry point.
//!
//! | Module | Job |
//! |---|---|
//! | `control` | Regions, edges and selectors |
//! | `instruction` | Each opcode, to the module that knows it |
//! | `lanewise` | Arithmetic, a register at a time |
//! | `values` | Where each value is held |
//! | `offset` | Address arithmetic in 32 bits |
//! | `place` | From a memory and an offset to a SPIR-V pointer |
//! | `access` | Loads, stores and atomics of any type, in memory of any type |
//! | `group` | Built-in indices, barriers and subgroup operations |
//! | `arguments` | The argument block and the bindings |
//! | `report` | Failed checks and `printf` |

mod access;
mod arguments;
mod control;
mod group;
mod instruction;
mod lanewise;
mod offset;
mod place;
mod report;
mod values;

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::{DeviceClass, Features, KernelInterface, Target};
use kc_ir::{Function, Type};
use rspirv::spirv::{ExecutionMode, ExecutionModel, Op, StorageClass};

use self::arguments::Arguments;
use self::place::Backing;
use self::report::Reports;
use self::values::Values;
use crate::code::Code;
use crate::plan::Plan;
use crate::writer::{Id, Writer};
use crate::{Options, codes};

/// SPIR-V's universal limits.
const MAX_IDS: u32 = 4_194_303;
const MAX_MEMBERS: usize = 16_383;
const MAX_INSTRUCTION_WORDS: usize = 65_535;

struct Kernel<'a> {
    plan: &'a Plan<'a>,
    func: &'a Function,
    target: &'a Target,
    options: &'a Options,
    code: Code<'a>,
    values: Values,
    arguments: Arguments,
    /// How each memory is declared, once it is used.
    backings: Vec<Option<Backing>>,
    group: group::State,
    reports: Reports,
    /// The global variables that the entry point uses.
    interface: Vec<Id>,
}

pub(crate) fn emit(
    writer: &mut Writer,
    plan: &Plan,
    target: &Target,
    options: &Options,
) -> Result<KernelInterface, Diagnostic> {
    let func = &*plan.func;
    let mut kernel = Kernel {
        plan,
        func,
        target,
        options,
        code: Code::new(writer, target.features),
        values: Values::new(func),
        arguments: Arguments::new(func.params.len()),
        backings: vec![None; plan.pointers.memories.len()],
        group: group::State::default(),
        reports: Reports::default(),
        interface: Vec::with_capacity(8),
    };
    kernel.code.zeroes_variables = plan.has_leaks();
    // Lavapipe in Mesa 26 overruns its stack when it packs 16 lanes of pairs.
    kernel.code.joins_by_shifting =
        kernel.target.class == DeviceClass::SoftwareVulkan && kernel.target.subgroup_size == Some(16);
    kernel.regions()?;
    kernel.finish()
}

impl Kernel<'_> {
    fn finish(mut self) -> Result<KernelInterface, Diagnostic> {
        let mut functions = vec![(self.code.writer.id(), self.code.take_body())];
        if self.needs_epilogue() {
            self.arguments.start_next_function();
            self.code.op(Op::FunctionCall, Type::VOID, &[functions[0].0]);
            self.epilogue();
            functions.push((self.code.writer.id(), self.code.take_body()));
        }
        if self.arguments.member_count() > MAX_MEMBERS {
            return Err(self.too_complex("has too many parameters"));
        }
        let interface = self.lay_out_arguments(&mut functions);
        let entry = functions[functions.len() - 1].0;
        functions.into_iter().for_each(|(id, body)| body.write(self.code.writer, id));

        let name = &self.func.name;
        if self.code.writer.id_count() >= MAX_IDS
            || 4 + name.len() / 4 + self.interface.len() > MAX_INSTRUCTION_WORDS
        {
            return Err(self.too_complex("has too many values"));
        }
        let writer = &mut *self.code.writer;
        writer.name(entry, name);
        writer.entry_points.push_text(
            Op::EntryPoint,
            &[ExecutionModel::GLCompute as u32, entry],
            name,
            &self.interface,
        );
        self.set_execution_modes(entry);
        self.check_features(self.func.span)?;
        Ok(interface)
    }

    fn set_execution_modes(&mut self, entry: Id) {
        let (writer, relied_on) = (&mut *self.code.writer, self.code.modes);
        writer.features |= relied_on;
        let modes = &mut writer.execution_modes;
        modes.push_parts(
            Op::ExecutionMode,
            &[entry, ExecutionMode::LocalSize as u32],
            &self.options.group_size,
        );
        if relied_on.contains(Features::SUBGROUP_RECONVERGENCE) {
            modes.push(Op::ExecutionMode, &[entry, ExecutionMode::SubgroupUniformControlFlowKHR as u32]);
        }
        let widths = [
            (16, Features::PRESERVE_FLOAT16),
            (32, Features::PRESERVE_FLOAT32),
            (64, Features::PRESERVE_FLOAT64),
        ];
        for (width, preserve) in widths {
            if relied_on.contains(preserve) {
                modes
                    .push(Op::ExecutionMode, &[entry, ExecutionMode::SignedZeroInfNanPreserve as u32, width]);
            }
            // Only f16 needs it, but some devices want one rounding mode for all widths.
            if relied_on.contains(Features::ROUND_TO_EVEN) {
                modes.push(Op::ExecutionMode, &[entry, ExecutionMode::RoundingModeRTE as u32, width]);
            }
        }
    }

    /// Fails if what has been written so far needs more than the target has.
    fn check_features(&self, span: Span) -> Result<(), Diagnostic> {
        let Some(missing) = (self.code.writer.features - self.target.features).iter().next() else {
            return Ok(());
        };
        let what = match missing {
            Features::FLOAT64 => "`double` (shaderFloat64)",
            Features::INT64 => "64-bit integers (shaderInt64)",
            Features::ATOMIC_INT64 => "64-bit atomics (shaderBufferInt64Atomics)",
            Features::SUBGROUP_EXCHANGE => "subgroup shuffles and ballots",
            _ => unreachable!("{missing:?} is used only where the target has it"),
        };
        let span = if span == Span::NONE { self.func.span } else { span };
        let message = format!("`{}` needs {what}, which this device lacks", self.func.name);
        Err(Diagnostic::error(codes::MISSING_FEATURE, span, message))
    }

    fn too_complex(&self, problem: &str) -> Diagnostic {
        Diagnostic::error(
            codes::TOO_COMPLEX,
            self.func.span,
            format!("`{}` {problem} for SPIR-V", self.func.name),
        )
    }

    fn global_variable(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let pointer = self.code.writer.pointer_type(class, pointee);
        let operands = [class as u32, initializer.unwrap_or(0)];
        let id = self.code.writer.define(
            Op::Variable,
            pointer,
            &operands[..1 + usize::from(initializer.is_some())],
        );
        self.interface.push(id);
        id
    }

    /// Writes code that runs before all the rest, so that its results may be used anywhere.
    fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.set_in_prologue(true);
        let result = write(self);
        self.code.set_in_prologue(outer);
        result
    }

    fn has_memory_model(&self) -> bool {
        self.code.writer.features.contains(Features::MEMORY_MODEL)
    }
}
