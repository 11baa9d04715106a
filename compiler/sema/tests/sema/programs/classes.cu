// Constructors, methods, operators, conversions, inheritance and destructors.
#include "check.h"

struct Vec {
    float x = 1, y = 2;
    static constexpr int size = 2;
    static const int later;
    Vec() = default;
    __device__ explicit Vec(float both) : Vec(both, both) {}
    __device__ Vec(float x, float y) : y(y), x(x) {}
    __device__ float &operator[](int i) { return i ? y : x; }
    __device__ float operator[](int i) const { return -(&x)[i]; }
    __device__ Vec operator-() const { return {-x, -y}; }
    __device__ Vec &operator++() { return ++x, *this; }
    __device__ Vec operator++(int) { Vec old = *this; ++y; return old; }
    __device__ float dot(const Vec &other = Vec(1)) const;
    __device__ static Vec unit();
    __device__ explicit operator bool() const { return x || y; }
    __device__ friend Vec operator*(float s, Vec v) { return Vec(s * v.x, s * v.y); }
    std::string describe(std::ostream &out) const;
};
const int Vec::later = 9;
__device__ float Vec::dot(const Vec &other) const { return x * other.x + y * other.y; }
__device__ Vec Vec::unit() { return {1, 0}; }
__device__ bool operator==(Vec a, Vec b) { return a.x == b.x && a.y == b.y; }

TEST(members) {
    Vec a, b(3), c{4, 5}, many[3] = {{7, 8}};
    const Vec &view = c;
    CHECK(a.y == 2 && b.y == 3 && many[0].y == 8 && many[2].x == 1 && a.size == 2 && Vec::later == 9);
    c[1] += 1;
    CHECK(c[1] == 6 && view[1] == -6 && (-c).x == -4 && c.dot() == 10 && c.dot({0, 1}) == 6);
    CHECK((++a)++ == Vec(2, 2) && a.y == 3 && 2 * Vec::unit() == Vec{2, 0} && a && !Vec(0));
    (a = b).x = 0;
    CHECK(a == Vec(0, 3) && (a ? b : c).x == 3);
}

struct Counted {
    int *count, id;
    __device__ Counted(int *count, int id) : count(count), id(id) {}
    __device__ Counted(const Counted &other) : count(other.count), id(other.id + 1) { ++*count; }
    __device__ Counted &operator=(const Counted &other) { return id = -other.id, *this; }
};
struct Holder { int plain; Counted inner[2]; };
struct SelfPointing { int value, *self; __device__ SelfPointing(int v) : value(v), self(&value) {} };
__device__ int by_value(Counted c) { return c.id; }

TEST(copies) {
    int count = 0;
    Counted a = Counted(&count, 1), b = a;
    CHECK(count == 1 && b.id == 2 && by_value(b) == 3 && by_value({&count, 7}) == 7 && count == 2);
    Holder first{5, {a, {&count, 10}}}, second = first;
    CHECK(count == 5 && second.plain == 5 && second.inner[0].id == 3 && second.inner[1].id == 11);
    first = second;
    auto s = SelfPointing(4);
    CHECK(first.inner[1].id == -11 && s.self == &s.value);
}

struct Tag {};
struct Left { int l; __device__ int which() const { return l; } };
struct Right { long r; char c; __device__ Right(long r) : r(r), c('c') {} __device__ long get() const { return r; } };
struct Both : Tag, Left, Right {
    char d;
    __device__ Both(int v) : Left{v}, Right(2 * v), d('d') {}
    __device__ int which() const { return Left::which() + get(); }
};
template <class Derived> struct Twice { __device__ int twice() { return 2 * static_cast<Derived *>(this)->once(); } };
struct Once : Left, Twice<Once> { __device__ int once() { return l; } };
struct Inheriting : Right { using Right::Right; int extra = 4; };
__device__ long take(const Right &r) { return r.r; }
static_assert(sizeof(Both) == 24 && sizeof(Once) == 4 && sizeof(Tag) == 1);

TEST(inheritance) {
    Both both(3), *none = nullptr;
    Right *right = &both, sliced = both;
    CHECK(both.which() == 9 && right->get() == 6 && take(both) == 6 && sliced.c == 'c' && both.d == 'd');
    CHECK(static_cast<Both *>(right) == &both && right == &both && !(Right *)none && take(5) == 5);
    Once once;
    once.l = 4;
    Inheriting heir(7);
    CHECK(once.twice() == 8 && heir.r == 7 && heir.extra == 4);
}

