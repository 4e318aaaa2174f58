#include "base/memory.h"

#include "base/arith.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void
no_memory(uint64_t bytes, struct fsimg_error *err)
{
	error_set(err, FSIMG_NO_MEMORY, "out of memory (%" PRIu64 " bytes wanted)", bytes);
}

void *
allocate(uint64_t count, size_t item_bytes, struct fsimg_error *err)
{
	uint64_t bytes = max_u64(mul_capped(count, item_bytes), 1);
	void *memory = bytes < PTRDIFF_MAX ? calloc(1, (size_t)bytes) : NULL;

	if (memory == NULL)
		no_memory(bytes, err);
	return memory;
}

char *
copy_text(const char *text, size_t length, struct fsimg_error *err)
{
	char *copy = allocate(length + 1, 1, err);

	if (copy != NULL)
		memcpy(copy, text, length);
	return copy;
}

void *
allocated(void *memory, struct fsimg_error *err)
{
	if (memory == NULL)
		error_set(err, FSIMG_NO_MEMORY, "out of memory");
	return memory;
}

char *
format_text(struct fsimg_error *err, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);

	int length = vasprintf(&text, format, args);

	va_end(args);
	return allocated(length < 0 ? NULL : text, err);
}

bool
all_zero(const void *bytes, size_t length)
{
	const uint8_t *p = bytes;

	return length == 0 || (p[0] == 0 && memcmp(p, p + 1, length - 1) == 0);
}

bool
copy_options(void *ours, size_t our_bytes, const void *theirs, struct fsimg_error *err)
{
	size_t their_bytes;

	memset(ours, 0, our_bytes);
	if (theirs != NULL) {
		memcpy(&their_bytes, theirs, sizeof(their_bytes));
		if (their_bytes < sizeof(their_bytes))
			return fail(err, FSIMG_INVALID, "the options do not give their size");
		if (their_bytes > our_bytes &&
		    !all_zero((const char *)theirs + our_bytes, their_bytes - our_bytes))
			return fail(err, FSIMG_UNSUPPORTED, "an option needs a newer libfsimg");
		memcpy(ours, theirs, min_u64(our_bytes, their_bytes));
	}
	memcpy(ours, &our_bytes, sizeof(our_bytes));
	return true;
}

bool
vector_grow(
    void *items, size_t *capacity, size_t needed, size_t item_bytes, struct fsimg_error *err)
{
	uint64_t count = max_u64(needed, *capacity + *capacity / 2 + 8);
	uint64_t bytes = mul_capped(count, item_bytes);
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = bytes < PTRDIFF_MAX ? realloc(memory, (size_t)bytes) : NULL;
	if (memory == NULL) {
		no_memory(bytes, err);
		return false;
	}
	memcpy(items, &memory, sizeof(memory));
	*capacity = (size_t)count;
	return true;
}
