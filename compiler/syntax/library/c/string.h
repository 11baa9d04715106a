//! string.h cstring
void *memcpy(void *, const void *, unsigned long);
void *memmove(void *, const void *, unsigned long);
void *memset(void *, int, unsigned long);
void *memchr(const void *, int, unsigned long);
int memcmp(const void *, const void *, unsigned long);
unsigned long strlen(const char *);
unsigned long strnlen(const char *, unsigned long);
char *strdup(const char *);
char *strndup(const char *, unsigned long);
char *strerror(int);
//: strcpy strcat strtok
char *$(char *, const char *);
//: strncpy strncat
char *$(char *, const char *, unsigned long);
//: strcmp strcoll strcasecmp
int $(const char *, const char *);
//: strncmp strncasecmp
int $(const char *, const char *, unsigned long);
//: strchr strrchr
char *$(const char *, int);
//: strstr strpbrk
char *$(const char *, const char *);
//: strspn strcspn
unsigned long $(const char *, const char *);
