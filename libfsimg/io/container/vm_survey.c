#include "io/container/vm_survey.h"

#include "base/arith.h"
#include "codec/endian.h"

#include <string.h>

#define MAX_RUNS 1000000
#define MAX_DISK_BYTES (UINT64_C(1) << 56)

/* clang-format off */
enum {
	QCOW_VERSION = 4, QCOW_BACKING = 8, QCOW_CLUSTER_BITS = 20, QCOW_SIZE = 24, QCOW_CIPHER = 32,
	QCOW_TABLE = 40, QCOW_FEATURES = 72, QCOW_DATA_FILE = 0x4, QCOW_SUBCLUSTERS = 0x10,
	QCOW_SNAPSHOTS = 60, QCOW_MIN_BITS = 9, QCOW_MAX_BITS = 21,

	VMDK_FLAGS = 8, VMDK_SECTORS = 12, VMDK_GRAIN = 20, VMDK_ENTRIES = 44, VMDK_TABLE = 56,
	VMDK_COMPRESSED = 0x10000, VMDK_MAX_ENTRIES = 512, VMDK_DESCRIPTOR_BYTES = 20 * 512,

	VDI_TABLE = 340, VDI_DATA = 344, VDI_SIZE = 368, VDI_BLOCK = 376,

	VHD_TYPE = 60, VHD_DIFFERENCING = 4,
};
/* clang-format on */

#define QCOW_OFFSET UINT64_C(0x00fffffffffffe00)
#define QCOW_COPIED (UINT64_C(1) << 63)
#define QCOW_COMPRESSED (UINT64_C(1) << 62)
#define QCOW_ZEROS UINT64_C(1)
#define VDI_NO_BLOCK UINT32_C(0xfffffffe)

/* Each format has a table of blocks, or a table of such tables. */
struct walk;

typedef bool entry_visitor(
    struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err);

struct level {
	uint64_t entry_bytes;
	uint64_t span_bytes; /* of the disk, for each entry */
	entry_visitor *visit;
};

struct walk {
	struct device *file;
	struct vm_survey *survey;
	uint8_t head[CONTAINER_HEAD_BYTES];
	uint64_t disk_bytes;
	struct level tables, blocks;
	uint64_t read_bytes;
};

static bool
fail_header(struct fsimg_error *err)
{
	return fail_advising(
	    err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN, "the virtual disk's header is damaged");
}

static bool
lose(struct walk *walk, uint64_t offset, uint64_t end, struct fsimg_error *err)
{
	end = min_u64(end, walk->disk_bytes);
	return offset >= end || gaps_add(&walk->survey->gaps, offset, end - offset, err);
}

/* The table at `table` covers `length` bytes of the disk from `offset`. */
static bool
walk_table(struct walk *walk, const struct level *level, uint64_t table, uint64_t offset,
    uint64_t length, struct fsimg_error *err)
{
	uint64_t end = min_u64(offset + length, walk->disk_bytes);
	uint64_t bytes = min_u64(div_up(end - offset, level->span_bytes) * level->entry_bytes,
	    sub_capped(walk->file->size_bytes, table));
	uint8_t buffer[16 * KIB];

	/* No two tables share a place, so together they are no larger than the file. */
	walk->read_bytes += bytes;
	if (walk->read_bytes > walk->file->size_bytes)
		return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "the virtual disk's tables overlap");
	for (uint64_t at = 0; at + level->entry_bytes <= bytes; at += level->entry_bytes) {
		if ((at % sizeof(buffer) == 0 &&
			!device_read(walk->file, buffer, min_u64(sizeof(buffer), bytes - at),
			    table + at, err)) ||
		    !level->visit(walk, buffer + at % sizeof(buffer), offset, err))
			return false;
		offset += level->span_bytes;
	}
	return lose(walk, offset, end, err);
}

static bool
walk_blocks(struct walk *walk, uint64_t table, uint64_t offset, struct fsimg_error *err)
{
	return table == 0 ||
	    walk_table(walk, &walk->blocks, table, offset, walk->tables.span_bytes, err);
}

static bool
check_block(struct walk *walk, uint64_t file_offset, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	uint64_t present = min_u64(length, sub_capped(walk->file->size_bytes, file_offset));

	return lose(walk, offset + present, offset + length, err);
}

