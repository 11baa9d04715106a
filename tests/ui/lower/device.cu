__device__ float elsewhere(float);
extern __device__ int table[];

__global__ void undefined(float *x) {
    x[0] = elsewhere(x[1]); // error: cannot call `elsewhere`
    x[1] = table[0]; // error: cannot use `table`
    x[2] = rand(); // error: cannot call `rand`
}

__global__ void pointer(float (*f)(float), float *x) {
    x[0] = f(x[1]); // error: through a pointer
}

__global__ void format(const char *text) {
    printf(text); // error: format of `printf`
    printf("%s\n", text); // error: argument of `%s`
}

struct Table { float values[2000]; };
__global__ void large(Table table, float *x) { *x = table.values[0]; } // error: 8000 bytes
