static const int table[1L << 33] = {1}; // error: at most 268435456 bytes
static int zeros[1L << 33] = {0};

int sum(int i) { return table[i] + zeros[i]; }
