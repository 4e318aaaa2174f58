#include "disk/layout.h"
#include "disk/table.h"
#include "disk/types.h"

#include <stdio.h>
#include <zlib.h>

#define MAX_ENTRIES_BYTES MIB

static void
set_type(struct partition *slice, const uint8_t *guid)
{
	snprintf(slice->type, sizeof(slice->type), "%08" PRIx32 "-%04x-%04x-%04x-%04x%08" PRIx32,
	    get32(guid, LITTLE), get16(guid + 4, LITTLE), get16(guid + 6, LITTLE),
	    get16(guid + 8, BIG), get16(guid + 10, BIG), get32(guid + 12, BIG));

	const struct part_type *type = type_of_guid(guid);

	if (type == NULL)
		return;
	snprintf(slice->type, sizeof(slice->type), "%s", type->title);
	slice->expects_volume = type->use == USE_VOLUME || type->use == USE_LABEL;
	slice->counts_from_disk = type->os == FSIMG_OS_OPENBSD;
	slice->os = type->os == FSIMG_OS_NETBSD ? FSIMG_OS_ANY : type->os;
}

/* From UTF-16 to UTF-8. */
static void
set_label(char *label, const uint8_t *name)
{

	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};

	for (size_t i = 0; i < GPT_NAME_UNITS; i++) {
		uint32_t code = get16(name + 2 * i, LITTLE),
			 next = i + 1 < GPT_NAME_UNITS ? get16(name + 2 * i + 2, LITTLE) : 0;

		if ((code & SURROGATE_MASK) == HIGH_SURROGATE &&
		    (next & SURROGATE_MASK) == LOW_SURROGATE) {
			code =
			    FIRST_PAIRED + ((code - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
			i++;
		}

		int trailing = (code >= 0x80) + (code >= 0x800) + (code >= FIRST_PAIRED);

		*label++ = (char)(leads[trailing] | code >> 6 * trailing);
		while (trailing-- > 0)
			*label++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
	}
}

static bool
add_entry(const uint8_t *entry, unsigned number, uint64_t table_at, uint64_t sector_bytes,
    partition_list *table, struct fsimg_error *err)
{
	uint64_t first = get64(entry + ENTRY_FIRST, LITTLE),
		 last = get64(entry + ENTRY_LAST, LITTLE);

	if (all_zero(entry + ENTRY_TYPE, GUID_BYTES) || last < first ||
	    last >= INT64_MAX / sector_bytes)
		return true;

	struct partition slice = {.scheme = "gpt",
	    .number = number,
	    .offset_bytes = first * sector_bytes,
	    .size_bytes = (last - first + 1) * sector_bytes,
	    .sector_bytes = sector_bytes,
	    .table_at = table_at,
	    .slot = number - 1};

	snprintf(slice.name, sizeof(slice.name), "%u", number);
	set_type(&slice, entry + ENTRY_TYPE);
	set_label(slice.label, entry + ENTRY_NAME);
	return table_add(table, &slice, err);
}

static bool
read_header(struct device *image, uint64_t lba, uint64_t sector_bytes, uint8_t *header)
{
	if (!table_peek(image, header, SECTOR_BYTES, mul_capped(lba, sector_bytes)) ||
	    memcmp(header, GPT_MAGIC, sizeof(GPT_MAGIC) - 1) != 0)
		return false;

	uint32_t crc = get32(header + GPT_HEADER_CRC, LITTLE),
		 length = get32(header + GPT_HEADER_SIZE, LITTLE);

	put32(header + GPT_HEADER_CRC, LITTLE, 0);
	return length >= GPT_HEADER_BYTES && length <= SECTOR_BYTES &&
	    crc32_z(0, header, length) == crc && get64(header + GPT_OWN_LBA, LITTLE) == lba;
}

/* Sets `*found` if the header at `lba` and its entries are intact. */
static bool
read_copy(struct device *image, uint64_t lba, uint64_t sector_bytes, bool *found,
    partition_list *table, struct fsimg_error *err)
{
	uint8_t header[SECTOR_BYTES];

	if (!read_header(image, lba, sector_bytes, header))
		return true;

	uint64_t count = get32(header + GPT_ENTRY_COUNT, LITTLE),
		 entry_bytes = get32(header + GPT_ENTRY_SIZE, LITTLE);

	if (count == 0 || entry_bytes < ENTRY_BYTES || count * entry_bytes > MAX_ENTRIES_BYTES)
		return true;

	uint8_t *entries = allocate(count, entry_bytes, err);
	bool ok = entries != NULL;

	*found = ok &&
	    table_peek(image, entries, count * entry_bytes,
		mul_capped(get64(header + GPT_ENTRIES_LBA, LITTLE), sector_bytes)) &&
	    crc32_z(0, entries, count * entry_bytes) == get32(header + GPT_ENTRIES_CRC, LITTLE);
	for (unsigned i = 0; *found && ok && i < count; i++)
		ok = add_entry(entries + i * entry_bytes, i + 1, lba == 1 ? sector_bytes : NO_TABLE,
		    sector_bytes, table, err);
	free(entries);
	return ok;
}

bool
gpt_read(struct device *image, const struct fsimg_listener *listener, partition_list *table,
    struct fsimg_error *err)
{
	static const uint64_t sizes[] = {SECTOR_BYTES, LARGE_SECTOR_BYTES};
	bool found = false;

	for (size_t i = 0; !found && i < COUNT_OF(sizes); i++) {
		if (!read_copy(image, 1, sizes[i], &found, table, err))
			return false;
	}
	for (size_t i = 0; !found && i < COUNT_OF(sizes); i++) {
		if (!read_copy(
			image, image->size_bytes / sizes[i] - 1, sizes[i], &found, table, err))
			return false;
		if (found)
			note(listener,
			    "the primary GPT is unusable; using its backup at the end of the disk");
	}
	if (!found && mbr_kind(image) == MBR_GUARDS_GPT)
		note(listener, "both copies of the GPT are unusable");
	return true;
}
