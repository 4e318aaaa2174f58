/* The library's advice, in the words of this program's commands. */
#ifndef OUTPUT_ADVICE_H
#define OUTPUT_ADVICE_H

#include <fsimg/file.h>

struct advised_text {
	char text[2400];
};

/* A message of the library, followed by what to do about it. */
struct advised_text with_advice(const char *message, struct fsimg_advice advice);

static inline struct advised_text
error_text(const struct fsimg_error *err)
{
	return with_advice(err->message, fsimg_error_advice(err));
}

/* Only for the text that a listener is given. */
static inline struct advised_text
note_text(const char *text)
{
	return with_advice(text, fsimg_note_advice(text));
}

static inline struct advised_text
loss_text(const struct fsimg_loss *loss)
{
	return with_advice(loss->reason, loss->advice);
}

/* The `note` of a listener whose context is a file's name: says it on standard error. */
void say_note(void *name, const char *text);

#endif
