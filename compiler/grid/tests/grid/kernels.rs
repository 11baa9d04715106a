//! Kernels with a known answer, a known shape, or a known error.

use kc_grid::{codes, memory_use};
use kc_interface::host::Parameter;
use kc_ir::Opcode;

use crate::harness::{Case, Lowering};

/// A kernel of 64 threads, in whose `body` `%t` is the thread, `%mine` its output and `%slot` its shared word.
fn kernel(body: &str) -> Case {
    let text = format!(
        "dynamic_shared @tile size 0 align 4
        export grid @k(%out: ptr, %n: i32) {{
        start:
            %t = thread_index axis 0\n %b = group_index axis 0\n %first = mul %b, 64\n %id = add %first, %t
            %wide: i64 = zext %id\n %offset = mul %wide, 4\n %mine = ptr_add %out, %offset
            %place: i64 = zext %t\n %bytes = mul %place, 4\n %slot = ptr_add @tile, %bytes
            {body}
        }}"
    );
    Case::new(&text, [64, 1, 1])
}

/// Stores to `%mine` and takes a barrier, `%n` times.
const UNIFORM_LOOP: &str = "
        jump head(0)
    head(%i: i32) loop:
        %more = slt %i, %n\n branch %more, body, done
    body:
        %old: i32 = load %mine\n %new = add %old, %i\n store %mine, %new\n barrier
        %next = add %i, 1\n jump head(%next)
    done:
        return";

#[test]
fn uniform_barriers_are_left_alone() {
    let lowered = Case { checks: false, ..kernel(UNIFORM_LOOP) }.lower(Lowering::Gpu(32)).unwrap();
    assert_eq!(
        [Opcode::Barrier, Opcode::BarrierCount, Opcode::Branch].map(|op| lowered.count(op)),
        [1, 0, 1]
    );
}

#[test]
fn a_checked_loop_with_a_uniform_count_votes_only_on_entry() {
    let lowered = kernel(UNIFORM_LOOP).lower(Lowering::Gpu(32)).unwrap();
    let func = &lowered.module.functions[lowered.function];
    let cfg = kc_ir::Cfg::new(func);
    let loops = kc_ir::Loops::new(&cfg, &kc_ir::Dominators::new(&cfg));
    let mut votes = func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::BarrierCount);
    assert!(lowered.count(Opcode::Report) > 0 && votes.all(|(block, _)| loops.innermost(block).is_none()));
}

#[test]
fn an_accumulator_takes_one_register_round_a_checked_loop() {
    let case = kernel(
        "   jump head(0, 0.0)
        head(%i: i32, %sum: f32) loop:
            %more = slt %i, %n\n branch %more, body, done
        body:
            %term: f32 = load.volatile %mine\n barrier\n %more_sum = fadd %sum, %term\n barrier
            %next = add %i, 1\n jump head(%next, %more_sum)
        done:
            store %mine, %sum\n return",
    );
    let lowered = case.lower(Lowering::Gpu(32)).unwrap();
    let func = &lowered.module.functions[lowered.function];
    let header =
        func.layout.iter().map(|&block| &func.blocks[block]).find(|block| block.source_loop.is_some());
    let floats = header.unwrap().params.iter().filter(|&&param| func.ty(param).is_float());
    assert_eq!(floats.count(), 1, "{}", func.display(&lowered.module));
    assert_eq!(lowered.count(Opcode::BarrierCount), 0, "every thread enters the loop");
}

#[test]
fn a_uniform_loop_that_no_thread_enters_is_not_counted_out() {
    let case = kernel(
        "   %never = ult 99, %id\n %none = ult %id, 99\n %enters = and %never, %none\n branch %enters, head(1), done
        head(%i: i32) loop:
            %more = ne %i, %n\n branch %more, body, done
        body:
            barrier\n %next = add %i, 4\n jump head(%next)
        done:
            return",
    );
    for lowering in Lowering::ALL {
        assert_eq!(case.run(lowering), Ok(vec![0; 128]), "{lowering:?}");
    }
}

#[test]
fn what_a_thread_writes_on_a_shared_way_out_is_seen_after_the_barrier() {
    let case = kernel(
        "   %upper = ule 32, %t\n branch %upper, finish(%t), lower
        lower:
            barrier\n %other = ptr_add %slot, 128\n %theirs: i32 = load %other\n jump finish(%theirs)
        finish(%result: i32):
            store %slot, %result\n store %mine, %result\n return",
    );
    for lowering in Lowering::ALL {
        assert_eq!(case.run(lowering), Ok((0..128).map(|id| (id % 64) | 32).collect()), "{lowering:?}");
    }
}

