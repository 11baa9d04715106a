//! stdarg.h cstdarg
#define va_start(list, ...) __kc_va_start(list)
#define va_arg(list, type) __builtin_va_arg(list, type)
#define va_copy(to, from) ((void)(*(to) = *(from)))
#define va_end(list) ((void)(list))
#define __GNUC_VA_LIST 1
//: __kc_va_list
struct __kc_va_list { unsigned integers, floats; char *stack, *registers; };
//: va_list __builtin_va_list __gnuc_va_list
typedef struct __kc_va_list $[1];
//: __kc_va_start
void __kc_va_start(struct __kc_va_list *);
// The System V rules for x86-64. A struct is passed as the address of a copy.
//: __kc_va_next
static inline void *__kc_va_next(struct __kc_va_list *list, int is_float, int is_struct) {
    char *place;
    if (is_float && list->floats < 176) place = list->registers + list->floats, list->floats += 16;
    else if (!is_float && list->integers < 48) place = list->registers + list->integers, list->integers += 8;
    else place = list->stack, list->stack += 8;
    return is_struct ? *(void **)place : place;
}
