#include "codec/record.h"

#include <stdio.h>

#define MAX_ELEMENTS 32 /* in one field */

void
record_decode(const struct record *record, struct encoding how, const uint8_t *raw, void *host)
{
	for (size_t i = 0; i < record->field_count; i++)
		field_decode(&record->fields[i], how.layout, how.order, raw, host);
}

void
record_encode(const struct record *record, struct encoding how, const void *host, uint8_t *raw)
{
	for (size_t i = 0; i < record->field_count; i++)
		field_encode(&record->fields[i], how.layout, how.order, host, raw);
}

const struct field *
record_field(const struct record *record, const char *name)
{
	for (size_t i = 0; i < record->field_count; i++) {
		if (strcmp(record->fields[i].name, name) == 0)
			return &record->fields[i];
	}
	return NULL;
}

static void
report_named_bits(
    const struct fsimg_report *report, struct fsimg_value value, const struct flag_name *names)
{
	char text[256] = "";

	for (; names->name != NULL; names++) {
		size_t used = strlen(text);

		if ((value.number & names->bit) != 0)
			snprintf(text + used, sizeof(text) - used, "%s%s", used > 0 ? "," : "",
			    names->name);
	}
	value.text = text;
	value.length = strlen(text);
	report->value(report->context, &value);
}

void
report_flags(const struct fsimg_report *report, const char *name, const struct flag_name *names,
    uint64_t flags)
{
	report_named_bits(report,
	    (struct fsimg_value){.name = name, .kind = FSIMG_FLAGS, .number = flags}, names);
}

static void
field_report(const struct field *field, struct encoding how, const uint8_t *raw,
    uint64_t disk_offset, const struct fsimg_report *report)
{
	const struct place at = field->at[how.layout];
	uint64_t numbers[MAX_ELEMENTS] = {0};
	size_t count = min_u64(field_elements(field), MAX_ELEMENTS);
	struct fsimg_value value = {.name = field->name,
	    .kind = field->kind,
	    .disk_offset = disk_offset + at.offset,
	    .disk_bytes = at.width};

	if (field->kind == FSIMG_TEXT) {
		value.text = (const char *)raw + at.offset;
		value.length = strnlen(value.text, at.width);
		report->value(report->context, &value);
		return;
	}
	for (size_t i = 0; i < count; i++)
		numbers[i] = element_get(at, how.order, raw + at.offset + i * at.width);
	value.number = numbers[0];
	if (count > 1) {
		value.numbers = numbers;
		value.length = count;
		value.disk_bytes *= count;
	}
	if (field->flags != NULL)
		report_named_bits(report, value, field->flags);
	else
		report->value(report->context, &value);
}

void
record_report(const struct record *record, struct encoding how, const uint8_t *raw,
    uint64_t disk_offset, const struct fsimg_report *report)
{
	for (size_t i = 0; i < record->field_count; i++) {
		if (record->fields[i].at[how.layout].width != 0)
			field_report(&record->fields[i], how, raw, disk_offset, report);
	}
}
