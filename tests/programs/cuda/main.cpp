// Plain C++ that uses the runtime. The other files check themselves, and say nothing unless they must.
#include "check.h"

#include <string>

int main(int count, char **arguments) {
    cudaDeviceProp device;
    int devices, width;
    OK(cudaGetDeviceCount(&devices));
    OK(cudaGetDeviceProperties(&device, 0));
    OK(cudaDeviceGetAttribute(&width, cudaDevAttrMaxBlockDimX, 0));
    CHECK(devices == 1 && device.warpSize == 32 && device.major == 7 && width == device.maxThreadsPerBlock);
    std::string part = count > 1 ? arguments[1] : "";
    if (part == "launches") launches();
    if (part == "memory") memory();
    if (part == "errors") errors();
    printf("%s passed\n", part.c_str());
}
