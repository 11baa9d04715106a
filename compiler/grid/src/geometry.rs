//! The shape of a block, and a thread's place in it.

use kc_ir::{Block, Builder, Function, Opcode, Type, Value};

use crate::edit::{Change, open_entry, rewrite};

/// The most threads in a CUDA block.
pub(crate) const MAX_THREADS: u32 = 1024;

/// The threads of a block along each axis.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Fixed([u32; 3]),
    /// In parameters of the function.
    Given([Value; 3]),
}

impl Shape {
    /// Makes the block's size three more parameters.
    pub fn take_as_parameters(func: &mut Function) -> Shape {
        let sizes = [(); 3].map(|()| add_parameter(func));
        rewrite(func, |to, inst| match to.func.insts[inst] {
            data if data.op == Opcode::GroupSize => Change::Replace(sizes[data.imm as usize]),
            _ => Change::Keep,
        });
        Shape::Given(sizes)
    }

    /// How many elements an array needs to have one for each thread.
    pub fn capacity(self) -> u32 {
        // Arrays that lay a whole number of pages apart would compete for the same lines of the cache.
        const STAGGER: u32 = 16;
        if let Shape::Fixed(block) = self { block.iter().product() } else { MAX_THREADS + STAGGER }
    }

    pub fn threads(self, to: &mut Builder<'_>) -> Value {
        let Shape::Given([x, y, z]) = self else { return to.int(Type::I32, self.capacity().into()) };
        let plane = to.op(Opcode::Mul, &[x, y]);
        to.op(Opcode::Mul, &[plane, z])
    }

    /// The inverse of [`thread_number`]. What does not depend on the number is built in `once`.
    pub fn thread_indices(self, to: &mut Builder<'_>, number: Value, once: Block) -> [Value; 3] {
        // Multiplying by a reciprocal with this many bits is exact for numbers and sizes up to 2^10.
        const PRECISION: i64 = 20;
        let [width, height, _] = match self {
            Shape::Fixed(block) => return [0, 1, 2].map(|axis| thread_index(to, number, block, axis)),
            Shape::Given(sizes) => sizes,
        };
        let mut divide = |number, size| {
            let jump = to.func.blocks[once].insts.pop();
            let mut first = Builder::at(to.func, once);
            let scale = first.op_imm(Opcode::Add, size, (1 << PRECISION) - 1);
            let reciprocal = first.op(Opcode::UDiv, &[scale, size]);
            to.func.blocks[once].insts.extend(jump);

            let scaled = to.op(Opcode::Mul, &[number, reciprocal]);
            let quotient = to.op_imm(Opcode::LShr, scaled, PRECISION);
            let whole = to.op(Opcode::Mul, &[quotient, size]);
            (quotient, to.op(Opcode::Sub, &[number, whole]))
        };
        let (row, x) = divide(number, width);
        let (z, y) = divide(row, height);
        [x, y, z]
    }
}

/// Gives the function one more `i32` parameter.
pub(crate) fn add_parameter(func: &mut Function) -> Value {
    func.params.push(Type::I32);
    func.add_param(func.entry(), Type::I32)
}

/// Makes the block's size a constant.
pub(crate) fn fold_size(func: &mut Function, block: [u32; 3]) {
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::GroupSize => {
            Change::Replace(to.int(Type::I32, block[data.imm as usize].into()))
        }
        _ => Change::Keep,
    });
}

/// Bounds each thread index in a way that range analysis sees.
pub(crate) fn bound_indices(func: &mut Function, block: [u32; 3]) {
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => Change::Replace(match block[data.imm as usize] {
            1 => to.int(Type::I32, 0),
            size => {
                let index = to.value(data.op, Type::I32, data.imm, &[]);
                to.op_imm(Opcode::UMin, index, i64::from(size) - 1)
            }
        }),
        _ => Change::Keep,
    });
}

/// The thread's number in its block, with x varying fastest. Each 32 in a row are a warp.
pub(crate) fn thread_number(to: &mut Builder<'_>, block: Option<[u32; 3]>) -> Value {
    let mut number = to.int(Type::I32, 0);
    for axis in (0..3).rev().filter(|&axis| block.is_none_or(|block| block[axis as usize] > 1)) {
        let size = match block {
            Some(block) => to.int(Type::I32, block[axis as usize].into()),
            None => to.value(Opcode::GroupSize, Type::I32, axis, &[]),
        };
        let (rows, index) =
            (to.op(Opcode::Mul, &[number, size]), to.value(Opcode::ThreadIndex, Type::I32, axis, &[]));
        number = to.op(Opcode::Add, &[rows, index]);
    }
    number
}

/// The inverse of [`thread_number`], along one axis.
fn thread_index(to: &mut Builder<'_>, number: Value, block: [u32; 3], axis: usize) -> Value {
    let (below, above): (u32, u32) = (block[..axis].iter().product(), block[axis + 1..].iter().product());
    let index = if below == 1 { number } else { to.op_imm(Opcode::UDiv, number, below.into()) };
    if above == 1 { index } else { to.op_imm(Opcode::URem, index, block[axis].into()) }
}

/// Returns a workgroup size at which every subgroup is full and holds whole warps. Vulkan promises that only
/// when the size along x is a multiple of the subgroup's, so any other block becomes one padded row.
pub(crate) fn fill_subgroups(func: &mut Function, block: [u32; 3], subgroup_size: u32) -> [u32; 3] {
    if block[0].is_multiple_of(subgroup_size) {
        return block;
    }
    fold_size(func, block);
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => {
            let number = to.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
            Change::Replace(thread_index(to, number, block, data.imm as usize))
        }
        _ => Change::Keep,
    });
    let threads: u32 = block.iter().product();
    if !threads.is_multiple_of(subgroup_size) {
        let (start, entry, padding) = (open_entry(func), func.entry(), func.add_block());
        Builder::at(func, padding).ret(&[]);
        let mut to = Builder::at(func, entry);
        let number = to.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
        let is_thread = to.op_imm(Opcode::ULt, number, threads.into());
        to.branch(is_thread, start, padding);
    }
    [threads.next_multiple_of(subgroup_size), 1, 1]
}
