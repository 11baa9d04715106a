// Bodies of equal mass under their own gravity. Returns their kinetic energy.
#include <math.h>

typedef struct { float x, y, z; } Vec;

static Vec along(Vec from, Vec direction, float t) {
    return (Vec){from.x + direction.x * t, from.y + direction.y * t, from.z + direction.z * t};
}

static float square(Vec v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

float nbody(int n, int steps, float dt, Vec place[n], Vec speed[n]) {
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) {
            Vec pull = {0};
            for (int j = 0; j < n; j++) {
                Vec apart = along(place[j], place[i], -1);
                float softened = square(apart) + 0.01f;
                pull = along(pull, apart, 1 / (softened * sqrtf(softened)));
            }
            speed[i] = along(speed[i], pull, dt / n);
        }
        for (int i = 0; i < n; i++) place[i] = along(place[i], speed[i], dt);
    }
    float energy = 0;
    for (int i = 0; i < n; i++) energy += square(speed[i]) / (2 * n);
    return energy;
}
