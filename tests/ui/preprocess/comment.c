int one(void) { return 1; }
/* The end is missing. // error: unterminated comment
int two(void) { return 2; }
