//! Replaces each block parameter that only ever receives one value by that value.

use kc_ir::{Block, Cfg, Function, Value, ValueDef};

use crate::analysis::flow::{closes_cycle, edge_args};
use crate::edit::blocks::retain_params;
use crate::manager::Unit;

pub fn run(unit: &mut Unit<'_>) -> bool {
    let func = &mut *unit.func;
    let cfg = unit.flow.cfg(func);
    let (mut changed, mut again) = (false, true);
    while std::mem::take(&mut again) {
        // Only a cycle can carry a discovery back to a parameter that the sweep has passed.
        let mut passed_cycle = false;
        for &block in &cfg.order()[1..] {
            for index in 0..func.blocks[block].params.len() {
                let param = func.blocks[block].params[index];
                if func.resolve(param) != param {
                    continue;
                }
                if let Some(value) = only_value(func, cfg, block, index) {
                    func.replace(param, value);
                    changed = true;
                    again |= passed_cycle;
                } else {
                    passed_cycle |= closes_cycle(cfg, block);
                }
            }
        }
    }
    if changed {
        retain_params(func, |func, param| func.resolve(param) == param);
        func.apply_replacements();
    }
    changed
}

fn only_value(func: &Function, cfg: &Cfg, block: Block, index: usize) -> Option<Value> {
    let param = func.blocks[block].params[index];
    let (mut only, mut undefined) = (None, None);
    for &edge in cfg.predecessors(block) {
        let value = func.resolve(edge_args(func, edge)[index]);
        if func.def(value) == ValueDef::Undef {
            undefined = Some(value);
        } else if value != param && only.replace(value).is_some_and(|other| other != value) {
            return None;
        }
    }
    // An undefined value may be taken for the other one, if that is available on its path too.
    let is_everywhere = |value| match func.def(value) {
        ValueDef::Result(_) => false,
        ValueDef::Param(home) => home == func.entry(),
        _ => true,
    };
    only.or(undefined).filter(|&value| undefined.is_none() || is_everywhere(value))
}
