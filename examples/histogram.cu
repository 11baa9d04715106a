// A whole CUDA program: counts the bytes of its own executable, and checks the result on the host.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

template <int Bins> __global__ void count(const unsigned char *bytes, int n, unsigned *totals) {
    __shared__ unsigned own[Bins];
    for (int bin = threadIdx.x; bin < Bins; bin += blockDim.x) own[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[bytes[i] * Bins / 256], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < Bins; bin += blockDim.x) atomicAdd(&totals[bin], own[bin]);
}

int main() {
    constexpr int bins = 8;
    std::ifstream file("/proc/self/exe", std::ios::binary);
    std::vector<unsigned char> bytes(std::istreambuf_iterator<char>(file), {});

    unsigned char *on_device;
    unsigned *totals;
    cudaMalloc(&on_device, bytes.size());
    cudaMallocManaged(&totals, bins * sizeof *totals);
    cudaMemcpy(on_device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    cudaMemset(totals, 0, bins * sizeof *totals);
    count<bins><<<256, 128>>>(on_device, bytes.size(), totals);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("%s\n", cudaGetErrorString(error)), 1;

    unsigned expected[bins] = {};
    for (unsigned char byte : bytes) expected[byte * bins / 256]++;
    for (int bin = 0; bin < bins; bin++) {
        printf("%3d to %3d: %u\n", bin * 256 / bins, (bin + 1) * 256 / bins - 1, totals[bin]);
        if (totals[bin] != expected[bin]) return printf("the host counted %u\n", expected[bin]), 1;
    }
}
