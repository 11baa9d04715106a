#define X4(x) x x x x
#define X1024(x) X4(X4(X4(X4(X4(x)))))

int deep(int a) { return X1024(~) a; } // error: limit of 1024
