// Each program returns, or leaves in `*failed`, the line of its first check that does not hold.
#ifdef __CUDACC__
#define CHECK(...) do { if (!(__VA_ARGS__)) atomicCAS(failed, 0, __LINE__); } while (0)
#define TEST(name) extern "C" __global__ void name(int *failed)
#else
#define CHECK(...) do { if (!(__VA_ARGS__)) return __LINE__; } while (0)
#define TEST(name) int name(void)
#endif
