//! The library, as a Rust program uses it.

use kc::{Device, ErrorKind, Grid, Language, Options, Outcome, Program, args};

const SOURCE: &str = "
    float gain = 1;
    void axpy(int n, float a, const float *x, float *y) {
        for (int i = 0; i < n; i++) y[i] += gain * a * x[i];
    }
    long total(int n, const int *x) {
        long sum = 0;
        for (int i = 0; i < n; i++) sum += x[i];
        return sum;
    }";

fn program(restriction: Option<&str>) -> Program {
    let mut options = Options::default();
    restriction.into_iter().for_each(|it| options.restrictions.set(it).unwrap());
    kc::compile(SOURCE, &options).unwrap()
}

macro_rules! on_each_device {
    ($($test:ident),*) => { $(mod $test {
        use kc::Device;

        #[test]
        fn on_the_host() {
            [Device::Cpu, Device::Interp].into_iter().for_each(super::$test);
        }

        #[test]
        #[ignore = "needs Vulkan"]
        fn on_vulkan() {
            super::$test(Device::Vulkan(None));
        }
    })* };
}

on_each_device!(
    buffers_keep_their_contents,
    a_fault_spares_earlier_results,
    threads_share_a_program,
    kernels_are_launched_on_grids
);

fn buffers_keep_their_contents(device: Device) {
    let mut session = program(None).session(device).unwrap();
    let [x, y] = [1.0f32, 0.0].map(|value| session.buffer(&[value; 100]).unwrap());
    let step = |session: &mut kc::Session| session.call("axpy", args![100, 2.0, &x, &y]).map(drop);
    session.batch(|session| (0..200).try_for_each(|_| step(session))).unwrap();
    assert_eq!(session.read::<f32>(&y).unwrap(), [400.0; 100]);
    assert!(session.take_report().bytes_uploaded <= 804);

    session.write::<f32>(&x).unwrap()[1] = 5.0;
    session.variable("gain").unwrap().copy_from_slice(&3f32.to_le_bytes());
    step(&mut session).unwrap();
    assert_eq!(session.take(y).unwrap().as_slice::<f32>().unwrap()[..3], [406.0, 430.0, 406.0]);
}

fn a_fault_spares_earlier_results(device: Device) {
    let mut session = program(Some("staging-bytes:64")).session(device).unwrap();
    let [x, y, short] = [100, 100, 10].map(|length| session.buffer(&vec![1.0f32; length]).unwrap());
    let failed = session.batch(|session| {
        session.call("axpy", args![100, 2.0, &x, &y])?;
        session.call("axpy", args![100, 2.0, &x, &short])
    });
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Fault);
    assert_eq!(session.read::<f32>(&y).unwrap(), [3.0; 100]);
}

fn threads_share_a_program(device: Device) {
    let program = program(None);
    std::thread::scope(|scope| {
        for value in 1..4 {
            let mut session = program.session(device).unwrap();
            scope.spawn(move || {
                let outcome = session.call("total", args![5000, &[value; 5000][..]]).unwrap();
                assert_eq!(outcome, Outcome::Returned(Some((5000 * i64::from(value)).into())));
            });
        }
    });
}

fn kernels_are_launched_on_grids(device: Device) {
    let source = "__global__ void number(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x; }";
    let program = kc::compile(source, &Options { language: Some(Language::Cuda), ..Options::default() });
    let (grid, mut a) = (Grid { blocks: [3, 1, 1], threads: [2, 1, 1], shared_bytes: 0 }, [9; 6]);
    program.unwrap().session(device).unwrap().launch("number", grid, args![&mut a[..]]).unwrap();
    assert_eq!(a, [0, 0, 1, 1, 2, 2]);
}

