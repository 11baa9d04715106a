#pragma once
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    do { \
        if (!(condition)) printf("%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1); \
    } while (0)
#define OK(call) CHECK((call) == cudaSuccess)

template <class T> T fetched(const T *on_device) {
    T value;
    OK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

void launches();
void memory();
void errors();
