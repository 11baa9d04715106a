//! Finds the values that must stay `f32`.

use std::ops::Range;

use kc_ir::{Cfg, EntitySet, Function, Opcode, SecondaryMap, Type, Value};
use smallvec::SmallVec;

/// A sum's chain is followed this far. A longer one is taken to be a sum, which is the safe guess.
const LONGEST_CHAIN: usize = 256;

/// The accumulators, which the parameters in this range are among, the products that are added straight
/// to them, and all that is computed from them.
pub fn wide_values(func: &Function, accumulators: Range<usize>) -> EntitySet<Value> {
    let cfg = Cfg::new(func);
    let mut incoming = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    let mut users = SecondaryMap::<Value, SmallVec<[Value; 2]>>::new();
    let mut carried = Vec::new();
    for &block in cfg.order() {
        for edge in func.out_edges(block) {
            for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                incoming[param].push(arg);
                users[arg].push(param);
                if func.ty(param) == Type::F32 && cfg.position(edge.target) <= cfg.position(block) {
                    carried.push((param, arg));
                }
            }
        }
        for &inst in &func.blocks[block].insts {
            func.args(inst).iter().for_each(|&arg| users[arg].extend(func.result(inst)));
        }
    }
    let sums = carried
        .into_iter()
        .filter(|&(param, next)| adds_to(func, &incoming, next, param))
        .map(|(param, _)| param);
    let mut stack: Vec<Value> = func.param_values()[accumulators].iter().copied().chain(sums).collect();
    let (mut wide, mut products) = (EntitySet::new(), Vec::new());
    while let Some(value) = stack.pop() {
        if func.ty(value) == Type::F32 && wide.insert(value) {
            stack.extend(&users[value]);
            if let Some((Opcode::FAdd | Opcode::FSub, terms)) = func.operation(value) {
                products.extend(
                    terms.iter().filter(|&&term| matches!(func.operation(term), Some((Opcode::FMul, _)))),
                );
            }
        }
    }
    wide.extend(products);
    wide
}

/// Whether `next` is `sum` with terms added.
fn adds_to(
    func: &Function,
    incoming: &SecondaryMap<Value, SmallVec<[Value; 2]>>,
    next: Value,
    sum: Value,
) -> bool {
    let mut seen = vec![(next, false)];
    for index in 0..LONGEST_CHAIN {
        let Some(&(value, added)) = seen.get(index) else { return false };
        let (sources, adds) = match func.operation(value) {
            _ if value == sum && added => return true,
            _ if value == sum => continue,
            Some((Opcode::FAdd, args)) => (args, true),
            Some((Opcode::FSub, args)) => (&args[..1], true),
            Some((Opcode::Fma, args)) => (&args[2..], true),
            Some((Opcode::Select, args)) => (&args[1..], false),
            Some((Opcode::FConvert, args)) => (args, false),
            _ => (&incoming[value][..], false),
        };
        for source in sources.iter().map(|&source| (source, added || adds)) {
            if !seen.contains(&source) {
                seen.push(source);
            }
        }
    }
    true
}
