//! C declarations of a program's entries, for a header.

use std::fmt::Write;

use kc_sema::{Length, Record, RecordId, Type, TypeId, Types};
use kc_syntax::Interner;

use crate::describe::Shapes;
use crate::{Extent, ExtentOp, Lowered};

/// How many records deep definitions are followed. Those beyond are only declared.
const MAX_DEPTH: u32 = 64;

struct Writer<'a> {
    types: &'a Types,
    names: &'a Interner,
    shapes: Shapes<'a>,
    /// The names of the current function's parameters.
    parameters: Vec<String>,
    mentioned: Vec<RecordId>,
    defined: Vec<RecordId>,
    definitions: String,
}

/// The structs that the entries mention, and then their prototypes.
pub(crate) fn declarations(lowered: &Lowered, names: &Interner) -> String {
    let program = &lowered.program;
    let (types, shapes) = (&program.types, Shapes { program, parameters: Vec::new() });
    let mut writer = Writer {
        types,
        names,
        shapes,
        parameters: Vec::new(),
        mentioned: Vec::new(),
        defined: Vec::new(),
        definitions: String::new(),
    };
    let mut prototypes = String::new();
    for function in program.entries.iter().map(|&id| &program.functions[id]) {
        let (Some(body), Some(signature)) = (&function.body, types.signature(function.ty)) else { continue };
        if function.is_kernel || function.name == "main" {
            continue;
        }
        let name_of =
            |local| program.locals[local].name.map_or(String::new(), |name| name_in_header(names.text(name)));
        writer.parameters = body.parameters.iter().map(|parameter| name_of(parameter.local)).collect();
        writer.shapes.parameters = body.parameters.iter().map(|parameter| parameter.local).zip(0..).collect();
        let [in_c, in_cxx] = [false, true].map(|is_cxx| {
            let declare = |parameter: &kc_sema::Parameter| match writer.variable_element(parameter.declared) {
                Some(element) if is_cxx => writer.declare(element, format!("*{}", name_of(parameter.local))),
                _ => writer.declare(parameter.declared, name_of(parameter.local)),
            };
            let parameters =
                parameter_list(body.parameters.iter().map(declare).collect(), signature.is_variadic);
            writer.declare(signature.result, format!("{}({parameters})", function.name))
        });
        _ = match in_c == in_cxx {
            true => writeln!(prototypes, "{in_c};"),
            false => writeln!(prototypes, "#ifdef __cplusplus\n{in_cxx};\n#else\n{in_c};\n#endif"),
        };
    }
    let mut done = 0;
    while let Some(&record) = writer.mentioned.get(done) {
        writer.define(record, MAX_DEPTH);
        done += 1;
    }
    let tags = writer
        .mentioned
        .iter()
        .map(|&record| format!("typedef {} {};\n", writer.tagged(record), writer.tag(record)));
    tags.collect::<String>() + &writer.definitions + &prototypes
}

/// A parameter's name, changed if C++ or `<stdbool.h>` reserves it.
pub fn name_in_header(name: &str) -> String {
    const RESERVED: &str = "and bool catch class concept delete explicit export false friend mutable namespace new not \
        operator or private protected public requires return template this throw true try typename using virtual xor";
    format!("{name}{}", if RESERVED.split(' ').any(|word| word == name) { "_" } else { "" })
}

fn parameter_list(mut parameters: Vec<String>, is_variadic: bool) -> String {
    match (parameters.is_empty(), is_variadic) {
        (true, false) => parameters.push("void".to_owned()),
        (false, true) => parameters.push("...".to_owned()),
        _ => {}
    }
    parameters.join(", ")
}

