//! The headers that stand in for the CUDA toolkit's.

/// The header that a `.cu` file has without asking. It needs `__KC_FILE` defined as the file's tag, in quotes.
pub const PRELUDE: &str = "kc_prelude.h";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../include/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "cuComplex.h" "cublasLt.h" "cublas_v2.h" "cuda.h" "cuda_bf16.h" "cuda_fp16.h" "cuda_runtime.h"
    "cuda_runtime_api.h" "cufft.h" "curand.h" "driver_types.h" "host_defines.h" "kc_device_names.h"
    "kc_narrow_float.h" "kc_prelude.h" "nvToolsExt.h" "vector_types.h"
};

/// Headers, and the names that mean no more than including them.
const ALIASES: &[(&str, &str)] = &[
    (
        "cuda_runtime.h",
        "builtin_types.h cuda_profiler_api.h device_atomic_functions.h device_functions.h \
         device_launch_parameters.h driver_functions.h library_types.h math_functions.h vector_functions.h",
    ),
    (
        "kc_device_names.h",
        "cooperative_groups.h cooperative_groups/memcpy_async.h cooperative_groups/reduce.h \
         cooperative_groups/scan.h cuda/barrier cuda/pipeline cuda/std/array cuda/std/cstdint \
         cuda/std/functional cuda/std/limits cuda/std/type_traits cuda/std/utility cuda_pipeline.h mma.h",
    ),
    ("curand.h", "curand_kernel.h"),
    ("nvToolsExt.h", "nvtx3/nvToolsExt.h nvtx3/nvToolsExtCudaRt.h"),
];

/// Libraries that kc has nothing of, and their usual headers.
const ABSENT: &[(&str, &str)] = &[
    ("CUB", "cub/cub.cuh"),
    ("cuDNN", "cudnn.h cudnn_frontend.h"),
    ("cuSOLVER", "cusolverDn.h cusolverSp.h"),
    ("cuSPARSE", "cusparse.h"),
    ("NCCL", "nccl.h"),
    ("NPP", "npp.h"),
    ("NVRTC", "nvrtc.h"),
    ("Thrust", "thrust/device_ptr.h thrust/device_vector.h thrust/host_vector.h thrust/sort.h"),
];

/// Each header's path within the folder to search, and its text.
pub fn headers() -> Vec<(&'static str, String)> {
    let named = |names: &'static str, text: String| names.split(' ').map(move |name| (name, text.clone()));
    let files = FILES.iter().map(|&(name, text)| (name, text.to_owned()));
    let aliases = ALIASES.iter().flat_map(|&(target, names)| named(names, format!("#include <{target}>\n")));
    let absent = ABSENT.iter().flat_map(|&(library, names)| {
        named(names, format!("#error \"this program needs NVIDIA's {library}, which kc does not provide\"\n"))
    });
    files.chain(aliases).chain(absent).chain([("math_constants.h", math_constants())]).collect()
}

/// Those that kernels see.
fn math_constants() -> String {
    let definitions = kc_syntax::library::macros_beside("CUDART_PI", kc_syntax::Language::Cuda);
    definitions.map(|definition| format!("#define {definition}\n")).collect()
}
