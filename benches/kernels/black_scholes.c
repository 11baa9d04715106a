// Transcendental functions: the price of a European call.
#include <math.h>

static float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

void black_scholes(int n, const float *price, const float *strike, const float *years, float *call) {
    //omp parallel for
    for (int i = 0; i < n; i++) {
        float s = price[i], x = strike[i], t = years[i], spread = 0.3f * sqrtf(t);
        float d = (logf(s / x) + 0.065f * t) / spread;
        call[i] = s * normal(d) - x * expf(-0.02f * t) * normal(d - spread);
    }
}
