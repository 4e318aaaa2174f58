#include "archive/source/ext2.h"

#ifdef HAVE_EXT2FS
#include "common/stat_text.h"

#include <string.h>
#include <sys/param.h>

#define TYPE_SHIFT 12
#define MAX_PAGE_BYTES 65536
#define ACL_PREFIX "system.posix_acl_"

/* Blocks that follow one another both in the file and on the disk. */
struct run {
	uint64_t lbn, block, count;
};

struct ext2_reading {
	struct fsimg_source *source;
	ext2_filsys fs;
	ext2_ino_t ino;
	struct ext2_inode *inode;
	uint64_t size_bytes;

	struct run run;       /* that is yet to be read */
	uint64_t blocks_met;  /* with data */
	uint64_t blocks_held; /* the rest: of its map, or only set aside */
	struct ext2_xattr_handle *attributes;
	bool all_kept, failed;
	struct fsimg_error *err;
};

/* A large inode adds two more bits of seconds, and the nanoseconds. */
static struct fsimg_time
time_of(uint32_t seconds, uint32_t extra)
{
	return (struct fsimg_time){(int32_t)seconds + ((int64_t)(extra & EXT4_EPOCH_MASK) << 32),
	    extra >> EXT4_EPOCH_BITS};
}

static struct fsimg_build_entry
describe(const struct ext2_inode_large *inode)
{
	size_t end = EXT2_GOOD_OLD_INODE_SIZE + (size_t)inode->i_extra_isize;
	struct ext2_inode_large known = {0};

	memcpy(&known, inode, MIN(end, sizeof(known)));

	struct fsimg_build_entry file = {.type = (enum fsimg_type)(known.i_mode >> TYPE_SHIFT),
	    .given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID | FSIMG_SET_FLAGS |
		FSIMG_SET_MTIME | FSIMG_SET_ATIME | FSIMG_SET_CTIME |
		(known.i_crtime != 0 ? FSIMG_SET_BIRTHTIME : 0U),
	    .permissions = known.i_mode & ALLPERMS,
	    .uid = inode_uid(known),
	    .gid = inode_gid(known),
	    .flags = ((known.i_flags & EXT2_NODUMP_FL) != 0 ? FSIMG_UF_NODUMP : 0U) |
		((known.i_flags & EXT2_IMMUTABLE_FL) != 0 ? FSIMG_SF_IMMUTABLE : 0U) |
		((known.i_flags & EXT2_APPEND_FL) != 0 ? FSIMG_SF_APPEND : 0U),
	    .mtime = time_of(known.i_mtime, known.i_mtime_extra),
	    .atime = time_of(known.i_atime, known.i_atime_extra),
	    .ctime = time_of(known.i_ctime, known.i_ctime_extra),
	    .birthtime = time_of(known.i_crtime, known.i_crtime_extra)};

	/* The first pointer has a number of 16 bits; if that is 0, the second has one of 32. */
	if (type_is_device(file.type)) {
		uint32_t packed =
		    known.i_block[0] != 0 ? known.i_block[0] & 0xffff : known.i_block[1];

		file.given |= FSIMG_SET_DEVICE;
		file.major = packed >> 8 & 0xfff;
		file.minor = (packed & 0xff) | (packed >> 12 & 0xfff00);
	}
	return file;
}

/* An ACL is asked for by name, which gives it as Linux shows it and not as it is stored. */
static int
on_attribute(char *name, char *value, size_t value_bytes, void *context)
{
	struct ext2_reading *reading = context;
	void *acl = NULL;

	if (strcmp(name, "system.data") == 0)
		return 0;
	if (strncmp(name, ACL_PREFIX, strlen(ACL_PREFIX)) == 0 &&
	    !ext2_check(
		ext2fs_xattr_get(reading->attributes, name, &acl, &value_bytes), reading->err)) {
		reading->failed = true;
		return XATTR_ABORT;
	}
	reading->all_kept &= attribute_list_put_named(
	    &reading->source->attributes, name, acl != NULL ? acl : value, value_bytes);
	free(acl);
	return 0;
}

