// kc: check missing.c => E0900
// kc: run FILE --device cpu => E0901
// kc: run FILE --entry scale factro=2 a=[1,2] --device cpu => E0902
// kc: run FILE --entry scale a=[1,2] --device cpu => E0903
// kc: run FILE --entry scale factor=two a=[1,2] --device cpu => E0904
// kc: run FILE --entry clear a=[1,2] --device cpu => E0905
// kc: run FILE --entry scale n=1000000000000000 factor=2 a=zeros --device cpu => E0842
// kc: run FILE --entry scael --device cpu => E0203
// kc: --explain E9999 => E0906
void scale(long n, float factor, float a[n]) {
    for (long i = 0; i < n; i++) a[i] *= factor;
}

void clear(int h, float a[h][3]) {
    for (int y = 0; y < h; y++) a[y][0] = 0;
}