struct Log { int *log, digit; __device__ ~Log() { *log = *log * 10 + digit; } };
__device__ int leave(int *log) {
    Log outer{log, 1};
    for (int i = 0;; i++) {
        Log inner{log, 2 + i};
        if (i == 0) continue;
        return *log;
    }
}

TEST(destructors) {
    int log = 0;
    CHECK(leave(&log) == 2 && log == 231);
}

template <class T> struct Shared {
    __device__ operator T *() { extern __shared__ int memory[]; return (T *)memory; }
    __device__ operator const T *() const { extern __shared__ int memory[]; return (T *)memory; }
};
struct Metres { float v; __device__ operator float() const { return v; } };
struct Handle { Left *p; __device__ Left *operator->() { return p; } };
enum class Kind : char { A = 1, B };
enum Flags { ONE = 1, TWO = 2 };
__device__ Kind operator|(Kind a, Kind b) { return Kind(int(a) | int(b)); }

TEST(conversions) {
    float *memory = Shared<float>();
    Shared<float>()[0] = Metres{2} * 3 + 1;
    Left left{8};
    CHECK(memory[0] == 7 && int(Metres{2.5f}) == 2 && Handle{&left}->which() == 8);
    CHECK(static_cast<int>(Kind::A | Kind::B) == 3 && (ONE | TWO) == 3 && sizeof(Kind) == 1);
    float f = 1;
    union { int word; unsigned char bytes[4]; };
    word = 0x0102;
    CHECK(reinterpret_cast<int &>(f) == 0x3f800000 && (unsigned &)f >> 23 == 127 && bytes[1] == 1);
}

struct Cache {
    mutable int hits = 0;
    __device__ int get() const { return ++hits; }
};

struct Span {
    int *first, *last;
    __device__ int *begin() const { return first; }
    __device__ int *end() const { return last; }
};

TEST(ranges) {
    std::array<int, 3> three = {1, 2, 3};
    std::pair<int, float> pairs[2] = {{1, 0.5f}, std::make_pair(2, 1.5f)};
    float sum = 0;
    for (int v : Span{three.data(), three.data() + 2}) sum += v;
    for (auto &[count, weight] : pairs) sum += count * weight;
    std::swap(three[0], three[2]);
    CHECK(sum == 6.5f && three[0] == 3 && three.size() == 3);
}

TEST(references) {
    int a = 1, b = 2, &r = a;
    (a < b ? a : b) = 5;
    ++++r, (b += 1) *= 2;
    const long &converted = a;
    int &&temporary = a + b;
    a = 0;
    CHECK(converted == 7 && temporary++ == 13 && temporary == 14 && &(a = 1) == &r);
    int values[3] = {1, 2, 3}, sum = 0;
    for (int &v : values) v *= 2;
    for (auto v : values) sum += v;
    for (int v : {10, 20}) sum += v;
    const Cache cache;
    CHECK(sum == 42 && cache.get() == 1 && cache.get() == 2);
}

struct Tally {
    int *count;
    __device__ Tally(int *count) : count(count) { *count += 1; }
    __device__ ~Tally() { *count += 10; }
};
__device__ Tally make_tally(int *count) { return Tally(count); }

struct Moved {
    int trips;
    __device__ Moved(int trips) : trips(trips) {}
    __device__ Moved(const Moved &other) : trips(other.trips + 1) {}
    __device__ Moved(Moved &&other) : trips(other.trips + 100) {}
};
__device__ Moved pass_on(Moved value) { return value; }

TEST(elision_and_moves) {
    int count = 0;
    { Tally a = Tally(&count), b = make_tally(&count); }
    Moved first(0);
    CHECK(count == 22 && pass_on(first).trips == 101);
}

struct Counter {
    int value = 3;
    __device__ int bump_copy() { return [*this]() mutable { return value += 10; }(); }
};
__device__ int apply(int (*f)(int), int v) { return f(v); }

TEST(lambda_objects) {
    Counter counter;
    CHECK(counter.bump_copy() == 13 && counter.value == 3 && apply([](int v) { return v + 1; }, 4) == 5);
}

struct Digits { int items[3]; };
__device__ int *begin(Digits &digits) { return digits.items; }
__device__ int *end(Digits &digits) { return digits.items + 3; }

TEST(conditions_that_declare) {
    int left = 3, sum = 0;
    while (int v = left--) { if (v == 2) continue; sum += v; }
    if (left = 7; left > 5) sum += 10;
    if (int a = 1, b = 2; a < b) sum += 100;
    Digits digits = {1000, 2000, 3000};
    for (int v : digits) sum += v;
    CHECK(sum == 6114);
}
