// Overloads, deduction, specialisation, packs, constants and lambdas.
#include <limits>
#include <type_traits>
#include "check.h"

__device__ int pick(int) { return 1; }
__device__ int pick(double) { return 2; }
__device__ int pick(const void *) { return 3; }
__device__ int pick(bool) { return 4; }
template <class T> __device__ int pick(T *, int = 0) { return 5; }
template <class T> __device__ int pick(const T *, int) { return 6; }
template <class T, int N> __device__ int length(T (&)[N]) { return N; }
__device__ int bind(int &) { return 1; }
__device__ int bind(const int &) { return 2; }
__device__ int bind(int &&) { return 3; }
template <class T> __device__ int relay(T &&v) { return bind(std::forward<T>(v)); }
__device__ int early(float v) { return pick(v); }
__device__ int pick(float) { return 7; }
namespace outer::inner { struct Token {}; __device__ int found(Token) { return 8; } }

TEST(overloads) {
    int i = 0, three[3];
    const int c = 0;
    CHECK(pick('a') == 1 && early(1) == 2 && pick(nullptr) == 3 && pick(i < 1) == 4 && pick(&i) == 5);
    CHECK(pick(&c, 0) == 6 && pick(1.0f) == 7 && length(three) == 3 && found(outer::inner::Token()) == 8);
    CHECK(relay(i) == 1 && relay(c) == 2 && relay(1) == 3 && bind(std::move(i)) == 3);
    int (*const chosen)(double) = pick;
    CHECK(chosen(0) == 2);
}

template <int N> struct Factorial { enum { value = N * Factorial<N - 1>::value }; };
template <> struct Factorial<0> { enum { value = 1 }; };
template <class A, class B = A> struct Kind { static constexpr int value = 0; };
template <class A> struct Kind<A, A> { static constexpr int value = 1; };
template <class A> struct Kind<A *, A *> { static constexpr int value = 2; };
template <class A, int N> struct Kind<A[N], int> { static constexpr int value = N; };
template <class T> constexpr T half_of = T(1) / 2;
template <> constexpr int half_of<int> = -1;
template <class T, class = void> struct HasX : std::false_type {};
template <class T> struct HasX<T, std::void_t<decltype(T().x)>> : std::true_type {};
static_assert(Factorial<5>::value == 120 && half_of<float> == 0.5f && half_of<int> == -1);
static_assert(Kind<int, char>::value == 0 && Kind<int>::value == 1 && Kind<int *>::value == 2 && Kind<char[7], int>::value == 7);
static_assert(HasX<float2>::value && !HasX<int>::value && std::is_same_v<std::common_type_t<char, float>, float>);
static_assert(std::numeric_limits<short>::min() == -32768 && std::numeric_limits<unsigned long>::max() == ~0ul);
static_assert(std::numeric_limits<float>::lowest() < -3e38f && std::is_integral_v<const char> && !std::is_pointer<int>());

template <class To, class From> __device__ To convert(From);
template <> __device__ int convert<int, float>(float) { return 1; }
template <> __device__ int convert(char) { return 2; }
template <class To, class From> __device__ To convert(From) { return 3; }
template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> __device__ int sort(T) { return 1; }
template <class T, std::enable_if_t<!std::is_integral<T>::value, int> = 0> __device__ int sort(T) { return 2; }
template <class T, int N> struct Box {
    using Item = T;
    struct Cursor { T *at; };
    T items[N];
    __device__ T last() const;
    template <int I> __device__ T &get() { return items[I]; }
    template <class U> __device__ U as() const;
};
template <class T, int N> __device__ T Box<T, N>::last() const { return items[N - 1]; }
template <> __device__ char Box<char, 1>::last() const { return 'z'; }
template <class U, int M> template <class V> __device__ V Box<U, M>::as() const { return items[0]; }
template <class T> using Two = Box<T, 2>;
template <class T> __device__ typename Two<T>::Item front(Two<T> &box) { return box.template get<0>(); }
template <template <class, int> class C, class T, int N> __device__ int extent(const C<T, N> &) { return N; }
template <int (*F)(int)> __device__ int apply() { return F(0); }
template <bool B> __device__ auto either(std::bool_constant<B>) { if constexpr (B) return 1.5; else return 'c'; }

TEST(instances) {
    CHECK(convert<int>(1.0f) == 1 && convert<int>('a') == 2 && convert<long>('a') == 3 && sort(1) == 1 && sort(1.0) == 2);
    Two<float> box = {1.5f, 2.5f};
    Two<float>::Cursor cursor{box.items};
    CHECK(box.last() == 2.5f && front(box) == 1.5f && box.as<int>() == 1 && extent(box) == 2 && *cursor.at == 1.5f);
    CHECK(Box<char, 1>().last() == 'z' && apply<pick>() == 1 && either(std::true_type()) == 1.5);
}

