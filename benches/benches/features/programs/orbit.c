// Time steps of a few bodies: doubles in structs, in loops too short to launch.
#include <math.h>
#include <stdio.h>

struct body {
    double place[3], speed[3], mass;
};

void advance(struct body *bodies, int count, double step) {
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++) {
            double apart[3], square = 0.01;
            for (int k = 0; k < 3; k++) {
                apart[k] = bodies[i].place[k] - bodies[j].place[k];
                square += apart[k] * apart[k];
            }
            double pull = step / (square * sqrt(square));
            for (int k = 0; k < 3; k++) {
                bodies[i].speed[k] -= apart[k] * bodies[j].mass * pull;
                bodies[j].speed[k] += apart[k] * bodies[i].mass * pull;
            }
        }
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 3; k++) bodies[i].place[k] += step * bodies[i].speed[k];
}

int main(void) {
    struct body bodies[5] = {{.mass = 1}};
    for (int i = 1; i < 5; i++) bodies[i] = (struct body){{i * i}, {0, 1.0 / i}, 1e-5};
    for (int step = 0; step < 1000000; step++) advance(bodies, 5, 1e-4);
    printf("%.3f\n", bodies[1].place[0]);
}
