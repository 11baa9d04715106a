//! The state of a run, and what a caller can do with it.

use std::rc::Rc;

use kc_diagnostics::Diagnostic;
use kc_ir::{
    Block, FuncId, FunctionKind, GlobalId, Inst, Linkage, Module, Name, NestId, PrimaryMap, SecondaryMap,
    Space, Symbol,
};

use crate::code::Code;
use crate::grid::{Grid, Position};
use crate::library::Library;
use crate::memory::{Kind, Memory, zeros};
use crate::nest::Footprint;
use crate::races::Races;
use crate::stop::Outcome;
use crate::thread::Thread;
use crate::{Stop, codes};

/// How to run, and what to check beyond the usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Stop after about this many instructions, counted over all calls and threads.
    pub step_limit: Option<u64>,
    /// The invocations that `subgroup_*` operations join: a power of two up to 64.
    pub subgroup_size: u32,
    /// The threads among which a nest's iterations are dealt in turn. With one, a nest computes just
    /// what its loops would in order. With more, the last runs first and `combine` joins their results.
    pub nest_threads: u32,
    /// Whether two iterations of a nest that conflict are a fault, as two threads of a grid are.
    pub check_conflicts: bool,
    /// Whether an access that lacks the alignment that its instruction states is a fault.
    pub check_alignment: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            step_limit: None,
            subgroup_size: 32,
            nest_threads: 1,
            check_conflicts: false,
            check_alignment: false,
        }
    }
}

/// Where a program prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Error,
}

/// Something that a run does, for [`Interpreter::on_event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Memory is read or written. An atomic operation is one write.
    Access {
        /// The function that does it.
        function: FuncId,
        /// The access, or the call of a library function.
        inst: Inst,
        /// The first byte. Different objects never overlap.
        address: u64,
        /// How many.
        bytes: u64,
        /// Whether they are written.
        writes: bool,
    },
    /// Control takes an edge. One that leads to a loop's header starts an iteration.
    Edge {
        /// The function of both blocks.
        function: FuncId,
        /// The block that it leaves.
        from: Block,
        /// The block that it enters.
        to: Block,
    },
    /// An iteration of a nest starts.
    Iteration {
        /// The nest.
        nest: NestId,
        /// The index along each axis.
        index: [u32; 3],
    },
}

type Printer<'m> = Box<dyn FnMut(Stream, &[u8]) + 'm>;

/// A module's memory, and the means to run its functions on it. The module must pass the verifier.
///
/// Arguments and results are the bits of each lane of each value, zero-extended.
pub struct Interpreter<'m> {
    pub(crate) module: &'m Module,
    pub(crate) options: Options,
    pub(crate) memory: Memory,
    pub(crate) library: Library,
    codes: SecondaryMap<FuncId, Option<Rc<Code<'m>>>>,
    functions: PrimaryMap<FuncId, u64>,
    globals: PrimaryMap<GlobalId, u64>,
    /// The address that all dynamic shared globals have.
    pub(crate) dynamic_shared: Option<u64>,
    pub(crate) steps: u64,
    pub(crate) launches: u64,
    /// How many runs are under way, each started from within the one before.
    pub(crate) nesting: u32,
    /// The running thread, in a grid.
    pub(crate) position: Option<Position>,
    /// What the running nest may access.
    pub(crate) footprint: Option<Footprint>,
    pub(crate) races: Option<Races>,
    /// The first `report` of the running kernel.
    pub(crate) reported: Option<Diagnostic>,
    /// Whether accesses need more than a test of their bounds.
    pub(crate) watches_accesses: bool,
    pub(crate) observer: Option<Box<dyn FnMut(Event) + 'm>>,
    printer: Option<Printer<'m>>,
    output: Vec<u8>,
}

