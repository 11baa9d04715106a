//! The one table of operations: name, type rule, immediate, effects and meaning.
//!
//! Arithmetic, comparisons, conversions and `select` work lane by lane on vectors.

use crate::types::Scalar;

bitflags::bitflags! {
    /// What an operation does besides giving a value. Passes ask this, and keep no lists of opcodes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Depends on memory.
        const READS = 1 << 0;
        /// Changes memory or the world.
        const WRITES = 1 << 1;
        /// Fails for some operands, so it may be dropped when unused but not run speculatively.
        const MAY_FAIL = 1 << 2;
        /// Meets other threads: never duplicated, merged or moved across control dependence.
        const CONVERGENT = 1 << 3;
        /// Ends its block.
        const TERMINATOR = 1 << 4;
        /// Its two operands may be swapped.
        const COMMUTES = 1 << 5;
    }
}

bitflags::bitflags! {
    /// Liberties and duties of one instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u8 {
        /// A float multiply and add may fuse, if both say so.
        const CONTRACT = 1 << 0;
        /// A float sum or product may be reordered as part of a recognised reduction.
        const REORDER = 1 << 1;
        /// Real-number algebra and the device's own math are allowed.
        const FAST = 1 << 2;
        /// An access that must happen as written.
        const VOLATILE = 1 << 3;
        /// An access within the footprint that its nest's launch states.
        const IN_FOOTPRINT = 1 << 4;
        /// An access or division that is checked already, or cannot fail.
        const SAFE = 1 << 5;
    }
}

/// How operand and result types relate. `T` is one type throughout a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// So many integer `T` to a `T`.
    Int(u8),
    /// So many integer or `bool` `T` to a `T`.
    Bits(u8),
    /// So many float `T` to a `T`.
    Float(u8),
    /// Two integer, `bool` or `ptr` `T` to as many `bool` lanes.
    IntCompare,
    /// Two float `T` to as many `bool` lanes.
    FloatCompare,
    /// One operand to another scalar type with as many lanes.
    Convert,
    /// These scalar operands to this scalar result.
    Fixed(&'static [Scalar], Scalar),
    /// As the operation's description says.
    Special,
}

/// What [`InstData::imm`](crate::InstData::imm) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// Nothing; it is 0.
    None,
    /// The alignment of an access in bytes, a power of two.
    Alignment,
    /// A lane of a vector.
    Lane,
    /// An axis of a launch: 0, 1 or 2.
    Axis,
    /// A [`FuncId`](crate::FuncId).
    Function,
    /// A [`NestId`](crate::NestId).
    Nest,
    /// A [`SiteId`](crate::SiteId).
    Site,
    /// 0, or the structs that an indirect call passes: see [`Module::structs_of`](crate::Module::structs_of).
    Structs,
    /// An [`AtomicOp`].
    Atomic,
    /// A [`Scope`].
    Scope,
    /// The instruction's [`edges`](crate::Function::edges).
    Edges,
}

macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal $meaning:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum $name { $(#[doc = $meaning] $variant),* }

        impl $name {
            /// Every one, in the order of their numbers.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// Its name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $($name::$variant => $text),* }
            }

            /// What it means.
            pub const fn meaning(self) -> &'static str {
                match self { $($name::$variant => $meaning),* }
            }

            /// The one with this name.
            pub fn from_name(name: &str) -> Option<$name> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }
        }
    };
}

named_enum! {
    /// How `atomic` combines memory's value with its operand.
    AtomicOp {
        Exchange "exchange" "The operand."
        Add "add" "The integer or float sum."
        SMin "smin" "The signed minimum."
        SMax "smax" "The signed maximum."
        UMin "umin" "The unsigned minimum."
        UMax "umax" "The unsigned maximum."
        And "and" "Bitwise and."
        Or "or" "Bitwise or."
        Xor "xor" "Bitwise exclusive or."
    }
}

named_enum! {
    /// The threads that a fence orders memory for.
    Scope {
        Group "group" "The workgroup, which CUDA calls a block."
        Device "device" "The whole launch."
    }
}

