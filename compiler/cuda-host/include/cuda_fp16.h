#pragma once
#include <kc_narrow_float.h>
__KC_NARROW_FLOAT(__half, half)
typedef __half half, __nv_half;
typedef __half2 half2, __nv_half2;
