//! omp.h
// OpenMP's queries, as one thread answers them. kc chooses its own threads, which a program cannot see.
int __kc_clock(int, long *) __asm__("clock_gettime");
//: omp_get_thread_num omp_in_parallel omp_get_dynamic
static inline int $(void) { return 0; }
//: omp_get_num_threads omp_get_max_threads omp_get_num_procs
static inline int $(void) { return 1; }
//: omp_set_num_threads omp_set_dynamic
static inline void $(int value) {}
//: omp_get_wtime
static inline double omp_get_wtime(void) {
    long now[2];
    __kc_clock(1 /* CLOCK_MONOTONIC */, now);
    return now[0] + 1e-9 * now[1];
}
