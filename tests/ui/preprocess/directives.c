#inclde <stdint.h> // error: unknown directive `#inclde`
#include stdint.h // error: expected a header
#define 3 4 // error: name of a macro
#ifdef // error: name of a macro
#endif
#line x // error: line number
#warning check the width
#ifndef WIDTH
#error "define WIDTH" // error: define WIDTH
#endif

int still_checked(void) { return missing; } // error: missing
