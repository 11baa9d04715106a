//! Tiles: a body widened along one or two axes, and the chain of smaller ones that take its leavings.

mod build;

use kc_ir::{Builder, Function, Opcode, Type, Value};

use crate::accumulators::Accumulators;
use crate::flow::{Fork, Steps, Values, call, repeat, repeat_while, when};
use crate::lanes::Obstacle;
use crate::tuning::TileSize;
pub use build::{Tiler, has_barriers};

/// The work of several iterations.
#[derive(Clone)]
struct Tile {
    size: TileSize,
    /// Whether it takes the index of each lane, and not just the first.
    ///
    /// Past the end, lanes then repeat the first. In lockstep, a repeat reads and writes just
    /// what the original does, so no mask is needed.
    clamps: bool,
    body: Function,
    preconditions: Vec<Precondition>,
}

/// What must hold for a tile to run.
#[derive(Clone)]
struct Precondition {
    /// Takes the tile's first iteration and the nest's parameters, and ignores any between.
    test: Function,
    /// Rows are widened first, so what they assume must hold in every column.
    in_each_column: bool,
}

/// Tiles from the largest to one that can take any iteration.
pub struct Tiling {
    tiles: Vec<Tile>,
    axes: usize,
    step: u32,
    by_columns: bool,
    /// Why there is only the tile of one iteration, if so.
    pub obstacle: Option<Obstacle>,
}

/// What stays the same while a thread runs tiles in one plane of a nest.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    /// The index along axis 2.
    pub depth: Value,
    /// The nest's own parameters.
    pub params: &'a [Value],
}

/// Tiles that lie `step` apart along an axis, from `at` to the edge of the iterations, `to`.
#[derive(Clone, Copy)]
pub struct Line {
    pub axis: usize,
    pub step: Value,
    pub at: [Value; 2],
    pub to: [Value; 2],
}

impl Tiling {
    /// The iterations of the largest tile along each axis.
    pub fn size(&self) -> [u32; 3] {
        let [width, height] = self.tiles[0].size;
        [width, height, 1]
    }

    /// Gives the largest tile the body that `rewrite` makes of it, if any, which takes one more parameter
    /// after the nest's. The other tiles ignore that, and boxes are then run column by column.
    pub fn share_along_columns(&mut self, rewrite: impl FnOnce(&Function) -> Option<Function>) -> bool {
        let Some(body) = rewrite(&self.tiles[0].body) else { return false };
        let extra = body.params[body.params.len() - 1];
        for tile in &mut self.tiles {
            for func in tile.preconditions.iter_mut().map(|it| &mut it.test).chain([&mut tile.body]) {
                func.params.push(extra);
                func.add_param(func.entry(), extra);
            }
        }
        (self.tiles[0].body, self.by_columns) = (body, true);
        true
    }

    /// Has the last tile, which is one iteration, run `body`, and the others run only where `test` holds.
    pub fn prefer_single(&mut self, body: Function, test: &Function) {
        let Some((single, others)) = self.tiles.split_last_mut() else { return };
        single.body = body;
        others.iter_mut().for_each(|tile| {
            tile.preconditions.push(Precondition { test: test.clone(), in_each_column: false })
        });
    }

    /// The state of a thread that has run nothing. Each lane of each tile has its own accumulators.
    pub fn initial_state(&self, b: &mut Builder<'_>, accumulators: &Accumulators<'_>) -> Values {
        self.tiles.iter().flat_map(|tile| accumulators.spread_identity(b, &tile.body.returns)).collect()
    }

