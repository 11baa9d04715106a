#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { int n; };
layout(binding = 0) readonly buffer Array0 { float price[]; };
layout(binding = 1) readonly buffer Array1 { float strike[]; };
layout(binding = 2) readonly buffer Array2 { float years[]; };
layout(binding = 3) buffer Array3 { float call[]; };

float normal(float d) {
    float k = 1.0 / (1.0 + 0.2316419 * abs(d));
    float series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))));
    float tail = 0.39894228 * exp(-0.5 * d * d) * series;
    return d > 0.0 ? 1.0 - tail : tail;
}

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= n) return;
    float s = price[i], x = strike[i], t = years[i], spread = 0.3 * sqrt(t);
    float d = (log(s / x) + 0.065 * t) / spread;
    call[i] = s * normal(d) - x * exp(-0.02 * t) * normal(d - spread);
}
