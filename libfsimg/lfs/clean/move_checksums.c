#include "lfs/clean/move_checksums.h"

#include "ufs/blockmap.h"

bool
audit_open(struct audit *audit, struct lfs *fs, struct fsimg_error *err)
{
	*audit = (struct audit){0};
	return log_cursor_open(&audit->cursor, fs, err) &&
	    bitmap_resize(&audit->trusted, fs->segment_count, err);
}

void
audit_close(struct audit *audit)
{
	log_cursor_close(&audit->cursor);
	free(audit->left.items);
	bitmap_free(&audit->trusted);
	map_free(&audit->passed);
}

bool
audit_note(struct audit *audit, uint64_t addr, struct fsimg_error *err)
{
	return bitmap_test(&audit->trusted, segment_of(audit->cursor.fs, addr)) ||
	    vector_push(&audit->left, addr, err);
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
needs_test(const struct audit *audit, const uint64_t *left, size_t count)
{
	const struct partial *partial = &audit->cursor.partial;

	if (count == 0 || map_find(&audit->passed, partial->addr) != NULL)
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
		    logged_live_bytes(audit->cursor.fs, &partial->blocks[i]) > 0)
			return false;
	}
	return true;
}

static bool
test_partial(struct audit *audit, struct fsimg_error *err)
{
	if (log_verify(&audit->cursor))
		return map_add(&audit->passed, audit->cursor.partial.addr, err) != NULL;
	return fail(err, audit->cursor.why.code,
	    "%s, and moving its data would hide that; 'lfstool clean --force' moves it as it is",
	    audit->cursor.why.message);
}

static size_t
skip_below(const struct audit *audit, size_t at, uint64_t addr)
{
	while (at < audit->left.count && audit->left.items[at] < addr)
		at++;
	return at;
}

static int
lowest_first(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool
audit_settle(struct audit *audit, struct fsimg_error *err)
{
	struct log_cursor *cursor = &audit->cursor;

	vector_sort(&audit->left, lowest_first);
	for (size_t at = 0, stop; at < audit->left.count; at = stop) {
		uint64_t segment = segment_of(cursor->fs, audit->left.items[at]);

		stop = skip_below(audit, at + 1, segment_end(cursor->fs, segment));
		log_seek_segment(cursor, segment);
		for (size_t end; at < stop && log_next(cursor); at = end) {
			end = skip_below(audit, at, cursor->partial.end);
			if (needs_test(audit, audit->left.items + at, end - at) &&
			    !test_partial(audit, err))
				return false;
		}
	}
	audit->left.count = 0;
	return true;
}

bool
audit_faults_segment(struct audit *audit, uint64_t segment, uint64_t partials)
{
	log_seek_segment(&audit->cursor, segment);
	for (uint64_t n = 0; n < partials && log_next(&audit->cursor); n++) {
		if (!log_verify(&audit->cursor))
			return true;
	}
	return false;
}
