/* Programs include this for the version. The driver API itself is not provided. */
#pragma once
#define CUDA_VERSION 12040
#include <stdint.h>
#include <stdlib.h>
