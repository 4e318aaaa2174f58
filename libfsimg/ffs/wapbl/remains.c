#include "ffs/wapbl/remains.h"

#include "ffs/inodes.h"
#include "ffs/wapbl/headless.h"

struct transaction {
	size_t first_block, end_block;
	bool starts_stretch;
};

struct search {
	struct wapbl *log;
	struct logged_blocks headless;
	size_t headless_taken;
	struct logged_blocks blocks;             /* by position */
	VECTOR(struct transaction) transactions; /* the same; the last may be under way */
	bool is_under_way;
	struct map stamps; /* of this stretch: a structure's disk offset -> its latest time */
};

bool
logged_inodes(const struct ffs *fs, const struct logged_block *block, uint64_t *first_ino)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t group = block->disk_offset / sb->fsize / sb->fpg;
	uint64_t within = block->disk_offset - ffs_inode_offset(fs, group * sb->ipg);

	*first_ino = group * sb->ipg + within / fs->vol.inode_bytes;
	return block->position != 0 && group < sb->ncg &&
	    fits_within(within, block->size_bytes, sb->ipg * fs->vol.inode_bytes);
}

bool
logged_group(const struct ffs *fs, const struct logged_block *block, uint64_t *group)
{
	*group = block->disk_offset / fs->sb.fsize / fs->sb.fpg;
	return block->position != 0 && block->size_bytes >= fs->sb.cgsize &&
	    block->disk_offset == group_header_offset(&fs->sb, *group);
}

static void
start_stretch(struct search *search)
{
	search->transactions.items[search->transactions.count - 1].starts_stretch = true;
	map_free(&search->stamps);
}

/* A stretch may end just where an older record starts. Then only time, going back, shows it. */
static bool
see_stamp(struct search *search, uint64_t disk_offset, uint64_t stamp, struct fsimg_error *err)
{
	const struct map_entry *last = map_find(&search->stamps, disk_offset);

	if (last != NULL && stamp < last->number)
		start_stretch(search);

	struct map_entry *entry = map_add(&search->stamps, disk_offset, err);

	if (entry != NULL)
		entry->number = stamp;
	return entry != NULL;
}

static bool
see_stamps(struct search *search, const struct logged_block *block, struct fsimg_error *err)
{
	const struct ffs *fs = search->log->fs;
	uint8_t raw[MAX_BLOCK_BYTES];
	uint64_t ino;

	if (!wapbl_read(search->log, raw, block->size_bytes, block->position, err))
		return fsimg_is_loss(err);
	if (block->disk_offset == fs->primary_offset && block->size_bytes >= FFS_SUPER_BYTES) {
		struct ffs_super sb = {0};

		record_decode(&ffs_super_record, fs->how, raw, &sb);
		return see_stamp(search, block->disk_offset, (uint64_t)sb.time, err);
	}
	if (!logged_inodes(fs, block, &ino))
		return true;
	for (uint64_t at = 0; at < block->size_bytes; at += fs->vol.inode_bytes) {
		struct inode inode;

		inode_decode(&fs->vol, raw + at, &inode);
		if (!see_stamp(search, block->disk_offset + at, change_stamp(&inode), err))
			return false;
	}
	return true;
}

static bool
open_transaction(struct search *search, bool follows, struct fsimg_error *err)
{
	struct transaction opened = {search->blocks.count, search->blocks.count, false};

	if (!vector_push(&search->transactions, opened, err))
		return false;
	if (!follows)
		start_stretch(search);
	search->is_under_way = true;
	return true;
}

static bool
take_block(struct search *search, struct logged_block block, struct fsimg_error *err)
{
	if (!vector_push(&search->blocks, block, err))
		return false;
	search->transactions.items[search->transactions.count - 1].end_block++;
	return block.position == 0 || see_stamps(search, &block, err);
}

