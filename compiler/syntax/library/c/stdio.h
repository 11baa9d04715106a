//! stdio.h cstdio
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
typedef struct _IO_FILE FILE;
int fprintf(FILE *, const char *, ...);
int fscanf(FILE *, const char *, ...);
int sprintf(char *, const char *, ...);
int snprintf(char *, unsigned long, const char *, ...);
int sscanf(const char *, const char *, ...);
int vprintf(const char *, __builtin_va_list);
int vfprintf(FILE *, const char *, __builtin_va_list);
int vsprintf(char *, const char *, __builtin_va_list);
int vsnprintf(char *, unsigned long, const char *, __builtin_va_list);
FILE *fopen(const char *, const char *);
FILE *freopen(const char *, const char *, FILE *);
FILE *tmpfile(void);
unsigned long fread(void *, unsigned long, unsigned long, FILE *);
unsigned long fwrite(const void *, unsigned long, unsigned long, FILE *);
char *fgets(char *, int, FILE *);
int fputs(const char *, FILE *);
int fseek(FILE *, long, int);
long ftell(FILE *);
int getchar(void);
int putchar(int);
void perror(const char *);
int rename(const char *, const char *);
void setbuf(FILE *, char *);
int setvbuf(FILE *, char *, int, unsigned long);
//: stdin stdout stderr
extern FILE *$;
//: printf scanf
int $(const char *, ...);
//: puts remove
int $(const char *);
//: fclose fflush feof ferror fgetc getc fileno
int $(FILE *);
//: fputc putc ungetc
int $(int, FILE *);
//: rewind clearerr
void $(FILE *);
