//! MPI's point-to-point calls, which need only their messages on the host.
//!
//! Every other call of MPI's is foreign code like any other, and brings everything home.

use kc_ir::{Builder, FuncId, Function, Inst, Linkage, Module, Opcode, Type, Value};

/// A letter for each argument: a buffer that is `r`ead or `w`ritten, whose cou`n`t and `t`ype are the next
/// ones; a re`q`uest that is started; requests that are `c`ompleted, as many as any count says; another
/// `p`ointer into the program's memory; or nothing that matters.
const CALLS: [(&str, &str); 12] = [
    ("MPI_Send", "rnt---"),
    ("MPI_Ssend", "rnt---"),
    ("MPI_Recv", "wnt---p"),
    ("MPI_Sendrecv", "rnt--wnt---p"),
    ("MPI_Sendrecv_replace", "wnt-----p"),
    ("MPI_Isend", "rnt---q"),
    ("MPI_Irecv", "wnt---q"),
    ("MPI_Wait", "cp"),
    ("MPI_Waitall", "ncp"),
    ("MPI_Bcast", "wnt--"),
    ("MPI_Reduce", "rwnt---"),
    ("MPI_Allreduce", "rwnt--"),
];

/// The letters of a call, if it is one of those and has the arguments that MPI gives it.
pub(crate) fn roles(module: &Module, func: &Function, inst: Inst) -> Option<&'static [u8]> {
    let data = Some(func.insts[inst]).filter(|data| data.op == Opcode::Call)?;
    let callee =
        Some(&module.functions[data.entity::<FuncId>()]).filter(|it| it.linkage == Linkage::Import)?;
    let roles = CALLS.iter().find(|(name, _)| **name == *callee.name)?.1.as_bytes();
    let suits = |(role, &arg): (&u8, &Value)| match role {
        b'n' => func.ty(arg) == Type::I32,
        b't' => [Type::I32, Type::PTR].contains(&func.ty(arg)),
        b'-' => true,
        _ => func.ty(arg) == Type::PTR,
    };
    (roles.len() == func.args(inst).len() && roles.iter().zip(func.args(inst)).all(suits)).then_some(roles)
}

fn import(module: &mut Module, name: &str, params: Vec<Type>) -> u32 {
    let declare = |module: &mut Module| {
        let mut func = Function::new(name, params, Vec::new());
        func.linkage = Linkage::Import;
        module.functions.push(func)
    };
    module.function_named(name).unwrap_or_else(|| declare(module)).as_u32()
}

/// Puts a call of `kc_mpi_message` or `kc_mpi_complete` before each of those calls.
pub(crate) fn announce(func: &mut Function, module: &mut Module) {
    let calls: Vec<_> = func
        .all_insts()
        .filter_map(|(block, inst)| Some((block, inst, roles(module, func, inst)?)))
        .collect();
    for (block, inst, roles) in calls {
        let position =
            func.blocks[block].insts.iter().position(|&it| it == inst).expect("it is in its block");
        let rest = func.blocks[block].insts.split_off(position);
        let (args, mut to) = (func.args(inst).to_vec(), Builder::at(func, block));
        let find =
            |letter: u8, from: usize| (from..roles.len()).find(|&at| roles[at] == letter).map(|at| args[at]);
        for (at, &role) in roles.iter().enumerate() {
            let (name, operands) = match (role, find(b'n', at).zip(find(b't', at))) {
                (b'r' | b'w', Some((count, datatype))) => {
                    // A handle is an `int` in MPICH, and a pointer in Open MPI.
                    let handle_bytes = to.func.ty(datatype).bytes();
                    let datatype = match handle_bytes {
                        4 => to.resize(datatype, Type::I64, false),
                        _ => to.op(Opcode::PtrToInt, &[datatype]),
                    };
                    let request = find(b'q', at).unwrap_or_else(|| to.func.constant(Type::PTR, 0));
                    let [writes, handle_bytes] =
                        [u32::from(role == b'w'), handle_bytes].map(|it| to.int(Type::I32, it.into()));
                    ("kc_mpi_message", vec![args[at], count, datatype, writes, request, handle_bytes])
                }
                (b'c', _) => {
                    ("kc_mpi_complete", vec![args[at], find(b'n', 0).unwrap_or_else(|| to.int(Type::I32, 1))])
                }
                _ => continue,
            };
            let callee = import(module, name, operands.iter().map(|&value| to.func.ty(value)).collect());
            to.effect(Opcode::Call, callee, &operands);
        }
        func.blocks[block].insts.extend(rest);
    }
}
