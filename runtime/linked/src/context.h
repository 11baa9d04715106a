#ifndef KC_CONTEXT_DECLARED
#define KC_CONTEXT_DECLARED

typedef enum kc_status {
    KC_OK,
    KC_FAULT,         /* The program failed as it ran, as by an access out of bounds. */
    KC_DEVICE_ERROR,  /* There is no such device, it lacks something, or it failed. */
    KC_OUT_OF_MEMORY,
    KC_MISUSE         /* The arguments are wrong. */
} kc_status;

/* A device. Threads that share one take turns. */
typedef struct kc_context kc_context;

/* An array that stays on its context's device between calls. */
typedef struct kc_buffer kc_buffer;

/* The message of this thread's last failure, which lasts until its next. */
const char *kc_last_error(void);

/* The device is "auto", "cpu", "vulkan" or "vulkan:N", or null for that of KC_DEVICE. */
kc_status kc_context_open(const char *device, kc_context **context);

/* Destroys its buffers too. */
void kc_context_close(kc_context *context);

/* While this is not 0, a call returns once its work is queued, and a later one may report its fault. */
kc_status kc_context_set_queueing(kc_context *context, int queueing);

/* Finishes all queued work. */
kc_status kc_context_wait(kc_context *context);

/* A new buffer holds zeros. */
kc_status kc_buffer_create(kc_context *context, size_t bytes, kc_buffer **buffer);
kc_status kc_buffer_destroy(kc_context *context, kc_buffer *buffer);
kc_status kc_buffer_write(kc_context *context, kc_buffer *buffer, size_t offset, const void *from, size_t bytes);
kc_status kc_buffer_read(kc_context *context, const kc_buffer *buffer, size_t offset, void *to, size_t bytes);

#endif
