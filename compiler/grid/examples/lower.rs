//! Shows a kernel that returns before a barrier, as a GPU and as the CPU get it.

use kc_interface::Target;

const SOURCE: &str = "kir 1
shared @tile size 64 align 1

export grid @pair_up(%n: i32, %bytes: ptr) {
start:
    %thread = thread_index axis 0
    %inside = slt %thread, %n
    branch %inside, work, leave
leave:
    return
work:
    %at: i64 = zext %thread
    %mine = ptr_add %bytes, %at
    %byte: i8 = load %mine
    %slot = ptr_add @tile, %at
    store %slot, %byte
    barrier
    %even = and %at, -2
    %partner = ptr_add @tile, %even
    %theirs: i8 = load %partner
    store %mine, %theirs
    return
}";

fn main() {
    let mut module = kc_ir::parse(SOURCE, 1).expect("the example is valid");
    let (block, options) = ([64, 1, 1], kc_opt::Options::default());
    let mut kernel = module.functions[module.function_named("pair_up").expect("it is defined")].clone();
    kc_grid::specialize(&mut kernel, &module, Some(block));

    let nest = kc_grid::for_cpu(&kernel, &mut module, Some(block), 0, options).expect("the CPU can run it");
    kc_grid::for_gpu(&mut kernel, &mut module, Some(block), &Target::portable(), options)
        .expect("a GPU can run it");
    print!("{}\n{}", kernel.display(&module), module.functions[nest.body].display(&module));
}