static bool
add_run(struct vm_survey *survey, struct plain_run run, struct fsimg_error *err)
{
	if (survey->runs.count > 0) {
		struct plain_run *last = &survey->runs.items[survey->runs.count - 1];

		if (last->offset + last->length == run.offset &&
		    last->file_offset + last->length == run.file_offset) {
			last->length += run.length;
			return true;
		}
	}
	return survey->runs.count == MAX_RUNS || vector_push(&survey->runs, run, err);
}

static bool
visit_qcow_cluster(
    struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err)
{
	uint64_t word = get64(entry, BIG) & ~QCOW_COPIED, place = word & QCOW_OFFSET;
	uint64_t length = walk->blocks.span_bytes;

	if ((word & QCOW_COMPRESSED) != 0 && walk->survey->keeper_of_past == NULL)
		walk->survey->keeper_of_past = "compressed clusters";

	/* qemu notices by itself when compressed data is missing. */
	if (place == 0 || (word & (QCOW_COMPRESSED | QCOW_ZEROS)) != 0)
		return true;
	if (walk->blocks.entry_bytes > sizeof(word)) {
		uint32_t stored = get32(entry + 12, BIG); /* a bit for each 32nd of the cluster */

		return stored == 0 ||
		    check_block(walk, place, length / 32 * (log2_u64(stored) + 1), offset, err);
	}
	return check_block(walk, place, length, offset, err) &&
	    (word != place || place % length != 0 ||
		add_run(walk->survey, (struct plain_run){offset, length, place}, err));
}

static bool
visit_qcow_table(struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err)
{
	uint64_t table = get64(entry, BIG) & QCOW_OFFSET;

	if (table % walk->blocks.span_bytes != 0)
		return lose(walk, offset, offset + walk->tables.span_bytes, err);
	return walk_blocks(walk, table, offset, err);
}

static bool
survey_qcow(struct walk *walk, struct fsimg_error *err)
{
	const uint8_t *head = walk->head;
	uint32_t version = get32(head + QCOW_VERSION, BIG),
		 bits = get32(head + QCOW_CLUSTER_BITS, BIG);
	uint64_t features = version >= 3 ? get64(head + QCOW_FEATURES, BIG) : 0;

	if (version == 1)
		return fail(err, FSIMG_UNSUPPORTED, "this is a qcow disk image, older than qcow2");
	if (get32(head + QCOW_CIPHER, BIG) != 0)
		return fail(err, FSIMG_UNSUPPORTED, "the qcow2 disk image is encrypted");
	if (get32(head + QCOW_SNAPSHOTS, BIG) != 0)
		walk->survey->keeper_of_past = "snapshots";
	if (get64(head + QCOW_BACKING, BIG) != 0)
		walk->survey->link = walk->survey->keeper_of_past = "a backing file";
	if ((features & QCOW_DATA_FILE) != 0) {
		walk->survey->link = "a data file";
		return true;
	}
	walk->disk_bytes = get64(head + QCOW_SIZE, BIG);
	if (bits < QCOW_MIN_BITS || bits > QCOW_MAX_BITS || walk->disk_bytes > MAX_DISK_BYTES)
		return fail_header(err);

	uint64_t cluster_bytes = UINT64_C(1) << bits,
		 entry_bytes = features & QCOW_SUBCLUSTERS ? 16 : 8;

	walk->blocks = (struct level){entry_bytes, cluster_bytes, visit_qcow_cluster};
	walk->tables =
	    (struct level){8, cluster_bytes / entry_bytes * cluster_bytes, visit_qcow_table};
	return walk_table(
	    walk, &walk->tables, get64(head + QCOW_TABLE, BIG), 0, walk->disk_bytes, err);
}

static bool
visit_vmdk_grain(struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err)
{
	uint64_t sector = get32(entry, LITTLE);

	/* 1 stands for zeros. */
	return sector <= 1 || walk->survey->is_streamed ||
	    check_block(walk, sector * SECTOR_BYTES, walk->blocks.span_bytes, offset, err);
}

static bool
visit_vmdk_table(struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err)
{
	return walk_blocks(walk, get32(entry, LITTLE) * SECTOR_BYTES, offset, err);
}

