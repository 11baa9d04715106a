//! cuda/pipeline cuda/barrier cuda_pipeline.h cuda_pipeline_primitives.h
// Asynchronous copies. Each is made at once, which leaves a thread nothing to wait for.
void __pipeline_commit() {}
void __pipeline_wait_prior(unsigned long) {}
//: __pipeline_memcpy_async
template <class T> void __pipeline_memcpy_async(T *to, const void *from, unsigned long bytes, unsigned long zeros = 0) {
    __builtin_memcpy(to, from, bytes - zeros);
    __builtin_memset((char *)to + bytes - zeros, 0, zeros);
}
//: thread_scope thread_scope_system thread_scope_device thread_scope_block thread_scope_thread
namespace cuda { enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread }; }
//: aligned_size_t
namespace cuda {
template <unsigned long Align> struct aligned_size_t {
    unsigned long value;
    constexpr explicit aligned_size_t(unsigned long value) : value(value) {}
    constexpr operator unsigned long() const { return value; }
};
}
//: pipeline make_pipeline pipeline_consumer_wait_prior
namespace cuda {
template <thread_scope Scope> struct pipeline {
    static_assert(Scope == thread_scope_thread, "a pipeline belongs to one thread");
    void producer_acquire() {}
    void producer_commit() {}
    void consumer_wait() {}
    void consumer_release() {}
};
pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <int Prior> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &) {}
}
//: barrier
namespace cuda {
template <thread_scope Scope> struct barrier {
    static_assert(Scope == thread_scope_block, "a barrier belongs to one block");
    friend void init(barrier *, long expected) { __kc_assert(expected == __kc_threads(), "a cuda::barrier counts the whole block"); }
    void arrive_and_wait() { __kc_barrier(); }
};
}
//: memcpy_async
namespace cuda {
template <class T, class Size, class Tracker> void memcpy_async(T *to, const T *from, Size bytes, Tracker &) { __builtin_memcpy(to, from, bytes); }
}
