//! The errors of the SPIR-V back end.

kc_diagnostics::codes! {
    MISSING_FEATURE = "E0700", "the device lacks a feature that the kernel needs",
        "Narrow integers, `half` and float atomics are emulated where a device lacks them. `double`, 64-bit \
         integers, 64-bit atomics and subgroup operations are not. Use narrower types (`1.0f` rather than `1.0`), \
         or run on another device; `kc devices` shows what each one has.";
    NOT_IN_KERNEL = "E0701", "a kernel cannot do this",
        "Vulkan kernels have no call stack and no heap. They cannot recurse, call through a pointer, call a \
         function whose body kc has not seen, or declare variable-length arrays. Rewrite recursion as a loop, and \
         give arrays a constant size.";
    TOO_MUCH_MEMORY = "E0702", "a kernel declares more memory than the device has",
        "Shared memory is limited by the device, often to 32 or 48 KiB a block. Local arrays are limited to 512 KiB \
         a thread, and constant tables to 256 MiB. Use smaller arrays, or pass a buffer.";
    TOO_COMPLEX = "E0703", "a kernel is past a limit of SPIR-V",
        "SPIR-V allows about four million values in a module, 16,383 cases in a `switch`, and control flow that \
         nests 1,023 deep. Split the kernel.";
    NEEDS_ADDRESSES = "E0704", "a kernel follows a pointer that descriptors cannot express",
        "With `-C bindings=descriptors`, or on a device without buffer device addresses, a kernel reaches only the \
         buffers that are its parameters. It cannot follow a pointer that it read from memory or made from an \
         integer. Use `-C bindings=addresses`, or store indices in place of pointers.";
    UNPLACED_ADDRESS = "E0705", "a kernel uses an address that the device does not have",
        "A constant table that a kernel reads may point to other constants, but not to a variable or a function, \
         and a kernel cannot take a function's address. Store an index or an `enum` instead.";
}
