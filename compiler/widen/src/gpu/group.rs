//! Combines one state from each invocation of a workgroup, as a tree of fixed shape.

use kc_ir::{Builder, Global, Linkage, Module, Opcode, Space, Type, Value, ValueDef};

use crate::accumulators::{Accumulators, carrier, from_bits, to_bits};
use crate::flow::{Values, element, exchange, only_if, when};

/// How many states one invocation takes from shared memory in a round, when subgroups cannot help.
const FAN_IN: u32 = 4;

/// A workgroup that reduces.
pub struct Group<'a> {
    pub accumulators: &'a Accumulators<'a>,
    /// Its invocations, a power of two.
    pub volume: u32,
    pub subgroup_size: Option<u32>,
}

/// The address of so many new bytes of shared memory.
pub fn shared(b: &mut Builder<'_>, module: &mut Module, size: u64) -> Value {
    let name = format!("{}.shared{}", b.func.name, module.globals.len()).into();
    let (linkage, space) = (Linkage::Internal, Space::Shared);
    let global = Global { name, linkage, space, size, align: 16, init: Vec::new(), relocations: Vec::new() };
    b.func.intern(Type::PTR, ValueDef::Global(module.globals.push(global)))
}

impl Group<'_> {
    /// Gives invocation 0 the total. Every invocation must get here; `member` is its number.
    pub fn combine(
        &self,
        b: &mut Builder<'_>,
        module: &mut Module,
        member: Value,
        mut state: Values,
    ) -> Values {
        // Each round leaves the states that still count in the first `live` invocations.
        let mut live = self.volume;
        let Some(subgroup) = self.subgroup_size.filter(|&size| size > 1) else {
            while live > 1 {
                let fan_in = FAN_IN.min(live);
                state = self.gather(b, module, member, &state, Round { live, apart: 1, fan_in });
                live /= fan_in;
            }
            return state;
        };
        // Invocations may have left their loops at different times.
        b.effect(Opcode::SubgroupSync, 0, &[]);
        loop {
            state = self.butterfly(b, state, live.min(subgroup));
            if live <= subgroup {
                return state;
            }
            state = self.gather(b, module, member, &state, Round { live, apart: subgroup, fan_in: 1 });
            live /= subgroup;
            b.effect(Opcode::SubgroupSync, 0, &[]);
        }
    }

    /// Combines each run of `width` lanes of a subgroup.
    fn butterfly(&self, b: &mut Builder<'_>, mut state: Values, width: u32) -> Values {
        for bit in 0..width.ilog2() {
            let other: Values = state.iter().map(|&value| exchange(b, value, 1 << bit)).collect();
            state = self.accumulators.combine(b, &state, &other);
        }
        state
    }

    /// Moves states through shared memory to the first invocations. The others get the identity.
    fn gather(
        &self,
        b: &mut Builder<'_>,
        module: &mut Module,
        member: Value,
        state: &[Value],
        round: Round,
    ) -> Values {
        let (types, senders) = (self.accumulators.types(), round.live / round.apart);
        let array = |&ty: &Type| shared(b, module, (senders * carrier(ty).bytes()).into());
        let arrays: Values = types.iter().map(array).collect();

        let is_live = b.op_imm(Opcode::ULt, member, round.live.into());
        let place = b.op_imm(Opcode::And, member, (round.apart - 1).into());
        let is_first = b.op_imm(Opcode::Eq, place, 0);
        let sends = b.op(Opcode::And, &[is_live, is_first]);
        only_if(b, sends, |b| {
            let index = b.op_imm(Opcode::LShr, member, round.apart.ilog2().into());
            for (&array, &value) in arrays.iter().zip(state) {
                let bits = to_bits(b, value);
                let address = element(b, array, index, b.func.ty(bits).bytes());
                b.store(address, bits);
            }
        });
        b.effect(Opcode::Barrier, 0, &[]);

        let receivers = senders / round.fan_in;
        let (receives, identity) =
            (b.op_imm(Opcode::ULt, member, receivers.into()), self.accumulators.identity(b));
        when(b, receives, &identity, |b| {
            let receive = |turn| {
                let index = b.op_imm(Opcode::Add, member, i64::from(turn * receivers));
                let load = |(&array, &ty)| {
                    let address = element(b, array, index, carrier(ty).bytes());
                    let bits = b.load(carrier(ty), address);
                    from_bits(b, bits, ty)
                };
                arrays.iter().zip(&types).map(load).collect()
            };
            let states = (0..round.fan_in).map(receive).collect();
            self.accumulators.combine_all(b, states)
        })
    }
}

/// One pass through shared memory.
#[derive(Clone, Copy)]
struct Round {
    /// The invocations that hold states.
    live: u32,
    /// One in so many of them sends its state.
    apart: u32,
    /// Each receiver combines so many.
    fan_in: u32,
}
