//! cooperative_groups/memcpy_async.h
// Cooperative groups: the block, tiles of at most a warp, any lanes of a warp, and the indices of the grid.
//: cooperative_groups
namespace cooperative_groups {}
//: thread_group
namespace cooperative_groups {
struct thread_group {
    // No lanes stand for the whole block.
    unsigned __lanes, __rank, __size;
    void sync() const {
        if (__lanes) __kc_warp_sync(__lanes);
        else __kc_barrier();
    }
    unsigned thread_rank() const { return __rank; }
    unsigned size() const { return __size; }
    unsigned num_threads() const { return __size; }
};
}
//: thread_block this_thread_block
namespace cooperative_groups {
struct thread_block {
    static void sync() { __kc_barrier(); }
    static unsigned thread_rank() { return __kc_rank(); }
    static unsigned size() { return __kc_threads(); }
    static unsigned num_threads() { return __kc_threads(); }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_index() { return blockIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
    operator thread_group() const { return {0, __kc_rank(), __kc_threads()}; }
};
thread_block this_thread_block() { return {}; }
}
//: grid_group this_grid
namespace cooperative_groups {
struct grid_group {
    static void sync() { __kc_grid_barrier(); }
    static bool is_valid() { return true; }
    static unsigned long long block_rank() { return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long thread_rank() { return block_rank() * __kc_threads() + __kc_rank(); }
    static unsigned long long size() { return num_blocks() * __kc_threads(); }
    static unsigned long long num_threads() { return size(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
};
grid_group this_grid() { return {}; }
}
//: thread_block_tile tiled_partition this_thread
namespace cooperative_groups {
unsigned __kc_tile_lanes(unsigned size) { return ~0u >> (32 - size) << (__kc_lane() & -size); }
template <unsigned N, class Parent = void> struct thread_block_tile {
    static_assert(N <= 32 && (N & (N - 1)) == 0, "a tile is a power of two, and at most a warp");
    unsigned __meta_rank, __meta_size;
    template <class Other> operator thread_block_tile<N, Other>() const { return {__meta_rank, __meta_size}; }
    operator thread_group() const { return {__lanes(), thread_rank(), N}; }
    static unsigned __lanes() { return __kc_tile_lanes(N); }
    static void sync() { __kc_warp_sync(__lanes()); }
    static unsigned thread_rank() { return __kc_rank() % N; }
    static constexpr unsigned size() { return N; }
    static constexpr unsigned num_threads() { return N; }
    unsigned meta_group_rank() const { return __meta_rank; }
    unsigned meta_group_size() const { return __meta_size; }
    template <class T> static T shfl(T value, int source) { return __shfl_sync(__lanes(), value, source, N); }
    template <class T> static T shfl_up(T value, unsigned delta) { return __shfl_up_sync(__lanes(), value, delta, N); }
    template <class T> static T shfl_down(T value, unsigned delta) { return __shfl_down_sync(__lanes(), value, delta, N); }
    template <class T> static T shfl_xor(T value, unsigned flip) { return __shfl_xor_sync(__lanes(), value, flip, N); }
    static unsigned ballot(bool vote) { return __kc_warp_ballot(__lanes(), vote) >> (__kc_lane() & -N); }
    static int any(bool vote) { return ballot(vote) != 0; }
    static int all(bool vote) { return ballot(!vote) == 0; }
    template <class T> static unsigned match_any(T value) { return __match_any_sync(__lanes(), value) >> (__kc_lane() & -N); }
    template <class T, class Op> static T __reduce(T value, Op op) {
        for (unsigned flip = N / 2; flip; flip /= 2) value = op(value, shfl_xor(value, flip));
        return value;
    }
    template <class T, class Op> static T __scan(T value, Op op) {
        for (unsigned delta = 1; delta < N; delta *= 2) {
            T below = shfl_up(value, delta);
            if (thread_rank() >= delta) value = op(below, value);
        }
        return value;
    }
};
template <unsigned N, class Group> thread_block_tile<N> tiled_partition(const Group &parent) {
    return {parent.thread_rank() / N, (parent.size() + N - 1) / N};
}
thread_group tiled_partition(thread_group parent, unsigned size) {
    if (!parent.__lanes) return {__kc_tile_lanes(size), parent.__rank % size, size};
    unsigned lanes = __match_any_sync(parent.__lanes, parent.__rank / size);
    return {lanes, parent.__rank % size, __kc_popcount(lanes)};
}
thread_block_tile<1> this_thread() { return {__kc_rank(), __kc_threads()}; }
}
// CUDA may group any threads that happen to run together, so a group of one is always a right answer.
//: coalesced_group coalesced_threads binary_partition labeled_partition
namespace cooperative_groups {
struct coalesced_group {
    unsigned __mask;
    operator thread_group() const { return {__mask, thread_rank(), size()}; }
    unsigned __lanes() const { return __mask; }
    void sync() const { __kc_warp_sync(__mask); }
    unsigned thread_rank() const { return __kc_popcount(__mask & ((1u << __kc_lane()) - 1)); }
    unsigned size() const { return __kc_popcount(__mask); }
    unsigned num_threads() const { return size(); }
    unsigned meta_group_rank() const { return 0; }
    unsigned meta_group_size() const { return 1; }
    template <class T> T shfl(T value, unsigned rank) const {
        unsigned rest = __mask;
        for (rank %= size(); rank; rank--) rest &= rest - 1;
        return __kc_shuffle(__mask, value, __kc_ctz(rest));
    }
    template <class T> T shfl_up(T value, unsigned delta) const { return shfl(value, thread_rank() - (thread_rank() >= delta ? delta : 0)); }
    template <class T> T shfl_down(T value, unsigned delta) const { return shfl(value, thread_rank() + (thread_rank() + delta < size() ? delta : 0)); }
    unsigned ballot(bool vote) const { return __reduce(unsigned(vote) << thread_rank(), [](unsigned a, unsigned b) { return a | b; }); }
    int any(bool vote) const { return __kc_warp_ballot(__mask, vote) != 0; }
    int all(bool vote) const { return __kc_warp_ballot(__mask, !vote) == 0; }
    template <class T, class Op> T __reduce(T value, Op op) const { return __kc_fold_lanes(__mask, __mask, value, op); }
    template <class T, class Op> T __scan(T value, Op op) const { return __kc_fold_lanes(__mask, (2u << __kc_lane()) - 1, value, op); }
};
coalesced_group coalesced_threads() { return {1u << __kc_lane()}; }
template <class Group, class T> coalesced_group labeled_partition(const Group &group, T label) { return {__match_any_sync(group.__lanes(), label)}; }
template <class Group> coalesced_group binary_partition(const Group &group, bool side) {
    unsigned these = __kc_warp_ballot(group.__lanes(), side), those = __kc_warp_ballot(group.__lanes(), !side);
    return {side ? these : those};
}
}
//: sync synchronize wait
namespace cooperative_groups { template <class Group> void $(const Group &group) { group.sync(); } }
//: thread_rank
namespace cooperative_groups { template <class Group> auto thread_rank(const Group &group) { return group.thread_rank(); } }
//: group_size
namespace cooperative_groups { template <class Group> auto group_size(const Group &group) { return group.size(); } }
//: reduce
namespace cooperative_groups { template <class Group, class T, class Op> T reduce(const Group &group, T value, Op op) { return group.__reduce(value, op); } }
//: inclusive_scan exclusive_scan
namespace cooperative_groups { template <class Group, class T> T $(const Group &group, T value) { return $(group, value, plus<T>()); } }
//: inclusive_scan
namespace cooperative_groups { template <class Group, class T, class Op> T inclusive_scan(const Group &group, T value, Op op) { return group.__scan(value, op); } }
//: exclusive_scan
namespace cooperative_groups {
template <class Group, class T, class Op> T exclusive_scan(const Group &group, T value, Op op) {
    T below = group.shfl_up(group.__scan(value, op), 1);
    return group.thread_rank() ? below : T();
}
}
// The copy is made at once, and `wait` is the barrier that publishes it.
//: memcpy_async
namespace cooperative_groups {
template <class Group, class T> void memcpy_async(const Group &group, T *to, const T *from, unsigned long bytes) {
    for (unsigned long i = group.thread_rank(); i < bytes / sizeof(T); i += group.size()) to[i] = from[i];
}
}
//: plus
namespace cooperative_groups { template <class T> struct plus { T operator()(T a, T b) const { return a + b; } }; }
//: less
namespace cooperative_groups { template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } }; }
//: greater
namespace cooperative_groups { template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } }; }
//: bit_and
namespace cooperative_groups { template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } }; }
//: bit_or
namespace cooperative_groups { template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } }; }
//: bit_xor
namespace cooperative_groups { template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } }; }
