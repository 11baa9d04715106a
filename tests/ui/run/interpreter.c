// kc: run FILE --entry after_free --device interp => E0820
// kc: run FILE --entry native_call --device interp => E0824
// kc: run FILE --entry too_large i=1 --device interp => E0826
// kc: run FILE --entry never n=1 -C opt-level=0 --device interp => E0827
// kc: run FILE --entry aborts --device interp => E0828
// kc: run FILE --entry few_arguments --device interp => E0829
int after_free(void) {
    int *volatile cell = calloc(1, sizeof(int));
    free(cell);
    return *cell;
}

int getpid(void);
int native_call(void) { return getpid(); }

char huge[1L << 46];
void too_large(int i) { huge[i] = 1; }

void never(int n) {
    if (n) __builtin_unreachable();
}

void aborts(void) { abort(); }

void few_arguments(void) { printf("%d\n"); }
