// The functions of shading languages need no header, and yield to the program's own.
#include "check.h"

static int mix(int a) { return a + 1; }

TEST(shading) {
    CHECK(min(1, 2.5f) == 1 && max(-1, 1u) == -1u && max(1, 1l << 40) == 1l << 40 && min(0.5, 2) == 0.5);
    CHECK(clamp(5, 0, 3) == 3 && clamp(-0.5f, 0, 1) == 0 && sign(-2.5) == -1 && sign(7) == 1 && sign(0.0f) == 0);
    CHECK(mod(-1, 3) == 2 && mod(-1.5f, 1) == 0.5f && fract(-0.25f) == 0.75f && fract(3) == 0);
    CHECK(inversesqrt(4) == 0.5 && degrees(radians(90.0)) == 90 && abs(-3) == 3 && pow(2, 3) == 8);
    CHECK(mix(1) == 2 && sizeof(min(1.0f, 2)) == 4 && sizeof(sqrt(2.0f)) == 8);
    return 0;
}
