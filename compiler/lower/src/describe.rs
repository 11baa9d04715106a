//! Fills in the [`Interface`](crate::Interface) from the checked tree.

use kc_ir::FuncId;
use kc_sema::{
    BinaryOp, ExprId, ExprKind, FloatKind, FunctionId, Length, LocalId, Program, Repr, Storage, Type, TypeId,
    Types,
};
use kc_syntax::Interner;

use crate::{Array, Entry, Extent, ExtentOp, Number, Parameter, ParameterKind, Variable, abi};

/// How far into a type or an extent's expression a description goes before it gives up.
const MAX_DEPTH: u32 = 16;

fn number(repr: Repr) -> Option<Number> {
    Some(match repr {
        Repr::Bool => Number::Bool,
        Repr::Int(kind) => match (kind.bits(), kind.is_signed()) {
            (8, true) => Number::I8,
            (8, false) => Number::U8,
            (16, true) => Number::I16,
            (16, false) => Number::U16,
            (32, true) => Number::I32,
            (32, false) => Number::U32,
            (_, true) => Number::I64,
            (_, false) => Number::U64,
        },
        Repr::Float(FloatKind::Half) => Number::F16,
        Repr::Float(FloatKind::Float) => Number::F32,
        Repr::Float(FloatKind::Double) => Number::F64,
        Repr::Float(FloatKind::LongDouble) | Repr::Void | Repr::Pointer | Repr::Aggregate => return None,
    })
}

/// The one kind of number that fills a type. That of a union is its first member's.
fn uniform_number(types: &Types, ty: TypeId, depth: u32) -> Option<Number> {
    let ty = types.innermost(ty);
    let Type::Record(record) = types[ty] else { return number(types.repr(ty)) };
    let record = &types[record];
    let fields =
        &record.fields[..if record.is_union { record.fields.len().min(1) } else { record.fields.len() }];
    let of_field = |field: &kc_sema::Field| {
        uniform_number(types, field.ty, depth.checked_sub(1)?).filter(|_| field.bits.is_none())
    };
    let first = of_field(fields.first()?)?;
    let size: Option<u64> = fields.iter().map(|field| types.size(field.ty)).sum();
    let agrees = |field: &kc_sema::Field| {
        (field.ty == fields[0].ty && field.bits.is_none()) || of_field(field) == Some(first)
    };
    (size == types.size(ty) && fields.iter().all(agrees)).then_some(first)
}

/// Describes arrays whose lengths may depend on parameters.
pub(crate) struct Shapes<'a> {
    pub program: &'a Program,
    /// The locals that hold parameters, each with its position in the description.
    pub parameters: Vec<(LocalId, usize)>,
}