__device__ int sum() { return 0; }
template <class T, class... Rest> __device__ int sum(T first, Rest... rest) { return first + sum(rest...); }
template <class... T> __device__ int count(T &&...values) { return 100 * sizeof...(T) + sum(2 * values...); }
template <int... N> struct List { __device__ static int second() { int all[] = {N...}; return all[1]; } };
template <class... T> struct Tuple {};
template <class T, class... Rest> struct Tuple<T, Rest...> : Tuple<Rest...> { T head; };
static_assert(sizeof(Tuple<int, int, int>) == 12);

template <class F, size_t... I> __device__ void unroll(F f, std::index_sequence<I...>) { (f(std::integral_constant<int, I>()), ...); }
static_assert(std::is_convertible_v<int, float> && !std::is_convertible<int, float *>::value);

TEST(packs) {
    CHECK(count() == 0 && count(1, 'a', 2l) == 500 && List<4, 5, 6>::second() == 5);
    int digits = 0;
    unroll([&](auto i) { digits = std::plus<int>()(10 * digits, Factorial<i + 1>::value); }, std::make_index_sequence<3>());
    CHECK(digits == 126);
}

constexpr int gcd(int a, int b) { while (b) { int t = a % b; a = b, b = t; } return a; }
struct Squares { int v[8]; constexpr Squares() : v{} { for (int i = 0; i < 8; i++) v[i] = i * i; } };
constexpr int weight(int k) { switch (k) { case 0: return 1; case 1: break; default: return 3; } return 2; }
constexpr Squares squares;
constexpr dim3 shape(4, 2);
const int unannotated = gcd(12, 18);
static_assert(unannotated == 6 && squares.v[7] == 49 && weight(1) == 2 && shape.z == 1);

TEST(constants) {
    constexpr int steps[] = {1, 2, 4};
    const int n = steps[2] * shape.y;
    __shared__ float room[n];
    CHECK(sizeof room == 32 && List<0, gcd(n, 12)>::second() == 4);
}

template <class F> __device__ auto call(F f, int v) -> decltype(f(v)) { return f(v); }
struct Scaler { int by; __device__ int run(int v) { return [=] { return [&] { return v * by; }(); }(); } };

TEST(lambdas) {
    int a = 1, b = 10, row[2] = {3, 4};
    const int n = 2;
    auto mixed = [a, &b](int v) { return b += a * v * n; };
    auto counter = [count = a + 1, row]() mutable { return count++ + row[1]++; };
    auto generic = [&](auto x, const auto &y) { return x * y + a; };
    a = 100;
    CHECK(call(mixed, 2) == 14 && b == 14 && counter() == 6 && counter() == 8 && row[1] == 4);
    CHECK(generic(2, 3) == 106 && generic(0.5f, 3) == 101.5f && Scaler{3}.run(5) == 15);
    auto [first, second] = make_int2(5, 6);
    auto &[x, y] = row;
    y = 9;
    CHECK(first + second == 11 && x == 3 && row[1] == 9);
}

template <class... T> __device__ int folded(T... v) { return (v + ... + 1) * 10 + (... && (v > 0)); }

TEST(folds) { CHECK(folded() == 11 && folded(1, 2) == 41 && folded(3, 0) == 40); }

__device__ int origin() { return 1; }
template <class T> struct Base { __device__ int origin() { return 2; } };
template <class T> struct Dependent : Base<T> { __device__ int get() { return 10 * origin() + this->origin(); } };
template <class T> struct Independent : Base<int> { __device__ int get() { return origin(); } };

TEST(dependent_bases) { CHECK(Dependent<int>().get() == 12 && Independent<int>().get() == 2); }

template <class T, class U = int> struct Interval {
    T low, high;
    __device__ Interval(T low, T high = 9) : low(low), high(high) {}
};

TEST(class_deduction) {
    const Interval a(0.5f, 2.0f);
    Interval b{1}, c = a;
    static_assert(std::is_same_v<decltype(c), Interval<float>> && std::is_const_v<decltype(a)>);
    CHECK(c.low == 0.5f && b.high == 9 && Interval(1.5).low == 1.5 && std::pair(1, 2.5).second == 2.5);
}

enum class Small : unsigned char { A };
static_assert(std::is_enum_v<Small> && std::is_same_v<std::underlying_type_t<Small>, unsigned char>);
static_assert(std::is_base_of_v<Base<int>, Dependent<int>> && !std::is_class_v<int> && std::is_array_v<int[2]>);
static_assert(std::conjunction_v<std::is_lvalue_reference<int &>, std::negation<std::is_rvalue_reference<int>>>);

struct Described {
    using Index = short;
    static constexpr int size = 3;
    int field;
    template <class Stream> void print(Stream &to) && { to << field; }
};

TEST(decltype_qualifier) {
    Described d{4};
    decltype(d)::Index a = decltype(d)::size;
    typename decltype(d)::Index b = d.field;
    CHECK(sizeof a + sizeof b == 4 && a + b == 7 && (decltype(d)::size) - 1 == 2);
}

template <size_t... I> __device__ int sum_of(const int *x, std::index_sequence<I...>) { return (x[I] + ...); }

TEST(pack_through_an_alias) {
    int x[] = {1, 2, 4, 8};
    CHECK(sum_of(x, std::make_index_sequence<3>{}) == 7);
}
