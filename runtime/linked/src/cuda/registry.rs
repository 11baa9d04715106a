//! Joins the two halves of each `.cu` file: the host's stubs and variables to the device's.
//!
//! Constructors fill it before `main`, and a name is looked up only when it is first used.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::catalog::{Catalog, Signature};
use super::error::{Code, Outcome, explain};
use crate::{Unit, Units};

pub(super) struct Registry {
    /// By the stub's address: its file's tag, and its key.
    stubs: BTreeMap<usize, (&'static CStr, &'static CStr)>,
    pub variables: Vec<Variable>,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
pub(super) struct Variable {
    /// The host's stand-in for it.
    pub symbol: usize,
    /// The memory that kernels use. That is the stand-in's own if none does.
    pub address: usize,
    pub size: usize,
    pub is_managed: bool,
    /// Its first bytes when the program started. The rest were zero.
    initial: Option<Vec<u8>>,
}

pub(super) fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry { stubs: BTreeMap::new(), variables: Vec::new() });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn find_file(tag: &CStr) -> Option<(&'static Unit, &'static Catalog)> {
    let unit = Units::find(|unit| {
        unit.bundle().cuda.as_ref().is_some_and(|it| it.tag.as_bytes() == tag.to_bytes())
    })?;
    Some((unit, unit.bundle().cuda.as_ref()?))
}

impl Registry {
    pub fn add_kernel(&mut self, tag: &'static CStr, stub: usize, key: &'static CStr) {
        self.stubs.insert(stub, (tag, key));
    }

    /// Returns where kernels see the variable.
    ///
    /// # Safety
    ///
    /// The stand-in must have this size, and last as long as the process.
    pub unsafe fn add_variable(
        &mut self,
        tag: &CStr,
        name: &CStr,
        symbol: usize,
        size: usize,
        is_managed: bool,
    ) -> usize {
        let own = find_file(tag).and_then(|(unit, catalog)| {
            let (_, symbol, size) =
                catalog.variables.iter().find(|(known, ..)| known.as_bytes() == name.to_bytes())?;
            Some((unit.address(*symbol) as usize, *size as usize))
        });
        let (address, size) = own.unwrap_or((symbol, size));
        // SAFETY: the variable has these bytes, and no kernel has run yet.
        let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, size) };
        // A stand-in may be a constant, which could not be restored.
        let used = own.map(|_| bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        self.variables.push(Variable {
            symbol,
            address,
            size,
            is_managed,
            initial: used.map(|used| bytes[..used].to_vec()),
        });
        address
    }

    /// The kernel that a stub launches.
    pub fn kernel(&self, stub: usize) -> Outcome<(&'static Unit, &'static Signature)> {
        let &(tag, key) = self.stubs.get(&stub).ok_or(Code::INVALID_FUNCTION)?;
        let (unit, catalog) = find_file(tag).ok_or(Code::INVALID_FUNCTION)?;
        let found = catalog.kernels.iter().find(|(known, _)| key.to_bytes().ends_with(known.as_bytes()));
        match &found.ok_or(Code::INVALID_FUNCTION)?.1 {
            Ok(signature) => Ok((unit, signature)),
            Err(cause) => {
                explain(cause);
                Err(Code::NO_KERNEL_IMAGE)
            }
        }
    }

    /// The variable that a stand-in is for. A managed one stands for itself.
    pub fn variable(&self, symbol: usize) -> Outcome<&Variable> {
        self.variables
            .iter()
            .find(|it| it.symbol == symbol || it.address == symbol)
            .ok_or(Code::INVALID_SYMBOL)
    }

    /// Gives every variable its first value again. No device may be open.
    pub fn restore_variables(&self) {
        for Variable { address, size, initial, .. } in &self.variables {
            let Some(initial) = initial else { continue };
            // SAFETY: the variable is writable and has this size, and no kernel is running.
            let bytes = unsafe { std::slice::from_raw_parts_mut(*address as *mut u8, *size) };
            bytes.fill(0);
            bytes[..initial.len()].copy_from_slice(initial);
        }
    }
}