impl<'m> Interpreter<'m> {
    /// Gives the module's globals their initial values. It fails only if they do not fit in memory.
    pub fn new(module: &'m Module, options: Options) -> Result<Self, Stop> {
        let mut interpreter = Interpreter {
            module,
            options,
            memory: Memory::new(),
            library: Library::default(),
            codes: SecondaryMap::new(),
            functions: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            dynamic_shared: None,
            steps: 0,
            launches: 0,
            nesting: 0,
            position: None,
            footprint: None,
            races: None,
            reported: None,
            watches_accesses: options.check_alignment,
            observer: None,
            printer: None,
            output: Vec::new(),
        };
        interpreter.place_symbols()?;
        Ok(interpreter)
    }

    fn place_symbols(&mut self) -> Outcome {
        let module = self.module;
        for (id, func) in &module.functions {
            let address = self.allocate(Kind::Function(id), Some(func.name.clone()), 0)?;
            self.functions.push(address);
        }
        for global in module.globals.values() {
            let name = Some(global.name.clone());
            let address = match (global.space, self.dynamic_shared) {
                (Space::DynamicShared, Some(address)) => address,
                (Space::DynamicShared, None) => {
                    let address = self.allocate(Kind::Shared, name, 0)?;
                    *self.dynamic_shared.insert(address)
                }
                (Space::Shared, _) => self.allocate(Kind::Shared, name, global.size)?,
                _ if global.linkage == Linkage::Import => self.import_variable(&global.name)?,
                (Space::Constant, _) => self.allocate(Kind::Constant, name, global.size)?,
                (Space::Mutable, _) => self.allocate(Kind::Global, name, global.size)?,
            };
            self.memory.object_mut(address).bytes[..global.init.len()].copy_from_slice(&global.init);
            self.globals.push(address);
        }
        for (id, global) in &module.globals {
            for relocation in &global.relocations {
                let target = self.address_of(relocation.target).wrapping_add_signed(relocation.addend);
                let bytes = &mut self.memory.object_mut(self.globals[id]).bytes;
                bytes[relocation.offset as usize..][..8].copy_from_slice(&target.to_le_bytes());
            }
        }
        Ok(())
    }

    /// A new object of zeros.
    pub(crate) fn allocate(&mut self, kind: Kind, name: Option<Name>, size: u64) -> Outcome<u64> {
        zeros(size).and_then(|bytes| self.memory.add(kind, name, bytes)).ok_or_else(|| no_room(size))
    }

