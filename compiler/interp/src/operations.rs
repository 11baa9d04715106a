//! The instructions that the inner loop leaves: calls, whole vectors, atomics, checks and launches.

use kc_interface::host::UNBOUNDED;
use kc_ir::{AtomicOp, Datum, Flags, FuncId, FunctionKind, Opcode, Site, Type, Value, eval, eval_lane};
use smallvec::SmallVec;

use crate::access::{Place, from_bytes};
use crate::memory::{Kind, Memory};
use crate::stop::Outcome;
use crate::thread::{Pause, Thread};
use crate::{Interpreter, Stop, codes};

/// The lanes of several values, one after another.
pub(crate) type Words = SmallVec<[u64; 8]>;

impl<'m> Interpreter<'m> {
    /// What `...` takes lies in memory, and that includes the bytes of its structs.
    fn spread_extra_structs(&mut self, call: Place, callee: FuncId, words: &[u64]) -> Outcome<Words> {
        let (named, structs) =
            (self.module.functions[callee].params.len(), self.module.structs_of(call.data(self.module)));
        let mut spread = Words::new();
        for (position, &word) in words.iter().enumerate() {
            let Some(value) = structs.iter().find(|it| it.position as usize == position && position >= named)
            else {
                spread.push(word);
                continue;
            };
            spread
                .resize(named + (spread.len() - named).next_multiple_of(value.align.div_ceil(8) as usize), 0);
            let bytes = self.read(call, word, value.size)?;
            spread.extend(
                bytes
                    .chunks(8)
                    .map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))),
            );
        }
        Ok(spread)
    }

    /// Completes the instruction that the thread has started, unless that makes it pause.
    pub(crate) fn run_other_step(&mut self, thread: &mut Thread<'m>) -> Outcome<Option<Pause>> {
        use Opcode::*;
        let (func, place) = (thread.frame().code.func, thread.frame().place());
        let (data, args) = (&func.insts[place.inst], func.args(place.inst));
        let mut words = Words::new();
        args.iter().for_each(|&arg| words.extend_from_slice(thread.get(arg)));
        match data.op {
            Return => return Ok(self.leave(thread, &words)),
            Call => self.start_call(thread, data.entity(), &words)?,
            CallIndirect => {
                let callee = self.indirect_callee(place, words[0], &args[1..])?;
                let arguments = self.spread_extra_structs(place, callee, &words[1..])?;
                self.start_call(thread, callee, &arguments)?;
            }
            Unreachable => return Err(Stop::fault(codes::UNREACHABLE, "unreachable code was reached")),

            Bitcast | Splat | Vector | Extract | Insert | Swizzle | AnyLane => {
                let datum = |&arg: &Value| Datum::from_fn(func.ty(arg), |lane| thread.get(arg)[lane]);
                let args: SmallVec<[Datum; 2]> = args.iter().map(datum).collect();
                let result =
                    eval(data.op, data.ty, data.imm, &args).expect("verified operands have a result");
                thread.give(result.lanes());
            }
            Load | Store | Atomic | CompareExchange => {
                let ty = args.get(1).map_or(data.ty, |&value| func.ty(value));
                thread.give(&self.access(place, ty, words[0], &words[1..])?);
                // Taking turns here lets a thread spin on a flag, and keeps a warp's volatile code in step.
                let is_shared = data.flags.contains(Flags::VOLATILE) || !matches!(data.op, Load | Store);
                return Ok(is_shared.then_some(Pause::Ready));
            }
            Copy => self.copy(place, words[0], words[1], words[2])?,
            Fill => self.fill(place, words[0], words[1] as u8, words[2])?,
            ExtentBegin => thread.give(&[self.extents(words[0])[0] as u64]),
            ExtentEnd => thread.give(&[self.extents(words[0])[1] as u64]),

            Check if words[0] != 0 => {}
            Check => {
                return Err(self.module.sites[data.entity()]
                    .diagnostic([words[1] as i64, words[2] as i64])
                    .into());
            }
            Report => {
                let site = &self.module.sites[data.entity()];
                self.reported.get_or_insert_with(|| site.diagnostic([words[0] as i64, words[1] as i64]));
            }
            Print => {
                let Site::Print(format) = &self.module.sites[data.entity()] else { return Ok(None) };
                for (word, ty) in words.iter_mut().zip(args.iter().map(|&arg| func.ty(arg))) {
                    *word = if ty.is_float() { ty.float_value(*word).to_bits() } else { *word };
                }
                self.print_formatted(place, format.as_bytes(), &words)?;
            }

            VaStart => self.start_va_list(place, words[0], thread.frame().extra_arguments)?,
            StackMark => thread.give(&[thread.objects.len() as u64]),
            StackAlloc => {
                let name = func.result(place.inst).and_then(|result| func.name_of(result)).cloned();
                let address = self.push_object(thread, name, words[0])?;
                thread.give(&[address]);
            }
            StackRelease => self.release_objects(thread, words[0] as usize),
            Launch => self.run_nest(place, data.entity(), &words)?,
            // There is one memory, and a launch has finished when it returns.
            FavoursGpu | Resident => thread.give(&[1]),
            Fresh | Acquire | Synchronize | Leave | Wait | Track | Untrack => {}

            Fence => self.races.iter_mut().for_each(|races| races.fence()),
            ThreadIndex | GroupIndex | GroupSize | GroupCount | SubgroupLane => {
                thread.give(&[self.locate_in_grid(data.op, data.imm as usize)?.into()]);
            }
            Barrier | BarrierCount | WarpSync | WarpBallot | WarpShuffle | SubgroupSync | SubgroupBallot
            | SubgroupShuffle => return Ok(Some(Pause::Meeting)),
            op => unreachable!("`{}` has a step of its own", op.name()),
        }
        Ok(None)
    }

    fn start_call(&mut self, thread: &mut Thread<'m>, callee: FuncId, arguments: &[u64]) -> Outcome {
        let func = &self.module.functions[callee];
        if func.is_defined() {
            return self.enter(thread, callee, arguments);
        }
        let result = self.call_library(thread.frame().place(), &func.name, arguments)?;
        thread.give(&[result]);
        Ok(())
    }

    fn indirect_callee(&self, call: Place, address: u64, args: &[Value]) -> Outcome<FuncId> {
        let caller = &self.module.functions[call.function];
        let types: SmallVec<[Type; 8]> = args.iter().map(|&arg| caller.ty(arg)).collect();
        self.function_at(address, &types, call.data(self.module).ty)
    }

    /// The function that a pointer leads to, if it can be called with these types.
    pub(crate) fn function_at(&self, address: u64, arguments: &[Type], result: Type) -> Outcome<FuncId> {
        let object = self.memory.object(address);
        let (Kind::Function(id), 0) = (object.kind, object.offset_of(address)) else {
            return Err(Stop::fault(
                codes::BAD_CALL,
                "call through a pointer that is null or leads to no function",
            ));
        };
        let callee = &self.module.functions[id];
        let suits =
            arguments.starts_with(&callee.params) && (result == Type::VOID || callee.returns == [result]);
        if !suits || callee.kind == FunctionKind::Grid {
            let message = format!("`{}` is called through a pointer of another type", callee.name);
            return Err(Stop::fault(codes::BAD_CALL, message));
        }
        Ok(id)
    }

    /// A load, store or atomic operation on a value of this type. Gives the lanes that it read.
    fn access(&mut self, place: Place, ty: Type, address: u64, operands: &[u64]) -> Outcome<Words> {
        let (data, lane_bytes) = (place.data(self.module), ty.lane().bytes() as usize);
        if data.op == Opcode::Load {
            return Ok(self
                .read(place, address, ty.bytes().into())?
                .chunks(lane_bytes)
                .map(from_bytes)
                .collect());
        }
        if data.op == Opcode::Store {
            let lanes = operands.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(lane_bytes));
            return self.write(place, address, &lanes.collect::<SmallVec<[u8; 64]>>()).map(|()| Words::new());
        }
        // If the address is bad, the write says so.
        let old = self.bytes(address).and_then(|bytes| bytes.get(..lane_bytes)).map_or(0, from_bytes);
        let new = match *operands {
            [expected, new] => [old, new][usize::from(old == expected)],
            _ => {
                let combine = |op| eval_lane(op, ty.scalar, ty.scalar, [old, operands[0], 0]);
                AtomicOp::ALL[data.imm as usize].opcode(ty).and_then(combine).unwrap_or(operands[0])
            }
        };
        self.store(place, address, ty.bytes(), new).map(|()| Words::from_slice(&[old]))
    }

    /// The offsets from an address to the ends of its object.
    fn extents(&self, address: u64) -> [i64; 2] {
        let object = self.memory.object(address);
        match object.kind {
            // The access itself will say what is wrong.
            Kind::Freed | Kind::Missing => [-UNBOUNDED, UNBOUNDED],
            Kind::Nothing if Memory::is_near_null(address) => [0, 0],
            Kind::Nothing => [-UNBOUNDED, UNBOUNDED],
            _ => [0, object.bytes.len() as i64].map(|end| end.wrapping_sub(object.offset_of(address))),
        }
    }
}
