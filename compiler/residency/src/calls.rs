//! What a call can do to data on a device: which functions launch, and what foreign ones touch.

use kc_ir::{
    EntitySet, FuncId, Function, Inst, Linkage, Module, NestId, Opcode, SecondaryMap, Symbol, ValueDef,
};

use crate::{Scope, host_functions};

/// What is known of a function that is defined elsewhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Foreign {
    /// The runtime supplies it, and moves whatever it needs.
    Runtime,
    /// It touches only the objects that its arguments point into, and keeps no pointer to them.
    Library {
        /// Whether it may write them.
        writes: bool,
        /// Whether the world can see when it ran, so that it must not overtake queued work.
        visible: bool,
    },
    /// It may touch anything.
    Unknown,
}

impl Foreign {
    pub fn of(name: &str) -> Foreign {
        match name {
            "malloc" | "calloc" | "aligned_alloc" | "realloc" | "free" | "exit" => Foreign::Runtime,
            // `printf` is here for the sake of `%n`.
            "printf" | "fprintf" | "scanf" | "fscanf" | "fread" | "fgets" | "time" | "gettimeofday"
            | "clock_gettime" | "timespec_get" | "getrusage" => {
                Foreign::Library { writes: true, visible: true }
            }
            "puts" | "putchar" | "fputs" | "fputc" | "putc" | "getchar" | "fgetc" | "getc" | "fwrite"
            | "fflush" | "fopen" | "fclose" | "perror" | "clock" | "omp_get_wtime" | "MPI_Wtime"
            | "MPI_Barrier" | "abort" | "__assert_fail" => Foreign::Library { writes: false, visible: true },
            "sprintf" | "snprintf" | "sscanf" | "strcpy" | "strncpy" | "strcat" | "memcpy" | "memmove"
            | "memset" | "posix_memalign" | "frexp" | "frexpf" | "modf" | "modff" | "sincos" | "sincosf"
            | "rand_r" | "MPI_Comm_rank" | "MPI_Comm_size" => {
                Foreign::Library { writes: true, visible: false }
            }
            "strlen" | "strcmp" | "strncmp" | "strchr" | "strstr" | "memcmp" | "memchr" | "atoi" | "atol"
            | "atof" | "getenv" | "rand" | "srand" | "random" | "srandom" | "drand48" | "lrand48"
            | "srand48" | "toupper" | "tolower" | "__errno_location" => {
                Foreign::Library { writes: false, visible: false }
            }
            _ => Foreign::Unknown,
        }
    }
}

/// Which functions may leave data on a device.
pub(crate) struct Calls {
    pub scope: Scope,
    launching: EntitySet<FuncId>,
    /// Those whose address is taken, or that another file can call.
    callbacks: EntitySet<FuncId>,
}

impl Calls {
    pub fn new(module: &Module, scope: Scope) -> Calls {
        let mut calls = Calls { scope, launching: EntitySet::new(), callbacks: EntitySet::new() };
        if module.nests.is_empty() && scope == Scope::WholeProgram {
            return calls;
        }
        let mut callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
        let mut pending = Vec::new();
        for (id, func) in host_functions(module) {
            if scope == Scope::OneFile && func.linkage == Linkage::Export {
                calls.callbacks.insert(id);
            }
            for (_, inst) in func.all_insts() {
                if func.insts[inst].op == Opcode::Call {
                    callers[func.insts[inst].entity::<FuncId>()].push(id);
                }
                if calls.launches(module, func, inst) {
                    pending.push(id);
                }
                for used in func.uses(inst) {
                    if let ValueDef::Function(callback) = func.def(used) {
                        calls.callbacks.insert(callback);
                    }
                }
            }
        }
        for relocation in module.globals.values().flat_map(|global| &global.relocations) {
            if let Symbol::Function(callback) = relocation.target {
                calls.callbacks.insert(callback);
            }
        }
        while let Some(id) = pending.pop() {
            if calls.launching.insert(id) {
                pending.extend(&callers[id]);
            }
        }
        calls
    }

    pub fn any_launches(&self) -> bool {
        self.scope == Scope::OneFile || !self.launching.is_empty()
    }

    /// Whether an instruction may put data on a device. In a whole program a foreign or indirect call cannot:
    /// whatever of ours it reaches [brings its data home](Self::must_return_home).
    pub fn launches(&self, module: &Module, func: &Function, inst: Inst) -> bool {
        let data = &func.insts[inst];
        match data.op {
            Opcode::Launch => module.nests[data.entity::<NestId>()].cpu_only.is_none(),
            Opcode::Call => {
                let callee = &module.functions[data.entity::<FuncId>()];
                let may_be_ours = callee.linkage == Linkage::Import
                    && Foreign::of(&callee.name) == Foreign::Unknown
                    && crate::mpi::roles(module, func, inst).is_none();
                self.launching.contains(data.entity()) || (self.scope == Scope::OneFile && may_be_ours)
            }
            Opcode::CallIndirect => self.scope == Scope::OneFile,
            _ => false,
        }
    }

    /// Whether a function may launch, and return to a caller that does not expect it to.
    pub fn must_return_home(&self, id: FuncId) -> bool {
        (self.scope == Scope::OneFile || self.launching.contains(id)) && self.callbacks.contains(id)
    }
}