static bool
take_attributes(struct ext2_reading *reading, const char *path, struct fsimg_error *err)
{
	errcode_t code = ext2fs_xattrs_open(reading->fs, reading->ino, &reading->attributes);

	if (code != 0)
		return code == EXT2_ET_MISSING_EA_FEATURE || ext2_check(code, err);
	reading->all_kept = true;
	if ((code = ext2fs_xattrs_read(reading->attributes)) == 0)
		code = ext2fs_xattrs_iterate(reading->attributes, on_attribute, reading);
	ext2fs_xattrs_close(&reading->attributes);
	return !reading->failed && ext2_check(code, err) &&
	    (reading->all_kept ||
		source_drop(reading->source, path, "an ACL with too many rules", err));
}

/* Into the source's buffer, with a NUL after it: a symlink's target, or data in the inode. */
static bool
read_small(struct ext2_reading *reading, unsigned *length, struct fsimg_error *err)
{
	uint8_t *buffer = reading->source->buffer;
	errcode_t code = 0;
	ext2_file_t file;

	*length = (unsigned)MIN(reading->size_bytes, reading->fs->blocksize);
	if (ext2fs_is_fast_symlink(reading->inode)) {
		memcpy(buffer, reading->inode->i_block, *length);
	} else if ((code = ext2fs_file_open(reading->fs, reading->ino, 0, &file)) == 0) {
		unsigned got = 0;

		code = ext2fs_file_read(file, buffer, *length, &got);
		*length = MIN(*length, got);
		ext2fs_file_close(file);
	}
	buffer[*length] = '\0';
	return ext2_check(code, err);
}

static bool
flush_run(struct ext2_reading *reading)
{
	uint64_t block_bytes = reading->fs->blocksize;
	struct run *run = &reading->run;

	while (run->count > 0 && run->lbn * block_bytes < reading->size_bytes) {
		uint64_t count = MIN(run->count, SOURCE_BUFFER_BYTES / block_bytes);
		uint64_t offset = run->lbn * block_bytes;
		uint8_t *buffer = reading->source->buffer;

		if (!ext2_check(
			io_channel_read_blk64(reading->fs->io, run->block, (int)count, buffer),
			reading->err) ||
		    !source_emit_data(reading->source, buffer,
			(size_t)MIN(count * block_bytes, reading->size_bytes - offset), offset,
			reading->err))
			return false;
		*run = (struct run){run->lbn + count, run->block + count, run->count - count};
	}
	return true;
}

static bool
take_run(struct ext2_reading *reading, struct run next)
{
	uint64_t blocks = ext2fs_blocks_count(reading->fs->super);
	struct run *run = &reading->run;

	reading->blocks_met += next.count;
	if (next.block <= reading->fs->super->s_first_data_block ||
	    next.block + next.count > blocks || next.lbn < run->lbn + run->count ||
	    (reading->blocks_met > blocks && !ext2fs_has_feature_shared_blocks(reading->fs->super)))
		return fail(reading->err, FSIMG_DAMAGED, "its map of blocks is impossible");
	if (next.lbn == run->lbn + run->count && next.block == run->block + run->count) {
		run->count += next.count;
		return true;
	}

	bool ok = flush_run(reading);

	*run = next;
	return ok;
}

/* Room that was only set aside reads as zeros, whatever is on the disk. */
static bool
take_extents(struct ext2_reading *reading, struct fsimg_error *err)
{
	ext2_extent_handle_t handle;
	struct ext2fs_extent extent;
	errcode_t code = ext2fs_extent_open(reading->fs, reading->ino, &handle);
	bool ok = true;

	if (code != 0)
		return ext2_check(code, err);
	for (int step = EXT2_EXTENT_ROOT;
	     ok && (code = ext2fs_extent_get(handle, step, &extent)) == 0;
	     step = EXT2_EXTENT_NEXT) {
		if ((extent.e_flags & EXT2_EXTENT_FLAGS_LEAF) == 0)
			reading->blocks_held +=
			    (extent.e_flags & EXT2_EXTENT_FLAGS_SECOND_VISIT) == 0;
		else if ((extent.e_flags & EXT2_EXTENT_FLAGS_UNINIT) != 0)
			reading->blocks_held += extent.e_len;
		else
			ok = take_run(
			    reading, (struct run){extent.e_lblk, extent.e_pblk, extent.e_len});
	}
	ext2fs_extent_free(handle);
	return ok && (code == EXT2_ET_EXTENT_NO_NEXT || ext2_check(code, err));
}