#[test]
#[ignore = "needs Vulkan"]
fn results_on_a_lost_device_are_never_made_up() {
    let mut session = program(Some("submissions:1")).session(Device::Vulkan(None)).unwrap();
    let [x, y] = [(); 2].map(|()| session.buffer(&[1.0f32; 8]).unwrap());
    session.call("axpy", args![8, 1.0, &x, &y]).unwrap();
    assert_eq!(session.call("axpy", args![8, 1.0, &x, &y]).unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(session.read::<f32>(&y).unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(session.read::<f32>(&x).unwrap(), [1.0; 8]);
}

#[test]
fn mistakes_are_typed_errors() {
    let [mut session, mut other] = [(); 2].map(|()| program(None).session(Device::Cpu).unwrap());
    let (x, own, foreign) =
        ([0.0f32; 4], session.buffer(&[0.0f32]).unwrap(), other.buffer(&[0.0f32]).unwrap());
    let unchecked = kc::compile(SOURCE, &Options { checks: false, ..Options::default() }).unwrap();
    for error in [
        session.call("axpi", args![]).err(),
        session.call("axpy", args![4]).err(),
        session.call("axpy", args![4, 1.0, &x[..], &x[..]]).err(),
        session.call("total", args![4, &x[..]]).err(),
        session.call("total", args![1i64 << 40, &[0][..]]).err(),
        session.read::<f32>(&foreign).err(),
        session.read::<i32>(&own).err(),
        unchecked.session(Device::Cpu).err(),
    ] {
        assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Call));
    }
    let kind = |result: Result<Program, kc::Error>| result.err().map(|error| error.kind());
    assert_eq!(kind(kc::compile("int f() { return x; }", &Options::default())), Some(ErrorKind::Source));
    assert_eq!(kind(kc::compile_file("absent.c", &Options::default())), Some(ErrorKind::File));
}

/// No device here would show the difference, so this reads the module.
#[test]
fn a_barrier_orders_a_read_before_another_thread_overwrites_it() {
    const BUFFERS: u32 = 0x40;
    let orders_buffers = |body: &str| {
        let source =
            format!("__global__ void k(int *a) {{ __shared__ int s[65]; int t = threadIdx.x; {body} }}");
        let options = Options { language: Some(Language::Cuda), checks: false, ..Options::default() };
        let text =
            kc::compile(&source, &options).unwrap().spirv(&kc::Target::portable()).unwrap().disassembly();
        let last_word = |start: &str| {
            text.lines().find(|line| line.starts_with(start)).unwrap().rsplit(' ').next().unwrap()
        };
        last_word(&format!("{} = ", last_word("OpControlBarrier"))).parse::<u32>().unwrap() & BUFFERS != 0
    };
    assert!(orders_buffers("int next = a[t + 1]; __syncthreads(); a[t] = next;"));
    assert!(!orders_buffers("s[t] = a[t]; __syncthreads(); a[t] = s[t + 1];"));
}

#[test]
fn math_on_constants_folds_to_what_running_it_gives() {
    let of_one =
        "abs acos asin ceil cos degrees exp exp2 floor fract inversesqrt log log2 radians sign sin tan sqrt";
    let others = [
        "max(x, .5f)",
        "min(x, .5f)",
        "mod(x, .25f)",
        "pow(x, 1.5f)",
        "clamp(x, .5f, 1.f)",
        "mix(1.f, 3.f, x)",
    ];
    for call in of_one.split(' ').map(|name| format!("{name}(x)")).chain(others.map(String::from)) {
        let source = format!(
            "float run(float x) {{ return {call}; }} float folded(void) {{ float x = .625f; return {call}; }}"
        );
        let program = kc::compile(&source, &Options::default()).unwrap();
        let folded = &program.ir().functions[program.entry("folded").unwrap().function];
        assert_eq!(folded.all_insts().count(), 1, "{}", folded.display(program.ir()));
        let mut session = program.session(Device::Interp).unwrap();
        assert_eq!(
            session.call("run", args![0.625f32]).unwrap(),
            session.call("folded", []).unwrap(),
            "{call}"
        );
    }
}
