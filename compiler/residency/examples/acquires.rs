//! Shows what a short sequential loop after a kernel asks for.

const SOURCE: &str = "kir 1
nest #0 {
    body @clear
    axes 1
    pointer
}

nest_part @clear(%i: i32, %a: ptr) {
start:
    %at: i64 = sext %i
    %p = ptr_add %a, %at
    store.in_footprint %p, i8 0
    return
}

export func @clear_then_mark(%a: ptr, %size: i64, %marks: i32) {
start:
    launch #0(%size, 1, 1, 1, null, %a, 0, %size, 0, %size)
    jump head(0)
head(%i: i32) loop:
    %more = slt %i, %marks
    branch %more, body, done
body:
    %at: i64 = sext %i
    %p = ptr_add %a, %at
    store %p, i8 1
    %next = add %i, 1
    jump head(%next)
done:
    return
}";

fn main() {
    let mut module = kc_ir::parse(SOURCE, 1).expect("the example is valid");
    kc_residency::insert_acquires(&mut module, kc_residency::Scope::WholeProgram);
    let host = module.function_named("clear_then_mark").expect("the example defines it");
    module.edit(host, |func, module| kc_opt::clean_up(func, module, kc_opt::Options::default()));
    print!("{}", module.functions[host].display(&module));
}
