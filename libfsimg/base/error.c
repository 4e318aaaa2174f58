#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The size of an error is fixed for good, so its advice takes the end of its message. */
enum { MESSAGE_BYTES = sizeof((struct fsimg_error){0}.message) - sizeof(struct fsimg_advice) };

/* Of a long context, such as a deep path, this much is kept at each end, so that the cause fits. */
#define CONTEXT_END_BYTES 200

struct note {
	struct fsimg_advice advice;
	char text[2 * MESSAGE_BYTES];
};

struct fsimg_advice
error_advice(const struct fsimg_error *err)
{
	struct fsimg_advice advice;

	memcpy(&advice, err->message + MESSAGE_BYTES, sizeof(advice));
	advice.subject[sizeof(advice.subject) - 1] = '\0';
	return advice;
}

void
error_advise(struct fsimg_error *err, struct fsimg_advice advice)
{
	memcpy(err->message + MESSAGE_BYTES, &advice, sizeof(advice));
}

void
error_set(struct fsimg_error *err, enum fsimg_code code, const char *format, ...)
{
	va_list args;

	err->code = code;
	va_start(args, format);
	vsnprintf(err->message, MESSAGE_BYTES, format, args);
	va_end(args);
	error_advise(err, ADVICE(FSIMG_ADVISE_NOTHING));
}

void
error_append(struct fsimg_error *err, const char *format, ...)
{
	size_t used = strnlen(err->message, MESSAGE_BYTES - 1);
	va_list args;

	va_start(args, format);
	vsnprintf(err->message + used, MESSAGE_BYTES - used, format, args);
	va_end(args);
}

/* Without memory for the context, the cause stands alone. */
__attribute__((format(printf, 2, 0))) static void
add_prefix(struct fsimg_error *err, const char *format, va_list args)
{
	struct fsimg_error cause = *err;
	char *context;
	int length = vasprintf(&context, format, args);

	if (length < 0)
		return;
	if (length <= 2 * CONTEXT_END_BYTES)
		error_set(err, cause.code, "%s: %s", context, cause.message);
	else
		error_set(err, cause.code, "%.*s...%s: %s", CONTEXT_END_BYTES, context,
		    context + length - CONTEXT_END_BYTES, cause.message);
	error_advise(err, error_advice(&cause));
	free(context);
}

void
error_set_errno(struct fsimg_error *err, enum fsimg_code code, const char *format, ...)
{
	va_list args;

	error_set(err, errno == ENOMEM ? FSIMG_NO_MEMORY : code, "%s", strerror(errno));
	va_start(args, format);
	add_prefix(err, format, args);
	va_end(args);
}

void
error_prefix(struct fsimg_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_prefix(err, format, args);
	va_end(args);
}

__attribute__((format(printf, 3, 0))) static void
send_note(const struct fsimg_listener *listener, struct fsimg_advice advice, const char *format,
    va_list args)
{
	struct note sent;

	if (listener->note == NULL)
		return;
	sent.advice = advice;
	vsnprintf(sent.text, sizeof(sent.text), format, args);
	listener->note(listener->context, sent.text);
}

void
note(const struct fsimg_listener *listener, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_note(listener, ADVICE(FSIMG_ADVISE_NOTHING), format, args);
	va_end(args);
}

void
note_advising(
    const struct fsimg_listener *listener, struct fsimg_advice advice, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_note(listener, advice, format, args);
	va_end(args);
}

struct fsimg_advice
note_advice(const char *text)
{
	struct fsimg_advice advice;

	memcpy(&advice, text - offsetof(struct note, text), sizeof(advice));
	return advice;
}

static bool
tell(const struct fsimg_listener *listener, struct fsimg_progress progress, struct fsimg_error *err)
{
	if (listener->progress == NULL || listener->progress(listener->context, &progress))
		return true;
	return fail(err, FSIMG_INTERRUPTED, "interrupted");
}

bool
progress_count(const struct fsimg_listener *listener, const char *task, uint64_t done,
    uint64_t total, struct fsimg_error *err)
{
	return tell(listener, (struct fsimg_progress){task, done, total, false}, err);
}

bool
progress_bytes(const struct fsimg_listener *listener, const char *task, uint64_t done,
    uint64_t total, struct fsimg_error *err)
{
	return tell(listener, (struct fsimg_progress){task, done, total, true}, err);
}
