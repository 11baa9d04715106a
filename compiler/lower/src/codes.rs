//! What lowering refuses (E04xx).

kc_diagnostics::codes! {
    UNDEFINED_ON_DEVICE = "E0400", "a kernel needs something that is not defined in its file",
        "Device code is compiled from one file and linked with nothing, so each function that a kernel calls and \
         each variable that it uses must be defined there. The C library, textures and the CUDA runtime are not \
         available in a kernel.";
    HOST_ONLY = "E0401", "not possible in a kernel",
        "A kernel has no stack, so it cannot have variable-length arrays, `alloca` or variable arguments: give an \
         array a constant length. It can call through a pointer only to a function whose address its own code or \
         tables take, and not to one that the host chose.";
    DEVICE_FORMAT = "E0402", "a kernel's `printf` needs literal strings",
        "A kernel sends only numbers to the host, which formats them. The format, and the argument of each `%s`, \
         must therefore be string literals. An argument may also choose between two, as in `c ? \"yes\" : \"no\"`.";
    PARAMETER_TOO_LARGE = "E0403", "a kernel's parameter is too large",
        "As in CUDA, a kernel can take 4,096 bytes by value. Pass a pointer instead.";
}
