//! `threadIdx`, `blockIdx`, `blockDim` and `gridDim`, each as if by `extern const uint3 threadIdx;`.
//!
//! Reading those lines from the library, and the definition of `uint3`, would add a sixth to the time of a small
//! kernel. So they are declared here, and `threadIdx.x` does without the class. A program's own declaration of
//! one of the names comes first.

use kc_diagnostics::Span;
use kc_syntax::ast::{self, Ident};
use kc_syntax::{NamespaceId, Symbol};

use crate::checker::Checker;
use crate::expr::Operand;
use crate::scope::{Entity, Space};
use crate::types::Qualifiers;
use crate::{GlobalId, Length, Storage, TypeId};

const NAMES: [Symbol; 4] = [Symbol::THREAD_INDEX, Symbol::BLOCK_INDEX, Symbol::BLOCK_SIZE, Symbol::GRID_SIZE];

/// The globals that have been needed, in the order of [`NAMES`]. Lowering knows them by name.
#[derive(Default)]
pub(crate) struct LaunchVariables {
    as_classes: [Option<GlobalId>; 4],
    as_arrays: [Option<GlobalId>; 4],
}

impl Checker<'_> {
    /// The variable that has this name if nothing else has.
    pub fn launch_variable(&mut self, name: Symbol) -> Option<Entity> {
        let index = self.launch_index(name)?;
        if self.variables.launch.as_classes[index].is_none() {
            let found = self.find_in_namespace(NamespaceId::GLOBAL, Symbol::UINT3, Space::Ordinary)?;
            let Entity::Type(ty) = self.force(found, Ident { name: Symbol::UINT3, span: Span::NONE }) else {
                return None;
            };
            self.complete_class(self.types().record(ty)?);
            self.variables.launch.as_classes[index] = Some(self.declare_launch_variable(name, ty));
        }
        self.variables.launch.as_classes[index].map(Entity::Global)
    }

    /// `base.member`, if that is an axis of a launch variable.
    pub fn launch_axis(&mut self, base: ast::ExprId, member: ast::Path, span: Span) -> Option<Operand> {
        let ast::Expr { kind: ast::ExprKind::Name(name), span: name_span } = self.node(base) else {
            return None;
        };
        let index = self.launch_index(name)?;
        let [ast::Segment { ident, args: None }] = self.unit.ast[member.segments] else { return None };
        let axis = ["x", "y", "z"].iter().position(|&axis| axis == self.text(ident.name))?;
        if self.find_declared(name, Space::Ordinary).is_some() {
            return None;
        }
        let global = self.variables.launch.as_arrays[index].unwrap_or_else(|| {
            let ty = self.program.types.array_of(TypeId::UNSIGNED_INT, Length::Fixed(3));
            self.declare_launch_variable(name, ty)
        });
        self.variables.launch.as_arrays[index] = Some(global);
        let whole = self.global_place(global, name_span);
        let place = self.part(whole, 4 * axis as u64, TypeId::UNSIGNED_INT.with(Qualifiers::CONST), span);
        Some(self.lvalue(place))
    }

    fn launch_index(&self, name: Symbol) -> Option<usize> {
        NAMES.iter().position(|&known| known == name).filter(|_| self.is_cxx)
    }

    fn declare_launch_variable(&mut self, name: Symbol, ty: TypeId) -> GlobalId {
        let id = self.new_global(self.text(name).to_owned(), ty.with(Qualifiers::CONST), Span::NONE);
        let global = &mut self.program.globals[id];
        (global.storage, global.is_read_only, global.is_public) = (Storage::External, true, true);
        id
    }
}