macro_rules! opcodes {
    ($($variant:ident $text:literal $rule:expr, $imm:ident, [$($effect:ident)*] $meaning:literal)*) => {
        named_enum! {
            /// An operation.
            Opcode { $($variant $text $meaning)* }
        }

        impl Opcode {
            /// Its type rule.
            #[inline]
            pub const fn rule(self) -> Rule {
                use {Rule::*, Scalar::*};
                const TABLE: &[Rule] = &[$($rule),*];
                TABLE[self as usize]
            }

            /// What its immediate holds.
            #[inline]
            pub const fn immediate(self) -> Immediate {
                const TABLE: &[Immediate] = &[$(Immediate::$imm),*];
                TABLE[self as usize]
            }

            /// What it does besides giving a value.
            #[inline]
            pub const fn effects(self) -> Effects {
                const TABLE: &[u8] = &[$(0 $(| Effects::$effect.bits())*),*];
                Effects::from_bits_retain(TABLE[self as usize])
            }
        }
    };
}

opcodes! {
    Add "add" Int(2), None, [COMMUTES] "Wrapping sum."
    Sub "sub" Int(2), None, [] "Wrapping difference."
    Mul "mul" Int(2), None, [COMMUTES] "Wrapping product."
    SMulHigh "smul_high" Int(2), None, [COMMUTES] "High half of the signed product."
    UMulHigh "umul_high" Int(2), None, [COMMUTES] "High half of the unsigned product."
    SDiv "sdiv" Int(2), None, [MAY_FAIL] "Signed quotient, towards zero. The least integer over -1 wraps."
    UDiv "udiv" Int(2), None, [MAY_FAIL] "Unsigned quotient."
    SRem "srem" Int(2), None, [MAY_FAIL] "Signed remainder, with the dividend's sign."
    URem "urem" Int(2), None, [MAY_FAIL] "Unsigned remainder."
    SMin "smin" Int(2), None, [COMMUTES] "Signed minimum."
    SMax "smax" Int(2), None, [COMMUTES] "Signed maximum."
    UMin "umin" Int(2), None, [COMMUTES] "Unsigned minimum."
    UMax "umax" Int(2), None, [COMMUTES] "Unsigned maximum."
    Abs "abs" Int(1), None, [] "Wrapping absolute value."
    And "and" Bits(2), None, [COMMUTES] "Bitwise and."
    Or "or" Bits(2), None, [COMMUTES] "Bitwise or."
    Xor "xor" Bits(2), None, [COMMUTES] "Bitwise exclusive or."
    Not "not" Bits(1), None, [] "Bitwise complement."
    Shl "shl" Int(2), None, [] "Left shift. Every shift takes its count modulo the width."
    LShr "lshr" Int(2), None, [] "Right shift that brings in zeros."
    AShr "ashr" Int(2), None, [] "Right shift that brings in the sign."
    PopCount "popcount" Int(1), None, [] "The number of set bits."
    Clz "clz" Int(1), None, [] "Leading zeros; the width for 0."
    Ctz "ctz" Int(1), None, [] "Trailing zeros; the width for 0."
    BitReverse "bit_reverse" Int(1), None, [] "The bits in reverse order."

    Eq "eq" IntCompare, None, [COMMUTES] "Equal."
    Ne "ne" IntCompare, None, [COMMUTES] "Not equal."
    SLt "slt" IntCompare, None, [] "Less, signed. Greater is written with the operands swapped."
    SLe "sle" IntCompare, None, [] "Less or equal, signed."
    ULt "ult" IntCompare, None, [] "Less, unsigned; also for pointers."
    ULe "ule" IntCompare, None, [] "Less or equal, unsigned; also for pointers."
    FEq "feq" FloatCompare, None, [COMMUTES] "Equal; false for NaN."
    FNe "fne" FloatCompare, None, [COMMUTES] "Not equal; true for NaN."
    FLt "flt" FloatCompare, None, [] "Less; false for NaN."
    FLe "fle" FloatCompare, None, [] "Less or equal; false for NaN."

    FAdd "fadd" Float(2), None, [COMMUTES] "IEEE sum."
    FSub "fsub" Float(2), None, [] "IEEE difference."
    FMul "fmul" Float(2), None, [COMMUTES] "IEEE product."
    FDiv "fdiv" Float(2), None, [] "IEEE quotient."
    FNeg "fneg" Float(1), None, [] "Flips the sign."
    FAbs "fabs" Float(1), None, [] "Clears the sign."
    CopySign "copysign" Float(2), None, [] "The first operand with the second's sign."
    FMin "fmin" Float(2), None, [COMMUTES] "C's `fmin`: NaN only if both are. Of two zeros, `eval` gives the negative one and a device either."
    FMax "fmax" Float(2), None, [COMMUTES] "C's `fmax`, likewise."
    Fma "fma" Float(3), None, [] "`a * b + c`, rounded once; with `contract`, once or twice."
    Sqrt "sqrt" Float(1), None, [] "Square root."
    Floor "floor" Float(1), None, [] "Rounds down."
    Ceil "ceil" Float(1), None, [] "Rounds up."
    Trunc "trunc" Float(1), None, [] "Rounds towards zero."
    Rint "rint" Float(1), None, [] "Rounds to nearest, ties to even."

    Round "round" Float(1), None, [] "Rounds to nearest, ties away from zero."
    Fmod "fmod" Float(2), None, [] "C's `fmod`, exact."
    Remainder "remainder" Float(2), None, [] "C's `remainder`, exact."
    NextAfter "nextafter" Float(2), None, [] "C's `nextafter`."
    Scalb "scalb" Float(2), None, [] "C's `ldexp`, with the whole exponent given as a float."
    Logb "logb" Float(1), None, [] "C's `logb`."
    InverseSqrt "inversesqrt" Float(1), None, [] "`1 / sqrt(x)`."
    Cbrt "cbrt" Float(1), None, [] "C's `cbrt`."
    Hypot "hypot" Float(2), None, [] "C's `hypot`."
    Exp "exp" Float(1), None, [] "C's `exp`."
    Exp2 "exp2" Float(1), None, [] "C's `exp2`."
    Exp10 "exp10" Float(1), None, [] "C's `exp10`."
    Expm1 "expm1" Float(1), None, [] "C's `expm1`."
    Log "log" Float(1), None, [] "C's `log`."
    Log2 "log2" Float(1), None, [] "C's `log2`."
    Log10 "log10" Float(1), None, [] "C's `log10`."
    Log1p "log1p" Float(1), None, [] "C's `log1p`."
    Pow "pow" Float(2), None, [] "C's `pow`."
    Sin "sin" Float(1), None, [] "C's `sin`."
    Cos "cos" Float(1), None, [] "C's `cos`."
    Tan "tan" Float(1), None, [] "C's `tan`."
    Asin "asin" Float(1), None, [] "C's `asin`."
    Acos "acos" Float(1), None, [] "C's `acos`."
    Atan "atan" Float(1), None, [] "C's `atan`."
    Atan2 "atan2" Float(2), None, [] "C's `atan2`."
    Sinh "sinh" Float(1), None, [] "C's `sinh`."
    Cosh "cosh" Float(1), None, [] "C's `cosh`."
    Tanh "tanh" Float(1), None, [] "C's `tanh`."
    Asinh "asinh" Float(1), None, [] "C's `asinh`."
    Acosh "acosh" Float(1), None, [] "C's `acosh`."
    Atanh "atanh" Float(1), None, [] "C's `atanh`."
    Erf "erf" Float(1), None, [] "C's `erf`."
    Erfc "erfc" Float(1), None, [] "C's `erfc`."
    Tgamma "tgamma" Float(1), None, [] "C's `tgamma`."
    Lgamma "lgamma" Float(1), None, [] "C's `lgamma`."

    SExt "sext" Convert, None, [] "To a wider integer, copying the sign."
    ZExt "zext" Convert, None, [] "An integer or `bool` to a wider integer, adding zeros."
    Narrow "narrow" Convert, None, [] "To a narrower integer, keeping the low bits."
    FConvert "fconvert" Convert, None, [] "To a float of another width, rounding to nearest."
    SToF "stof" Convert, None, [] "A signed integer to the nearest float."
    UToF "utof" Convert, None, [] "An unsigned integer to the nearest float."
    FToS "ftos" Convert, None, [] "A float to a signed integer, towards zero. Out of range, `eval` saturates and a device gives any value."
    FToU "ftou" Convert, None, [] "A float to an unsigned integer, as `ftos`."
    PtrToInt "ptr_to_int" Fixed(&[Ptr], I64), None, [] "An address as a number. Differences within one object are in bytes on every device."
    IntToPtr "int_to_ptr" Fixed(&[I64], Ptr), None, [] "A number as an address."
    Bitcast "bitcast" Special, None, [] "The same bits as another integer or float type of the same total size."

    Select "select" Special, None, [] "`(condition, a, b)`. The condition is one `bool`, or one for each lane."
    Splat "splat" Special, None, [] "A scalar in every lane."
    Vector "vector" Special, None, [] "One scalar operand for each lane."
    Extract "extract" Special, Lane, [] "One lane of a vector."
    Insert "insert" Special, Lane, [] "`(vector, scalar)`: the vector with one lane replaced."
    Swizzle "swizzle" Special, None, [] "`(a, b, lanes…)`: picks by constant `i32` lane numbers from `a` followed by `b`."
    AnyLane "any_lane" Special, None, [] "Whether some lane of a `bool` vector is true."

    PtrAdd "ptr_add" Fixed(&[Ptr, I64], Ptr), None, [] "An address plus bytes. The result belongs to the same object."
    Load "load" Special, Alignment, [READS MAY_FAIL] "`(address)`, which has the given alignment. Any type but `bool`."
    Store "store" Special, Alignment, [WRITES MAY_FAIL] "`(address, value)`, likewise."
    Copy "copy" Fixed(&[Ptr, Ptr, I64], Void), Alignment, [READS WRITES MAY_FAIL] "`memmove(to, from, bytes)`; both addresses have the given alignment."
    Fill "fill" Fixed(&[Ptr, I8, I64], Void), Alignment, [WRITES MAY_FAIL] "`memset(to, byte, bytes)`; the address has the given alignment."
    Fresh "fresh" Fixed(&[Ptr], Void), None, [WRITES] "A slot's declaration is reached: its contents become indeterminate."
    Atomic "atomic" Special, Atomic, [READS WRITES MAY_FAIL] "`(address, value)`: updates memory atomically, with relaxed order, and gives the old value."
    CompareExchange "compare_exchange" Special, None, [READS WRITES MAY_FAIL] "`(address, expected, new)` on integers: gives the old value."
    ExtentBegin "extent_begin" Fixed(&[Ptr], I64), None, [] "The offset, 0 or less, from a root pointer to its object's start; -2^61 if unknown. In a kernel the operand is a parameter or a global."
    ExtentEnd "extent_end" Fixed(&[Ptr], I64), None, [] "The offset from a root pointer to its object's end; 2^61 if unknown, 0 for null."
    Check "check" Fixed(&[Bool, I64, I64], Void), Site, [WRITES] "Unless the condition holds, reports the site with two numbers and stops the thread, and so the run."
    Report "report" Fixed(&[I64, I64], Void), Site, [WRITES] "In a kernel: records a failed check if it is the first, and goes on."

    Call "call" Special, Function, [READS WRITES] "Calls a function that returns at most one value."
    CallIndirect "call_indirect" Special, Structs, [READS WRITES] "`(address, arguments…)`, in host code."
    VaStart "va_start" Fixed(&[Ptr], Void), None, [WRITES] "In a variadic function: fills in a 24-byte `va_list` of the System V x86-64 ABI."

    StackMark "stack_mark" Fixed(&[], Ptr), None, [READS WRITES] "In host code: the state of the stack of variable-length arrays."
    StackAlloc "stack_alloc" Fixed(&[I64], Ptr), None, [READS WRITES] "A new object of so many bytes on that stack."
    StackRelease "stack_release" Fixed(&[Ptr], Void), None, [READS WRITES] "Frees the objects made since a mark."
    Launch "launch" Special, Nest, [READS WRITES] "Runs a nest; the operands are listed with `Nest`."
    FavoursGpu "favours_gpu" Fixed(&[], I32), None, [READS WRITES] "1 if even a tiny nest should be launched, since a GPU is demanded or holds the work in hand; else 0."
    Resident "resident" Fixed(&[], Bool), None, [READS WRITES] "Whether a device may hold data or work. If not, `acquire`, `synchronize`, `leave` and `wait` do nothing."
    Acquire "acquire" Fixed(&[Ptr, I64, I64, Bool], Void), None, [READS WRITES] "`(address, begin, end, writes)`: makes these bytes valid on the host until the next launch."
    Synchronize "synchronize" Fixed(&[], Void), None, [READS WRITES] "Waits for queued work and makes all memory valid on the host."
    Leave "leave" Fixed(&[Ptr], Void), None, [READS WRITES] "Before a call of this address, or if it is null before a return: a `synchronize`, unless the code that runs next is kc's."
    Wait "wait" Fixed(&[], Void), None, [READS WRITES] "Waits for queued work, and moves no data."
    Track "track" Fixed(&[Ptr, I64], Void), None, [WRITES] "Tells the runtime of an object with this address and size."
    Untrack "untrack" Fixed(&[Ptr], Void), None, [WRITES] "Tells it that the object is gone."

    ThreadIndex "thread_index" Fixed(&[], I32), Axis, [] "The thread's place in its group, along an axis."
    GroupIndex "group_index" Fixed(&[], I32), Axis, [] "The group's place in the whole launch."
    GroupSize "group_size" Fixed(&[], I32), Axis, [] "Threads in a group."
    GroupCount "group_count" Fixed(&[], I32), Axis, [] "Groups in the whole launch."
    Barrier "barrier" Fixed(&[], Void), None, [READS WRITES CONVERGENT] "Waits for the group, and orders its shared and global accesses."
    BarrierCount "barrier_count" Fixed(&[Bool], I32), None, [READS WRITES CONVERGENT] "A barrier that counts the threads whose operand is true."
    Fence "fence" Fixed(&[], Void), Scope, [READS WRITES] "Orders this thread's accesses as others see them."
    WarpSync "warp_sync" Fixed(&[I32], Void), None, [READS WRITES CONVERGENT] "A barrier for the masked threads of a 32-thread warp."
    WarpBallot "warp_ballot" Fixed(&[I32, Bool], I32), None, [CONVERGENT] "`(mask, condition)`: one bit for each masked thread of the warp. The constant mask 0 means those that have come this way."
    WarpShuffle "warp_shuffle" Special, None, [CONVERGENT] "`(mask, value, lane)`: the scalar that the warp's thread `lane`, an `i32` below 32, offers."
    SubgroupLane "subgroup_lane" Fixed(&[], I32), None, [] "The invocation's place in the device's own subgroup."
    SubgroupSync "subgroup_sync" Fixed(&[], Void), None, [READS WRITES CONVERGENT] "A barrier for the subgroup's active invocations."
    SubgroupBallot "subgroup_ballot" Fixed(&[Bool], I64), None, [CONVERGENT] "One bit for each active invocation of the subgroup."
    SubgroupShuffle "subgroup_shuffle" Special, None, [CONVERGENT] "`(value, lane)`: the scalar that the subgroup's invocation `lane`, an `i32`, offers."
    Print "print" Special, Site, [WRITES] "In a kernel: `printf` of scalar operands, with the format that the site holds."

    Jump "jump" Fixed(&[], Void), Edges, [TERMINATOR] "Takes its one edge."
    Branch "branch" Fixed(&[Bool], Void), Edges, [TERMINATOR] "Takes the first edge if the condition holds, else the second."
    Switch "switch" Special, Edges, [TERMINATOR] "`(selector, cases…)`: takes edge `k` if the selector equals operand `k`, a constant, else edge 0."
    Return "return" Special, None, [TERMINATOR] "Returns its operands."
    Unreachable "unreachable" Fixed(&[], Void), None, [TERMINATOR] "Control never gets here."
}

impl Opcode {
    /// Whether it ends its block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.effects().contains(Effects::TERMINATOR)
    }

    /// Whether it depends on its operands alone and cannot fail, so that it may move anywhere.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.effects().difference(Effects::COMMUTES).is_empty()
    }

    /// Whether it is one of C's math functions that devices lack, which a library supplies.
    pub const fn is_library_math(self) -> bool {
        Opcode::Round as u8 <= self as u8 && self as u8 <= Opcode::Lgamma as u8
    }
}
