//! Each lowering must compute what the interpreter does for the kernel as it was written.

mod generator;
mod harness;
mod kernels;

use harness::{Case, Lowering};

#[test]
fn random_kernels_keep_their_meaning() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    for seed in (number("KC_FIRST_SEED", 0)..).take(number("KC_SEEDS", 12) as usize) {
        let block = [[64, 1, 1], [40, 1, 1], [8, 3, 2], [32, 2, 1]][seed as usize % 4];
        let text = generator::kernel(seed, block);
        let case = Case {
            level: if seed % 5 == 0 { 0 } else { 2 },
            checks: seed % 3 != 0,
            ..Case::new(&text, block)
        };
        let expected =
            case.run(Lowering::None).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        for lowering in Lowering::ALL {
            assert!(
                case.run(lowering).as_ref() == Ok(&expected),
                "seed {seed}, {lowering:?}: {:?}\n{text}",
                case.run(lowering).err()
            );
        }
    }
}
