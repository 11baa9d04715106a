//! Grid kernels: barriers, warps, subgroups, atomics and races.

use kc_interp::{Grid, Options};

use crate::{Fault, Program};

/// A kernel in which `%own` and `%cell` are the thread's elements of `data` and of the shared `@tile`.
fn kernel(body: &str) -> Program {
    Program::new(&format!(
        "shared @tile size 512 align 4
        dynamic_shared @arena align 4
        dynamic_shared @view align 4
        global @counter size 4 align 4
        func @at(%array: ptr, %index: i32) -> ptr {{
            %wide: i64 = sext %index
            %bytes = mul %wide, 4
            %element = ptr_add %array, %bytes
            return %element
        }}
        grid @f(%data: ptr) {{
            %t = thread_index axis 0
            %group = group_index axis 0
            %size = group_size axis 0
            %first = mul %group, %size
            %i = add %first, %t
            %own = call @at(%data, %i)
            %cell = call @at(@tile, %t)
            {body}
            return
        }}"
    ))
}

fn line(groups: u32, threads: u32) -> Grid {
    Grid { groups: [groups, 1, 1], threads: [threads, 1, 1], shared_bytes: 8 }
}

/// Runs a kernel on the data 100, 101, and so on.
fn run(program: &Program, groups: u32, threads: u32) -> Result<Vec<i32>, Fault> {
    program.on(&(100..).take((groups * threads) as usize).collect::<Vec<_>>(), Some(line(groups, threads)))
}

fn swap_through_tile(distance: u32, between: &str) -> Program {
    kernel(&format!(
        "store %cell, %i
        {between}
        %partner = xor %t, {distance}
        %other = call @at(@tile, %partner)
        %got: i32 = load %other
        store %own, %got"
    ))
}

#[test]
fn barriers_order_shared_memory() {
    assert_eq!(run(&swap_through_tile(1, "barrier"), 2, 2), Ok(vec![1, 0, 3, 2]));
    assert_eq!(run(&swap_through_tile(1, "warp_sync -1"), 2, 2), Ok(vec![1, 0, 3, 2]));
    assert_eq!(run(&swap_through_tile(32, "barrier"), 1, 64).unwrap()[1], 33);
}

#[test]
fn a_missing_barrier_is_a_race_with_both_positions_and_threads() {
    let fault = run(&swap_through_tile(1, ""), 1, 2).unwrap_err();
    let message = "data race: thread (1, 0, 0) of block (0, 0, 0) writes `tile[1]`, \
                   which thread (0, 0, 0) of block (0, 0, 0) reads";
    assert_eq!(run(&swap_through_tile(32, "warp_sync -1"), 1, 64).unwrap_err().code, "E0821");
    assert_eq!((fault.code, &*fault.message), ("E0821", message));
    assert_eq!(fault.places, ["store %cell, %i", "%got: i32 = load %other"]);
}

#[test]
fn races_are_found_between_groups_and_between_sizes() {
    let between_groups = kernel("store @counter, %i\n barrier\n %x: i32 = load @counter");
    assert!(run(&between_groups, 1, 1).is_ok());
    assert!(run(&between_groups, 2, 1).unwrap_err().message.contains("block (1, 0, 0) writes `counter[0]`"));
    let read_first = "%x: i32 = load @counter\n barrier\n %last = eq %i, 5\n branch %last, write, done\n\
                      write:\n %byte = ptr_add @counter, 3\n store %byte, i8 1\n jump done\n done:";
    assert!(run(&kernel(read_first), 3, 2).unwrap_err().message.ends_with("block (0, 0, 0) reads"));
    let own_bytes = "%wide: i64 = sext %i\n %byte = ptr_add @counter, %wide\n store %byte, i8 1";
    assert!(run(&kernel(own_bytes), 2, 2).is_ok());
}

#[test]
fn common_idioms_are_not_races() {
    assert!(run(&kernel("store @counter, i32 1"), 2, 4).is_ok());
    let swap_loop = "%seen: i32 = load @counter\n jump again(%seen)\n again(%expected: i32):
        %new = add %expected, 1
        %old = compare_exchange @counter, %expected, %new
        %lost = ne %old, %expected
        branch %lost, again(%old), done
    done:
        store %own, %old";
    assert_eq!(run(&kernel(swap_loop), 2, 3), Ok(vec![0, 1, 2, 3, 4, 5]));
    let last_group_reads = |fence: &str| {
        kernel(&format!(
            "store %own, %i\n {fence}\n %ticket = atomic add @counter, i32 1\n %last = eq %ticket, 2
            branch %last, read, done\n read:\n %x: i32 = load %data\n jump done\n done:"
        ))
    };
    assert!(run(&last_group_reads("fence device"), 3, 1).is_ok());
    assert_eq!(run(&last_group_reads(""), 3, 1).unwrap_err().code, "E0821");
    let spin =
        "jump wait\n wait:\n %turn: i32 = load.volatile @counter\n %mine = sub 2, %t\n %go = eq %turn, %mine
        branch %go, pass, wait\n pass:\n %before = atomic add @counter, i32 1\n store %own, %before";
    assert_eq!(run(&kernel(spin), 1, 3), Ok(vec![2, 1, 0]));
}

