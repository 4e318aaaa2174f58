#include "ufs/slack.h"

#include "ufs/blockmap.h"
#include "ufs/directory.h"

static uint64_t
bytes_before_end(const struct volume *vol, const struct inode *inode, const struct block *block)
{
	bool is_attribute = lbn_is_attribute(block->lbn);
	uint64_t index = (uint64_t)(is_attribute ? -1 - block->lbn : block->lbn);

	if (lbn_is_indirect(block->lbn) || block_is_past_end(vol, inode, block->lbn))
		return block->size_bytes;
	return min_u64(block->size_bytes,
	    (is_attribute ? inode->extsize : inode->size) - index * vol->block_bytes);
}

static bool
holds_entries(const struct inode *inode, const struct block *block)
{
	return inode_is_directory(inode) && block->lbn >= 0;
}

bool
block_has_slack(const struct volume *vol, const struct inode *inode, const struct block *block)
{
	return holds_entries(inode, block) ||
	    bytes_before_end(vol, inode, block) < block->size_bytes;
}

/* An unused entry decodes without its name and type, and so is encoded without them. */
static bool
clear_chunk(const struct volume *vol, uint8_t *chunk)
{
	uint8_t cleared[MAX_CHUNK_BYTES] = {0};
	struct dir_entry entry;

	for (uint64_t at = 0; at < vol->dir_chunk_bytes; at += entry.reclen) {
		if (dir_entry_decode(vol, chunk, at, &entry) != NULL)
			return false;
		dir_entry_encode(vol, &entry, cleared + at);
	}

	bool differs = memcmp(chunk, cleared, vol->dir_chunk_bytes) != 0;

	memcpy(chunk, cleared, vol->dir_chunk_bytes);
	return differs;
}

bool
slack_clear(
    const struct volume *vol, const struct inode *inode, const struct block *block, uint8_t *data)
{
	uint64_t end = bytes_before_end(vol, inode, block), chunk = vol->dir_chunk_bytes;
	bool found = !all_zero(data + end, block->size_bytes - end);

	memset(data + end, 0, block->size_bytes - end);
	for (uint64_t at = 0; holds_entries(inode, block) && at + chunk <= end; at += chunk)
		found |= clear_chunk(vol, data + at);
	return found;
}
