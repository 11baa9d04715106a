//! Hand-written kernels, each about one feature.

use kc_interface::host::Fault;
use kc_runtime::vulkan::Error;

use crate::harness::{GROUPS, Run, THREADS, kernels, open_device, parse, ways};

fn assert_all_agree(text: &str) {
    let (module, mut device) = (parse(text), open_device());
    kernels(&module)
        .into_iter()
        .for_each(|kernel| Run::new(&module, kernel).assert_agrees(&mut device, &ways()));
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn pointers() {
    assert_all_agree(include_str!("kernels/pointers.kir"));
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn threads_together() {
    assert_all_agree(include_str!("kernels/together.kir"));
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn values() {
    assert_all_agree(include_str!("kernels/values.kir"));
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn more_arguments_than_push_constants_hold() {
    let params: String = (0..80).map(|index| format!(", %p{index}: {}", ["i32", "f64"][index % 2])).collect();
    let stores: String = (0..80)
        .map(|index| format!(" %a{index} = ptr_add %out, {}\n store %a{index}, %p{index}\n", 8 * index))
        .collect();
    assert_all_agree(&format!(
        "kir 1\ngrid @many(%in: ptr, %out: ptr{params}) {{
         %t = thread_index axis 0\n %g = group_index axis 0\n %any = or %t, %g\n %inside = ult %any, 32
         check assertion(\"inside\") %inside, 0, 0\n %first = eq %any, 0\n branch %first, write, done
        write:\n{stores} jump done\ndone:\n return\n}}"
    ));
}

fn outcomes(name: &str) -> Vec<Result<Vec<u8>, Error>> {
    let module = parse(include_str!("kernels/reports.kir"));
    let run = Run::new(&module, module.function_named(name).unwrap());
    ways().into_iter().filter_map(|way| run.execute(&mut open_device(), way)).collect()
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn the_first_failure_of_a_thread_is_reported() {
    for (kernel, site, operands) in [("far_index", 0, [1 << 34, 8192]), ("reports_twice", 1, [-5, 6])] {
        for outcome in outcomes(kernel) {
            assert_eq!(outcome, Err(Error::Fault { tag: 0, fault: Fault { failed: 1, site, operands } }));
        }
    }
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn a_long_loop_is_right_or_reported() {
    let expected = (0..200_000).fold(0u32, |x, round| x.wrapping_mul(1_664_525) ^ round);
    for outcome in outcomes("long_loop") {
        match outcome {
            Err(Error::Fault { fault, .. }) => assert_eq!(fault.site, Fault::LOOP_CUT_SHORT),
            outcome => assert_eq!(outcome.unwrap()[..4], expected.to_le_bytes()),
        }
    }
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn every_thread_prints() {
    let (module, mut device) = (parse(include_str!("kernels/reports.kir")), open_device());
    for way in ways() {
        Run::new(&module, module.function_named("prints").unwrap())
            .execute(&mut device, way)
            .unwrap()
            .unwrap();
        let mut calls: Vec<_> =
            device.take_printed().unwrap().calls.into_iter().map(|call| call.operands).collect();
        calls.sort();
        let expected =
            (0..THREADS * GROUPS).map(|call| vec![(call / GROUPS).into(), 2.5f64.to_bits(), u64::MAX]);
        assert_eq!(calls, expected.collect::<Vec<_>>());
    }
}