    /// Combines a thread's state into one value for each accumulator.
    pub fn total(&self, b: &mut Builder<'_>, accumulators: &Accumulators<'_>, mut state: &[Value]) -> Values {
        let mut lanes = Vec::new();
        for tile in self.tiles.iter().filter(|tile| !tile.body.returns.is_empty()) {
            let own;
            (own, state) = state.split_at(tile.body.returns.len());
            let mut flat = Vec::new();
            for &value in own {
                match b.func.ty(value) {
                    ty if ty.is_vector() => {
                        flat.extend(
                            (0..ty.lanes)
                                .map(|lane| b.value(Opcode::Extract, ty.lane(), lane.into(), &[value])),
                        );
                    }
                    _ => flat.push(value),
                }
            }
            let width = tile.size[0] as usize;
            lanes.extend((0..width).map(|lane| flat[lane..].iter().step_by(width).copied().collect()));
        }
        accumulators.combine_all(b, lanes)
    }

    /// Runs the iterations `from..to`, along axes 0 and 1.
    pub fn run_box(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        from: [Value; 2],
        to: [Value; 2],
        state: &[Value],
    ) -> Values {
        self.cover(b, plane, 0, [from, to], state)
    }

    /// Runs the iterations below `to` of the largest tile, placed at `at`, which is below `to`.
    pub fn run_tile(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        at: [Value; 2],
        to: [Value; 2],
        state: &[Value],
    ) -> Values {
        self.place(b, plane, 0, [at, to], state)
    }

    /// Runs the largest tile all along a line.
    pub fn run_line(&self, b: &mut Builder<'_>, plane: Plane<'_>, line: Line, state: &[Value]) -> Values {
        self.line(b, plane, 0, line, state)
    }

    /// The distance from one tile to the next along an axis.
    fn pitch(&self, level: usize, axis: usize) -> i64 {
        i64::from(self.tiles[level].size[axis]) * self.lane_step(axis)
    }

    fn lane_step(&self, axis: usize) -> i64 {
        if axis == 0 { self.step.into() } else { 1 }
    }