#[test]
fn shared_memory_starts_unwritten_in_each_group() {
    let only_first_group_writes = "%writes = eq %group, 0\n branch %writes, write, read
        write:\n store %cell, %t\n jump read\n read:\n barrier\n %x: i32 = load %cell";
    let fault = run(&kernel(only_first_group_writes), 2, 2).unwrap_err();
    assert_eq!(
        fault.message,
        "read of uninitialised shared memory: thread (0, 0, 0) of block (1, 0, 0) reads `tile[0]`"
    );
    assert_eq!(fault.places, ["%x: i32 = load %cell"]);
    assert_eq!(run(&kernel("atomic add @tile, %t"), 1, 1).unwrap_err().code, "E0822");
}

#[test]
fn dynamic_shared_memory_is_one_object_of_the_launchs_size() {
    let program = kernel(
        "%p = call @at(@arena, %t)\n store %p, %size\n barrier\n %x: i32 = load @view\n store %own, %x",
    );
    assert_eq!(run(&program, 1, 2), Ok(vec![2, 2]));
    assert!(run(&program, 1, 3).unwrap_err().message.ends_with("which has length 2"));
}

#[test]
fn threads_that_have_returned_hold_up_nobody() {
    let program = kernel(
        "%stays = ult %t, 35\n branch %stays, stay, leave\n leave:\n return\n stay:
        %odd = and %t, 1\n %is_odd = ne %odd, 0
        %count = barrier_count %is_odd
        %votes = warp_ballot -1, %is_odd
        %both = xor %count, %votes
        store %own, %both",
    );
    let data = run(&program, 1, 40).unwrap();
    assert_eq!([data[0], data[34], data[35]], [17 ^ 0xaaaa_aaaau32 as i32, 17 ^ 0b010, 135]);
}

#[test]
fn warp_operations_join_the_threads_of_their_mask() {
    let halves = kernel(
        "%half = and %t, 16\n %mask = shl 0xffff, %half\n %last = or %half, 15
        %got = warp_shuffle %mask, %i, %last\n store %own, %got",
    );
    assert_eq!(run(&halves, 1, 64).unwrap(), (0..64).map(|t| t | 15).collect::<Vec<_>>());
    let stuck = kernel(
        "%zero = eq %t, 0\n branch %zero, alone, all\n alone:\n warp_sync 3\n jump all\n all:\n barrier",
    );
    assert_eq!(run(&stuck, 1, 2).unwrap_err().places, ["warp_sync 3"]);
}

#[test]
fn subgroups_reconverge_after_branches_and_in_each_trip_of_a_loop() {
    // In trip k, the invocations whose number has bit k set vote; then all do.
    let program = kernel(
        "jump head(0, 0)
    head(%k: i32, %seen: i64):
        %shifted = lshr %t, %k\n %bit = and %shifted, 1\n %votes = ne %bit, 0
        branch %votes, vote, next(0)
    vote:
        %active = subgroup_ballot true
        jump next(%active)
    next(%mask: i64):
        %room = shl %seen, 4\n %more = or %room, %mask\n %k.1 = add %k, 1\n %again = slt %k.1, 2
        branch %again, head(%k.1, %more), done
    done:
        %all = subgroup_ballot true\n %room.1 = shl %more, 4\n %total = or %room.1, %all
        %low: i32 = narrow %total
        %lane = subgroup_lane\n %mirror = sub 3, %lane
        %got = subgroup_shuffle %low, %mirror
        store %own, %got",
    );
    let program = program.with(Options { subgroup_size: 4, ..Options::default() });
    assert_eq!(run(&program, 1, 8).unwrap(), [0xacf, 0x0cf, 0xa0f, 0x00f].repeat(2));
}

#[test]
fn kernels_print_and_know_their_place() {
    let program = Program::new(
        "grid @f() {
            %y = thread_index axis 1
            %z = group_index axis 2
            %count = group_count axis 2
            print \"%d.%d/%d %.1f;\" %y, %z, %count, f32 0.5
            return
        }",
    );
    let mut interpreter = program.interpreter();
    interpreter
        .launch(program.entry, &Grid { groups: [1, 1, 2], threads: [1, 2, 1], shared_bytes: 0 }, &[])
        .unwrap();
    assert_eq!(interpreter.output(), b"0.0/2 0.5;1.0/2 0.5;0.1/2 0.5;1.1/2 0.5;");
    let too_large = interpreter.launch(program.entry, &line(1, 1025), &[]).unwrap_err();
    assert_eq!(too_large.to_string(), "a block must have 1 to 1024 threads, not 1025");
}
