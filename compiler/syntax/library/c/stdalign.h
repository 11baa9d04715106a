//! stdalign.h stdnoreturn.h
#define alignas _Alignas
#define alignof _Alignof
#define noreturn _Noreturn
