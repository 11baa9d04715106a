//! Tiles: a body widened along one or two axes, and the chain of smaller ones that take its leavings.

use kc_ir::{Builder, Effects, Function, Module, Nest, Opcode, Type, Value};

use crate::accumulators::Accumulators;
use crate::flow::{Fork, Steps, Values, call, repeat};
use crate::lanes::{Analysed, Lanes, Shape, Wide};
use crate::profile::{self, Profile};
use crate::tuning::{TileSize, Tuning};

/// The work of several iterations.
struct Tile {
    size: TileSize,
    /// Whether it takes the index of each lane, and not just the first.
    ///
    /// Past the end, lanes then repeat the first. In lockstep, a repeat reads and writes just
    /// what the original does, so no mask is needed.
    clamps: bool,
    body: Function,
    /// What must hold for lanes along each axis.
    preconditions: [Option<Function>; 2],
}

/// What the tiles of one nest are made from.
pub struct Tiler<'a> {
    pub nest: &'a Nest,
    pub body: &'a Function,
    pub tuning: &'a Tuning,
    pub options: kc_opt::Options<'a>,
    /// The distance between a tile's lanes along axis 0.
    pub step: u32,
}

impl Tiler<'_> {
    /// Makes the largest tile that pays, and those that it falls back on.
    pub fn tiling(&self, module: &Module, profile: &Profile) -> Tiling {
        let [width, height] = profile.tile(self.tuning);
        let mut tiles = Vec::new();
        if height > 1 {
            tiles.extend(self.tile(module, [width, height], false));
        }
        if width > 1 && (tiles.is_empty() || self.tuning.vectors) {
            tiles.extend(self.tile(module, [width, 1], false));
        }
        let mut last = None;
        // An invocation that ran a tile's loops one after another would hold up the whole launch.
        if profile.loops && !self.tuning.vectors && self.nest.accumulators.is_empty() {
            last = tiles
                .first()
                .filter(|_| self.may_repeat())
                .and_then(|first| self.tile(module, first.size, true));
            tiles.truncate(last.iter().len());
        }
        tiles.push(last.unwrap_or_else(|| self.single()));
        Tiling { tiles, axes: self.nest.axes.into(), step: self.step }
    }

    /// The body widened to `size`, taking the index of each lane, along axis 0 first. Lanes that are
    /// given the same indices do no harm.
    pub fn clamping(&self, module: &Module, size: TileSize) -> Option<Function> {
        let mut body = self.may_repeat().then(|| self.tile(module, size, true))??.body;
        kc_opt::clean_up(&mut body, module, self.options);
        Some(body)
    }

    fn single(&self) -> Tile {
        Tile { size: [1, 1], clamps: false, body: self.body.clone(), preconditions: [None, None] }
    }

    /// Whether two lanes may run the same iteration.
    fn may_repeat(&self) -> bool {
        let harmless = |op: Opcode| {
            !op.effects().contains(Effects::WRITES) || matches!(op, Opcode::Store | Opcode::Check)
        };
        self.nest.accumulators.is_empty()
            && self.body.all_insts().all(|(_, inst)| harmless(self.body.insts[inst].op))
    }

    fn tile(&self, module: &Module, size: TileSize, clamps: bool) -> Option<Tile> {
        let mut tile = Tile { size, clamps, ..self.single() };
        for (axis, step) in [(1, 1), (0, self.step)] {
            if size[axis] == 1 {
                continue;
            }
            let mut params = vec![Shape::UNIFORM; tile.body.params.len()];
            params[axis] = if clamps { Shape::Varying } else { Shape::Strided(step.into()) };
            params[usize::from(self.nest.axes)..][..self.nest.accumulators.len()].fill(Shape::Varying);
            let lanes = Lanes { count: size[axis] as u8, vectors: axis == 0 && self.tuning.vectors };
            // Without vectors, masks would only add to the work of each lane.
            let analysed =
                Analysed::new(&tile.body, &params, lanes).filter(|it| lanes.vectors || !it.shapes.diverges());
            let Wide { body, precondition } = analysed?.widen()?;
            (tile.body, tile.preconditions[axis]) = (body, precondition);
        }
        if self.tuning.vectors {
            kc_opt::clean_up(&mut tile.body, module, self.options);
            if profile::cost(&tile.body) >= profile::cost(self.body) * u64::from(size[0] * size[1]) {
                return None;
            }
        }
        Some(tile)
    }
}

/// Tiles from the largest to one that can take any iteration.
pub struct Tiling {
    tiles: Vec<Tile>,
    axes: usize,
    step: u32,
}

/// What stays the same while a thread runs tiles in one plane of a nest.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    /// The index along axis 2.
    pub depth: Value,
    /// The nest's own parameters.
    pub params: &'a [Value],
}

impl Tiling {
    /// One tile alone, which takes its indices as the result of [`Tiler::clamping`] does.
    pub fn of_clamping(body: Function, size: TileSize, nest: &Nest, step: u32) -> Tiling {
        let tile = Tile { size, clamps: true, body, preconditions: [None, None] };
        Tiling { tiles: vec![tile], axes: nest.axes.into(), step }
    }

    /// The iterations of the largest tile along each axis.
    pub fn size(&self) -> [u32; 3] {
        let [width, height] = self.tiles[0].size;
        [width, height, 1]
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
        let along = |b: &mut Builder<'_>,
                     axis: usize,
                     state: &[Value],
                     body: &dyn Fn(&mut Builder<'_>, Value, &[Value]) -> Values| {
            if axis >= self.axes || (level > 0 && self.pitch(level, axis) == self.pitch(level - 1, axis)) {
                return body(b, from[axis], state);
            }
            let step = b.int(Type::I32, self.pitch(level, axis));
            repeat(b, Steps { from: from[axis], to: to[axis], step }, state, body)
        };
        along(b, 1, state, &|b, y, state| {
            along(b, 0, state, &|b, x, state| self.place(b, plane, level, [[x, y], to], state))
        })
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
        let end = [0, 1].map(|axis| {
            let end = b.op_imm(Opcode::Add, at[axis], self.pitch(level, axis));
            b.op(Opcode::UMin, &[end, to[axis]])
        });
        let others_next = self.cover(b, plane, level + 1, [at, end], others);
        fork.close(b, &[own, &others_next].concat())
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
        for axis in (0..2).rev().filter(|&axis| tile.size[axis] > 1) {
            let last = b.op_imm(Opcode::Add, at[axis], i64::from(tile.size[axis] - 1) * self.lane_step(axis));
            let inside = b.op(Opcode::ULt, &[last, to[axis]]);
            all = b.op(Opcode::And, &[all, inside]);
            let Some(precondition) = &tile.preconditions[axis] else { continue };
            // Rows were widened first, so what they assume must hold in every column.
            for column in 0..if axis == 1 { tile.size[0] } else { 1 } {
                let x = b.op_imm(Opcode::Add, at[0], i64::from(column * self.step));
                let indices = &[x, at[1], plane.depth][..self.axes];
                let unused = &precondition.params[self.axes..precondition.params.len() - plane.params.len()];
                let unused: Values = unused.iter().map(|&ty| b.undef(ty)).collect();
                let holds = b.inline(precondition, &[indices, &unused, plane.params].concat())[0];
                all = b.op(Opcode::And, &[all, holds]);
            }
        }
        all
    }
}
