//! Names what kc recognises and does not compile.

use kc_diagnostics::Span;
use kc_syntax::ast::{Ident, Unsupported};

use crate::checker::Checker;
use crate::codes;

/// Parts of CUDA, each with the names that belong to it. A `*` stands for any ending.
const CUDA_FEATURES: &[(&str, &str)] = &[
    ("textures", "texture tex1D* tex2D* tex3D* texCubemap* cudaTextureObject_t CUtexObject"),
    ("surfaces", "surface surf1D* surf2D* surf3D* surfCubemap* cudaSurfaceObject_t CUsurfObject"),
    ("tensor cores", "nvcuda wmma"),
    (
        "calls of the CUDA runtime from a kernel (dynamic parallelism)",
        "cudaStream* cudaGraph* cudaMalloc cudaFree cudaMemcpy* cudaDeviceSynchronize cudaGetLastError",
    ),
    ("barriers across a whole grid", "__kc_grid_barrier"),
    ("cycle counters", "__kc_cycle_counter"),
    ("the device functions of cuRAND, CUB and Thrust", "curand* cub thrust"),
    ("tiles of more than a warp", "block_tile_memory"),
    ("pipelines that threads share", "pipeline_shared_state pipeline_role"),
    ("8-bit floats", "__nv_fp8*"),
];

impl Checker<'_> {
    pub fn unsupported(&mut self, span: Span, what: &str) {
        self.error(codes::UNSUPPORTED, span, format!("{what} is not supported"));
    }

    pub fn report_unsupported(&mut self, span: Span, construct: Unsupported) {
        let is_cuda =
            self.is_cxx && matches!(construct, Unsupported::InlineAssembly | Unsupported::KernelLaunch);
        let code = if is_cuda { codes::UNSUPPORTED_CUDA } else { codes::UNSUPPORTED };
        self.error(code, span, format!("{} is not supported", construct.describe()));
    }

    /// Reports an undeclared name if it belongs to a part of CUDA that kc lacks, and says whether it does.
    pub fn report_unsupported_name(&mut self, ident: Ident) -> bool {
        let name = self.text(ident.name);
        let matches =
            |known: &str| known.strip_suffix('*').map_or(name == known, |start| name.starts_with(start));
        let feature = CUDA_FEATURES.iter().find(|(_, names)| names.split(' ').any(matches));
        let Some((feature, _)) = feature.filter(|_| self.is_cxx) else { return false };
        self.error(codes::UNSUPPORTED_CUDA, ident.span, format!("{feature} are not supported"));
        true
    }
}
