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
// The System V rules for x86-64. `record` is from `__kc_points_to_record`, and `room` holds a struct's registers.
//: __kc_va_register
static inline char *__kc_va_register(struct __kc_va_list *list, int is_float) {
    return list->registers + (is_float ? (list->floats += 16) - 16 : (list->integers += 8) - 8);
}
//: __kc_va_next
static inline void *__kc_va_next(struct __kc_va_list *list, int is_float, int record, unsigned long size,
                                 unsigned long align, long *room) {
    int kind = record ? record : is_float ? 4 : 2;
    int integers = !!(kind & 2) + !!(kind & 8), floats = !!(kind & 4) + !!(kind & 16);
    if (kind == 1 || list->integers + 8 * integers > 48 || list->floats + 16 * floats > 176) {
        char *place = list->stack + (align > 8 ? -(unsigned long)list->stack & (align - 1) : 0);
        list->stack = place + (size + 7) / 8 * 8;
        return place;
    }
    if (!record) return __kc_va_register(list, is_float);
    room[0] = *(long *)__kc_va_register(list, kind & 4);
    if (kind & 24) room[1] = *(long *)__kc_va_register(list, kind & 16);
    return room;
}
