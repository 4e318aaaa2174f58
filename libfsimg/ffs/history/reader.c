/* The volume as one deleted file saw it: with the journal's copies of its indirect blocks. */
#include "ffs/history/past.h"

struct past_device {
	struct device dev;
	struct ffs_past *past;
};

static struct ffs_past *
past_of(struct volume *vol)
{
	return ((struct past_device *)vol->dev)->past;
}

static int
by_place(const void *left, const void *right)
{
	const struct logged_block *a = *(const struct logged_block *const *)left,
				  *b = *(const struct logged_block *const *)right;

	return a->disk_offset != b->disk_offset ? compare_u64(a->disk_offset, b->disk_offset)
						: (a > b) - (a < b);
}

const struct logged_block *
past_logged_copy(const struct ffs_past *past, uint64_t disk_offset)
{
	size_t low = 0, high = past->by_place.count;

	if (past->in_hand == NO_LIFE)
		return NULL;

	uint32_t moment = past->lives.items[past->in_hand].last;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct logged_block *block = past->by_place.items[middle];

		if (block->disk_offset < disk_offset ||
		    (block->disk_offset == disk_offset && block->moment <= moment))
			low = middle + 1;
		else
			high = middle;
	}

	const struct logged_block *copy = low == 0 ? NULL : past->by_place.items[low - 1];

	return copy != NULL && copy->disk_offset == disk_offset && copy->position != 0 &&
		past_is_unbroken(past, copy->moment, moment)
	    ? copy
	    : NULL;
}

/* A read starts at a fragment that was logged by itself, or lies within a whole block. */
static bool
read_past(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	const struct ffs_past *past = ((struct past_device *)dev)->past;
	const uint64_t starts[] = {offset, offset - offset % past->present->vol.block_bytes};

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		const struct logged_block *copy = past_logged_copy(past, starts[i]);

		if (copy != NULL && fits_within(offset - starts[i], length, copy->size_bytes))
			return wapbl_read(&past->remains.log, buffer, length,
			    copy->position + (offset - starts[i]), err);
	}
	return device_read(dev->below, buffer, length, offset, err);
}

const struct claim *
past_claim_on(const struct ffs_past *past, uint64_t addr)
{
	size_t low = 0, high = past->claims.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct claim *claim = &past->claims.items[middle];

		if (addr < claim->addr)
			high = middle;
		else if (addr - claim->addr >= claim->frags)
			low = middle + 1;
		else
			return claim;
	}
	return NULL;
}

static bool
vouch(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	const struct ffs_past *past = past_of(vol);
	const struct claim *claim = past_claim_on(past, block->addr);
	const struct logged_block *copy = block->lbn >= 0 && inode_type(owner) == FSIMG_REGULAR
	    ? NULL
	    : past_logged_copy(past, addr_offset(vol, block->addr));

	return (copy != NULL && copy->size_bytes == block->size_bytes) ||
	    (claim != NULL && claim->life == past->in_hand && claim->addr == block->addr) ||
	    fail(err, FSIMG_DAMAGED, "its blocks have been used again");
}

static bool
judge(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	const struct doubt *doubt = &past_of(vol)->doubt;

	(void)owner;
	return block != NULL || doubt->certainty == FSIMG_SURE ||
	    fail(err, FSIMG_DAMAGED, "%s", doubt->reason);
}

void
past_guard_reader(struct ffs_past *past)
{
	past->reader->vol.vouch = vouch;
}

bool
past_open_reader(struct ffs_past *past, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = read_past};
	struct volume *present = &past->present->vol;

	past->in_hand = NO_LIFE;
	for (size_t i = 0; i < past->remains.blocks.count; i++) {
		if (!vector_push(&past->by_place, &past->remains.blocks.items[i], err))
			return false;
	}
	vector_sort(&past->by_place, by_place);
	past->reader = ffs_new(present->uncached, &past->present->origin, &present->listener, err);

	struct past_device *dev =
	    past->reader == NULL ? NULL : device_new(sizeof(*dev), &ops, present->dev, err);

	if (dev == NULL)
		return false;
	dev->past = past;
	device_close(past->reader->vol.dev);
	past->reader->vol.dev = &dev->dev;
	past->reader_format = ffs_format;
	past->reader_format.judge = judge;
	past->reader->vol.kind = &past->reader_format;
	return true;
}
