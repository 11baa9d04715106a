#include <cooperative_groups.h>

__global__ void child() {}

__global__ void textures(cudaTextureObject_t image, float *out) { // error: textures are not supported
    *out = tex2D<float>(image, 0, 0); // error: textures are not supported
}

__global__ void others(int *out) {
    nvcuda::wmma::fill_fragment(out, 0); // error: tensor cores
    asm("mov.u32 %0, %%laneid;" : "=r"(*out)); // error: PTX
    child<<<1, 1>>>(); // error: dynamic parallelism
    cooperative_groups::this_grid().sync(); // error: whole grid
}
