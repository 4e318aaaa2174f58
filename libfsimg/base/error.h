/* Filling in a struct fsimg_error, and talking to the listener. `err` is never NULL. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <fsimg/advice.h>
#include <inttypes.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, (index), (index) + 1)))

PRINTF_LIKE(3)
void error_set(struct fsimg_error *err, enum fsimg_code code, const char *format, ...);

/* For a failed system call: the message ends with the text of errno. */
PRINTF_LIKE(3)
void error_set_errno(struct fsimg_error *err, enum fsimg_code code, const char *format, ...);

/*
 * These two keep the advice. The first puts "CONTEXT: " before the message, and the second text
 * after it.
 */
PRINTF_LIKE(2) void error_prefix(struct fsimg_error *err, const char *format, ...);

PRINTF_LIKE(2) void error_append(struct fsimg_error *err, const char *format, ...);

struct fsimg_advice error_advice(const struct fsimg_error *err);
void error_advise(struct fsimg_error *err, struct fsimg_advice advice);

#define ADVICE(what) ((struct fsimg_advice){.code = (what)})
#define error_set_advising(err, code, what, ...) \
	(error_set(err, code, __VA_ARGS__), error_advise(err, ADVICE(what)))

/* The same as expressions that are false, for `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_within(...) (error_prefix(__VA_ARGS__), false)
#define fail_advising(...) (error_set_advising(__VA_ARGS__), false)

PRINTF_LIKE(3)
void note_advising(
    const struct fsimg_listener *listener, struct fsimg_advice advice, const char *format, ...);
PRINTF_LIKE(2) void note(const struct fsimg_listener *listener, const char *format, ...);

/* Of a text that `note` has passed to a listener. */
struct fsimg_advice note_advice(const char *text);

/* These fail when the listener wants the work stopped. */
bool progress_count(const struct fsimg_listener *listener, const char *task, uint64_t done,
    uint64_t total, struct fsimg_error *err);
bool progress_bytes(const struct fsimg_listener *listener, const char *task, uint64_t done,
    uint64_t total, struct fsimg_error *err);

#endif
