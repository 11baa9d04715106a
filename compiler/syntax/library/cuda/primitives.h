// The operations of the IR that the rest of the library is written with. Lowering knows them by name.
template <class To, class From> To __kc_bitcast(From);
template <class T> T __kc_fma(T, T, T);
template <class T> T __kc_fma_strict(T, T, T);
template <class T> T __kc_compare_exchange(T *, T, T);
template <class T> T __kc_atomic_add(T *, T);
template <class T> T __kc_warp_shuffle(unsigned, T, int);
unsigned __kc_warp_ballot(unsigned, bool);
void __kc_warp_sync(unsigned);
void __kc_barrier();
int __kc_barrier_count(bool);
//: __kc_thread_index_0 __kc_thread_index_1 __kc_thread_index_2 __kc_group_size_0 __kc_group_size_1
//: __kc_group_size_2
unsigned $();
//: __kc_popcount __kc_clz __kc_ctz __kc_bit_reverse __kc_abs __kc_fabs __kc_floor __kc_ceil __kc_trunc __kc_rint
//: __kc_sqrt __kc_inversesqrt __kc_cbrt __kc_exp __kc_exp2 __kc_exp10 __kc_log __kc_log2 __kc_log10 __kc_sin
//: __kc_cos __kc_tanh __kc_erf __kc_erfc
template <class T> T $(T);
//: __kc_fmin __kc_fmax __kc_hypot __kc_copysign __kc_nextafter __kc_fadd_strict __kc_fmul_strict __kc_fdiv_strict
template <class T> T $(T, T);

// The same bytes as another type, which may be a class.
//: __kc_pun
template <class To, class From> To __kc_pun(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