    fn address_of(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Global(id) => self.globals[id],
            Symbol::Function(id) => self.functions[id],
        }
    }

    /// A function that has a body, ready to run.
    pub(crate) fn code(&mut self, id: FuncId) -> Outcome<Rc<Code<'m>>> {
        if let Some(code) = &self.codes[id] {
            return Ok(code.clone());
        }
        let func = &self.module.functions[id];
        if !func.is_defined() {
            return Err(Stop::fault(
                codes::UNKNOWN_IMPORT,
                format!("`{}` has no body to interpret", func.name),
            ));
        }
        let code = Rc::new(Code::new(id, func, |symbol| self.address_of(symbol)));
        Ok(self.codes[id].insert(code).clone())
    }

    /// Makes an object that messages call `name`, and gives its address.
    pub fn add_buffer(&mut self, name: &str, bytes: Vec<u8>) -> Result<u64, Stop> {
        let size = bytes.len() as u64;
        self.memory.add(Kind::Buffer, Some(name.into()), bytes).ok_or_else(|| no_room(size))
    }

    /// Ends the life of the buffer at an address, if there is one, and gives its bytes.
    pub fn remove_buffer(&mut self, address: u64) -> Option<Vec<u8>> {
        (self.memory.object(address).kind == Kind::Buffer).then(|| self.memory.free(address))
    }

    /// Where a global lies.
    pub fn global_address(&self, id: GlobalId) -> u64 {
        self.globals[id]
    }

    /// The bytes from an address to the end of its object, if it lies in one.
    pub fn bytes(&self, address: u64) -> Option<&[u8]> {
        let object = self.memory.object(address);
        let is_live = !matches!(object.kind, Kind::Nothing | Kind::Freed);
        object.range(address, 0).filter(|_| is_live).map(|range| &object.bytes[range.start..])
    }

    /// The same, to change. A constant global can be changed this way.
    pub fn bytes_mut(&mut self, address: u64) -> Option<&mut [u8]> {
        let length = self.bytes(address)?.len();
        let bytes = &mut self.memory.object_mut(address).bytes;
        let start = bytes.len() - length;
        Some(&mut bytes[start..])
    }

    /// Calls a function, and gives what it returns.
    pub fn call(&mut self, function: FuncId, arguments: &[u64]) -> Result<Vec<u64>, Stop> {
        let arguments = self.suit(function, false, arguments)?;
        let mut thread = Thread::default();
        let outcome = self.run_to_end(&mut thread, function, &arguments);
        self.with_reports(outcome).map(|()| thread.results)
    }

    /// Runs a grid kernel, one group after another.
    pub fn launch(&mut self, kernel: FuncId, grid: &Grid, arguments: &[u64]) -> Result<(), Stop> {
        let arguments = self.suit(kernel, true, arguments)?;
        let outcome = self.run_grid(kernel, grid, &arguments);
        self.with_reports(outcome).map_err(|stop| stop.at(self.module.functions[kernel].span))
    }

    /// The caller's arguments without bits that their types lack, if they suit the function.
    fn suit(&self, id: FuncId, as_grid: bool, arguments: &[u64]) -> Outcome<Vec<u64>> {
        let func = &self.module.functions[id];
        let lanes = func.params.iter().flat_map(|&ty| std::iter::repeat_n(ty, ty.lanes.into()));
        let problem = match (func.kind == FunctionKind::Grid, lanes.clone().count()) {
            (true, _) if !as_grid => "is a grid kernel, so it needs a launch".into(),
            (false, _) if as_grid => "is no grid kernel".into(),
            (_, count) if count != arguments.len() => {
                format!("takes {count} arguments, not {}", arguments.len())
            }
            _ => return Ok(lanes.zip(arguments).map(|(ty, &bits)| ty.truncate(bits)).collect()),
        };
        Err(Stop::fault(codes::BAD_CALL, format!("`{}` {problem}", func.name)).at(func.span))
    }

    /// A `report` comes before whatever happened after it.
    pub(crate) fn with_reports(&mut self, outcome: Outcome) -> Outcome {
        self.reported.take().map_or(outcome, |diagnostic| Err(diagnostic.into()))
    }

    /// Hands what the program prints to `print` from now on, and no longer to [`output`](Self::output).
    pub fn on_output(&mut self, print: impl FnMut(Stream, &[u8]) + 'm) {
        self.printer = Some(Box::new(print));
    }

    /// What the program has printed, to either stream.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    pub(crate) fn print(&mut self, stream: Stream, bytes: &[u8]) {
        match &mut self.printer {
            Some(print) => print(stream, bytes),
            None => self.output.extend_from_slice(bytes),
        }
    }

    /// Shows `observe` every event from now on.
    pub fn on_event(&mut self, observe: impl FnMut(Event) + 'm) {
        self.observer = Some(Box::new(observe));
        self.watches_accesses = true;
    }

    #[inline(always)]
    pub(crate) fn notify(&mut self, event: impl FnOnce() -> Event) {
        if let Some(observe) = &mut self.observer {
            observe(event());
        }
    }

    /// How many instructions have run, counting each lane of vector arithmetic.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many grids, and nests that had iterations, were launched.
    pub fn launches(&self) -> u64 {
        self.launches
    }
}

pub(crate) fn no_room(size: u64) -> Stop {
    Stop::fault(codes::OUT_OF_MEMORY, format!("there is no room for another object of {size} bytes"))
}
