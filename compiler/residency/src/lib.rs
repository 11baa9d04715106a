//! Makes host code ask for the memory that a device may hold.
//!
//! A launch may leave its data on a GPU. [`insert_acquires`] rewrites host code so that it says what it is
//! about to touch, as seldom and as narrowly as it can, and so that the runtime knows its local arrays.

mod acquire;
mod calls;
mod exposure;
mod fields;
mod interval;
mod locals;
mod mpi;
mod needs;

use kc_ir::{FuncId, Function, FunctionKind, Module};

use calls::Calls;
use exposure::Exposure;
pub use fields::waive_costly_checks;

/// How much of a program a module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of it that kc compiles. An exported function may return with data still on the device.
    WholeProgram,
    /// One object file. Any other may launch, and may or may not be kc's: a `leave` finds out at run time.
    OneFile,
}

/// Prepares each host function for the runtime. Run it once, after checks are inserted, and clean up after it.
///
/// - If a nest could run on a GPU, each access is covered by an `acquire` since the last launch. Each call
///   of foreign code comes after a `synchronize`, or for the C library's common functions after acquires of
///   their arguments and a `wait`. Data may be on the device when any function is entered.
/// - A slot whose address may reach the runtime is tracked for as long as its function runs.
/// - A slot too large for a thread's stack moves to the runtime's.
pub fn insert_acquires(module: &mut Module, scope: Scope) {
    let calls = Calls::new(module, scope);
    let has_slots = host_functions(module).any(|(_, func)| func.slots.values().any(|slot| slot.size > 0));
    if !calls.any_launches() && !has_slots {
        return;
    }
    let exposure = Exposure::new(module);
    for id in host_functions(module).map(|(id, _)| id).collect::<Vec<_>>() {
        module.edit(id, |func, module| {
            if calls.any_launches() {
                acquire::insert(func, &needs::Context { id, module, calls: &calls, exposure: &exposure });
            }
            if scope == Scope::OneFile {
                mpi::announce(func, module);
            }
            locals::place(func, |address| exposure.is_exposed(id, address));
        });
    }
}

fn host_functions(module: &Module) -> impl Iterator<Item = (FuncId, &Function)> {
    module.functions.iter().filter(|(_, func)| func.kind == FunctionKind::Plain && func.is_defined())
}
