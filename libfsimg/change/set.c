/* Changing fields in place. */
#include "change/change.h"
#include "codec/assign.h"
#include "dump/dump.h"

#include <fsimg/set.h>
#include <stdio.h>

#define MAX_NAME_BYTES 96

struct setting {
	struct fsimg_change *change;
	struct volume *vol;
	struct fsimg_set_options options;
	stored_list records;
	uint8_t (*before)[MAX_STORED_BYTES]; /* of each record */
};

static size_t
size_of(const struct stored_record *stored)
{
	return stored->record->size_bytes[stored->how.layout];
}

static bool
read_record(const struct setting *setting, size_t index, uint8_t *raw, struct fsimg_error *err)
{
	const struct stored_record *stored = &setting->records.items[index];

	return device_read(setting->vol->dev, raw, size_of(stored), stored->disk_offset, err);
}

static bool
find_records(struct setting *setting, struct fsimg_error *err)
{
	const struct fsimg_set_options *options = &setting->options;
	struct volume *vol = setting->vol;
	const struct dump_ops *ops = vol->kind->dump;
	bool is_region = options->section == FSIMG_DUMP_REGION;
	uint64_t limit = is_region ? setting->change->handle.info.region_count : vol->inode_limit;

	if ((is_region || options->section == FSIMG_DUMP_INODE) && options->number >= limit)
		return limit == 0
		    ? fail(err, FSIMG_DAMAGED, "the inodes cannot be found")
		    : fail(err, FSIMG_NOT_FOUND, "there is no %s %" PRIu64 "; the last is %" PRIu64,
			  is_region ? ops->region_name : "inode", options->number, limit - 1);
	if (!ops->find_stored(vol, options->section, options->number, &setting->records, err))
		return false;
	if (setting->records.count == 0)
		return fail(
		    err, FSIMG_UNSUPPORTED, "%s has no such section to change", vol->kind->name);

	bool ok =
	    (setting->before = allocate(setting->records.count, MAX_STORED_BYTES, err)) != NULL;

	for (size_t i = 0; ok && i < setting->records.count; i++)
		ok = read_record(setting, i, setting->before[i], err);
	return ok;
}

/* Takes "NAME=VALUE" or "NAME[INDEX]=VALUE" apart. */
static bool
parse_assignment(const char *text, char name[MAX_NAME_BYTES], struct assignment *assignment,
    struct fsimg_error *err)
{
	text += strspn(text, " \t");

	size_t length = strcspn(text, "=");

	if (text[length] == '\0' || length >= MAX_NAME_BYTES)
		return fail(err, FSIMG_INVALID, "'%s' is not FIELD=VALUE", text);
	assignment->value = text + length + 1;
	while (length > 0 && strchr(" \t", text[length - 1]) != NULL)
		length--;
	snprintf(name, MAX_NAME_BYTES, "%.*s", (int)length, text);

	char *bracket = strrchr(name, '[');
	size_t digits = bracket == NULL ? 0 : strspn(bracket + 1, "0123456789");

	assignment->element = EVERY_ELEMENT;
	if (digits > 0 && strcmp(bracket + 1 + digits, "]") == 0) {
		assignment->element = (size_t)min_u64(strtoull(bracket + 1, NULL, 10), UINT16_MAX);
		*bracket = '\0';
	}
	return true;
}

static const struct field *
field_named(const struct stored_record *stored, const char *name)
{
	size_t skip = strlen(stored->prefix);
	const struct field *field = stored->only_covers || strncmp(name, stored->prefix, skip) != 0
	    ? NULL
	    : record_field(stored->record, name + skip);

	return field != NULL && field->at[stored->how.layout].width != 0 ? field : NULL;
}

static bool
assign(const struct setting *setting, const char *text, struct fsimg_error *err)
{
	struct assignment assignment = {.parse_time = setting->options.parse_time};
	char name[MAX_NAME_BYTES];
	bool found = false;

	if (!parse_assignment(text, name, &assignment, err))
		return false;
	for (size_t i = 0; i < setting->records.count; i++) {
		const struct stored_record *stored = &setting->records.items[i];
		const struct field *field = field_named(stored, name);
		uint8_t raw[MAX_STORED_BYTES];

		found |= field != NULL;
		if (field != NULL &&
		    !(read_record(setting, i, raw, err) &&
			field_assign(field, stored->how, &assignment, raw, err) &&
			device_write(
			    setting->vol->dev, raw, size_of(stored), stored->disk_offset, err)))
			return fail_within(err, "%s", name);
	}
	return found ||
	    fail(err, FSIMG_INVALID, "there is no stored field '%s' in that section", name);
}

