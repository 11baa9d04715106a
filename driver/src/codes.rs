//! The driver's own diagnostics, and the list of everyone's.

use kc_diagnostics::Code;

kc_diagnostics::codes! {
    DEVICE = "E0840", "the device cannot be used",
        "The message gives the Vulkan loader's or the driver's own reason. `kc devices` lists what can \
         run kernels here, and `--device cpu` always can.";
    BAD_LAUNCH = "E0841", "a launch that no device accepts",
        "A CUDA kernel needs `--grid` and `--block`. A block holds 1 to 1024 threads, and no more than \
         the kernel's `__launch_bounds__`.";
    OUT_OF_MEMORY = "E0842", "not enough memory",
        "An array does not fit in the memory of the host or of the device. Check its extents.";
    RUN_FAILED = "E0843", "the program cannot go on",
        "The runtime met a limit of its own, such as the room for what kernels print between two waits.";
    STACK_OVERFLOW = "E0844", "calls nest too deeply",
        "The program's calls have filled its stack, which in `kc run` holds 1 GiB. Look for a recursion that \
         does not end. What the program had printed but not flushed is lost.";
    FILE = "E0900", "a file cannot be read or written",
        "The message names the file and the cause. Arrays are NumPy `.npy` files of booleans, integers or \
         floats, or PNG or JPEG images.";
    NO_ENTRY = "E0901", "it is not clear what to run or compile",
        "`kc run` takes `main`, or else the only non-static function or kernel. Name one with `--entry`. \
         `--emit spirv` needs at least one parallel loop or CUDA kernel; `kc check` says why a loop is not.";
    UNKNOWN_ARGUMENT = "E0902", "the entry has no such parameter",
        "Each `NAME=VALUE` names a parameter of the entry, or a global variable that is not `static`, once.";
    MISSING_ARGUMENT = "E0903", "a parameter has no value",
        "Give it as `NAME=VALUE`. A number may be left out when it is an extent of an array that is given, \
         as `n` is in `float a[n]`. An array may be left out when the entry writes it and its extents are known.";
    BAD_VALUE = "E0904", "a value does not suit its parameter",
        "A number is a C literal, such as `2.5f` or `-7`. An array is a `.npy` file, an image, a list such as \
         `[1,2,3]`, `zeros` or `random`; the last two may give a shape, as in `zeros[480,640]`. Values are \
         converted to the parameter's type, and must fit in it.";
    BAD_SHAPE = "E0905", "an array has the wrong shape",
        "For `float a[h][w]` the array needs two axes, exactly `w` columns and at least `h` rows. A plain \
         pointer takes any shape.";
    UNKNOWN_CODE = "E0906", "there is no such error code",
        "A code is `E` and four digits, as shown in brackets after `error`.";
    TOOL = "E0920", "one of the system's tools is missing, or failed",
        "`kc cc` links with the system's `cc`, gives host C++ to its `c++`, and makes static libraries with its \
         `ar`. `KC_CC`, `KC_CXX` and `KC_AR` name others. A tool that fails shows its own messages first, and \
         `-v` shows each command.";
    FALLBACK = "E0921", "the system's compiler must compile this file",
        "The file or an option needs something that kc lacks, such as inline assembly or `long double`. The \
         program still works, but this file's loops run as written. Move the loops that matter to a file of their \
         own. `--no-fallback` makes this an error.";
}

/// Every code that kc can report, in order.
pub fn every() -> Vec<&'static Code> {
    let mut codes = [
        kc_syntax::codes::ALL,
        kc_sema::codes::ALL,
        kc_lower::codes::ALL,
        kc_ir::codes::ALL,
        kc_interp::codes::ALL,
        kc_opt::codes::ALL,
        kc_parallel::codes::ALL,
        kc_spirv::codes::ALL,
        kc_grid::codes::ALL,
        kc_native::codes::ALL,
        ALL,
    ]
    .concat();
    codes.sort_by_key(|code| code.id);
    codes
}