/* What is left of the record before this position begins a stretch. */
static bool
begin_stretch(struct search *search, uint64_t position, struct fsimg_error *err)
{
	const struct logged_blocks *headless = &search->headless;
	bool ok = open_transaction(search, false, err);

	while (ok && search->headless_taken < headless->count &&
	    headless->items[search->headless_taken].position < position)
		ok = take_block(search, headless->items[search->headless_taken++], err);
	return ok;
}

/* Each transaction ends with its list of unlinked inodes. */
static bool
take_record(struct search *search, const struct wapbl_record *record, uint64_t valid_end,
    struct fsimg_error *err)
{
	if (record->type == WAPBL_INODES) {
		search->is_under_way = false;
		return true;
	}

	bool ok = search->is_under_way || open_transaction(search, true, err);

	for (size_t i = 0; ok && i < record->count; i++) {
		const struct wapbl_entry *entry = &record->entries[i];
		struct logged_block block = {entry->disk_offset, entry->size_bytes,
		    record->type == WAPBL_BLOCKS ? entry->position : 0, 0};

		if (block.position + block.size_bytes <= valid_end || block.position == 0)
			ok = take_block(search, block, err);
	}
	return ok;
}

/*
 * The last record may run on at the ring's start, and that part is still its own only if it ends
 * where the first record begins. What lies at the head of an active log was never committed.
 */
static bool
search_ring(struct search *search, struct fsimg_error *err)
{
	const struct wapbl *log = search->log;
	uint64_t start = log->header.circ_off, end = start + log->header.circ_size;
	uint64_t first = 0;
	struct wapbl_record record;

	for (uint64_t at = start, next; wapbl_next_record(log, at, &record); at = next) {
		bool follows = first != 0 && record.position == at && at != log->header.head;

		first = first == 0 ? record.position : first;
		next = record.position + record.size_bytes;
		if (!progress_bytes(&log->fs->vol.listener, "reading the journal", at, end, err) ||
		    (!follows && !begin_stretch(search, record.position, err)) ||
		    !take_record(
			search, &record, next == first + log->header.circ_size ? next : end, err))
			return false;
	}
	return true;
}

static bool
add_stretch(struct wapbl_remains *remains, const struct search *search, size_t first, size_t end,
    struct fsimg_error *err)
{
	uint32_t after = (uint32_t)(remains->stretch_ends.count + end - first);

	for (size_t i = first; i < end; i++) {
		const struct transaction *transaction = &search->transactions.items[i];

		for (size_t at = transaction->first_block; at < transaction->end_block; at++) {
			struct logged_block block = search->blocks.items[at];

			block.moment = (uint32_t)remains->stretch_ends.count;
			if (!vector_push(&remains->blocks, block, err))
				return false;
		}
		if (!vector_push(&remains->stretch_ends, after, err))
			return false;
	}
	return true;
}

bool
wapbl_remains_find(struct ffs *fs, struct wapbl_remains *remains, struct fsimg_error *err)
{
	struct search search = {.log = &remains->log};

	*remains = (struct wapbl_remains){0};
	if (!ffs_has_wapbl(fs))
		return true;
	if (!wapbl_open(fs, &remains->log, err)) {
		note(&fs->vol.listener, "%s, so no content can be found in it", err->message);
		return fsimg_is_loss(err);
	}

	bool ok =
	    wapbl_find_headless(&remains->log, &search.headless, err) && search_ring(&search, err);

	for (size_t end = search.transactions.count, at = end; ok && at-- > 0;) {
		if (search.transactions.items[at].starts_stretch) {
			ok = add_stretch(remains, &search, at, end, err);
			end = at;
		}
	}
	free(search.headless.items);
	free(search.blocks.items);
	free(search.transactions.items);
	map_free(&search.stamps);
	return ok;
}

void
wapbl_remains_free(struct wapbl_remains *remains)
{
	free(remains->blocks.items);
	free(remains->stretch_ends.items);
}
