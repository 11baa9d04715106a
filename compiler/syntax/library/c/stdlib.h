//! stdlib.h cstdlib
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#define alloca(size) __builtin_alloca(size)
void *malloc(unsigned long);
void *calloc(unsigned long, unsigned long);
void *realloc(void *, unsigned long);
void *aligned_alloc(unsigned long, unsigned long);
int posix_memalign(void **, unsigned long, unsigned long);
void free(void *);
void exit(int);
void _Exit(int);
void abort(void);
int atexit(void (*)(void));
char *getenv(const char *);
int system(const char *);
int abs(int);
long labs(long);
long long llabs(long long);
int atoi(const char *);
long atol(const char *);
long long atoll(const char *);
double atof(const char *);
float strtof(const char *, char **);
double strtod(const char *, char **);
long strtol(const char *, char **, int);
long long strtoll(const char *, char **, int);
unsigned long strtoul(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
int rand(void);
int rand_r(unsigned *);
long random(void);
double drand48(void);
void srand(unsigned);
void srandom(unsigned);
void srand48(long);
void qsort(void *, unsigned long, unsigned long, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, unsigned long, unsigned long, int (*)(const void *, const void *));
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
//: div_t
typedef struct { int quot, rem; } div_t;
//: ldiv_t
typedef struct { long quot, rem; } ldiv_t;
//: div
static inline div_t div(int a, int b) { div_t result = {a / b, a % b}; return result; }
//: ldiv
static inline ldiv_t ldiv(long a, long b) { ldiv_t result = {a / b, a % b}; return result; }
