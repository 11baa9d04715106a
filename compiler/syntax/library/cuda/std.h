//! array functional cuda/std/array cuda/std/utility cuda/std/cmath cuda/std/functional
// The parts of C++'s library that kernels use. `std::` also reaches all that C's library declares.
//: std
namespace std {}
//: cuda
namespace cuda { namespace std = ::std; }
//: nullptr_t
typedef decltype(nullptr) nullptr_t;
//: integral_constant bool_constant true_type false_type
namespace std {
template <class T, T V> struct integral_constant {
    static constexpr T value = V;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;
}
//: is_same
namespace std {
template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
}
//: enable_if
namespace std {
template <bool B, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
}
//: conditional
namespace std {
template <bool B, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
}
//: remove_const
namespace std {
template <class T> struct remove_const { using type = T; };
template <class T> struct remove_const<const T> { using type = T; };
}
//: remove_volatile
namespace std {
template <class T> struct remove_volatile { using type = T; };
template <class T> struct remove_volatile<volatile T> { using type = T; };
}
//: remove_cv
namespace std { template <class T> struct remove_cv : remove_const<typename remove_volatile<T>::type> {}; }
//: remove_reference
namespace std {
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T &> { using type = T; };
template <class T> struct remove_reference<T &&> { using type = T; };
}
//: remove_cvref
namespace std { template <class T> struct remove_cvref : remove_cv<typename remove_reference<T>::type> {}; }
//: remove_pointer
namespace std {
template <class T> struct remove_pointer { using type = T; };
template <class T> struct remove_pointer<T *> { using type = T; };
template <class T> struct remove_pointer<T *const> { using type = T; };
}
//: declval
namespace std { template <class T> T &&declval(); }
//: decay
namespace std {
template <class T> T __kc_decayed(T);
template <class T> struct decay { using type = decltype(__kc_decayed(declval<T>())); };
}
//: common_type
namespace std {
template <class T, class... Rest> struct common_type : decay<T> {};
template <class A, class B, class... Rest> struct common_type<A, B, Rest...> : common_type<decltype(true ? declval<A>() : declval<B>()), Rest...> {};
}
//: make_unsigned make_signed
namespace std {
template <int Size, bool Signed> struct __kc_integer { using type = typename conditional<Signed, long, unsigned long>::type; };
template <bool Signed> struct __kc_integer<1, Signed> : conditional<Signed, signed char, unsigned char> {};
template <bool Signed> struct __kc_integer<2, Signed> : conditional<Signed, short, unsigned short> {};
template <bool Signed> struct __kc_integer<4, Signed> : conditional<Signed, int, unsigned> {};
template <class T> struct make_unsigned : __kc_integer<sizeof(T), false> {};
template <class T> struct make_signed : __kc_integer<sizeof(T), true> {};
template <> struct make_unsigned<long long> { using type = unsigned long long; };
template <> struct make_unsigned<unsigned long long> { using type = unsigned long long; };
template <> struct make_signed<long long> { using type = long long; };
template <> struct make_signed<unsigned long long> { using type = long long; };
}
//: __kc_is_among
namespace std {
template <class T, class... List> struct __kc_is_among : false_type {};
template <class T, class First, class... Rest> struct __kc_is_among<T, First, Rest...>
    : bool_constant<is_same<const volatile T, const volatile First>::value || __kc_is_among<T, Rest...>::value> {};
}
//: is_void
namespace std { template <class T> struct is_void : __kc_is_among<T, void> {}; }
//: is_floating_point
namespace std { template <class T> struct is_floating_point : __kc_is_among<T, float, double, long double> {}; }
//: is_unsigned
namespace std { template <class T> struct is_unsigned : __kc_is_among<T, bool, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long> {}; }
//: is_signed
namespace std { template <class T> struct is_signed : __kc_is_among<T, char, signed char, short, int, long, long long, float, double, long double> {}; }
//: is_arithmetic
namespace std { template <class T> struct is_arithmetic : bool_constant<is_signed<T>::value || is_unsigned<T>::value> {}; }
//: is_integral
namespace std { template <class T> struct is_integral : bool_constant<is_arithmetic<T>::value && !is_floating_point<T>::value> {}; }
//: is_const
namespace std { template <class T> struct is_const : bool_constant<!is_same<T, typename remove_const<T>::type>::value> {}; }
//: is_pointer
namespace std { template <class T> struct is_pointer : bool_constant<!is_same<T, typename remove_pointer<T>::type>::value> {}; }
//: is_reference
namespace std { template <class T> struct is_reference : bool_constant<!is_same<T, typename remove_reference<T>::type>::value> {}; }
//: is_convertible
namespace std {
template <class To> true_type __kc_takes(To);
template <class To> false_type __kc_takes(...);
template <class From, class To> struct is_convertible : decltype(__kc_takes<To>(declval<From>())) {};
}
//: integer_sequence index_sequence make_index_sequence make_integer_sequence
namespace std {
template <class T, T... I> struct integer_sequence { static constexpr unsigned long size() { return sizeof...(I); } };
template <class T, unsigned long N, T... I> struct __kc_count_up : __kc_count_up<T, N - 1, N - 1, I...> {};
template <class T, T... I> struct __kc_count_up<T, 0, I...> { using type = integer_sequence<T, I...>; };
template <unsigned long... I> using index_sequence = integer_sequence<unsigned long, I...>;
template <class T, T N> using make_integer_sequence = typename __kc_count_up<T, N>::type;
template <unsigned long N> using make_index_sequence = make_integer_sequence<unsigned long, N>;
}
//: void_t
namespace std { template <class... T> using void_t = void; }
//: is_array
namespace std { template <class T> struct is_array : bool_constant<!is_same<T, typename remove_extent<T>::type>::value> {}; }
//: remove_extent
namespace std {
template <class T> struct remove_extent { using type = T; };
template <class T, unsigned long N> struct remove_extent<T[N]> { using type = T; };
}
//: is_lvalue_reference
namespace std { template <class T> struct is_lvalue_reference : is_same<T, T &> {}; }
//: is_rvalue_reference
namespace std { template <class T> struct is_rvalue_reference : is_same<T, typename remove_reference<T>::type &&> {}; }
//: __kc_is_of_class
namespace std { template <class T, int N> struct __kc_is_of_class : bool_constant<__builtin_classify_type(*(typename remove_reference<T>::type *)0) == N && !is_reference<T>::value> {}; }
//: is_enum
namespace std { template <class T> struct is_enum : __kc_is_of_class<T, 3> {}; }
//: is_class
namespace std { template <class T> struct is_class : __kc_is_of_class<T, 12> {}; }
//: is_union
namespace std { template <class T> struct is_union : __kc_is_of_class<T, 13> {}; }
//: is_base_of
namespace std { template <class Base, class T> struct is_base_of : bool_constant<is_class<Base>::value && is_convertible<T *, const volatile Base *>::value> {}; }
//: underlying_type
namespace std { template <class T> struct underlying_type : conditional<(T(-1) < T(0)), make_signed<T>, make_unsigned<T>>::type {}; }
//: add_const
namespace std { template <class T> struct add_const { using type = const T; }; }
//: add_pointer
namespace std { template <class T> struct add_pointer { using type = typename remove_reference<T>::type *; }; }
//: conjunction
namespace std { template <class... T> struct conjunction : bool_constant<(bool(T::value) && ...)> {}; }
//: disjunction
namespace std { template <class... T> struct disjunction : bool_constant<(bool(T::value) || ...)> {}; }
//: negation
namespace std { template <class T> struct negation : bool_constant<!T::value> {}; }
//: is_same_v is_convertible_v is_void_v is_floating_point_v is_unsigned_v is_signed_v is_arithmetic_v is_integral_v
//: is_const_v is_pointer_v is_reference_v is_lvalue_reference_v is_rvalue_reference_v is_array_v is_enum_v is_class_v
//: is_union_v is_base_of_v conjunction_v disjunction_v negation_v
namespace std { template <class... T> constexpr bool $ = $--<T...>::value; }
//: enable_if_t
namespace std { template <bool B, class T = void> using $ = typename enable_if<B, T>::type; }
//: conditional_t
namespace std { template <bool B, class T, class F> using $ = typename conditional<B, T, F>::type; }
//: common_type_t remove_const_t remove_volatile_t remove_cv_t remove_reference_t remove_cvref_t remove_pointer_t decay_t
//: make_unsigned_t make_signed_t remove_extent_t underlying_type_t add_const_t add_pointer_t
namespace std { template <class T, class... Rest> using $ = typename $--<T, Rest...>::type; }

//: numeric_limits
namespace std {
template <class T> struct numeric_limits {
    static_assert(T(0.5) == T(0) || T(2) == T(1), "`numeric_limits` knows integers, `float` and `double`");
    static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_signed = T(-1) < T(0);
    static constexpr bool has_infinity = false, has_quiet_NaN = false;
    static constexpr int radix = 2, digits = T(2) == T(1) ? 1 : 8 * sizeof(T) - is_signed, digits10 = digits * 30103 / 100000;
    static constexpr T min() { return is_signed ? T(1ull << (digits & 63)) : T(0); }
    static constexpr T max() { return T(~0ull >> (64 - digits)); }
    static constexpr T lowest() { return min(); }
    static constexpr T epsilon() { return 0; }
    static constexpr T infinity() { return 0; }
    static constexpr T quiet_NaN() { return 0; }
};
template <class T> struct __kc_float_limits {
    static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true;
    static constexpr bool has_infinity = true, has_quiet_NaN = true, is_iec559 = true, __wide = sizeof(T) == 8;
    static constexpr int radix = 2, digits = __wide ? 53 : 24, digits10 = __wide ? 15 : 6, max_digits10 = __wide ? 17 : 9;
    static constexpr int min_exponent = __wide ? -1021 : -125, max_exponent = __wide ? 1024 : 128;
    static constexpr T min() { return T(__wide ? 0x1p-1022 : 0x1p-126); }
    static constexpr T max() { return T(__wide ? 0x1.fffffffffffffp1023 : 0x1.fffffep127); }
    static constexpr T lowest() { return -max(); }
    static constexpr T epsilon() { return T(__wide ? 0x1p-52 : 0x1p-23); }
    static constexpr T denorm_min() { return T(__wide ? 0x1p-1074 : 0x1p-149); }
    static constexpr T round_error() { return T(0.5); }
    static constexpr T infinity() { return T(1e999); }
    static constexpr T quiet_NaN() { return T(0.0 / 0.0); }
};
template <> struct numeric_limits<float> : __kc_float_limits<float> {};
template <> struct numeric_limits<double> : __kc_float_limits<double> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
}
//: min
namespace std { template <class T> constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; } }
//: max
namespace std { template <class T> constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; } }
//: clamp
namespace std { template <class T> constexpr const T &clamp(const T &x, const T &low, const T &high) { return x < low ? low : high < x ? high : x; } }
//: swap
namespace std { template <class T> void swap(T &a, T &b) { T first = move(a); a = move(b), b = move(first); } }
//: move
namespace std { template <class T> typename remove_reference<T>::type &&move(T &&x) { return static_cast<typename remove_reference<T>::type &&>(x); } }
//: forward
namespace std { template <class T> T &&forward(typename remove_reference<T>::type &x) { return static_cast<T &&>(x); } }
//: pair make_pair
namespace std {
template <class A, class B> struct pair {
    A first;
    B second;
    constexpr pair() : first(), second() {}
    constexpr pair(const A &first, const B &second) : first(first), second(second) {}
};
template <class A, class B> pair<A, B> make_pair(A a, B b) { return {a, b}; }
}
//: array
namespace std {
template <class T, unsigned long N> struct array {
    T __items[N];
    using value_type = T;
    static constexpr unsigned long size() { return N; }
    constexpr T &operator[](unsigned long i) { return __items[i]; }
    constexpr const T &operator[](unsigned long i) const { return __items[i]; }
    T *data() { return __items; }
    T *begin() { return __items; }
    T *end() { return __items + N; }
    const T *data() const { return __items; }
    const T *begin() const { return __items; }
    const T *end() const { return __items + N; }
    void fill(const T &value) { for (T &item : __items) item = value; }
};
}
//: plus
namespace std { template <class T> struct plus { constexpr T operator()(const T &a, const T &b) const { return a + b; } }; }
//: minus
namespace std { template <class T> struct minus { constexpr T operator()(const T &a, const T &b) const { return a - b; } }; }
//: multiplies
namespace std { template <class T> struct multiplies { constexpr T operator()(const T &a, const T &b) const { return a * b; } }; }
//: less
namespace std { template <class T> struct less { constexpr bool operator()(const T &a, const T &b) const { return a < b; } }; }
//: greater
namespace std { template <class T> struct greater { constexpr bool operator()(const T &a, const T &b) const { return a > b; } }; }
