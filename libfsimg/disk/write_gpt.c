#include "disk/table.h"
#include "disk/write.h"

#include <zlib.h>

#define USUAL_ENTRIES 128
#define LAST_CODE_POINT 0x10ffff

static uint64_t
entry_count(size_t slice_count)
{
	return round_up(max_u64(slice_count, 1), USUAL_ENTRIES);
}

uint64_t
gpt_sectors(uint64_t sector_bytes, size_t slice_count)
{
	return 1 + entry_count(slice_count) * ENTRY_BYTES / sector_bytes;
}

/* Takes one character off the text. False if it is not UTF-8. */
static bool
take_character(const char **text, uint32_t *code)
{
	static const uint32_t least[] = {0, 0x80, 0x800, FIRST_PAIRED};
	uint8_t lead = (uint8_t) * (*text)++;
	int trailing = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);

	*code = lead & (0x7fU >> trailing);
	for (int i = 0; i < trailing; i++) {
		if (((uint8_t) * *text & 0xc0) != 0x80)
			return false;
		*code = *code << 6 | ((uint8_t) * (*text)++ & 0x3f);
	}
	return (lead & 0xc0) != 0x80 && *code >= least[trailing] && *code <= LAST_CODE_POINT &&
	    (*code < HIGH_SURROGATE || *code > (LOW_SURROGATE | 0x3ff));
}

bool
gpt_put_name(uint8_t *entry, const char *name, struct fsimg_error *err)
{
	uint8_t *units = entry + ENTRY_NAME;
	size_t used = 0;

	for (uint32_t code; *name != '\0';) {
		if (!take_character(&name, &code))
			return fail(err, FSIMG_INVALID, "its name is not UTF-8");
		if (used + 1 + (code >= FIRST_PAIRED) > GPT_NAME_UNITS)
			return fail(
			    err, FSIMG_INVALID, "a name has at most %d characters", GPT_NAME_UNITS);
		if (code >= FIRST_PAIRED) {
			put16(units + 2 * used++, LITTLE,
			    HIGH_SURROGATE + ((code - FIRST_PAIRED) >> 10));
			code = LOW_SURROGATE + (code & 0x3ff);
		}
		put16(units + 2 * used++, LITTLE, code);
	}
	return true;
}

/* Marked as version 4, variant 1. */
static void
put_guid(uint8_t *guid, uint64_t *seed)
{
	put64(guid, LITTLE, next_id(seed));
	put64(guid + 8, LITTLE, next_id(seed));
	guid[7] = (guid[7] & 0x0f) | 0x40;
	guid[8] = (guid[8] & 0x3f) | 0x80;
}

bool
gpt_store(struct device *image, uint64_t sector_bytes, uint64_t sectors, uint8_t *header,
    const uint8_t *entries, struct fsimg_error *err)
{
	uint64_t bytes = (uint64_t)get32(header + GPT_ENTRY_COUNT, LITTLE) *
	    get32(header + GPT_ENTRY_SIZE, LITTLE);
	uint64_t last = sectors - 1, backup_entries = last - div_up(bytes, sector_bytes);
	const struct {
		uint64_t own, other, entries;
	} copies[] = {
	    {last, 1, backup_entries}, {1, last, get64(header + GPT_ENTRIES_LBA, LITTLE)}};

	put64(header + GPT_LAST_USABLE, LITTLE, backup_entries - 1);
	put32(header + GPT_ENTRIES_CRC, LITTLE, crc32_z(0, entries, bytes));
	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		put64(header + GPT_OWN_LBA, LITTLE, copies[i].own);
		put64(header + GPT_OTHER_LBA, LITTLE, copies[i].other);
		put64(header + GPT_ENTRIES_LBA, LITTLE, copies[i].entries);
		put32(header + GPT_HEADER_CRC, LITTLE, 0);
		put32(header + GPT_HEADER_CRC, LITTLE,
		    crc32_z(0, header, get32(header + GPT_HEADER_SIZE, LITTLE)));
		if (!device_write(image, entries, bytes, copies[i].entries * sector_bytes, err) ||
		    !device_write(image, header, SECTOR_BYTES, copies[i].own * sector_bytes, err))
			return false;
	}
	return true;
}

static bool
put_entry(uint8_t *entry, const struct planned_part *part, uint64_t *seed, struct fsimg_error *err)
{
	if (part->length == 0)
		return true;
	memcpy(entry + ENTRY_TYPE, part->type.gpt, GUID_BYTES);
	put_guid(entry + ENTRY_GUID, seed);
	put64(entry + ENTRY_FIRST, LITTLE, part->start);
	put64(entry + ENTRY_LAST, LITTLE, part->start + part->length - 1);
	put64(entry + ENTRY_FLAGS, LITTLE, part->is_active ? ENTRY_BIOS_BOOTABLE : 0);
	return part->label == NULL || gpt_put_name(entry, part->label, err);
}

bool
gpt_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err)
{
	uint8_t header[SECTOR_BYTES] = GPT_MAGIC;
	uint8_t *entries = allocate(entry_count(plan->slice_count), ENTRY_BYTES, err);
	bool ok = entries != NULL;

	for (size_t i = 0; ok && i < plan->slice_count; i++)
		ok = put_entry(entries + i * ENTRY_BYTES, &plan->slices[i], seed, err);
	put32(header + GPT_REVISION_AT, LITTLE, GPT_REVISION);
	put32(header + GPT_HEADER_SIZE, LITTLE, GPT_HEADER_BYTES);
	put64(header + GPT_FIRST_USABLE, LITTLE,
	    1 + gpt_sectors(plan->sector_bytes, plan->slice_count));
	put_guid(header + GPT_DISK_GUID, seed);
	put64(header + GPT_ENTRIES_LBA, LITTLE, 2);
	put32(header + GPT_ENTRY_COUNT, LITTLE, entry_count(plan->slice_count));
	put32(header + GPT_ENTRY_SIZE, LITTLE, ENTRY_BYTES);
	ok = ok && gpt_store(image, plan->sector_bytes, plan->sectors, header, entries, err);
	free(entries);
	return ok;
}