#[test]
fn wide_subgroups_need_no_barrier_for_a_shuffle() {
    let case = kernel("%v: i32 = warp_shuffle -1, %id, 5\n store %mine, %v\n return");
    let expected: Vec<_> = (0..128).map(|id| id / 32 * 32 + 5).collect();
    for (size, barriers) in [(8, 2), (32, 0), (64, 0)] {
        assert_eq!(case.lower(Lowering::Gpu(size)).unwrap().count(Opcode::Barrier), barriers);
        assert_eq!(case.run(Lowering::Gpu(size)).as_ref(), Ok(&expected));
    }
}

#[test]
fn a_warp_stays_in_step_over_volatile_shared_memory() {
    let case = kernel(
        "store.volatile %slot, %t\n %partner = xor %bytes, 64\n %other = ptr_add @tile, %partner
         %theirs: i32 = load.volatile %other\n %sum = add %theirs, 100\n store.volatile %slot, %sum
         %again: i32 = load.volatile %other\n store %mine, %again\n return",
    );
    for lowering in Lowering::ALL {
        assert_eq!(case.run(lowering), Ok((0..128).map(|id| id % 64 + 100).collect()), "{lowering:?}");
    }
}

#[test]
fn shared_atomics_work_without_the_atomic() {
    let case = kernel(
        "store %slot, i32 0\n barrier\n %a: i32 = atomic add @tile, %t\n %second = ptr_add @tile, 4
         %c: i32 = compare_exchange %second, 0, 7\n %m: i32 = atomic umax %second, 5\n barrier
         %sum: i32 = load @tile\n %seven: i32 = load %second\n %both = add %sum, %seven\n store %mine, %both\n return",
    );
    assert_eq!(case.lower(Lowering::Cpu).unwrap().count(Opcode::Atomic), 0);
    assert_eq!(case.run(Lowering::Cpu), Ok(vec![63 * 32 + 7; 128]));
}

#[test]
fn a_failed_check_before_a_barrier_is_reported() {
    let case = kernel("%far = ptr_add %slot, 8\n store %far, %t\n barrier\n store %mine, %t\n return");
    for lowering in Lowering::ALL {
        assert!(case.run(lowering).is_err_and(|message| message.contains("bounds")), "{lowering:?}");
    }
}

#[test]
fn what_cannot_be_lowered_is_a_coded_error() {
    let tangled = kernel(
        "%low = ult %t, 9\n branch %low, one, two\n one:\n barrier\n jump two
         two:\n %v: i32 = load.volatile %mine\n %again = ne %v, 0\n branch %again, one, done\n done:\n return",
    );
    let recursive = Case::new(
        "func @f() {\n b:\n call @f()\n return\n }\n export grid @k() {\n b:\n call @f()\n return\n }",
        [1; 3],
    );
    let large = Case::new(
        "export grid @k(%out: ptr, %n: i64) {\n slot %a size 8192 align 4\n b:
         %p = ptr_add %a, %n\n store %p, %n\n barrier\n %v: i64 = load %a\n store %out, %v\n return\n }",
        [1024, 1, 1],
    );
    for (case, code) in [
        (tangled, codes::TANGLED_BARRIER),
        (recursive, codes::RECURSIVE_KERNEL),
        (large, codes::BLOCK_TOO_LARGE),
    ] {
        assert_eq!(case.lower(Lowering::Cpu).err().and_then(|error| error.code), Some(code));
    }
}

#[test]
fn only_pointers_that_lead_to_a_store_are_written() {
    let case = Case::new(
        "global @g size 4 align 4\n constant @c size 4 align 4
         export grid @k(%a: ptr, %b: ptr, %from: ptr, %pick: bool) {\n start:
         %x: i32 = load %from\n %y: i32 = load @c\n %z: i32 = load @g\n %to: ptr = select %pick, %a, %b\n store %to, %x\n return\n }",
        [1; 3],
    );
    let usage = memory_use(&case.module.functions[case.module.function_named("k").unwrap()], &case.module);
    let written =
        usage.parameters.iter().map(|it| matches!(it, Parameter::Pointer(usage) if usage.writes_anywhere));
    assert_eq!(written.collect::<Vec<_>>(), [true, true, false, false]);
    assert_eq!(usage.globals.iter().map(|it| it.1).collect::<Vec<_>>(), [false, false]);
    assert!(!usage.follows_pointers);
}
