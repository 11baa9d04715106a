//! Random values in IR: arithmetic, conversions, vectors and accesses.
//!
//! A float in a variable is of moderate size, and expressions are shallow, so no subnormal arises for a
//! device to flush. The bits of a NaN are never looked at.

use kc_ir::{Opcode, Rule, Scalar, Type};

use super::{Dice, Text};

/// Every object has this size. A pointer is at most 16 bytes in, and an access reaches 47 further.
pub(super) const OBJECT_BYTES: usize = 64;

/// A value, as an operand is written.
#[derive(Clone)]
pub(super) struct Operand {
    pub text: String,
    pub ty: Type,
}

#[derive(Clone)]
pub(super) struct Object {
    pub address: String,
    pub is_writable: bool,
    /// Whether it is accessed only at constant offsets, so that it can be promoted.
    pub is_simple: bool,
}

pub(super) struct Values {
    pub dice: Dice,
    pub text: Text,
    pub is_portable: bool,
    /// The types that this program uses.
    pub types: Vec<Type>,
    /// The values whose definitions dominate the present place.
    pub available: Vec<Operand>,
    pub objects: Vec<Object>,
}

impl Values {
    pub fn emit(&mut self, ty: Type, inst: String) -> Operand {
        let text = self.text.fresh("%");
        self.text.line(format!("{text}: {ty} = {inst}"));
        Operand { text, ty }
    }

    pub fn any_type(&mut self) -> Type {
        self.dice.pick(&self.types)
    }

    fn type_where(&mut self, lanes: u8, fits: impl Fn(&Type) -> bool) -> Type {
        self.dice.pick_where(&self.types, fits).unwrap_or(Type::I32).with_lanes(lanes)
    }

    pub fn constant(&mut self, ty: Type) -> Operand {
        let word = match ty.scalar {
            Scalar::Bool => self.dice.chance(50).to_string(),
            _ if ty.is_float() && self.dice.chance(8) => self.dice.pick(&["inf", "-inf", "nan"]).into(),
            _ if ty.is_float() => self.dice.float().into(),
            _ => ty.sign_extend(ty.truncate(self.dice.bits())).to_string(),
        };
        Operand { text: format!("{ty} {word}"), ty }
    }

    /// A value that is fit to be kept in a variable.
    pub fn lasting(&mut self, ty: Type) -> Operand {
        let depth = self.dice.below(4);
        let value = self.value(ty, depth);
        self.tame(value)
    }

    fn tame(&mut self, value: Operand) -> Operand {
        let (Operand { text: x, ty }, mask) = (&value, value.ty.with_scalar(Scalar::Bool));
        if !ty.is_float() {
            return value;
        }
        let size = self.emit(*ty, format!("fabs {x}")).text;
        let above = self.emit(mask, format!("flt 0.004, {size}")).text;
        let below = self.emit(mask, format!("flt {size}, 4096")).text;
        let (fits, other) = (self.emit(mask, format!("and {above}, {below}")).text, self.constant(*ty).text);
        self.emit(*ty, format!("select {fits}, {x}, {other}"))
    }

    /// An integer with the value's bits, where every NaN counts as one number.
    pub fn bits(&mut self, value: Operand) -> Operand {
        let Operand { text: x, ty } = &value;
        if ty.scalar == Scalar::Bool {
            return self.emit(ty.with_scalar(Scalar::I32), format!("zext {x}"));
        }
        let Some(int) = Type::int(ty.bits()).filter(|_| ty.is_float()) else { return value };
        let is_number = self.emit(ty.with_scalar(Scalar::Bool), format!("feq {x}, {x}")).text;
        let number = self.emit(*ty, format!("select {is_number}, {x}, 9.0")).text;
        self.emit(int.with_lanes(ty.lanes), format!("bitcast {number}"))
    }

