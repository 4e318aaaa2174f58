#include "base/last_path.h"

#include <string.h>

/* Without the slashes and "." that it may end in. */
static size_t
named_length(const char *path)
{
	size_t end = strlen(path);

	while (end > 0 &&
	    (path[end - 1] == '/' || (path[end - 1] == '.' && (end == 1 || path[end - 2] == '/'))))
		end--;
	return end;
}

static size_t
length_of(const struct last_path *last, size_t steps)
{
	return steps == 0 ? 0 : last->steps.items[steps - 1].length;
}

/* A binary search, whose first guess is all of them. */
const struct path_step *
last_path_find(const struct last_path *last, const char *path)
{
	size_t end = named_length(path), shared = 0, most = last->steps.count;

	for (size_t guess = most; shared < most; guess = most - (most - shared) / 2) {
		size_t from = length_of(last, shared), to = length_of(last, guess);

		if (to < end && memcmp(path + from, last->text.items + from, to - from) == 0)
			shared = guess;
		else
			most = guess - 1;
	}
	return shared == 0 ? NULL : &last->steps.items[shared - 1];
}

void
last_path_cut(struct last_path *last, const struct path_step *step)
{
	last->steps.count = step == NULL ? 0 : (size_t)(step - last->steps.items) + 1;
	last->text.count = length_of(last, last->steps.count);
}

void
last_path_add(struct last_path *last, const char *path, struct path_step step)
{
	size_t known = last->text.count;
	struct fsimg_error ignored;

	if (step.length <= known || !vector_reserve(&last->text, step.length - known, &ignored) ||
	    !vector_push(&last->steps, step, &ignored))
		return;
	memcpy(last->text.items + known, path + known, step.length - known);
	last->text.count = step.length;
}

void
last_path_free(struct last_path *last)
{
	free(last->text.items);
	free(last->steps.items);
}