impl Writer<'_> {
    fn tag(&self, id: RecordId) -> String {
        let name = self.types[id].name.trim_start_matches("struct ").trim_start_matches("union ");
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_word { name.to_owned() } else { format!("kc_unnamed_{}", id.as_u32()) }
    }

    /// The elements of an array of variable length, or of one that is pointed to. C++ has no such arrays.
    fn variable_element(&self, ty: TypeId) -> Option<TypeId> {
        let array = self.types.pointee(ty).unwrap_or(ty);
        let mut levels =
            std::iter::successors(self.types.array(array), |&(inner, _)| self.types.array(inner));
        levels.any(|(_, length)| matches!(length, Length::Variable(_))).then(|| self.types.innermost(array))
    }

    fn tagged(&self, id: RecordId) -> String {
        format!("{} {}", if self.types[id].is_union { "union" } else { "struct" }, self.tag(id))
    }

    /// A declaration of `inner` with this type.
    fn declare(&mut self, mut ty: TypeId, mut inner: String) -> String {
        let qualifiers = |ty: TypeId| {
            [("const ", ty.is_const()), ("volatile ", ty.is_volatile())]
                .map(|(word, has)| if has { word } else { "" })
                .concat()
        };
        loop {
            let grouped = |inner: String| if inner.starts_with('*') { format!("({inner})") } else { inner };
            if let Some(to) = self.types.pointee(ty) {
                (ty, inner) = (to, format!("*{}{inner}", qualifiers(ty)));
            } else if let Some((element, length)) = self.types.array(ty) {
                (ty, inner) = (element, format!("{}[{}]", grouped(inner), self.length(length)));
            } else if let Some(signature) = self.types.signature(ty) {
                let parameters =
                    signature.parameters.iter().map(|&ty| self.declare(ty, String::new())).collect();
                (ty, inner) = (
                    signature.result,
                    format!("{}({})", grouped(inner), parameter_list(parameters, signature.is_variadic)),
                );
            } else {
                let base = match self.types[ty] {
                    Type::Record(record) => {
                        if !self.mentioned.contains(&record) {
                            self.mentioned.push(record);
                        }
                        self.tagged(record)
                    }
                    Type::Bool => "bool".to_owned(),
                    _ => self.types.show(ty.unqualified()),
                };
                return format!("{}{base} {inner}", qualifiers(ty)).trim_end().to_owned();
            }
        }
    }

    fn length(&self, length: Length) -> String {
        match (length, self.shapes.length(length)) {
            (Length::Unknown, _) => String::new(),
            (_, extent) => self.extent(&extent, false),
        }
    }

    fn extent(&self, extent: &Extent, is_operand: bool) -> String {
        match extent {
            Extent::Unknown => "*".to_owned(),
            Extent::Constant(value) => value.to_string(),
            Extent::Parameter(position) => self.parameters[*position].to_owned(),
            Extent::Binary(op, a, b) => {
                let op = match op {
                    ExtentOp::Add => "+",
                    ExtentOp::Subtract => "-",
                    ExtentOp::Multiply => "*",
                    ExtentOp::Divide => "/",
                    ExtentOp::Remainder => "%",
                    ExtentOp::ShiftLeft => "<<",
                    ExtentOp::ShiftRight => ">>",
                };
                let text = format!("{} {op} {}", self.extent(a, true), self.extent(b, true));
                if is_operand { format!("({text})") } else { text }
            }
        }
    }

    /// Whether listing a record's fields gives it its layout. If not, it is left incomplete rather than wrong.
    fn is_plain(&self, record: &Record) -> bool {
        let (mut end, mut align) = (0u64, 1);
        let fields_agree = record.fields.iter().all(|field| {
            let field_align = self.types.align(field.ty);
            let offset = if record.is_union { 0 } else { end.next_multiple_of(field_align.into()) };
            (end, align) = (end.max(offset + self.types.size(field.ty).unwrap_or(0)), align.max(field_align));
            field.name.is_some() && field.bits.is_none() && field.offset == offset
        });
        fields_agree
            && record.layout.is_some_and(|layout| {
                (layout.size, layout.align) == (end.next_multiple_of(align.into()), align)
            })
    }

    /// Defines a record, after those that it holds. Returns whether it could.
    fn define(&mut self, id: RecordId, depth: u32) -> bool {
        let record = &self.types[id];
        if self.defined.contains(&id) {
            return true;
        }
        if depth == 0 || !self.is_plain(record) {
            return false;
        }
        let mut text = format!("{} {{\n", self.tagged(id));
        for field in &record.fields {
            if let Type::Record(inner) = self.types[self.types.innermost(field.ty)]
                && !self.define(inner, depth - 1)
            {
                return false;
            }
            _ = writeln!(
                text,
                "    {};",
                self.declare(field.ty, field.name.map_or("", |name| self.names.text(name)).to_owned())
            );
        }
        _ = writeln!(self.definitions, "{text}}};");
        self.defined.push(id);
        true
    }
}
