#include "archive/source/ext2.h"

#include <errno.h>
#include <fcntl.h>
#include <fsimg/disk.h>
#include <stdio.h>
#include <string.h>

#define CONTENT_NAME "ext2"

struct search {
	const char *wanted; /* a partition, or NULL */
	uint64_t offset_bytes;
	size_t found;
};

static bool
consider(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	struct search *search = context;

	(void)err;
	if (strcmp(partition->content, CONTENT_NAME) != 0 ||
	    (search->found > 0 && search->offset_bytes == partition->offset_bytes))
		return true;
	if (search->wanted == NULL || strcmp(partition->name, search->wanted) == 0 ||
	    strcmp(partition->label, search->wanted) == 0) {
		search->offset_bytes = partition->offset_bytes;
		search->found++;
	}
	return true;
}

/* `err` is the failure to find an LFS or FFS, which may say what is there instead. */
static bool
locate(struct fsimg_source *source, uint64_t *offset_bytes, struct fsimg_error *err)
{
	struct fsimg_advice advice = error_advice(err);
	struct fsimg_open_options options;
	struct fsimg_error ignored;

	if (!source_opening(source, &options, err))
		return false;

	struct search search = {options.partition, options.offset_bytes, 0};

	if (options.partition == NULL && advice.code == FSIMG_ADVISE_OTHER_CONTENT &&
	    strcmp(advice.subject, CONTENT_NAME) == 0)
		search.found = 1;
	if (search.found == 0 && !options.has_offset &&
	    !fsimg_partitions(source->path, NULL, consider, &search, &ignored))
		return false;
	if (search.found == 0)
		return false;
	if (search.found > 1)
		return fail_advising(err, FSIMG_AMBIGUOUS, FSIMG_ADVISE_CHOOSE_PARTITION,
		    "it has %zu partitions with ext2, ext3 or ext4", search.found);
	*offset_bytes = search.offset_bytes;
	return (options.state == FSIMG_LATEST && options.unread_count == 0) ||
	    fail(err, FSIMG_UNSUPPORTED,
		"ext2, ext3 and ext4 are read only as they are now, and with no rescue map");
}

#ifdef HAVE_EXT2FS
/* A name that is yet to be visited. */
struct pending {
	char *path;
	ext2_ino_t ino;
};

struct descent {
	struct fsimg_source *source;
	VECTOR(struct pending) stack;
	struct map met; /* inodes */
	bool has_excluded;

	const char *parent; /* that is being listed */
	bool failed;
	struct fsimg_error *err;
};

/* error_message would need the table to be registered, in a global. */
bool
ext2_check(errcode_t code, struct fsimg_error *err)
{
	const struct error_table *table = &et_ext2_error_table;

	if (code == 0)
		return true;
	if (code == EXT2_ET_NO_MEMORY || code == ENOMEM)
		return allocated(NULL, err) != NULL;
	if (code == EXT2_ET_UNSUPP_FEATURE || code == EXT2_ET_RO_UNSUPP_FEATURE)
		return fail(
		    err, FSIMG_UNSUPPORTED, "it has a feature that libext2fs does not know");
	if (code >= table->base && code - table->base < table->n_msgs)
		return fail(
		    err, FSIMG_DAMAGED, "libext2fs says: %s", table->msgs[code - table->base]);
	return fail(err, FSIMG_UNREADABLE, "cannot read: %s", strerror((int)code));
}

/* The journal's own superblock says where its first transaction starts, if it has any. */
static bool
check_journal(struct fsimg_source *source, struct fsimg_error *err)
{
	enum { START_AT = 28, START_BYTES = 4 };
	ext2_filsys fs = source->ext2->fs;
	bool is_pending = ext2fs_has_feature_journal_needs_recovery(fs->super);
	blk64_t block = 0;

	if (!is_pending && ext2fs_has_feature_journal(fs->super) &&
	    fs->super->s_journal_inum != 0) {
		if (!ext2_check(
			ext2fs_bmap2(fs, fs->super->s_journal_inum, NULL, NULL, 0, 0, NULL, &block),
			err) ||
		    !ext2_check(io_channel_read_blk64(fs->io, block, 1, source->buffer), err))
			return false;
		is_pending = block != 0 &&
		    memcmp(source->buffer + START_AT, (char[START_BYTES]){0}, START_BYTES) != 0;
	}
	return !is_pending ||
	    fail(err, FSIMG_DAMAGED,
		"it is mounted, or its journal has yet to be replayed, as by e2fsck");
}

