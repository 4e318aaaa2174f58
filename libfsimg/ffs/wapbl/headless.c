#include "ffs/wapbl/headless.h"

#include "base/hash.h"
#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ufs/directory.h"

/* A generation this large was drawn at random, and one inode never gets this many files. */
#define MANY_GENERATIONS 65536

/* What may be an inode. */
struct candidate {
	uint64_t position;
	struct fsimg_range gap;
	size_t next; /* with the same key, counted from 1; else 0 */
};

struct search {
	const struct wapbl *log;
	struct logged_blocks *found;
	VECTOR(struct candidate) candidates;
	struct map by_key; /* -> a candidate, counted from 1 */
	struct map tried;  /* the positions where a block of inodes would start */
};

/* What marks an inode out among all others of the volume; 0 if nothing does. */
static uint64_t
key_of(const struct inode *inode)
{
	if (inode->gen >= MANY_GENERATIONS)
		return inode->gen;
	return inode->mode == 0 || inode->db[0] == 0
	    ? 0
	    : split_mix(split_mix(inode->db[0]) + inode->gen);
}

static bool
could_be_inode(const struct inode *inode)
{
	return inode->mode == 0 ? inode->size == 0 && inode->blocks == 0 && inode->db[0] == 0
				: is_inode_type(inode_type(inode));
}

static bool
add_candidates(struct search *search, const uint8_t *sector, uint64_t position,
    struct fsimg_range gap, struct fsimg_error *err)
{
	const struct volume *vol = &search->log->fs->vol;
	struct inode inode;

	for (uint64_t at = 0; at < SECTOR_BYTES; at += vol->inode_bytes) {
		inode_decode(vol, sector + at, &inode);
		if (!could_be_inode(&inode) || key_of(&inode) == 0)
			continue;

		struct map_entry *entry = map_add(&search->by_key, key_of(&inode), err);

		if (entry == NULL ||
		    !vector_push(&search->candidates,
			((struct candidate){position + at, gap, (size_t)entry->number}), err))
			return false;
		entry->number = search->candidates.count;
	}
	return true;
}

/* Fills in the offset and size of a group's header, or of a directory's first chunks. */
static bool
tells_itself(
    const struct wapbl *log, const uint8_t *sector, uint64_t room, struct logged_block *block)
{
	const struct ffs *fs = log->fs;
	uint8_t raw[2 * SECTOR_BYTES];
	struct group_header head = {0};
	struct fsimg_error ignored;
	struct dir_entry entry;

	if (room >= fs->sb.cgsize && room >= sizeof(raw) &&
	    wapbl_read(log, raw, sizeof(raw), block->position, &ignored)) {
		record_decode(&group_header_record, fs->group_how, raw, &head);
		block->disk_offset = group_header_offset(&fs->sb, head.cgx);
		block->size_bytes = round_up(fs->sb.cgsize, SECTOR_BYTES);
		if (head.magic == GROUP_MAGIC && head.cgx < fs->sb.ncg &&
		    group_header_fault(fs, &head, head.cgx) == NULL)
			return block->size_bytes <= MAX_BLOCK_BYTES;
	}
	if (fs->vol.dir_chunk_bytes != SECTOR_BYTES ||
	    !dir_remnant_decode(&fs->vol, sector, 0, SECTOR_BYTES, &entry) ||
	    strcmp(entry.name, ".") != 0)
		return false;
	block->disk_offset = 0;

	/* Past its first fragment, the next chunk may be another directory's. */
	block->size_bytes = min_u64(room, fs->vol.frag_bytes);
	return true;
}

static bool
search_gap(struct search *search, struct fsimg_range gap, struct fsimg_error *err)
{
	uint64_t end = gap.offset + gap.length;
	uint8_t sector[SECTOR_BYTES];

	for (uint64_t at = gap.offset; at < end;) {
		struct logged_block block = {.position = at};

		if (!wapbl_read(search->log, sector, sizeof(sector), at, err) ||
		    all_zero(sector, sizeof(sector))) {
			at += SECTOR_BYTES;
		} else if (tells_itself(search->log, sector, end - at, &block)) {
			if (!vector_push(search->found, block, err))
				return false;
			at += block.size_bytes;
		} else {
			if (!add_candidates(search, sector, at, gap, err))
				return false;
			at += SECTOR_BYTES;
		}
	}
	return true;
}

/* Each inode must be an earlier state of the one that is in its place now. */
static bool
is_older_copy(const struct wapbl *log, const struct logged_block *block)
{
	const struct volume *vol = &log->fs->vol;
	uint8_t logged[MAX_BLOCK_BYTES], present[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	struct inode then, now;

	if (!wapbl_read(log, logged, block->size_bytes, block->position, &ignored) ||
	    !device_read(vol->uncached, present, block->size_bytes, block->disk_offset, &ignored))
		return false;
	for (uint64_t at = 0; at < block->size_bytes; at += vol->inode_bytes) {
		inode_decode(vol, logged + at, &then);
		inode_decode(vol, present + at, &now);
		if (!could_be_inode(&then) ||
		    (then.gen != 0 && now.gen - then.gen >= MANY_GENERATIONS))
			return false;
	}
	return true;
}

/* The block's start may be gone too. */
static bool
try_candidate(
    struct search *search, const struct candidate *candidate, uint64_t ino, struct fsimg_error *err)
{
	const struct ffs *fs = search->log->fs;
	uint64_t within = ino % fs->sb.inopb * fs->vol.inode_bytes;
	uint64_t kept = min_u64(within, candidate->position - candidate->gap.offset);
	struct logged_block block = {.disk_offset = ffs_inode_offset(fs, ino) - kept,
	    .size_bytes = fs->sb.bsize - (within - kept),
	    .position = candidate->position - kept};

	if ((candidate->position - within) % SECTOR_BYTES != 0 ||
	    map_find(&search->tried, block.position) != NULL ||
	    block.position + block.size_bytes > candidate->gap.offset + candidate->gap.length)
		return true;
	return map_add(&search->tried, block.position, err) != NULL &&
	    (!is_older_copy(search->log, &block) || vector_push(search->found, block, err));
}

/* A key is tried for one inode only, so that a volume of like inodes costs no more. */
static bool
see_slot(void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err)
{
	struct search *search = context;
	struct inode inode;

	if (raw == NULL)
		return true;
	inode_decode(&search->log->fs->vol, raw, &inode);

	struct map_entry *entry = map_find(&search->by_key, key_of(&inode));

	while (entry != NULL && entry->number != 0) {
		const struct candidate *candidate = &search->candidates.items[entry->number - 1];

		entry->number = candidate->next;
		if (!try_candidate(search, candidate, ino, err))
			return false;
	}
	return true;
}

static int
by_position(const void *left, const void *right)
{
	return compare_u64(((const struct logged_block *)left)->position,
	    ((const struct logged_block *)right)->position);
}

bool
wapbl_find_headless(const struct wapbl *log, struct logged_blocks *found, struct fsimg_error *err)
{
	struct search search = {.log = log, .found = found};
	struct wapbl_record record;
	bool ok = true;

	for (uint64_t at = log->header.circ_off; ok && wapbl_next_record(log, at, &record);
	     at = record.position + record.size_bytes)
		ok = search_gap(&search, (struct fsimg_range){at, record.position - at}, err);
	ok =
	    ok && (search.candidates.count == 0 || ffs_scan_slots(log->fs, see_slot, &search, err));
	vector_sort(found, by_position);
	free(search.candidates.items);
	map_free(&search.by_key);
	map_free(&search.tried);
	return ok;
}
