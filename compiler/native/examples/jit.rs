//! Builds `x * x + 1`, compiles it and calls it.

use kc_diagnostics::Diagnostic;
use kc_ir::{Builder, Function, Module, Opcode, Symbol, Type};
use kc_native::{Jit, Purpose};

fn main() -> Result<(), Diagnostic> {
    let mut func = Function::new("square_plus_one", vec![Type::I32], vec![Type::I32]);
    let mut to = Builder::define(&mut func);
    let x = to.func.param_values()[0];
    let square = to.op(Opcode::Mul, &[x, x]);
    let sum = to.op_imm(Opcode::Add, square, 1);
    to.ret(&[sum]);

    let mut module = Module::default();
    let id = module.functions.push(func);
    let mut jit = Jit::new(&module, |_| None)?;
    jit.compile(&module, &[Symbol::Function(id)], Purpose::Host)?;
    let code = jit.function(id).expect("it was compiled");
    // SAFETY: this is the function's signature, and `jit` outlives the call.
    let call = unsafe { std::mem::transmute::<*const u8, extern "C" fn(i32) -> i32>(code) };
    println!("{}", call(7));
    Ok(())
}
