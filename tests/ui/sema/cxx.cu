__device__ int pick(float) { return 1; }
__device__ int pick(long) { return 2; }
__device__ void forbidden(double) = delete;
template <class T> __device__ T larger(T a, T b) { return a < b ? b : a; }
template <class T, int N> struct Pack { T items[N]; };
struct Cell { int value; __device__ static int get() { return value; } }; // error: needs an object

template <class T> __device__ T remainder_of(T a) {
    return a % 2; // error: needs integers
}

__global__ void kernel(int *out) {
    pick(1); // error: ambiguous
    larger(1, 2.0f); // error: no function matches the call `larger\(int, float\)`
    pick(out); // error: no function matches
    forbidden(1); // error: deleted
    Pack<int> short_of_one; // error: parameter `N` is missing
    Pack<4, int> swapped; // error: needs a type
    [] { return *out; }(); // error: `out` is not captured
    int &nothing = 1; // error: expected `int &`
    Cell::get(), remainder_of(1.0f);
}

void report(int value) { std::cout << value; }

__global__ int counting(int *out) { // error: must return `void`
    kernel(out); // error: is a kernel
    report(*out); // error: host function `report`
    return 0;
}
