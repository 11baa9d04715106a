//! Dominators, loops and the SSA check, on the IR and on a graph of the test's own.

use std::fmt::Write;

use kc_ir::{
    Block, Cfg, Dominators, EntityRef, Graph, Loops, Root, Roots, Ssa, SsaFault, Step, Value, check_ssa,
};

use crate::module;

/// A graph with phis. Nodes and values borrow the IR's id types.
#[derive(Default)]
struct Toy {
    edges: Vec<Vec<usize>>,
    steps: Vec<(usize, Step<'static, Block, Value>)>,
}

impl Graph for Toy {
    type Node = Block;

    fn node_count(&self) -> usize {
        self.edges.len()
    }

    fn entry(&self) -> Block {
        Block::new(0)
    }

    fn successor(&self, node: Block, edge: usize) -> Option<Block> {
        self.edges[node.index()].get(edge).copied().map(Block::new)
    }
}

impl Ssa for Toy {
    type Value = Value;
    type Place = usize;

    fn value_count(&self) -> usize {
        4
    }

    fn walk(&self, node: Block, mut visit: impl FnMut(usize, Step<'_, Block, Value>)) {
        let own = self.steps.iter().enumerate().filter(|(_, (owner, _))| *owner == node.index());
        own.for_each(|(place, &(_, step))| visit(place, step));
    }
}

/// The nodes that the entry reaches without passing `removed`.
fn reached_without(edges: &[Vec<usize>], removed: usize) -> Vec<bool> {
    let (mut reached, mut stack) = (vec![false; edges.len()], vec![0]);
    while let Some(node) = stack.pop() {
        if node != removed && !std::mem::replace(&mut reached[node], true) {
            stack.extend(&edges[node]);
        }
    }
    reached
}

#[test]
fn dominators_match_their_definition() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1500 {
        let count = random.usize(1..24);
        let mut leaving = |from: usize| {
            let next = (from + 1 < count && random.u8(..8) > 0).then_some(from + 1);
            let mut targets: Vec<_> =
                (0..random.usize(..5) / 2).map(|_| random.usize(..count)).chain(next).collect();
            random.shuffle(&mut targets);
            targets
        };
        let toy = Toy { edges: (0..count).map(&mut leaving).collect(), ..Toy::default() };
        let dominators = Dominators::new(&Cfg::new(&toy));
        let reached = reached_without(&toy.edges, count);
        for above in 0..count {
            for (below, avoids) in reached_without(&toy.edges, above).into_iter().enumerate() {
                let found = dominators.dominates(Block::new(above), Block::new(below));
                assert_eq!(found, reached[below] && !avoids, "{above} over {below} in {:?}", toy.edges);
            }
        }
    }
}

#[test]
fn deep_graphs_that_defeat_simpler_algorithms_finish() {
    const HALF: usize = 50_000;
    // Each of the leaves hangs from both ends of a long chain.
    let mut edges: Vec<Vec<usize>> = (1..=HALF).map(|next| vec![next]).collect();
    edges[HALF - 1] = (HALF..2 * HALF).collect();
    edges[0] = (HALF..2 * HALF).chain([1]).collect();
    edges.resize(2 * HALF, Vec::new());
    let dominators = Dominators::new(&Cfg::new(&Toy { edges, ..Toy::default() }));
    assert_eq!(dominators.parent(Block::new(2 * HALF - 1)), Some(Block::new(0)));

    // The last node goes back to every other, which nests the loops as deep as the chain is long.
    let mut edges: Vec<Vec<usize>> = (1..=HALF).map(|next| vec![next]).collect();
    edges[HALF - 1] = (1..HALF).collect();
    let cfg = Cfg::new(&Toy { edges, ..Toy::default() });
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    assert_eq!(loops[loops.innermost(Block::new(HALF - 1)).unwrap()].depth as usize, HALF - 1);
}

#[test]
fn loops_nest_and_irreducible_cycles_are_noticed() {
    let loops_of = |edges: &[&[usize]]| {
        let cfg = Cfg::new(&Toy { edges: edges.iter().map(|to| to.to_vec()).collect(), ..Toy::default() });
        Loops::new(&cfg, &Dominators::new(&cfg))
    };
    let loops = loops_of(&[&[1], &[5, 2], &[4, 3], &[2], &[1], &[5, 6], &[]]);
    let blocks = |id| loops.blocks(id).iter().map(|block| block.index()).collect::<Vec<_>>();
    assert_eq!(
        loops.outermost().map(blocks).collect::<std::collections::BTreeSet<_>>(),
        [vec![1, 2, 3, 4], vec![5]].into()
    );
    assert_eq!(blocks(loops.innermost(Block::new(3)).unwrap()), [2, 3]);
    assert!(!loops.irreducible);
    let tangle = loops_of(&[&[1, 2], &[2], &[1]]);
    assert!(tangle.irreducible && tangle.loops.is_empty());
}

#[test]
fn a_foreign_ir_with_phis_is_checked() {
    let [a, b, c, lost] = [0, 1, 2, 9].map(Value::new);
    let [entry, left, right] = [0, 1, 2].map(Block::new);
    let phi = |incoming: &[(Block, Value)]| Step::Phi(incoming.to_vec().leak());
    let steps = vec![
        (0, Step::Define(a)),
        (1, Step::Define(b)),
        (2, Step::Define(a)),
        (3, phi(&[(left, b), (right, a), (left, b)])),
        (3, phi(&[(left, b)])),
        (3, phi(&[(left, b), (left, a), (right, a), (entry, a)])),
        (3, phi(&[(left, b), (right, b)])),
        (3, Step::Use(c)),
        (3, Step::Use(lost)),
    ];
    let diamond = Toy { edges: vec![vec![1, 2], vec![3], vec![3], vec![77]], steps };
    let expected = [
        (2, SsaFault::Redefined(a, 0)),
        (4, SsaFault::MissingIncoming(right)),
        (5, SsaFault::ConflictingIncoming(left)),
        (5, SsaFault::NotAPredecessor(entry)),
        (6, SsaFault::NotDominated(b, 1)),
        (7, SsaFault::Undefined(c)),
        (8, SsaFault::Undefined(lost)),
    ];
    assert_eq!(check_ssa(&diamond), expected);
}

#[test]
fn roots_flow_backwards_through_a_long_chain() {
    const LENGTH: usize = 20_000;
    // Each block passes its pointer on, and back to the block before it. Only the last brings in `%q`.
    let mut text =
        String::from("kir 1\nfunc @f(%p: ptr, %q: ptr, %c: bool) {\n %r = ptr_add %p, 4\n jump b1(%r)\n");
    for at in 1..LENGTH {
        let (before, after) = ((at - 1).max(1), at + 1);
        writeln!(text, "b{at}(%{at}: ptr):\n branch %c, b{after}(%{at}), b{before}(%{at})").unwrap();
    }
    writeln!(text, "b{LENGTH}(%last: ptr):\n jump b{}(%q)\n}}", LENGTH - 1).unwrap();
    let module = module(&text);
    let func = module.functions.values().next().unwrap();
    let roots = Roots::new(func, &Cfg::new(func));
    let derived = func.result(func.blocks[func.entry()].insts[0]).unwrap();
    assert_eq!(roots.of(func, derived), Root::One(func.param_values()[0]));
    assert_eq!(roots.of(func, func.blocks[func.layout[1]].params[0]), Root::Many);
}