    /// Covers a box with the tiles of one level.
    fn cover(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        level: usize,
        [from, to]: [[Value; 2]; 2],
        state: &[Value],
    ) -> Values {
        let steps = |b: &mut Builder<'_>, axis: usize| {
            let is_one_step =
                axis >= self.axes || (level > 0 && self.pitch(level, axis) == self.pitch(level - 1, axis));
            (!is_one_step).then(|| Steps {
                from: from[axis],
                to: to[axis],
                step: b.int(Type::I32, self.pitch(level, axis)),
            })
        };
        let [outer, inner] = if self.by_columns && level == 0 { [0, 1] } else { [1, 0] };
        let line = |b: &mut Builder<'_>, position, state: &[Value]| {
            let mut at = from;
            at[outer] = position;
            match steps(b, inner) {
                Some(steps) => {
                    self.line(b, plane, level, Line { axis: inner, step: steps.step, at, to }, state)
                }
                None => self.place(b, plane, level, [at, to], state),
            }
        };
        match steps(b, outer) {
            Some(steps) => repeat(b, steps, state, line),
            None => line(b, from[outer], state),
        }
    }

    /// Runs the tiles of one level along a line. Those that fit have a loop to themselves, which keeps
    /// the others' code and state out of their way.
    fn line(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        level: usize,
        line: Line,
        state: &[Value],
    ) -> Values {
        let (tile, Line { axis, step, to, .. }) = (&self.tiles[level], line);
        let at = |position| if axis == 0 { [position, line.at[1]] } else { [line.at[0], position] };
        let steps = Steps { from: line.at[axis], to: to[axis], step };
        let run =
            |b: &mut Builder<'_>, position, own: &[Value]| self.call(b, plane, tile, [at(position), to], own);
        if level + 1 == self.tiles.len() {
            return repeat(b, steps, state, run);
        }
        let is_inside = |b: &mut Builder<'_>, state: &[Value]| b.op(Opcode::ULt, &[state[0], steps.to]);
        let last = repeat_while(b, &[&[steps.from], state].concat(), is_inside, |b, state| {
            let (own, others) = state.split_at(1 + tile.body.returns.len());
            let fits = |b: &mut Builder<'_>, own: &[Value]| {
                let fits = self.fits(b, plane, tile, [at(own[0]), to]);
                if tile.size[axis] > 1 {
                    return fits;
                }
                let inside = is_inside(b, own);
                b.op(Opcode::And, &[fits, inside])
            };
            let mut own = repeat_while(b, own, fits, |b, own| {
                let mut next = run(b, own[0], &own[1..]);
                next.insert(0, b.op(Opcode::Add, &[own[0], step]));
                next
            });
            let inside = is_inside(b, &own);
            let others =
                when(b, inside, others, |b| self.fall_back(b, plane, level, [at(own[0]), to], others));
            let next = b.op(Opcode::Add, &[own[0], step]);
            own[0] = b.select(inside, next, own[0]);
            own.into_iter().chain(others).collect()
        });
        last[1..].into()
    }

    /// Runs one tile, or smaller ones in its place. `state` is that of this level and those after it.
    fn place(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        level: usize,
        [at, to]: [[Value; 2]; 2],
        state: &[Value],
    ) -> Values {
        let tile = &self.tiles[level];
        let (own, others) = state.split_at(tile.body.returns.len());
        if level + 1 == self.tiles.len() {
            return self.call(b, plane, tile, [at, to], own);
        }
        let fits = self.fits(b, plane, tile, [at, to]);
        let fork = Fork::open(b, fits);
        let own_next = self.call(b, plane, tile, [at, to], own);
        let fork = fork.otherwise(b, &[&own_next, others].concat());
        let others_next = self.fall_back(b, plane, level, [at, to], others);
        fork.close(b, &[own, &others_next].concat())
    }

    /// Covers the place of one tile with those of the next level.
    fn fall_back(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        level: usize,
        [at, to]: [[Value; 2]; 2],
        state: &[Value],
    ) -> Values {
        let end = [0, 1].map(|axis| {
            let end = b.op_imm(Opcode::Add, at[axis], self.pitch(level, axis));
            b.op(Opcode::UMin, &[end, to[axis]])
        });
        self.cover(b, plane, level + 1, [at, end], state)
    }

    fn call(
        &self,
        b: &mut Builder<'_>,
        plane: Plane<'_>,
        tile: &Tile,
        [at, to]: [[Value; 2]; 2],
        state: &[Value],
    ) -> Values {
        let mut args = Vec::new();
        for (axis, first) in [at[0], at[1], plane.depth].into_iter().enumerate().take(self.axes) {
            args.push(first);
            let lanes = if tile.clamps && axis < 2 { tile.size[axis] } else { 1 };
            for lane in 1..lanes {
                let index = b.op_imm(Opcode::Add, first, i64::from(lane) * self.lane_step(axis));
                let inside = b.op(Opcode::ULt, &[index, to[axis]]);
                args.push(b.select(inside, index, first));
            }
        }
        call(b, &tile.body, &[&args, state, plane.params].concat())
    }

    /// Whether a tile lies wholly below `to`, and its preconditions hold.
    fn fits(&self, b: &mut Builder<'_>, plane: Plane<'_>, tile: &Tile, [at, to]: [[Value; 2]; 2]) -> Value {
        let mut all = b.bool(true);
        for axis in (0..2).filter(|&axis| tile.size[axis] > 1) {
            let last = b.op_imm(Opcode::Add, at[axis], i64::from(tile.size[axis] - 1) * self.lane_step(axis));
            let inside = b.op(Opcode::ULt, &[last, to[axis]]);
            all = b.op(Opcode::And, &[all, inside]);
        }
        for Precondition { test, in_each_column } in &tile.preconditions {
            let unused = &test.params[self.axes..test.params.len() - plane.params.len()];
            let unused: Values = unused.iter().map(|&ty| b.undef(ty)).collect();
            for column in 0..if *in_each_column { tile.size[0] } else { 1 } {
                let x = b.op_imm(Opcode::Add, at[0], i64::from(column * self.step));
                let holds = b
                    .inline(test, &[&[x, at[1], plane.depth][..self.axes], &unused, plane.params].concat())
                    [0];
                all = b.op(Opcode::And, &[all, holds]);
            }
        }
        all
    }
}
