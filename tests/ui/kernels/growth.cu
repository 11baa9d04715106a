// kc: FILE --emit spirv-asm=- => E0790
template <int N> __device__ int doubled(int v) {
    if constexpr (N == 0) return v * v + 1;
    else return doubled<N - 1>(doubled<N - 1>(v));
}

__global__ void kernel(int *out) { *out = doubled<40>(*out); }
