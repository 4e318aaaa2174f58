#include "lfs/clean/move_checksums.h"

#include "ufs/blockmap.h"

bool
move_checksums_open(struct move_checksums *checksums, struct lfs *fs, struct fsimg_error *err)
{
	*checksums = (struct move_checksums){0};
	return log_cursor_open(&checksums->cursor, fs, err) &&
	    bitmap_resize(&checksums->trusted, fs->segment_count, err);
}

void
move_checksums_close(struct move_checksums *checksums)
{
	log_cursor_close(&checksums->cursor);
	free(checksums->left.items);
	bitmap_free(&checksums->trusted);
	map_free(&checksums->passed);
}

bool
move_checksums_note(struct move_checksums *checksums, uint64_t addr, struct fsimg_error *err)
{
	return bitmap_test(&checksums->trusted, segment_of(checksums->cursor.fs, addr)) ||
	    vector_push(&checksums->left, addr, err);
}

uint64_t
logged_live_bytes(struct lfs *fs, const struct logged_block *logged)
{
	struct fsimg_error ignored;
	struct block current;
	struct inode inode;

	if (inode_read(&fs->vol, logged->ino, &inode, &ignored) &&
	    inode_has_blocks(&fs->vol, &inode) &&
	    block_find(&fs->vol, &inode, logged->block.lbn, &current, &ignored) &&
	    current.addr == logged->block.addr)
		return current.size_bytes;
	return 0;
}

bool
is_file_data(const struct logged_block *logged)
{
	return logged->ino != IFILE_INO && logged->block.lbn >= 0;
}

/* `left` is the part of the sorted addresses that lies in the cursor's partial. */
static bool
needs_test(const struct move_checksums *checksums, const uint64_t *left, size_t count)
{
	const struct partial *partial = &checksums->cursor.partial;

	if (count == 0 || map_find(&checksums->passed, partial->addr) != NULL)
		return false;
	for (size_t i = 0, at = 0; i < partial->block_count; i++) {
		const struct logged_block *logged = &partial->blocks[i];

		while (at + 1 < count && left[at] < logged->block.addr)
			at++;
		if (left[at] == logged->block.addr && is_file_data(logged))
			return true;
	}
	for (size_t i = 0; i < partial->block_count; i++) {
		if (is_file_data(&partial->blocks[i]) &&
		    logged_live_bytes(checksums->cursor.fs, &partial->blocks[i]) > 0)
			return false;
	}
	return true;
}

static bool
test_partial(struct move_checksums *checksums, struct fsimg_error *err)
{
	if (log_verify(&checksums->cursor))
		return map_add(&checksums->passed, checksums->cursor.partial.addr, err) != NULL;
	return fail_advising(err, checksums->cursor.why.code, FSIMG_ADVISE_FORCE_CLEAN,
	    "%s, and moving its data would hide that", checksums->cursor.why.message);
}

static size_t
skip_below(const struct move_checksums *checksums, size_t at, uint64_t addr)
{
	while (at < checksums->left.count && checksums->left.items[at] < addr)
		at++;
	return at;
}

static int
lowest_first(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool
move_checksums_test(struct move_checksums *checksums, struct fsimg_error *err)
{
	struct log_cursor *cursor = &checksums->cursor;

	vector_sort(&checksums->left, lowest_first);
	for (size_t at = 0, stop; at < checksums->left.count; at = stop) {
		uint64_t segment = segment_of(cursor->fs, checksums->left.items[at]);

		stop = skip_below(checksums, at + 1, segment_end(cursor->fs, segment));
		log_seek_segment(cursor, segment);
		for (size_t end; at < stop && log_next(cursor); at = end) {
			end = skip_below(checksums, at, cursor->partial.end);
			if (needs_test(checksums, checksums->left.items + at, end - at) &&
			    !test_partial(checksums, err))
				return false;
		}
	}
	checksums->left.count = 0;
	return true;
}

bool
segment_has_wrong_checksum(struct move_checksums *checksums, uint64_t segment, uint64_t partials)
{
	log_seek_segment(&checksums->cursor, segment);
	for (uint64_t n = 0; n < partials && log_next(&checksums->cursor); n++) {
		if (!log_verify(&checksums->cursor))
			return true;
	}
	return false;
}
