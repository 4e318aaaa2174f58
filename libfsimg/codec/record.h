/*
 * One table describes each on-disk record, with a column for each of its layouts. It decodes
 * into a host struct whose members are all uint64_t, int64_t, arrays of those, or text.
 * Decoding never validates, and encoding leaves alone the bytes that the table does not name.
 */
#ifndef CODEC_RECORD_H
#define CODEC_RECORD_H

#include "base/arith.h"
#include "codec/endian.h"

#include <fsimg/report.h>

#define MAX_LAYOUTS 5

/* Where one layout keeps a field. */
struct place {
	uint16_t offset;
	uint16_t width; /* of one element; 0 if the layout lacks the field */
	bool is_signed;
};

/* A list of these ends with a NULL name. */
struct flag_name {
	uint64_t bit;
	const char *name;
};

struct field {
	const char *name;
	enum fsimg_kind kind;
	const struct flag_name *flags;
	uint16_t host_offset;
	uint16_t host_bytes;
	struct place at[MAX_LAYOUTS];
};

struct record {
	const struct field *fields;
	size_t field_count;
	uint16_t size_bytes[MAX_LAYOUTS];
};

/* A column of a table, and a byte order. */
struct encoding {
	unsigned layout;
	enum byte_order order;
};

/* The cells and rows of a table. Define HOST as the host struct's type around it. */
/* clang-format off */
#define U8(offset)		{(offset), 1, false}
#define U16(offset)		{(offset), 2, false}
#define U32(offset)		{(offset), 4, false}
#define U64(offset)		{(offset), 8, false}
#define I16(offset)		{(offset), 2, true}
#define I32(offset)		{(offset), 4, true}
#define I64(offset)		{(offset), 8, true}
#define CHARS(offset, length)	{(offset), (length), false} /* the host has room for a NUL too */
#define NONE			{0, 0, false}

#define MEMBER(member)		offsetof(HOST, member), sizeof(((HOST *)NULL)->member)
#define FIELD(member, kind, ...)  {#member, FSIMG_##kind, NULL, MEMBER(member), {__VA_ARGS__}}
#define FLAGS(member, names, ...) {#member, FSIMG_FLAGS, (names), MEMBER(member), {__VA_ARGS__}}
#define RECORD(fields, ...)	{(fields), COUNT_OF(fields), {__VA_ARGS__}}
/* clang-format on */

/* 1 unless it is an array of numbers. */
static inline size_t
field_elements(const struct field *field)
{
	return field->kind == FSIMG_TEXT ? 1 : field->host_bytes / sizeof(uint64_t);
}

ALWAYS_INLINE uint64_t
element_get(struct place at, enum byte_order order, const uint8_t *from)
{
	return at.is_signed ? get_signed(from, at.width, order)
			    : get_unsigned(from, at.width, order);
}

/* Fields that the layout lacks decode as 0. */
void record_decode(
    const struct record *record, struct encoding how, const uint8_t *raw, void *host);
void record_encode(
    const struct record *record, struct encoding how, const void *host, uint8_t *raw);

/* NULL if there is none of that name. */
const struct field *record_field(const struct record *record, const char *name);

/* Reports each field as a value. `raw` came from `disk_offset`. */
void record_report(const struct record *record, struct encoding how, const uint8_t *raw,
    uint64_t disk_offset, const struct fsimg_report *report);

/* Reports a number with the names of its bits. */
void report_flags(const struct fsimg_report *report, const char *name,
    const struct flag_name *names, uint64_t flags);

/*
 * For hot records. Called with a constant table and layout, these compile to straight loads and
 * stores, and the table costs nothing.
 */
ALWAYS_INLINE void
field_decode(const struct field *field, unsigned layout, enum byte_order order, const uint8_t *raw,
    void *host)
{
	const struct place at = field->at[layout];
	uint8_t *to = (uint8_t *)host + field->host_offset;

	if (at.width == 0 || field->kind == FSIMG_TEXT) {
		memset(to, 0, field->host_bytes);
		memcpy(to, raw + at.offset, at.width);
		return;
	}
#pragma GCC unroll 12
	for (size_t i = 0; i < field->host_bytes / sizeof(uint64_t); i++) {
		uint64_t value = element_get(at, order, raw + at.offset + i * at.width);

		memcpy(to + i * sizeof(value), &value, sizeof(value));
	}
}

ALWAYS_INLINE void
field_encode(const struct field *field, unsigned layout, enum byte_order order, const void *host,
    uint8_t *raw)
{
	const struct place at = field->at[layout];
	const uint8_t *from = (const uint8_t *)host + field->host_offset;

	if (at.width == 0 || field->kind == FSIMG_TEXT) {
		memcpy(raw + at.offset, from, at.width);
		return;
	}
#pragma GCC unroll 12
	for (size_t i = 0; i < field->host_bytes / sizeof(uint64_t); i++) {
		uint64_t value;

		memcpy(&value, from + i * sizeof(value), sizeof(value));
		put_integer(raw + at.offset + i * at.width, at.width, order, value);
	}
}

ALWAYS_INLINE void
record_decode_unrolled(const struct record *record, unsigned layout, enum byte_order order,
    const uint8_t *raw, void *host)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < record->field_count; i++)
		field_decode(&record->fields[i], layout, order, raw, host);
}

ALWAYS_INLINE void
record_encode_unrolled(const struct record *record, unsigned layout, enum byte_order order,
    const void *host, uint8_t *raw)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < record->field_count; i++)
		field_encode(&record->fields[i], layout, order, host, raw);
}

#endif
