//! Where nodes live: one arena for each kind of node, and one pool for each kind of list.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use id_arena::{Arena, ArenaBehavior};

use super::*;

/// A four-byte handle to a node; so is `Option<Id<T>>`.
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    /// A dense number, for side tables.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

// Derives would demand these traits of `T`.
impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Id<T> {}
impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
impl<T> Eq for Id<T> {}
impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.index())
    }
}

/// Leaves out id-arena's arena number, which would make an id 16 bytes.
struct SmallIds<T>(PhantomData<T>);

impl<T> ArenaBehavior for SmallIds<T> {
    type Id = Id<T>;

    fn new_id(_arena: u32, index: usize) -> Id<T> {
        Id(NonZeroU32::MIN.saturating_add(index as u32), PhantomData)
    }

    fn index(id: Id<T>) -> usize {
        id.index()
    }

    fn arena_id(_: Id<T>) -> u32 {
        0
    }

    fn new_arena_id() -> u32 {
        0
    }
}

/// A run of values in one of the tree's pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct List<T> {
    start: u32,
    len: u32,
    element: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    /// The list of nothing.
    pub const EMPTY: List<T> = List { start: 0, len: 0, element: PhantomData };

    /// How many values it has.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        List::EMPTY
    }
}

/// A type that has an arena.
pub(crate) trait Node: Sized {
    fn allocate(self, ast: &mut Ast) -> Id<Self>;
}

/// A type that has a pool.
pub(crate) trait Element: Copy {
    fn pool(ast: &mut Ast) -> &mut Vec<Self>;
}

macro_rules! storage {
    (nodes { $($arena:ident: $node:ty,)* } lists { $($pool:ident: $element:ty,)* }) => {
        /// Every node parsed so far.
        #[derive(Default)]
        pub struct Ast {
            $($arena: Arena<$node, SmallIds<$node>>,)*
            $($pool: Vec<$element>,)*
        }
        $(
            impl Node for $node {
                fn allocate(self, ast: &mut Ast) -> Id<Self> {
                    ast.$arena.alloc(self)
                }
            }
            impl Index<Id<$node>> for Ast {
                type Output = $node;
                fn index(&self, id: Id<$node>) -> &$node {
                    &self.$arena[id]
                }
            }
            impl IndexMut<Id<$node>> for Ast {
                fn index_mut(&mut self, id: Id<$node>) -> &mut $node {
                    &mut self.$arena[id]
                }
            }
        )*
        $(
            impl Element for $element {
                fn pool(ast: &mut Ast) -> &mut Vec<Self> {
                    &mut ast.$pool
                }
            }
            impl Index<List<$element>> for Ast {
                type Output = [$element];
                fn index(&self, list: List<$element>) -> &[$element] {
                    &self.$pool[list.start as usize..][..list.len()]
                }
            }
        )*
    };
}

storage! {
    nodes {
        exprs: Expr,
        stmts: Stmt,
        types: Type,
        decls: Decl,
        records: Record,
        enums: Enum,
        lambdas: Lambda,
        bodies: DeferredBody,
        loop_hints: LoopHints,
    }
    lists {
        expr_lists: ExprId,
        stmt_lists: StmtId,
        decl_lists: DeclId,
        type_lists: TypeId,
        code_units: u32,
        segments: Segment,
        template_args: TemplateArg,
        template_params: TemplateParam,
        declarators: Declarator,
        params: Param,
        attributes: Attribute,
        enumerators: Enumerator,
        init_items: InitItem,
        designators: Designator,
        associations: Association,
        captures: Capture,
        labels: Label,
        idents: Ident,
        member_inits: MemberInit,
    }
}

impl Ast {
    /// An empty tree with room for a small kernel, in the tables that every program fills.
    pub(crate) fn with_usual_capacity() -> Ast {
        Ast {
            exprs: Arena::with_capacity(128),
            stmts: Arena::with_capacity(24),
            types: Arena::with_capacity(40),
            decls: Arena::with_capacity(24),
            stmt_lists: Vec::with_capacity(16),
            segments: Vec::with_capacity(48),
            declarators: Vec::with_capacity(24),
            params: Vec::with_capacity(16),
            ..Ast::default()
        }
    }

    /// The body that was the `index`th to be found.
    pub(crate) fn body(&self, index: usize) -> Option<BodyId> {
        (index < self.bodies.len()).then(|| SmallIds::new_id(0, index))
    }

    pub(crate) fn add<T: Node>(&mut self, node: T) -> Id<T> {
        node.allocate(self)
    }

    #[inline]
    pub(crate) fn add_list<T: Element>(&mut self, elements: &[T]) -> List<T> {
        if elements.is_empty() {
            return List::EMPTY;
        }
        let pool = T::pool(self);
        let start = pool.len() as u32;
        pool.extend_from_slice(elements);
        List { start, len: elements.len() as u32, element: PhantomData }
    }
}