static int
on_block(ext2_filsys fs, blk64_t *block, e2_blkcnt_t lbn, blk64_t parent, int slot, void *context)
{
	struct ext2_reading *reading = context;

	(void)fs;
	(void)parent;
	(void)slot;
	if (lbn < 0)
		reading->blocks_held++;
	else
		reading->failed |= !take_run(reading, (struct run){(uint64_t)lbn, *block, 1});
	return reading->failed ? BLOCK_ABORT : 0;
}

/*
 * A pointer that was wiped looks like a hole, but the inode still counts its block. Clusters, and
 * attributes with inodes of their own, add to that count in ways of their own.
 */
static bool
end_data(struct ext2_reading *reading, struct fsimg_error *err)
{
	ext2_filsys fs = reading->fs;
	uint64_t counted = ext2fs_get_stat_i_blocks(fs, reading->inode) / (fs->blocksize / 512);
	uint64_t found = reading->blocks_met + reading->blocks_held +
	    (ext2fs_file_acl_block(fs, reading->inode) != 0);

	if (found < counted && !ext2fs_has_feature_bigalloc(fs->super) &&
	    !ext2fs_has_feature_ea_inode(fs->super))
		return fail(err, FSIMG_DAMAGED,
		    "its map has only %" PRIu64 " of its %" PRIu64 " blocks", found, counted);
	if ((reading->run.lbn + reading->run.count) * fs->blocksize >
		reading->size_bytes + MAX_PAGE_BYTES &&
	    (reading->inode->i_flags & EXT4_VERITY_FL) == 0)
		return fail(err, FSIMG_DAMAGED, "it has data beyond its size");
	return flush_run(reading);
}

static bool
emit_data(struct ext2_reading *reading, struct fsimg_error *err)
{
	struct fsimg_source *source = reading->source;
	unsigned length;

	if ((reading->inode->i_flags & EXT4_INLINE_DATA_FL) != 0)
		return read_small(reading, &length, err) &&
		    source_emit_data(source, source->buffer, length, 0, err);
	if ((reading->inode->i_flags & EXT4_EXTENTS_FL) != 0)
		return take_extents(reading, err) && end_data(reading, err);

	errcode_t code = ext2fs_block_iterate3(
	    reading->fs, reading->ino, BLOCK_FLAG_READ_ONLY, NULL, on_block, reading);

	return !reading->failed && ext2_check(code, err) && end_data(reading, err);
}

bool
emit_ext2_file(struct fsimg_source *source, const char *path, ext2_ino_t ino,
    struct ext2_inode_large *inode, struct fsimg_error *err)
{
	struct ext2_reading reading = {.source = source,
	    .fs = source->ext2->fs,
	    .ino = ino,
	    .inode = EXT2_INODE(inode),
	    .size_bytes = EXT2_I_SIZE(inode),
	    .err = err};
	struct fsimg_source_entry entry = {.file = describe(inode)};
	struct fsimg_build_entry *file = &entry.file;
	unsigned length;

	file->path = path;
	entry.has_content = file->type == FSIMG_REGULAR;
	file->size_bytes = entry.has_content ? reading.size_bytes : 0;
	if (file->type != FSIMG_DIRECTORY && inode->i_links_count > 1 &&
	    !source_link_up(source, &entry, 0, ino, err))
		return false;
	if (!take_attributes(&reading, path, err))
		return false;
	if (file->type == FSIMG_SYMLINK) {
		if (!read_small(&reading, &length, err))
			return false;
		file->symlink_target = (char *)source->buffer;
		if (strlen(file->symlink_target) != reading.size_bytes)
			return fail(
			    err, FSIMG_DAMAGED, "its target is not as long as its size says");
	}
	return source_emit(source, &entry, err) && (!entry.has_content || emit_data(&reading, err));
}
#endif
