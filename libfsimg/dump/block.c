/* The section for one address: what it holds, the files that point at it, and its bytes. */
#include "dump/dump.h"
#include "ufs/blockmap.h"

#include <stdio.h>

#define LINE_BYTES 16
#define MAX_OWNERS 1000 /* more than one is damage */

struct owner {
	uint64_t ino;
	struct block block; /* for the inode itself, only `addr` */
	bool is_inode;
};

struct owner_search {
	struct fsimg_dump *dump;
	uint64_t addr;
	bool is_one_byte; /* and not the whole address */
	uint64_t disk_offset;
	uint64_t unread; /* inodes and indirect blocks */
	uint64_t seen, spent;
	VECTOR(struct owner) owners;
};

static bool
add_owner(struct owner_search *search, struct owner owner, struct fsimg_error *err)
{
	return search->owners.count >= MAX_OWNERS || vector_push(&search->owners, owner, err);
}

static bool
search_inode(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct owner_search *search = context;
	struct volume *vol = search->dump->vol;
	struct block_cursor cursor;
	struct block block = {.addr = search->addr};

	if (inode == NULL) {
		search->unread++;
		return fsimg_is_loss(err);
	}
	if ((search->is_one_byte ? search->disk_offset - inode->disk_offset < vol->inode_bytes
				 : inode->disk_offset / vol->addr_bytes == search->addr) &&
	    !add_owner(search, (struct owner){ino, block, true}, err))
		return false;
	block_cursor_among(&cursor, vol, inode, &search->spent);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST)
			search->unread++;
		else if (!addr_is_placeholder(vol, inode, block.addr) &&
		    search->addr >= block.addr &&
		    search->addr - block.addr < block.size_bytes / vol->addr_bytes &&
		    !add_owner(search, (struct owner){ino, block, false}, err))
			return false;
	}
	return progress_count(&vol->listener, "finding the owner", ++search->seen, 0, err);
}

static bool
find_owners(struct owner_search *search, struct fsimg_error *err)
{
	struct volume *vol = search->dump->vol;

	if (vol->ops->scan_inodes(vol, search_inode, search, err)) {
		if (search->unread == 0)
			return true;
		error_set(err, FSIMG_DAMAGED,
		    "%" PRIu64 " inodes or indirect blocks cannot be read", search->unread);
	}
	error_prefix(err, "an owner may be missing");
	return dump_loss(search->dump, err);
}

void
dump_file_offset(const struct fsimg_dump *dump, const struct block *block, uint64_t disk_offset)
{
	const struct volume *vol = dump->vol;

	fsimg_report_number(dump->report, "file_offset", FSIMG_SIGNED,
	    block == NULL || block->lbn < 0 ? UINT64_MAX
					    : (uint64_t)block->lbn * vol->block_bytes +
		    disk_offset - addr_offset(vol, block->addr));
}

static bool
report_owners(const struct owner_search *search, struct fsimg_error *err)
{
	struct fsimg_dump *dump = search->dump;
	const struct fsimg_report *report = dump->report;

	fsimg_report_begin(report, FSIMG_TABLE, "owners");
	for (size_t i = 0; i < search->owners.count; i++) {
		const struct owner *owner = &search->owners.items[i];

		fsimg_report_begin(report, FSIMG_RECORD, "owner");
		fsimg_report_number(report, "ino", FSIMG_UNSIGNED, owner->ino);
		fsimg_report_text(report, "kind",
		    owner->is_inode ? "inode" : block_kind_name(dump->vol, owner->block.lbn));
		fsimg_report_number(report, "lbn", FSIMG_SIGNED, (uint64_t)owner->block.lbn);
		fsimg_report_number(report, "addr", FSIMG_UNSIGNED, owner->block.addr);
		if (search->is_one_byte)
			dump_file_offset(
			    dump, owner->is_inode ? NULL : &owner->block, search->disk_offset);
		if (!dump_path(dump, owner->ino, err))
			return false;
		fsimg_report_end(report);
	}
	fsimg_report_end(report);
	return true;
}

static void
report_line(const struct fsimg_report *report, const uint8_t *bytes, size_t at, bool repeats)
{
	char hex[3 * LINE_BYTES + 1] = "*", text[LINE_BYTES + 1] = "",
				  offset[sizeof(size_t) * 2 + 1];

	for (size_t i = 0; !repeats && i < LINE_BYTES; i++) {
		uint8_t byte = bytes[at + i];

		snprintf(hex + 3 * i, 4, "%02x%s", byte, i + 1 < LINE_BYTES ? " " : "");
		text[i] = (char)(byte >= ' ' && byte <= '~' && byte != '\\' ? byte : '.');
	}
	snprintf(offset, sizeof(offset), "%04zx", at);
	fsimg_report_begin(report, FSIMG_RECORD, "line");
	fsimg_report_text(report, "at", offset);
	fsimg_report_text(report, "hex", hex);
	fsimg_report_text(report, "text", text);
	fsimg_report_end(report);
}

