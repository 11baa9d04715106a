// The functions that shading languages add to C's. Operands of mixed types take their common type.
//: min
int min(int, int) __asm__("__kc_smin");
long min(long, long) __asm__("__kc_smin");
long long min(long long, long long) __asm__("__kc_smin");
unsigned min(unsigned, unsigned) __asm__("__kc_umin");
unsigned long min(unsigned long, unsigned long) __asm__("__kc_umin");
unsigned long long min(unsigned long long, unsigned long long) __asm__("__kc_umin");
float min(float, float) __asm__("fminf");
double min(double, double) __asm__("fmin");
//: max
int max(int, int) __asm__("__kc_smax");
long max(long, long) __asm__("__kc_smax");
long long max(long long, long long) __asm__("__kc_smax");
unsigned max(unsigned, unsigned) __asm__("__kc_umax");
unsigned long max(unsigned long, unsigned long) __asm__("__kc_umax");
unsigned long long max(unsigned long long, unsigned long long) __asm__("__kc_umax");
float max(float, float) __asm__("fmaxf");
double max(double, double) __asm__("fmax");
//: clamp
static inline int clamp(int x, int low, int high) { return x = x < low ? low : x, x > high ? high : x; }
static inline long clamp(long x, long low, long high) { return x = x < low ? low : x, x > high ? high : x; }
static inline long long clamp(long long x, long long low, long long high) { return x = x < low ? low : x, x > high ? high : x; }
static inline unsigned clamp(unsigned x, unsigned low, unsigned high) { return x = x < low ? low : x, x > high ? high : x; }
static inline unsigned long clamp(unsigned long x, unsigned long low, unsigned long high) { return x = x < low ? low : x, x > high ? high : x; }
static inline unsigned long long clamp(unsigned long long x, unsigned long long low, unsigned long long high) { return x = x < low ? low : x, x > high ? high : x; }
static inline float clamp(float x, float low, float high) { return __builtin_fminf(__builtin_fmaxf(x, low), high); }
static inline double clamp(double x, double low, double high) { return __builtin_fmin(__builtin_fmax(x, low), high); }
//: sign
static inline int sign(int x) { return (x > 0) - (x < 0); }
static inline long sign(long x) { return (x > 0) - (x < 0); }
static inline float sign(float x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
static inline double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
// Unlike `%` and `fmod`, its result has the sign of the divisor.
//: mod
static inline int mod(int x, int y) { return x %= y, x && (x ^ y) < 0 ? x + y : x; }
static inline long mod(long x, long y) { return x %= y, x && (x ^ y) < 0 ? x + y : x; }
static inline unsigned mod(unsigned x, unsigned y) { return x % y; }
static inline unsigned long mod(unsigned long x, unsigned long y) { return x % y; }
static inline float mod(float x, float y) { return x - y * __builtin_floorf(x / y); }
static inline double mod(double x, double y) { return x - y * __builtin_floor(x / y); }
//: mix
static inline float mix(float x, float y, float share) { return x * (1 - share) + y * share; }
static inline double mix(double x, double y, double share) { return x * (1 - share) + y * share; }
//: fract
static inline float fract(float x) { return x - __builtin_floorf(x); }
static inline double fract(double x) { return x - __builtin_floor(x); }
//: degrees
static inline float degrees(float x) { return x * 57.295779513082320877f; }
static inline double degrees(double x) { return x * 57.295779513082320877; }
//: radians
static inline float radians(float x) { return x * 0.017453292519943295769f; }
static inline double radians(double x) { return x * 0.017453292519943295769; }
//: inversesqrt
float inversesqrt(float) __asm__("__kc_inversesqrt");
double inversesqrt(double) __asm__("__kc_inversesqrt");
