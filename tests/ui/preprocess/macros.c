#define TWICE(x, x) x // error: two parameters named `x`
#define QUOTE(x) #y // error: followed by a parameter
#define GLUE(x) x ## // error: either end
#define SIZE 4
#define SIZE 8
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define NEGATE(x) - ## x

int few(int x) { return MAX(x); } // error: takes 2 arguments, but is given 1
int many(int x) { return MAX(x, 1, 2); } // error: takes 2 arguments, but is given 3
int pasted(int x) { return NEGATE(x); } // error: pasting `-` and `x`