bool
ext2_open(struct fsimg_source *source, struct fsimg_error *err)
{
	char options[sizeof("offset=18446744073709551615")];
	uint64_t offset_bytes;

	if (!locate(source, &offset_bytes, err) ||
	    (source->ext2 = allocate(1, sizeof(*source->ext2), err)) == NULL)
		return false;

	/* Only so that a change to the file is noticed. */
	source->fd = open(source->path, O_RDONLY | O_CLOEXEC);
	if (source->fd < 0 || fstat(source->fd, &source->as_opened) != 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	snprintf(options, sizeof(options), "offset=%" PRIu64, offset_bytes);
	if (!ext2_check(ext2fs_open2(source->path, options, EXT2_FLAG_64BITS, 0, 0, unix_io_manager,
			    &source->ext2->fs),
		err))
		return false;

	struct ext2_super_block *super = source->ext2->fs->super;

	if (!check_journal(source, err))
		return false;
	if ((super->s_state & (EXT2_VALID_FS | EXT2_ERROR_FS)) != EXT2_VALID_FS)
		return fail(err, FSIMG_DAMAGED,
		    "it is mounted, or is marked as in need of a check, as by e2fsck");
	source->expected_bytes = (ext2fs_blocks_count(super) - ext2fs_free_blocks_count(super)) *
	    source->ext2->fs->blocksize;
	return true;
}

void
ext2_close(struct ext2_image *image)
{
	if (image != NULL && image->fs != NULL)
		ext2fs_free(image->fs);
	free(image);
}

static bool
push(struct descent *descent, const char *name, size_t length, ext2_ino_t ino)
{
	if (length == 0 || memchr(name, '/', length) != NULL || memchr(name, '\0', length) != NULL)
		return fail(descent->err, FSIMG_DAMAGED, "it holds a name that no file can have");
	if (name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.')))
		return true;
	if (!vector_reserve(&descent->stack, 1, descent->err))
		return false;

	char *path = format_text(descent->err, "%s/%.*s", descent->parent, (int)length, name);

	if (path != NULL)
		descent->stack.items[descent->stack.count++] = (struct pending){path, ino};
	return path != NULL;
}

static int
on_name(struct ext2_dir_entry *entry, int offset, int block_bytes, char *block, void *context)
{
	struct descent *descent = context;

	(void)offset;
	(void)block_bytes;
	(void)block;
	descent->failed |=
	    !push(descent, entry->name, (size_t)ext2fs_dirent_name_len(entry), entry->inode);
	return descent->failed ? DIRENT_ABORT : 0;
}

static int
last_first(const void *a, const void *b)
{
	return strcmp(((const struct pending *)b)->path, ((const struct pending *)a)->path);
}

static bool
list(struct descent *descent, struct pending directory, struct fsimg_error *err)
{
	size_t first = descent->stack.count;

	descent->parent = directory.path;

	errcode_t code =
	    ext2fs_dir_iterate(descent->source->ext2->fs, directory.ino, 0, NULL, on_name, descent);

	if (descent->failed || !ext2_check(code, err))
		return false;
	if (descent->stack.count == first)
		return true;

	struct pending *names = descent->stack.items + first;

	qsort(names, descent->stack.count - first, sizeof(*names), last_first);
	for (size_t i = 1; i < descent->stack.count - first; i++) {
		if (last_first(&names[i - 1], &names[i]) == 0)
			return fail(err, FSIMG_DAMAGED, "it holds %s twice", names[i].path);
	}
	return true;
}

static bool
visit(struct descent *descent, struct pending name, struct fsimg_error *err)
{
	struct fsimg_source *source = descent->source;
	struct ext2_inode_large inode = {0};

	if (!source_consider(source, name.path, err))
		return false;
	descent->has_excluded |= source->excluded;
	if (source->excluded)
		return true;
	if (!ext2_check(ext2fs_read_inode_full(
			    source->ext2->fs, name.ino, EXT2_INODE(&inode), sizeof(inode)),
		err))
		return false;
	if (inode.i_links_count == 0)
		return fail(err, FSIMG_DAMAGED, "its inode is free");
	if ((inode.i_flags & EXT4_ENCRYPT_FL) != 0)
		return fail(err, FSIMG_UNREADABLE, "it is encrypted");

	struct map_entry *met = map_add(&descent->met, name.ino, err);

	if (met == NULL)
		return false;
	if (met->number++ > 0 && LINUX_S_ISDIR(inode.i_mode))
		return fail(err, FSIMG_DAMAGED, "the directory has another name too");
	return emit_ext2_file(source, name.path, name.ino, &inode, err) &&
	    (!LINUX_S_ISDIR(inode.i_mode) || list(descent, name, err));
}

static bool
is_internal(const struct ext2_super_block *super, ext2_ino_t ino)
{
#ifdef EXT4_FEATURE_COMPAT_ORPHAN_FILE
	if (ino == super->s_orphan_file_inum)
		return true;
#endif
	return ino == super->s_journal_inum || ino == super->s_usr_quota_inum ||
	    ino == super->s_grp_quota_inum || ino == super->s_prj_quota_inum;
}

/* A directory that has lost names looks sound by itself. */
static bool
check_all_met(struct descent *descent, struct fsimg_error *err)
{
	ext2_filsys fs = descent->source->ext2->fs;
	ext2_ino_t last = fs->super->s_inodes_count;
	struct ext2_inode inode;

	fs->default_bitmap_type = EXT2FS_BMAP64_RBTREE;
	if (!ext2_check(ext2fs_read_inode_bitmap(fs), err))
		return false;
	for (ext2_ino_t ino = EXT2_FIRST_INODE(fs->super) - 1; ino < last &&
	     ext2fs_find_first_set_inode_bitmap2(fs->inode_map, ino + 1, last, &ino) == 0;) {
		if (map_find(&descent->met, ino) != NULL || is_internal(fs->super, ino))
			continue;
		if (!ext2_check(ext2fs_read_inode(fs, ino, &inode), err))
			return false;
		if (inode.i_links_count > 0 && (inode.i_flags & EXT4_EA_INODE_FL) == 0)
			return fail(err, FSIMG_DAMAGED,
			    "inode %u is in no directory; e2fsck would put it in lost+found", ino);
	}
	return true;
}

/* Parents first, and names in byte order. */
bool
read_ext2(struct fsimg_source *source, struct fsimg_error *err)
{
	struct descent descent = {.source = source, .err = err};
	bool ok = visit(&descent, (struct pending){(char[]){""}, EXT2_ROOT_INO}, err);

	while (descent.stack.count > 0) {
		struct pending name = descent.stack.items[--descent.stack.count];

		ok = ok &&
		    (visit(&descent, name, err) ||
			(fsimg_is_loss(err) && fail_within(err, "%s", name.path)));
		free(name.path);
	}
	ok = ok && (descent.has_excluded || check_all_met(&descent, err));
	free(descent.stack.items);
	map_free(&descent.met);
	return ok;
}
#else
static bool
fail_not_built(struct fsimg_error *err)
{
	return fail(err, FSIMG_UNSUPPORTED,
	    "it is ext2, ext3 or ext4, and this build cannot read those; install libext2fs-dev "
	    "(e2fsprogs-devel on some systems) and build again");
}

bool
ext2_open(struct fsimg_source *source, struct fsimg_error *err)
{
	uint64_t offset_bytes;

	return locate(source, &offset_bytes, err) && fail_not_built(err);
}

void
ext2_close(struct ext2_image *image)
{
	(void)image;
}

bool
read_ext2(struct fsimg_source *source, struct fsimg_error *err)
{
	(void)source;
	return fail_not_built(err);
}
#endif
