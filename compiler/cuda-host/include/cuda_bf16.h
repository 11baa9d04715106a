#pragma once
#include <cuda_fp16.h>
__KC_NARROW_FLOAT(__nv_bfloat16, bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
