// Where a thread is, and how it meets the others of its block and its warp.
void __syncthreads() asm("__kc_barrier");
int __syncthreads_count(bool) asm("__kc_barrier_count");
int __syncthreads_or(bool vote) { return __kc_barrier_count(vote) != 0; }
int __syncthreads_and(bool vote) { return __kc_barrier_count(!vote) == 0; }
void __syncwarp(unsigned mask = ~0u) asm("__kc_warp_sync");
void __threadfence_block() asm("__kc_fence_group");
void __threadfence() asm("__kc_fence_device");
void __threadfence_system() asm("__kc_fence_device");
void __nanosleep(unsigned) {}
typedef long clock_t;
long clock() { return __kc_cycle_counter(); }
long long clock64() { return __kc_cycle_counter(); }
void __trap() { __kc_assert(false, "__trap()"); }
unsigned __kc_rank() { return (__kc_thread_index_2() * __kc_group_size_1() + __kc_thread_index_1()) * __kc_group_size_0() + __kc_thread_index_0(); }
unsigned __kc_threads() { return __kc_group_size_0() * __kc_group_size_1() * __kc_group_size_2(); }
int __kc_lane() { return __kc_rank() & 31; }
unsigned __activemask() { return __kc_warp_ballot(0, true); }
unsigned __ballot_sync(unsigned, bool) asm("__kc_warp_ballot");
int __any_sync(unsigned mask, bool vote) { return __kc_warp_ballot(mask, vote) != 0; }
int __all_sync(unsigned mask, bool vote) { return __kc_warp_ballot(mask, !vote) == 0; }
int __uni_sync(unsigned mask, bool vote) { return !__kc_warp_ballot(mask, vote) | !__kc_warp_ballot(mask, !vote); }
unsigned __ballot(bool vote) { return __kc_warp_ballot(0, vote); }
int __any(bool vote) { return __kc_warp_ballot(0, vote) != 0; }
int __all(bool vote) { return __kc_warp_ballot(0, !vote) == 0; }
//: warpSize
const int warpSize = 32;

// The value that another lane offers. What is not one register travels a word at a time.
//: __kc_shuffle
int __kc_shuffle(unsigned, int, int) asm("__kc_warp_shuffle");
unsigned __kc_shuffle(unsigned, unsigned, int) asm("__kc_warp_shuffle");
float __kc_shuffle(unsigned, float, int) asm("__kc_warp_shuffle");
template <class T> T __kc_shuffle(unsigned mask, T value, int lane) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    __kc_shuffle_words<(sizeof(T) + 3) / 4>(mask, words, lane);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}
//: __kc_shuffle_words
template <int N> void __kc_shuffle_words(unsigned mask, unsigned *words, int lane) {
    *words = __kc_warp_shuffle(mask, *words, lane);
    if constexpr (N > 1) __kc_shuffle_words<N - 1>(mask, words + 1, lane);
}
//: __shfl_sync
template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return __kc_shuffle(mask, value, __kc_lane() & -width | source & (width - 1));
}
//: __shfl_up_sync
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    int lane = __kc_lane();
    return __kc_shuffle(mask, value, (lane & (width - 1)) >= delta ? lane - delta : lane);
}
//: __shfl_down_sync
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    int lane = __kc_lane();
    return __kc_shuffle(mask, value, (lane & (width - 1)) + delta < width ? lane + delta : lane);
}
// A lane may read from an earlier part of the warp, but not from a later one.
//: __shfl_xor_sync
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    int lane = __kc_lane(), source = lane ^ flip & 31;
    return __kc_shuffle(mask, value, width == 32 || source <= (lane | (width - 1)) ? source : lane);
}
//: __shfl __shfl_up __shfl_down __shfl_xor
template <class T> T $(T value, int which, int width = 32) { return $_sync(~0u, value, which, width); }

// Combines the values of the lanes of `mask` that are also in `chosen`, in order of lane.
//: __kc_fold_lanes
template <class T, class Op> T __kc_fold_lanes(unsigned mask, unsigned chosen, T value, Op op) {
    T result = value;
    bool is_first = true;
    for (unsigned rest = __kc_warp_ballot(mask, true); rest; rest &= rest - 1) {
        int lane = __kc_ctz(rest);
        T other = __kc_shuffle(mask, value, lane);
        if (chosen >> lane & 1) result = is_first ? other : T(op(result, other)), is_first = false;
    }
    return result;
}
//: __reduce_add_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return a + b; }); }
//: __reduce_min_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return b < a ? b : a; }); }
//: __reduce_max_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return a < b ? b : a; }); }
//: __reduce_and_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return a & b; }); }
//: __reduce_or_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return a | b; }); }
//: __reduce_xor_sync
template <class T> T $(unsigned mask, T value) { return __kc_fold_lanes(mask, mask, value, [](T a, T b) { return a ^ b; }); }
//: __match_any_sync
template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    unsigned peers = 0;
    for (unsigned rest = __kc_warp_ballot(mask, true); rest;) {
        bool is_same = __kc_shuffle(mask, bits, __kc_ctz(rest)) == bits;
        unsigned same = __kc_warp_ballot(mask, is_same);
        peers = is_same ? same : peers, rest &= ~same;
    }
    return peers;
}
//: __match_all_sync
template <class T> unsigned __match_all_sync(unsigned mask, T value, int *agree) {
    *agree = __match_any_sync(mask, value) == __kc_warp_ballot(mask, true);
    return *agree ? mask : 0;
}

// Hints about caches mean nothing here.
//: __ldg __ldca __ldcg __ldcs __ldlu
template <class T> T $(const T *at) { return *at; }
//: __ldcv
template <class T> T __ldcv(const T *at) { return *(const volatile T *)at; }
//: __stwb __stcg __stcs __stwt
template <class T> void $(T *at, decltype(T(*at)) value) { *at = value; }
