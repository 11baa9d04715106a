#if 1 + // error: expected a value
#elif 2.5 > 1 // error: integers
#elif 1 / (2 - 2) // error: division by zero
#elif sizeof(int) == 4 // error: cannot call `sizeof`
#elif defined(1) // error: name of one macro
#else
#else // error: after `#else`
#endif
#endif // error: has no `#if`

#ifndef GUARD // error: has no `#endif`
int one(void) { return 1; }