impl Shapes<'_> {
    /// An object of this type; with `outer`, that many of them.
    fn array(&self, outer: Option<Extent>, mut ty: TypeId) -> Array {
        let types = &self.program.types;
        let mut extents: Vec<Extent> = outer.into_iter().collect();
        while let Some((element, length)) = types.array(ty) {
            extents.push(self.length(length));
            ty = element;
        }
        let element_bytes = types.size(ty).unwrap_or(0);
        Array {
            number: uniform_number(types, ty, MAX_DEPTH),
            element_bytes,
            is_const: ty.is_const(),
            extents,
        }
    }

    pub fn length(&self, length: Length) -> Extent {
        match length {
            Length::Fixed(length) => Extent::Constant(length as i64),
            Length::Variable(local) => self.program.locals[local]
                .length
                .and_then(|value| self.extent(value, MAX_DEPTH))
                .unwrap_or(Extent::Unknown),
            Length::Unknown => Extent::Unknown,
        }
    }

    fn extent(&self, expr: ExprId, depth: u32) -> Option<Extent> {
        let (exprs, depth) = (&self.program.exprs, depth.checked_sub(1)?);
        let Repr::Int(kind) = self.program.types.repr(exprs[expr].ty) else { return None };
        match exprs[expr].kind {
            ExprKind::Int(value) => Some(Extent::Constant(value as i64)),
            ExprKind::Convert(operand) if kind.bits() >= 32 => self.extent(operand, depth),
            ExprKind::Load(place) => {
                let ExprKind::Local(local) = exprs[place].kind else { return None };
                self.parameters
                    .iter()
                    .find(|&&(parameter, _)| parameter == local)
                    .map(|&(_, at)| Extent::Parameter(at))
            }
            ExprKind::Binary(op, a, b) => {
                let op = match op {
                    BinaryOp::Add => ExtentOp::Add,
                    BinaryOp::Subtract => ExtentOp::Subtract,
                    BinaryOp::Multiply => ExtentOp::Multiply,
                    BinaryOp::Divide => ExtentOp::Divide,
                    BinaryOp::Remainder => ExtentOp::Remainder,
                    BinaryOp::ShiftLeft => ExtentOp::ShiftLeft,
                    BinaryOp::ShiftRight => ExtentOp::ShiftRight,
                    BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => return None,
                };
                Some(Extent::Binary(op, self.extent(a, depth)?.into(), self.extent(b, depth)?.into()))
            }
            _ => None,
        }
    }

    /// What a parameter of this declared type holds.
    fn kind(&self, ty: TypeId) -> ParameterKind {
        let types = &self.program.types;
        if let Some(number) = number(types.repr(ty)) {
            return ParameterKind::Scalar(number);
        }
        ParameterKind::Pointer(match types[ty] {
            Type::Pointer(to) => self.array(Some(Extent::Unknown), to),
            Type::Reference(to) | Type::RvalueReference(to) => {
                self.array(types.array(to).is_none().then_some(Extent::Constant(1)), to)
            }
            Type::Array(..) => self.array(None, ty),
            Type::Record(_) => Array { is_const: true, ..self.array(Some(Extent::Constant(1)), ty) },
            _ => self.array(Some(Extent::Unknown), TypeId::VOID),
        })
    }
}

pub(crate) fn entry(program: &Program, names: &Interner, source: FunctionId, id: FuncId) -> Entry {
    let (function, types) = (&program.functions[source], &program.types);
    let result = types.signature(function.ty).map_or(TypeId::VOID, |signature| signature.result);
    let count = function.body.as_ref().map_or(0, |body| body.parameters.len());
    let mut shapes = Shapes { program, parameters: Vec::with_capacity(count) };
    let mut parameters = Vec::with_capacity(count);
    if types.repr(result) == Repr::Aggregate {
        let kind = ParameterKind::Pointer(shapes.array(Some(Extent::Constant(1)), result));
        parameters.push(Parameter {
            name: "return".to_owned(),
            span: function.span,
            kind,
            position: 0,
            offset: 0,
        });
    }
    for (position, parameter) in function.body.iter().flat_map(|body| &body.parameters).enumerate() {
        let local = &program.locals[parameter.local];
        let name =
            local.name.map_or_else(|| format!("arg{}", position + 1), |name| names.text(name).to_owned());
        let part =
            |name, ty, offset| Parameter { name, span: local.span, kind: shapes.kind(ty), position, offset };
        if function.is_kernel && types.repr(local.ty) == Repr::Aggregate {
            let leaves = abi::leaves(types, names, local.ty).into_iter();
            parameters.extend(leaves.map(|leaf| part(format!("{name}{}", leaf.path), leaf.ty, leaf.offset)));
        } else {
            parameters.push(part(name, parameter.declared, 0));
            shapes.parameters.push((parameter.local, parameters.len() - 1));
        }
    }
    let (name, result) = (function.name.clone(), number(types.repr(result)));
    Entry { name, function: id, span: function.span, parameters, result, max_threads: function.max_threads }
}

/// Whether a global always holds its initial value. The host may set a `__constant__` that is not `const`.
pub(crate) fn is_immutable(global: &kc_sema::Global) -> bool {
    global.is_read_only && (global.storage == Storage::Static || global.ty.is_const())
}

/// A global's description, if a caller may set it.
pub(crate) fn variable(
    program: &Program,
    source: kc_sema::GlobalId,
    id: kc_ir::GlobalId,
) -> Option<Variable> {
    let global = &program.globals[source];
    let is_settable = global.is_public
        && matches!(global.storage, Storage::Static | Storage::Constant)
        && !is_immutable(global);
    let shapes = Shapes { program, parameters: Vec::new() };
    is_settable.then(|| Variable {
        name: global.name.clone(),
        global: id,
        shape: shapes.array(None, global.ty),
    })
}