/* As in hexdump(1), a star stands for lines that are the same as the one above. */
static void
report_lines(const struct fsimg_report *report, const uint8_t *bytes, size_t length)
{
	bool repeated = false;

	fsimg_report_begin(report, FSIMG_TABLE, "bytes");
	for (size_t at = 0; at < length; at += LINE_BYTES) {
		bool repeats =
		    at > 0 && memcmp(bytes + at, bytes + at - LINE_BYTES, LINE_BYTES) == 0;

		if (!repeats || !repeated)
			report_line(report, bytes, at, repeats);
		repeated = repeats;
	}
	fsimg_report_end(report);
}

static bool
report_hex(
    const struct fsimg_report *report, const uint8_t *bytes, size_t length, struct fsimg_error *err)
{
	char *hex = allocate(2 * length + 1, 1, err);

	if (hex == NULL)
		return false;
	for (size_t i = 0; i < length; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
	fsimg_report_text(report, "hex", hex);
	free(hex);
	return true;
}

/* One unit of address; in a file's block, all that is left of that block. */
static bool
report_bytes(const struct owner_search *search, struct fsimg_error *err)
{
	struct fsimg_dump *dump = search->dump;
	const struct volume *vol = dump->vol;
	uint64_t length = vol->addr_bytes;
	uint8_t bytes[MAX_BLOCK_BYTES];

	if (search->owners.count > 0 && !search->owners.items[0].is_inode) {
		const struct block *block = &search->owners.items[0].block;

		length = block->size_bytes - addr_offset(vol, search->addr - block->addr);
	}
	if (!device_read(vol->uncached, bytes, length, addr_offset(vol, search->addr), err))
		return dump_loss(dump, err);
	if (!dump->for_people)
		return report_hex(dump->report, bytes, length, err);
	report_lines(dump->report, bytes, length);
	return true;
}

/* Fills and ends the record that is open. */
static bool
report_block(struct owner_search *search, struct fsimg_error *err)
{
	struct fsimg_dump *dump = search->dump;

	fsimg_report_number(dump->report, "addr", FSIMG_UNSIGNED, search->addr);
	fsimg_report_number(
	    dump->report, "disk_offset", FSIMG_UNSIGNED, addr_offset(dump->vol, search->addr));
	dump_region_of(dump, search->addr);
	dump->written = (struct file_block){0};

	bool ok = dump->ops->about_block(dump, search->addr, err) && find_owners(search, err) &&
	    report_owners(search, err) &&
	    (!search->is_one_byte || search->owners.count > 0 ||
		dump_former_owners(dump, search->disk_offset, err)) &&
	    report_bytes(search, err);

	free(search->owners.items);
	if (ok)
		fsimg_report_end(dump->report);
	return ok;
}

bool
dump_block(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err)
{
	uint64_t limit = dump->vol->size_bytes / dump->vol->addr_bytes;

	if (addr >= limit)
		return fail(err, FSIMG_NOT_FOUND,
		    "there is no address %" PRIu64 "; the last is %" PRIu64, addr, limit - 1);
	if (dump->vol->snapshot != 0 && addr != 0 &&
	    dump->vol->true_offset(dump->vol, addr_offset(dump->vol, addr)) == 0)
		return fail(
		    err, FSIMG_NOT_FOUND, "the snapshot has not kept address %" PRIu64, addr);
	fsimg_report_begin(dump->report, FSIMG_RECORD, "block");
	return report_block(&(struct owner_search){.dump = dump, .addr = addr}, err);
}

bool
dump_place(struct fsimg_dump *dump, uint64_t image_offset, struct fsimg_error *err)
{
	const struct volume *vol = dump->vol;
	uint64_t first = dump->volume_offset, disk_offset = image_offset - first;
	struct owner_search search = {.dump = dump,
	    .addr = disk_offset / vol->addr_bytes,
	    .is_one_byte = true,
	    .disk_offset = disk_offset};

	if (vol->snapshot != 0)
		return fail(err, FSIMG_UNSUPPORTED,
		    "a place in the image cannot be asked of a snapshot, which has moved some "
		    "blocks and not kept others");
	if (image_offset < first || disk_offset >= vol->size_bytes)
		return fail(err, FSIMG_NOT_FOUND,
		    "byte %" PRIu64 " is not in the volume, which has bytes %" PRIu64 " to %" PRIu64
		    " of the image",
		    image_offset, first, first + vol->size_bytes - 1);
	fsimg_report_begin(dump->report, FSIMG_RECORD, "place");
	fsimg_report_number(dump->report, "offset", FSIMG_UNSIGNED, image_offset);
	fsimg_report_number(dump->report, "sector", FSIMG_UNSIGNED, image_offset / SECTOR_BYTES);
	return report_block(&search, err);
}
