/*
 * json-c encodes the values of one record at a time. Only the brackets around them are written
 * here, so that a report of any size streams.
 */
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/nested.h"
#include "output/progress.h"
#include "output/report.h"

#include <assert.h>
#include <json.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SCHEMA 1
#define REPLACEMENT "\xef\xbf\xbd"

struct json_output {
	struct output output;
	FILE *to;
	json_object *pending; /* values of the innermost record that are not yet printed */
	size_t depth;
	struct {
		enum fsimg_shape shape;
		bool has_members;
	} open[MAX_REPORT_DEPTH];
};

static json_object *
encode_number(enum fsimg_kind kind, uint64_t number)
{
	if (kind == FSIMG_BOOL)
		return xcheck(json_object_new_boolean(number != 0));
	if (kind == FSIMG_SIGNED || kind == FSIMG_TIME)
		return xcheck(json_object_new_int64((int64_t)number));
	return xcheck(json_object_new_uint64(number));
}

static void
append(json_object *array, json_object *item)
{
	xcheck(json_object_array_add(array, item) == 0 ? array : NULL);
}

static void
add(struct json_output *json, const char *name, const char *suffix, json_object *value)
{
	char key[128];

	snprintf(key, sizeof(key), "%s%s", name, suffix);
	if (json->pending == NULL)
		json->pending = xcheck(json_object_new_object());
	xcheck(json_object_object_add(json->pending, key, value) == 0 ? json : NULL);
}

static void
add_text(struct json_output *json, const struct fsimg_value *value)
{
	char *text = xcalloc(value->length + 1, sizeof(REPLACEMENT));
	size_t length = 0;

	for (size_t at = 0; at < value->length;) {
		size_t step = utf8_length(value->text + at, value->length - at);
		size_t put = step > 0 ? step : sizeof(REPLACEMENT) - 1;

		memcpy(text + length, step > 0 ? value->text + at : REPLACEMENT, put);
		length += put;
		at += step > 0 ? step : 1;
	}
	add(json, value->name, "", xcheck(json_object_new_string_len(text, (int)length)));
	if (length != value->length) {
		for (size_t at = 0; at < value->length; at++)
			snprintf(text + 2 * at, 3, "%02x", (unsigned char)value->text[at]);
		add(json, value->name, "_hex", xcheck(json_object_new_string(text)));
	}
	free(text);
}

static json_object *
encode_names(const char *names)
{
	json_object *array = xcheck(json_object_new_array());

	for (size_t length; *names != '\0'; names += length + (names[length] == ',')) {
		length = strcspn(names, ",");
		append(array, xcheck(json_object_new_string_len(names, (int)length)));
	}
	return array;
}

static void
json_value(void *context, const struct fsimg_value *value)
{
	struct json_output *json = context;

	if (value->numbers != NULL) {
		json_object *array = xcheck(json_object_new_array());

		for (size_t i = 0; i < value->length; i++)
			append(array, encode_number(value->kind, value->numbers[i]));
		add(json, value->name, "", array);
	} else if (value->kind == FSIMG_TEXT) {
		add_text(json, value);
	} else if (value->kind == FSIMG_REAL) {
		add(json, value->name, "",
		    isfinite(value->real) ? xcheck(json_object_new_double(value->real)) : NULL);
	} else {
		add(json, value->name, "", encode_number(value->kind, value->number));
		if (value->kind == FSIMG_FLAGS)
			add(json, value->name, "_names", encode_names(value->text));
	}
}

static void
separate(struct json_output *json)
{
	progress_clear();
	if (json->open[json->depth - 1].has_members)
		fputc(',', json->to);
	json->open[json->depth - 1].has_members = true;
}

static void
print_pending(struct json_output *json)
{
	size_t length;

	if (json->pending == NULL)
		return;

	const char *text = json_object_to_json_string_length(
	    json->pending, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);

	xcheck(text == NULL ? NULL : json);
	separate(json);
	fwrite(text + 1, 1, length - 2, json->to); /* without its braces */
	json_object_put(json->pending);
	json->pending = NULL;
}

static void
json_begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct json_output *json = context;

	assert(json->depth < MAX_REPORT_DEPTH);
	print_pending(json);
	separate(json);
	fputc('\n', json->to);
	if (json->open[json->depth - 1].shape == FSIMG_RECORD)
		fprintf(json->to, "\"%s\":", name); /* always a literal of ours */
	fputc(shape == FSIMG_RECORD ? '{' : '[', json->to);
	json->open[json->depth].shape = shape;
	json->open[json->depth++].has_members = false;
}

static void
json_end(void *context)
{
	struct json_output *json = context;

	print_pending(json);
	fputc(json->open[--json->depth].shape == FSIMG_RECORD ? '}' : ']', json->to);
}

static void
json_finish(struct output *output)
{
	struct json_output *json = (struct json_output *)output;

	while (json->depth > 0)
		json_end(json);
	fputc('\n', json->to);
}

struct output *
json_output_to(FILE *to)
{
	struct json_output *json = xcalloc(1, sizeof(*json));

	json->to = to;
	json->output = (struct output){{json, json_begin, json_value, json_end}, json_finish};
	json->open[json->depth++].shape = FSIMG_RECORD;
	fputc('{', json->to);
	fsimg_report_number(&json->output.report, "schema", FSIMG_UNSIGNED, SCHEMA);
	return &json->output;
}

struct output *
json_output_open(void)
{
	struct output *nested = nested_output_open();

	return nested != NULL ? nested : json_output_to(stdout);
}
