//! The faults that only the interpreter finds. Bounds, divisions and assertions have kc-ir's codes.

kc_diagnostics::codes! {
    BAD_POINTER = "E0820", "access through an invalid pointer",
        "The pointer belongs to no object, or to one that was freed or whose function has returned, or to \
         a constant that the program tried to change. For `free`, it is not one that `malloc` gave.";
    DATA_RACE = "E0821", "data race",
        "Two threads access the same bytes, at least one writes, and nothing orders them, so the result \
         depends on the device's timing. Within a block, put `__syncthreads()` between the two accesses \
         (`__syncwarp()` within a warp). Between blocks, use atomics or separate launches.";
    UNINITIALISED_SHARED = "E0822", "read of uninitialised shared memory",
        "Shared memory starts with arbitrary contents in each block. Write it, and call `__syncthreads()`, \
         before reading it.";
    DEADLOCK = "E0823", "threads wait for each other for ever",
        "A warp operation waits for every running thread in its mask, but one of them waits at a barrier or \
         at another kind of warp operation. Give a mask of just the threads that take part.";
    UNKNOWN_IMPORT = "E0824", "the interpreter lacks this function or variable",
        "The interpreter cannot call native code. It has its own version of the common parts of C's \
         `<stdlib.h>`, `<string.h>` and `<stdio.h>` output, and no others. Use `--device cpu`.";
    STEP_LIMIT = "E0825", "step limit reached",
        "The program ran more instructions than the caller allowed. It may loop for ever.";
    OUT_OF_MEMORY = "E0826", "the interpreter ran out of memory or stack",
        "The program's variables do not fit in memory, or its calls nest more than a million deep or hold \
         more than 1 GiB. Look for a recursion that does not end.";
    UNREACHABLE = "E0827", "unreachable code was reached",
        "Control came to a place that the program promised it would not, such as \
         `__builtin_unreachable()` or the point after a function that does not return.";
    ABORTED = "E0828", "the program aborted", "The program called `abort`.";
    BAD_CALL = "E0829", "call or launch does not suit its function",
        "A call through a pointer must reach a function of the same type. A kernel needs a launch, with \
         at least one block and 1 to 1024 threads in each, and only a kernel has thread indices and barriers. \
         A `printf` needs an argument for each conversion.";
    BROKEN_PROMISE = "E0830", "access breaks a promise in the IR",
        "An access lies outside the footprint that its nest's launch states, or lacks the alignment that \
         its instruction states. A device would give a wrong result. Unless the IR was written by hand or \
         the program casts to a misaligned pointer, this is a bug in kc.";
}
