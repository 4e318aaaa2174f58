/* Giving a field the value that a text spells. */
#ifndef CODEC_ASSIGN_H
#define CODEC_ASSIGN_H

#include "base/error.h"
#include "codec/record.h"

#define EVERY_ELEMENT SIZE_MAX

struct assignment {
	size_t element; /* of an array, or EVERY_ELEMENT */
	const char *value;
	bool (*parse_time)(const char *text, int64_t *seconds); /* may be NULL */
};

/* Fails with FSIMG_INVALID for a value that the field cannot hold. `raw` is the whole record. */
bool field_assign(const struct field *field, struct encoding how,
    const struct assignment *assignment, uint8_t *raw, struct fsimg_error *err);

#endif
