//! What a thread knows of the others: built-in indices, barriers, fences and subgroup operations.

use kc_interface::{Features, Role};
use kc_ir::{Inst, Scalar, Type};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass,
};

use super::Kernel;
use super::place::Cell;
use crate::code::{Lanes, Reg};
use crate::writer::Id;

const AXES: Type = Type::I32.with_lanes(3);

#[derive(Default)]
pub(super) struct State {
    built_ins: Vec<(BuiltIn, Id)>,
    /// The shared word in which barriers count.
    counter: Option<Id>,
}

impl State {
    /// The shared memory that it adds to the kernel's own.
    pub fn shared_bytes(&self) -> u32 {
        self.counter.map_or(0, |_| Type::I32.bytes())
    }
}

impl Kernel<'_> {
    fn built_in(&mut self, which: BuiltIn, ty: Type) -> Reg {
        let known = self.group.built_ins.iter().find(|known| known.0 == which).map(|known| known.1);
        let variable = known.unwrap_or_else(|| {
            let pointee = self.code.writer.ty(ty);
            let variable = self.global_variable(StorageClass::Input, pointee, None);
            self.code.writer.decorate(variable, Decoration::BuiltIn, &[which as u32]);
            self.group.built_ins.push((which, variable));
            variable
        });
        self.code.op(Op::Load, ty, &[variable])
    }

    pub(super) fn built_in_axis(&mut self, which: BuiltIn, axis: u32) -> Reg {
        let axes = self.built_in(which, AXES);
        self.code.extract(axes, axis)
    }

    /// The number 1, which no driver can know until the kernel runs.
    pub(super) fn opaque_one(&mut self) -> Reg {
        let bounds = [self.built_in_axis(BuiltIn::NumWorkgroups, 0), self.code.word(1)];
        self.code.glsl(GlslStd450Op::UMin, &bounds)
    }

    /// A launch may be split into several dispatches, each of which counts its groups from 0.
    pub(super) fn group_index(&mut self, axis: u32) -> Reg {
        let (index, first) = (
            self.built_in_axis(BuiltIn::WorkgroupId, axis),
            self.argument(Role::FirstGroup(axis), Type::I32, ""),
        );
        self.code.binary(Op::IAdd, index, first)
    }

    /// All the threads of a launch. Under Vulkan's memory model, `Device` would need one more feature.
    pub(super) fn launch_scope(&self) -> Scope {
        if self.has_memory_model() { Scope::QueueFamily } else { Scope::Device }
    }

    fn semantics(&mut self, orders_buffers: bool) -> Id {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, orders_buffers);
        semantics
            .set(MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE, self.has_memory_model());
        self.code.writer.word(semantics.bits())
    }

    pub(super) fn barrier(&mut self, inst: Inst, scope: Scope) {
        let scope = self.code.writer.word(scope as u32);
        let semantics = self.semantics(self.plan.sharing.publishing.contains(inst));
        self.code.effect(Op::ControlBarrier, &[scope, scope, semantics]);
    }

    /// Old lavapipe takes a memory barrier for a control barrier, and ends a workgroup when any of its subgroups
    /// ends. So there none may stand in a loop, which some subgroups would go round more often. Its memory is a
    /// CPU's, and coherent without.
    pub(super) fn may_order_memory(&self) -> bool {
        !self.target.cuts_loops || self.code.open_loops == 0
    }

    pub(super) fn fence(&mut self, scope: kc_ir::Scope) {
        if !self.may_order_memory() {
            return;
        }
        let scope = match scope {
            kc_ir::Scope::Group => Scope::Workgroup,
            kc_ir::Scope::Device => self.launch_scope(),
        };
        let operands = [self.code.writer.word(scope as u32), self.semantics(true)];
        self.code.effect(Op::MemoryBarrier, &operands);
    }

    pub(super) fn barrier_count(&mut self, inst: Inst, condition: Reg) -> Reg {
        let pointer = self.group.counter.unwrap_or_else(|| {
            let word = self.code.writer.ty(Type::I32);
            self.global_variable(StorageClass::Workgroup, word, None)
        });
        self.group.counter = Some(pointer);
        let counter = Cell { pointer, class: StorageClass::Workgroup, ty: Type::I32, field: None };
        let (zero, vote) = (self.code.word(0), self.code.widen(condition, Scalar::Bool, false));
        // The first barrier lets every thread finish reading the previous count.
        self.barrier(inst, Scope::Workgroup);
        self.atomic(Op::AtomicExchange, counter, &[zero.id]);
        self.barrier(inst, Scope::Workgroup);
        self.atomic(Op::AtomicIAdd, counter, &[vote.id]);
        self.barrier(inst, Scope::Workgroup);
        self.atomic(Op::AtomicLoad, counter, &[])
    }

    /// Notes that subgroups are used, and gives the constant that names their scope.
    pub(super) fn subgroup(&mut self) -> Id {
        self.code.writer.features |= Features::SUBGROUP_EXCHANGE;
        // Without this, Vulkan promises reconvergence only where the whole workgroup goes the same way.
        self.code.modes |= self.target.features & Features::SUBGROUP_RECONVERGENCE;
        self.code.writer.word(Scope::Subgroup as u32)
    }

    pub(super) fn subgroup_lane(&mut self) -> Reg {
        self.subgroup();
        self.built_in(BuiltIn::SubgroupLocalInvocationId, Type::I32)
    }

    pub(super) fn ballot(&mut self, condition: Reg) -> Reg {
        self.code.writer.require(Capability::GroupNonUniformBallot);
        let scope = self.subgroup();
        let words = self.code.op(Op::GroupNonUniformBallot, Type::I32.with_lanes(4), &[scope, condition.id]);
        let [low, high] = [0, 1].map(|lane| self.code.extract(words, lane));
        self.code.join_halves(low, high)
    }

    /// Moves 32 bits at a time, since other widths would need `shaderSubgroupExtendedTypes`.
    pub(super) fn shuffle(&mut self, value: Reg, ty: Scalar, lane: Reg) -> Reg {
        self.code.writer.require(Capability::GroupNonUniformShuffle);
        let scope = self.subgroup();
        let words = self.words_of(value, ty);
        let moved: Lanes = words
            .iter()
            .map(|word| self.code.op(Op::GroupNonUniformShuffle, Type::I32, &[scope, word.id, lane.id]))
            .collect();
        match moved[..] {
            [word] => self.code.bits_as(word, ty),
            _ => self.code.regroup(&moved, Scalar::I32, ty)[0],
        }
    }

    /// The bits of a scalar as one word or two.
    pub(super) fn words_of(&mut self, value: Reg, ty: Scalar) -> Lanes {
        if ty.bits() == 64 {
            self.code.regroup(&[value], ty, Scalar::I32)
        } else {
            Lanes::from_slice(&[self.code.bits_of(value)])
        }
    }
}