static bool
assign_all(const struct setting *setting, struct fsimg_error *err)
{
	const char *const *texts = setting->options.assignments;
	bool ok = true;

	for (size_t i = 0; ok && texts != NULL && texts[i] != NULL; i++)
		ok = assign(setting, texts[i], err);
	return ok;
}

/* A checksum that was given a value keeps it. */
static bool
seal_all(const struct setting *setting, struct fsimg_error *err)
{
	for (size_t i = 0; i < setting->records.count; i++) {
		const struct stored_record *stored = &setting->records.items[i];

		if (stored->seal != NULL && !stored->seal(setting->vol, stored->disk_offset, err))
			return false;
	}
	return assign_all(setting, err);
}

static void
report_element(const struct fsimg_report *report, const char *name, const struct field *field,
    struct encoding how, const uint8_t *from)
{
	const struct place at = field->at[how.layout];
	struct fsimg_value value = {
	    .name = name, .kind = field->kind == FSIMG_FLAGS ? FSIMG_HEX : field->kind};

	if (field->kind == FSIMG_TEXT) {
		value.text = (const char *)from;
		value.length = strnlen(value.text, at.width);
	} else {
		value.number = element_get(at, how.order, from);
	}
	report->value(report->context, &value);
}

static void
report_field(const struct fsimg_report *report, const struct stored_record *stored,
    const struct field *field, const uint8_t *old, const uint8_t *new)
{
	const struct place at = field->at[stored->how.layout];
	size_t count = field_elements(field);

	for (size_t i = 0, offset = at.offset; i < count; i++, offset += at.width) {
		char name[MAX_NAME_BYTES];

		if (memcmp(old + offset, new + offset, at.width) == 0)
			continue;
		if (count == 1)
			snprintf(name, sizeof(name), "%s%s", stored->prefix, field->name);
		else
			snprintf(name, sizeof(name), "%s%s[%zu]", stored->prefix, field->name, i);
		fsimg_report_begin(report, FSIMG_RECORD, "field");
		fsimg_report_text(report, "field", name);
		fsimg_report_number(
		    report, "disk_offset", FSIMG_UNSIGNED, stored->disk_offset + offset);
		report_element(report, "old", field, stored->how, old + offset);
		report_element(report, "new", field, stored->how, new + offset);
		fsimg_report_end(report);
	}
}

static bool
report_differences(const struct setting *setting, bool *differs, struct fsimg_error *err)
{
	const struct fsimg_report *report = setting->options.report;

	for (size_t i = 0; i < setting->records.count; i++) {
		const struct stored_record *stored = &setting->records.items[i];
		uint8_t raw[MAX_STORED_BYTES];

		if (!read_record(setting, i, raw, err))
			return false;
		*differs |= memcmp(raw, setting->before[i], size_of(stored)) != 0;
		for (size_t f = 0; report != NULL && f < stored->record->field_count; f++)
			report_field(
			    report, stored, &stored->record->fields[f], setting->before[i], raw);
	}
	return true;
}

/* A mark would need a usable superblock, and this change may be the one to make or break it. */
static bool
commit_unmarked(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_error why;

	change->is_unmarked = true;

	bool ok = fsimg_change_commit(change, err);

	change->is_unmarked = false;
	if (ok && !change_reopen(change, &why) && why.code != FSIMG_NO_MEMORY)
		note(&change->handle.vol->listener,
		    "warning: so changed, the volume does not open: %s", why.message);
	return ok;
}

bool
fsimg_set(
    struct fsimg_change *change, const struct fsimg_set_options *options, struct fsimg_error *err)
{
	struct setting setting = {.change = change};
	struct fsimg_error ignored;
	bool differs = false;

	if (!copy_options(&setting.options, sizeof(setting.options), options, err) ||
	    !change_is_writable(change, err) || !fsimg_change_commit(change, err) ||
	    !change_reopen(change, err))
		return false;
	setting.vol = change->handle.vol;

	bool ok = find_records(&setting, err) && assign_all(&setting, err) &&
	    (setting.options.keep_checksums || seal_all(&setting, err)) &&
	    report_differences(&setting, &differs, err);

	free(setting.records.items);
	free(setting.before);
	if (ok && differs)
		return commit_unmarked(change, err);
	if (ok)
		return change_discard(change, err);
	change->broken |= !change_discard(change, &ignored);
	return false;
}