    pub fn resize(&mut self, value: Operand, ty: Type) -> Operand {
        let op = match value.ty.bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => "narrow",
            std::cmp::Ordering::Less => self.dice.pick(&["sext", "zext"]),
        };
        self.emit(ty, format!("{op} {}", value.text))
    }

    pub fn value(&mut self, ty: Type, depth: usize) -> Operand {
        if ty == Type::PTR {
            return self.pointer(depth);
        }
        let Some(depth) = depth.checked_sub(1) else {
            let known = self.dice.pick_where(&self.available, |value| value.ty == ty);
            return match known.filter(|_| self.dice.chance(75)) {
                Some(value) => value,
                None if self.dice.chance(70) => self.constant(ty),
                None => self.load(ty),
            };
        };
        let value = match self.dice.below(12) {
            0 => {
                let lanes = if self.dice.chance(50) { ty.lanes } else { 1 };
                let [condition, a, b] =
                    [Type::BOOL.with_lanes(lanes), ty, ty].map(|ty| self.value(ty, depth).text);
                self.emit(ty, format!("select {condition}, {a}, {b}"))
            }
            1 | 2 => self.conversion(ty, depth),
            3 => self.load(ty),
            4 | 5 if self.types.iter().any(|ty| ty.is_vector()) => self.rearrangement(ty, depth),
            _ if ty.scalar == Scalar::Bool && self.dice.chance(75) => self.comparison(ty, depth),
            _ => self.arithmetic(ty, depth),
        };
        if !ty.is_float() {
            self.available.push(value.clone());
        }
        value
    }

    fn arithmetic(&mut self, ty: Type, depth: usize) -> Operand {
        use Opcode::*;
        let arity = |op: Opcode| match op.rule() {
            Rule::Int(count) if ty.is_int() => Some(count),
            Rule::Bits(count) if !ty.is_float() => Some(count),
            Rule::Float(count) if ty.is_float() => Some(count),
            _ => None,
        };
        let choices: &[Opcode] = match ty.is_float() {
            false if self.dice.chance(55) => &[Add, Add, Sub, Mul, And, Or, Xor, Not, Shl, LShr, AShr],
            false => Opcode::ALL,
            true if !self.is_portable && self.dice.chance(40) => &[FDiv, Sqrt, Fma, Fmod, Round],
            true => &[FAdd, FAdd, FSub, FSub, FMul, FMul, FNeg, FAbs, FMin, FMax, Floor, Ceil, Trunc, Rint],
        };
        let op = self.dice.pick_where(choices, |&op| arity(op).is_some()).unwrap_or(Xor);
        let mut args: Vec<String> = Vec::new();
        for _ in 0..arity(op).unwrap_or(2) {
            let (repeated, own_depth) = (args.first().cloned(), self.dice.pick(&[0, depth, depth]));
            args.push(
                repeated.filter(|_| self.dice.chance(8)).unwrap_or_else(|| self.value(ty, own_depth).text),
            );
        }
        if matches!(op, SDiv | UDiv | SRem | URem) {
            let is_zero = self.emit(ty.with_scalar(Scalar::Bool), format!("eq {}, 0", args[1])).text;
            args[1] = self.emit(ty, format!("select {is_zero}, -1, {}", args[1])).text;
        }
        let result = self.emit(ty, format!("{} {}", op.name(), args.join(", ")));
        // Either zero may be the lesser, and adding one hides which.
        if matches!(op, FMin | FMax) { self.emit(ty, format!("fadd {}, 0.0", result.text)) } else { result }
    }

    fn comparison(&mut self, ty: Type, depth: usize) -> Operand {
        let of = self.type_where(ty.lanes, |ty| ty.is_int() || ty.is_float());
        let rule = if of.is_float() { Rule::FloatCompare } else { Rule::IntCompare };
        let op = self.dice.pick_where(Opcode::ALL, |op| op.rule() == rule).unwrap_or(Opcode::Eq);
        let [a, b] = [depth, 0].map(|depth| self.value(of, depth).text);
        self.emit(ty, format!("{} {a}, {b}", op.name()))
    }

    fn conversion(&mut self, ty: Type, depth: usize) -> Operand {
        let from = self.type_where(ty.lanes, |&from| from != Type::PTR && (from.bits() > 1 || ty.is_int()));
        let value = self.value(from, depth);
        match (from.is_float(), ty.is_float()) {
            _ if ty.scalar == Scalar::Bool => self.comparison(ty, depth),
            (true, true) if from == ty => value,
            (true, true) => self.emit(ty, format!("fconvert {}", value.text)),
            (false, true) => {
                let op = self.dice.pick(&["stof", "utof"]);
                self.emit(ty, format!("{op} {}", value.text))
            }
            (true, false) if self.dice.chance(60) => {
                let size = self.emit(from, format!("fabs {}", value.text)).text;
                let fits = self.emit(from.with_scalar(Scalar::Bool), format!("flt {size}, 127")).text;
                let (op, x) = self.dice.pick(&[("ftos", value.text), ("ftou", size)]);
                let small = self.emit(from, format!("select {fits}, {x}, 3.5")).text;
                self.emit(ty, format!("{op} {small}"))
            }
            _ => {
                let bits = self.bits(value);
                self.resize(bits, ty)
            }
        }
    }

    fn rearrangement(&mut self, ty: Type, depth: usize) -> Operand {
        let other = ty.with_lanes(self.dice.pick(&[2, 3, 4, 8]));
        let halves = Type::int(ty.bits() / 2).filter(|_| ty.is_int() && ty.lanes <= 4);
        let choice = self.dice.below(5);
        let mut operand = |ty| self.value(ty, depth).text;
        let [vector, scalar, same] = [other, ty.lane(), ty];
        let (op, mut args) = match (ty.is_vector(), choice, halves) {
            (_, 0, Some(half)) => ("bitcast", vec![self.value(half.with_lanes(2 * ty.lanes), depth).text]),
            (false, 1, _) if ty == Type::BOOL => ("any_lane", vec![operand(vector)]),
            (false, ..) => ("extract", vec![operand(vector)]),
            (true, 1, _) => ("splat", vec![operand(scalar)]),
            (true, 2, _) => ("insert", vec![operand(same), operand(scalar)]),
            (true, 3, _) => ("swizzle", vec![operand(same), operand(vector)]),
            (true, ..) => ("vector", (0..ty.lanes).map(|_| self.value(scalar, 0).text).collect()),
        };
        let mut lane = |count: u8| self.dice.below(count.into()).to_string();
        match op {
            "extract" => args[0] += &format!(" lane {}", lane(other.lanes)),
            "insert" => args[1] += &format!(" lane {}", lane(ty.lanes)),
            "swizzle" => args.extend((0..ty.lanes).map(|_| lane(ty.lanes + other.lanes))),
            _ => {}
        }
        self.emit(ty, format!("{op} {}", args.join(", ")))
    }

    /// A pointer into a writable object.
    fn pointer(&mut self, depth: usize) -> Operand {
        let known = self.dice.pick_where(&self.available, |value| value.ty == Type::PTR);
        if depth > 0 && self.dice.chance(40) {
            let [condition, a, b] =
                [Type::BOOL, Type::PTR, Type::PTR].map(|ty| self.value(ty, depth - 1).text);
            return self.emit(Type::PTR, format!("select {condition}, {a}, {b}"));
        }
        known.filter(|_| self.dice.chance(50)).unwrap_or_else(|| {
            let object =
                self.dice.pick_where(&self.objects, |object| object.is_writable && !object.is_simple);
            let (base, offset) = (object.expect("`%out` is one").address, 8 * self.dice.below(3));
            self.emit(Type::PTR, format!("ptr_add {base}, {offset}"))
        })
    }

    /// Where up to 32 bytes can be accessed, with this alignment.
    pub fn address(&mut self, alignment: u32, writes: bool) -> String {
        let object = self.dice.pick_where(&self.objects, |object| object.is_writable || !writes);
        let pointer = self.dice.pick_where(&self.available, |value| value.ty == Type::PTR);
        let Object { address, is_simple, .. } = match pointer.filter(|_| self.dice.chance(35)) {
            Some(pointer) => Object { address: pointer.text, is_writable: true, is_simple: false },
            None => object.expect("`%out` is one"),
        };
        let index = self.dice.pick_where(&self.available, |value| value.ty.is_int() && !value.ty.is_vector());
        let offset = match index.filter(|_| !is_simple && self.dice.chance(40)) {
            Some(index) => {
                let masked = self.emit(index.ty, format!("and {}, {}", index.text, 16 - alignment));
                self.resize(masked, Type::I64).text
            }
            None => (self.dice.pick(&[0, 0, 0, 8, 8, 4, 12, 2, 1]) & !(alignment - 1)).to_string(),
        };
        self.emit(Type::PTR, format!("ptr_add {address}, {offset}")).text
    }

    fn load(&mut self, ty: Type) -> Operand {
        if ty.scalar == Scalar::Bool || ty.bytes() > 32 {
            return self.constant(ty);
        }
        let address = self.address(ty.lane().bytes(), false);
        let loaded = self.emit(ty, format!("load {address}"));
        self.tame(loaded)
    }
}
