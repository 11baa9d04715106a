// Each kind of memory, and the streams and events that order its use.
#include "check.h"

#include <numeric>
#include <vector>

namespace tables { inline namespace v1 { static __constant__ int weights[4] = {1, 2, 3, 4}; } }
__device__ int weights = 100, unused[2];
__managed__ int total = 5;

struct Span {
    char flag;
    int *start, length;
};

// `launches.cu` has a function of this name too.
__device__ int negate(int x) { return x; }

__global__ void add(Span span, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < span.length) span.start[i] += amount;
}
__global__ void weigh(int *out) { *out = tables::weights[1] + tables::weights[3] + weights++, total += 1; }
__global__ void add_through(Span *spans) { spans[threadIdx.x].start[0] += spans[threadIdx.x].length; }

__global__ void keep(const void *pointer, const void **out) { *out = pointer ? pointer : out; }

static void add_to(int *start, int length, int amount, cudaStream_t stream = 0) {
    add<<<(length + 47) / 48, 48, 0, stream>>>({'x', start, length}, amount);
}

static void device_memory(int *a) {
    std::vector<int> host(100);
    std::iota(host.begin(), host.end(), 0);
    OK(cudaMemcpy(a, host.data(), 400, cudaMemcpyDefault));
    for (int i = 0; i < 200; i++) add_to(a + 10, 50, 1);
    OK(cudaMemcpy(a, a + 59, 8, cudaMemcpyDeviceToDevice));
    OK(cudaMemset((char *)(a + 90) + 1, 0xff, 9));
    OK(cudaMemcpy(host.data(), a, 400, cudaMemcpyDeviceToHost));
    CHECK(host[0] == 259 && host[1] == 60 && host[9] == 9 && host[10] == 210);
    CHECK(host[90] == -256 + 90 && host[91] == -1 && host[92] == 0xffff && host[93] == 93);

    int *rows, square[2][3] = {{1, 2, 3}, {4, 5, 6}};
    size_t pitch;
    OK(cudaMallocPitch(&rows, &pitch, 12, 2));
    OK(cudaMemcpy2D(rows, pitch, square, 12, 12, 2, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows + 1, pitch, 0, 4, 2));
    add_to((int *)((char *)rows + pitch), 3, 10);
    OK(cudaMemcpy2D(square, 12, rows, pitch, 12, 2, cudaMemcpyDeviceToHost));
    CHECK(square[0][1] == 0 && square[0][2] == 3 && square[1][0] == 14 && square[1][1] == 10);

    Span spans[] = {{0, a + 5, 7}, {0, rows, 8}}, *on_device;
    OK(cudaMalloc(&on_device, sizeof spans));
    OK(cudaMemcpy(on_device, spans, sizeof spans, cudaMemcpyHostToDevice));
    add_through<<<1, 2>>>(on_device);
    CHECK(fetched(a + 5) == 12 && fetched(rows) == 9);
    keep<<<1, 1>>>(square, (const void **)rows);
    CHECK(fetched((void **)rows) == square);
    OK(cudaFree(rows));
}

static void symbols(int *out) {
    int value = 40, *address;
    size_t size;
    weigh<<<1, 1>>>(out);
    OK(cudaMemcpyToSymbol(tables::weights, &value, 4, 12));
    weigh<<<1, 1>>>(out + 1);
    CHECK(fetched(out) == 106 && fetched(out + 1) == 143 && total == 7);
    OK(cudaGetSymbolAddress((void **)&address, weights));
    add_to(address, 1, 8);
    OK(cudaMemcpyFromSymbol(&value, weights, 4));
    OK(cudaGetSymbolSize(&size, unused));
    CHECK(value == 110 && size == 8);
}

static void shared_with_the_host(int *a) {
    int *pinned, *managed, own[4] = {};
    cudaStream_t stream;
    cudaEvent_t start, end;
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaMallocHost(&pinned, 16));
    OK(cudaMallocManaged(&managed, 16));
    OK(cudaHostRegister(own, sizeof own, cudaHostRegisterMapped));
    for (int round = 0; round < 2; round++) {
        pinned[0] = managed[3] = own[2] = round;
        OK(cudaEventRecord(start, stream));
        OK(cudaMemcpyAsync(a, pinned, 4, cudaMemcpyHostToDevice, stream));
        for (int *each : {a, pinned, managed + 3, own + 2}) add_to(each, 1, 3, stream);
        OK(cudaMemcpyAsync(pinned + 1, a, 4, cudaMemcpyDeviceToHost, stream));
        OK(cudaEventRecord(end, stream));
        OK(cudaEventSynchronize(end));
        for (int each : {pinned[0], pinned[1], managed[3], own[2]}) CHECK(each == round + 3);
    }
    float forwards, backwards;
    OK(cudaEventElapsedTime(&forwards, start, end));
    OK(cudaEventElapsedTime(&backwards, end, start));
    CHECK(forwards > 0 && backwards == -forwards);

    add_to(managed + 3, 1, 1, stream);
    OK(cudaLaunchHostFunc(stream, [](void *at) { *(int *)at *= 2; }, managed + 3));
    OK(cudaStreamSynchronize(stream));
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, managed + 1));
    CHECK(managed[3] == 10 && attributes.type == cudaMemoryTypeManaged);
    OK(cudaHostUnregister(own));
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
}

// A GPU may see this memory at another address than the host does. It must then refuse, and not go astray.
static void pointers_in_managed_memory() {
    Span *spans;
    int *managed;
    OK(cudaMallocManaged(&spans, sizeof *spans));
    OK(cudaMallocManaged(&managed, sizeof *managed));
    for (int *target : {managed, &total}) {
        *spans = {0, target, 4}, *target = 1;
        add_through<<<1, 1>>>(spans);
        cudaError_t error = cudaGetLastError();
        OK(cudaDeviceSynchronize());
        CHECK(error ? error == cudaErrorNotSupported : *target == 5);
        printf("%s\n", error ? "refused" : "followed");
    }
    total = 0;
}

void memory() {
    int *a;
    OK(cudaMalloc(&a, 400));
    device_memory(a);
    symbols(a);
    shared_with_the_host(a);
    pointers_in_managed_memory();
    OK(cudaGetLastError());
    OK(cudaDeviceReset());
    CHECK(total == 5 && cudaFree(a) == cudaErrorInvalidValue);
}
