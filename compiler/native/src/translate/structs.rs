//! Passes structs by value, where the IR has their addresses. See [`ByValue`].

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, BlockArg, InstBuilder, types};
use kc_ir::{ByValue, Type, Value};

use super::lanes::{part_types, scalar_type};
use super::memory::ACCESS;
use super::{Parts, Translator};
use crate::unit::{Result, unsupported};

pub(super) const INTEGER_REGISTERS: u32 = 6;
pub(super) const FLOAT_REGISTERS: u32 = 8;

/// A larger argument would overflow a thread's stack.
const MAX_BYTES: u64 = 4 << 20;

/// What the arguments so far have taken.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub integers: u32,
    pub floats: u32,
    pub stack_bytes: u32,
}

/// How one argument of the IR's travels.
enum Way<'a> {
    AsItIs,
    InRegisters(&'a ByValue),
    /// A copy on the stack, after so many bytes of padding.
    OnStack(&'a ByValue, u32),
    /// It is not passed, since the result comes back in registers.
    Returned(&'a ByValue),
}

/// A call as the machine makes it.
pub(super) struct Plan<'a> {
    ways: Vec<Way<'a>>,
    pub params: Vec<AbiParam>,
    pub usage: Usage,
}

fn words(bytes: u64) -> u32 {
    bytes.next_multiple_of(8) as u32
}

fn register_types(value: &ByValue) -> impl Iterator<Item = clif::Type> {
    value.registers.iter().map(|ty| scalar_type(ty.scalar))
}

impl<'a> Plan<'a> {
    fn add(&mut self, ty: clif::Type) {
        self.params.push(AbiParam::new(ty));
        match &mut self.usage {
            Usage { integers: count @ ..INTEGER_REGISTERS, .. } if ty.is_int() => *count += 1,
            Usage { floats: count @ ..FLOAT_REGISTERS, .. } if !ty.is_int() => *count += 1,
            usage => usage.stack_bytes += 8,
        }
    }

    fn add_stack(&mut self, bytes: u32) {
        self.params.extend(
            (bytes > 0).then(|| AbiParam::special(types::I64, ArgumentPurpose::StructArgument(bytes))),
        );
        self.usage.stack_bytes += bytes;
    }

    fn add_struct(&mut self, value: &'a ByValue) -> Way<'a> {
        let integers = register_types(value).filter(|ty| ty.is_int()).count() as u32;
        let fits = self.usage.integers + integers <= INTEGER_REGISTERS
            && self.usage.floats + value.registers.len() as u32 - integers <= FLOAT_REGISTERS;
        match (value.is_result, value.is_in_memory()) {
            (true, true) => {
                self.add(types::I64);
                Way::AsItIs
            }
            (true, false) => Way::Returned(value),
            (false, false) if fits => {
                register_types(value).for_each(|ty| self.add(ty));
                Way::InRegisters(value)
            }
            (false, _) => {
                let padding = self.usage.stack_bytes.next_multiple_of(value.align) - self.usage.stack_bytes;
                self.add_stack(padding);
                self.add_stack(words(value.size));
                Way::OnStack(value, padding)
            }
        }
    }
}

impl<M: cranelift_module::Module> Translator<'_, M> {
    fn plan<'s>(&self, types: impl Iterator<Item = Type>, structs: &'s [ByValue]) -> Result<Plan<'s>> {
        if structs.iter().any(|value| !value.is_result && value.size > MAX_BYTES) {
            return Err(unsupported(
                self.span,
                format_args!("a struct of over {MAX_BYTES} bytes is passed by value"),
            ));
        }
        let mut plan = Plan { ways: Vec::new(), params: Vec::new(), usage: Usage::default() };
        for (position, ty) in (0..).zip(types) {
            let way = match structs.iter().find(|value| value.position == position) {
                Some(value) => plan.add_struct(value),
                None => {
                    part_types(ty).for_each(|part| plan.add(part));
                    Way::AsItIs
                }
            };
            plan.ways.push(way);
        }
        Ok(plan)
    }

    /// The structs that machine code passes by value. Only x86-64's rules are known.
    pub(super) fn honoured<'s>(&self, structs: &'s [ByValue]) -> &'s [ByValue] {
        if self.unit.is_x86_64() { structs } else { &[] }
    }

    /// Memory for a struct, in whole words.
    fn room_for(&mut self, value: &ByValue) -> clif::Value {
        let slot = self.stack_slot(words(value.size) + 8);
        self.to.ins().stack_addr(types::I64, slot, 0)
    }

    /// The address of a struct's bytes, where whole words can be read.
    fn in_whole_words(&mut self, address: clif::Value, value: &ByValue) -> Result<clif::Value> {
        if value.size.is_multiple_of(8) {
            return Ok(address);
        }
        let room = self.room_for(value);
        self.copy_bytes(room, address, value.size).map(|()| room)
    }

    fn load_registers(&mut self, address: clif::Value, value: &ByValue) -> Parts {
        (0..)
            .zip(register_types(value))
            .map(|(at, ty)| self.to.ins().load(ty, ACCESS, address, 8 * at))
            .collect()
    }

    fn store_registers(
        &mut self,
        registers: impl Iterator<Item = clif::Value>,
        value: &ByValue,
    ) -> clif::Value {
        let room = self.room_for(value);
        (0..)
            .zip(registers)
            .for_each(|(at, register)| _ = self.to.ins().store(ACCESS, register, room, 8 * at));
        room
    }

    /// Makes a call through `call`, which is given the signature and the operands.
    pub(super) fn call_with_structs(
        &mut self,
        args: &[Value],
        structs: &[ByValue],
        result: Type,
        call: impl FnOnce(&mut Self, clif::SigRef, &[clif::Value]) -> clif::Inst,
    ) -> Result<Parts> {
        let plan = self.plan(args.iter().map(|&arg| self.func.ty(arg)), self.honoured(structs))?;
        let mut signature = self.unit.output.make_signature();
        signature.returns.extend(part_types(result).filter(|_| result != Type::VOID).map(AbiParam::new));
        let (mut operands, mut returned) = (Vec::new(), None);
        for (&arg, way) in args.iter().zip(&plan.ways) {
            let parts = self.parts(arg)?;
            match *way {
                Way::AsItIs => operands.extend(parts),
                Way::InRegisters(value) => {
                    let address = self.in_whole_words(parts[0], value)?;
                    operands.extend(self.load_registers(address, value));
                }
                Way::OnStack(value, padding) => {
                    // A struct that needs padding is longer than that, so its own bytes will do.
                    let address = self.in_whole_words(parts[0], value)?;
                    operands.extend(std::iter::repeat_n(address, 1 + usize::from(padding > 0)));
                }
                Way::Returned(value) => {
                    signature.returns = register_types(value).map(AbiParam::new).collect();
                    returned = Some((parts[0], value));
                }
            }
        }
        signature.params = plan.params;
        let signature = self.to.import_signature(signature);
        let made = call(self, signature, &operands);
        let results: Parts = self.to.inst_results(made).into();
        let Some((address, value)) = returned else { return Ok(results) };
        let room = self.store_registers(results.into_iter(), value);
        self.copy_bytes(address, room, value.size).map(|()| Parts::new())
    }

    /// For a function that has structs or is variadic: starts it with a block that takes its arguments as the
    /// machine passes them, and gives them to the IR's entry.
    pub(super) fn prologue(&mut self) -> Result<()> {
        let func = self.func;
        let mut plan = self.plan(func.params.iter().copied(), self.honoured(&func.structs))?;
        let (block, named) = (self.to.create_block(), plan.params.len());
        self.named = plan.usage;
        plan.params.extend(self.spare_registers().filter(|_| func.variadic).map(|(ty, _)| AbiParam::new(ty)));
        self.to.func.signature.params = plan.params;
        self.to.append_block_params_for_function_params(block);
        self.to.switch_to_block(block);
        let given = self.to.block_params(block).to_vec();
        self.spare = given[named..].into();

        let (mut given, mut args) = (given.into_iter(), Vec::new());
        for (&ty, way) in func.params.iter().zip(&plan.ways) {
            match *way {
                Way::AsItIs => args.extend(given.by_ref().take(part_types(ty).count())),
                Way::InRegisters(value) => {
                    args.push(self.store_registers(given.by_ref().take(value.registers.len()), value))
                }
                Way::OnStack(_, padding) => args.extend(given.nth((padding > 0).into())),
                Way::Returned(value) => args.push(self.room_for(value)),
            }
        }
        if let Some(value) = self.struct_result() {
            let address = value.is_in_memory().then_some(types::I64);
            self.to.func.signature.returns =
                register_types(value).chain(address).map(AbiParam::new).collect();
        }
        let (entry, args): (_, Vec<_>) =
            (self.block(func.entry()), args.into_iter().map(BlockArg::Value).collect());
        self.to.ins().jump(entry, &args);
        Ok(())
    }

    /// What this function returns in place of its struct, if it has one: the registers, or else the address.
    pub(super) fn returned_struct(&mut self) -> Result<Option<Parts>> {
        let Some(value) = self.struct_result() else { return Ok(None) };
        let address = self.parts(self.func.param_values()[0])?;
        Ok(Some(if value.is_in_memory() { address } else { self.load_registers(address[0], value) }))
    }
}

impl<'a, M: cranelift_module::Module> Translator<'a, M> {
    fn struct_result(&self) -> Option<&'a ByValue> {
        self.honoured(&self.func.structs).iter().find(|value| value.is_result)
    }
}
