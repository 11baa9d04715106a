//! Prints what the host's compiler is given for a small CUDA program.

const SOURCE: &str = "
__constant__ float factor;
__device__ float scaled(float x) { return factor * x; }
template <class T> __global__ void scale(T *x) { x[threadIdx.x] = scaled(x[threadIdx.x]); }
void run(float *x) { scale<<<1, 64>>>(x); }
";

fn main() {
    let host = kc_cuda_host::rewrite(SOURCE.as_bytes(), "example");
    println!("{}", String::from_utf8_lossy(&host.text));
}