static bool
survey_vmdk(struct walk *walk, struct fsimg_error *err)
{
	static const char parent[] = "parentFileNameHint";
	const uint8_t *head = walk->head;
	uint64_t grain_bytes = mul_capped(get64(head + VMDK_GRAIN, LITTLE), SECTOR_BYTES);
	uint64_t entries = get32(head + VMDK_ENTRIES, LITTLE),
		 table = get64(head + VMDK_TABLE, LITTLE);
	char text[VMDK_DESCRIPTOR_BYTES];
	size_t length = min_u64(sizeof(text), sub_capped(walk->file->size_bytes, SECTOR_BYTES));

	/* With no size of its own, it is only a descriptor. */
	walk->disk_bytes = mul_capped(get64(head + VMDK_SECTORS, LITTLE), SECTOR_BYTES);
	if (memcmp(head, "KDMV", 4) != 0 || walk->disk_bytes == 0) {
		walk->survey->link = "extents in other files";
		return true;
	}
	if (length == 0 || grain_bytes == 0 || grain_bytes > GIB || entries == 0 ||
	    entries > VMDK_MAX_ENTRIES || walk->disk_bytes > MAX_DISK_BYTES)
		return fail_header(err);
	if (!device_read(walk->file, text, length, SECTOR_BYTES, err))
		return false;
	if (memmem(text, length, parent, strlen(parent)) != NULL)
		walk->survey->link = walk->survey->keeper_of_past = "a parent disk";
	walk->survey->is_streamed = (get32(head + VMDK_FLAGS, LITTLE) & VMDK_COMPRESSED) != 0;
	walk->blocks = (struct level){4, grain_bytes, visit_vmdk_grain};
	walk->tables = (struct level){4, entries * grain_bytes, visit_vmdk_table};

	/* A streamed one has its tables in a footer, without which qemu refuses it. */
	return table == UINT64_MAX ||
	    walk_table(
		walk, &walk->tables, mul_capped(table, SECTOR_BYTES), 0, walk->disk_bytes, err);
}

static bool
visit_vdi_block(struct walk *walk, const uint8_t *entry, uint64_t offset, struct fsimg_error *err)
{
	uint64_t number = get32(entry, LITTLE), length = walk->blocks.span_bytes;

	return number >= VDI_NO_BLOCK ||
	    check_block(
		walk, get32(walk->head + VDI_DATA, LITTLE) + number * length, length, offset, err);
}

static bool
survey_vdi(struct walk *walk, struct fsimg_error *err)
{
	walk->disk_bytes = get64(walk->head + VDI_SIZE, LITTLE);
	walk->blocks = (struct level){4, get32(walk->head + VDI_BLOCK, LITTLE), visit_vdi_block};
	if (walk->blocks.span_bytes == 0 || walk->disk_bytes > MAX_DISK_BYTES)
		return fail_header(err);
	return walk_table(
	    walk, &walk->blocks, get32(walk->head + VDI_TABLE, LITTLE), 0, walk->disk_bytes, err);
}

/* qemu follows no link from a VHD or a VHDX, and refuses one that is cut short. */
bool
vm_survey(struct device *file, const char *kind, struct vm_survey *survey, struct fsimg_error *err)
{
	struct walk walk = {.file = file, .survey = survey};

	*survey = (struct vm_survey){0};
	if (!device_read(file, walk.head, min_u64(sizeof(walk.head), file->size_bytes), 0, err))
		return false;
	if (strcmp(kind, "qcow2") == 0)
		return survey_qcow(&walk, err);
	if (strcmp(kind, "vmdk") == 0)
		return survey_vmdk(&walk, err);
	if (strcmp(kind, "vdi") == 0)
		return survey_vdi(&walk, err);
	return strcmp(kind, "vhd") != 0 || get32(walk.head + VHD_TYPE, BIG) != VHD_DIFFERENCING ||
	    fail(err, FSIMG_UNSUPPORTED,
		"the VHD holds only the differences from another; merge them first");
}

void
vm_survey_free(struct vm_survey *survey)
{
	free(survey->gaps.items);
	free(survey->runs.items);
	*survey = (struct vm_survey){0};
}
