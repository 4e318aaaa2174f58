#include "ffs/old/solaris.h"

#include "disk/table.h"
#include "ffs/old/bsd43.h"

#define STATE_OKAY 0x7c269d38 /* the sum of the state and the time */
#define SEE_WIDE_ID 0xffff

enum { SPARC_STATE_AT = 1336, X86_STATE_AT = 132, MASKS_AT = 1340 };
enum { WAS_UNMOUNTED = 1, IS_STABLE = 2, IS_LOGGING = 0xfd }; /* in the clean byte */
enum { ROLL_NOT_RECORDED, ALL_ROLLED };

/* The block at `logbno` lists the log's extents. Addresses and lengths count sectors. */
enum { LIST_TYPE_AT = 0, LIST_COUNT_AT = 8, LIST_EXTENTS_AT = 20 };
enum { EXTENT_START_AT = 4, EXTENT_LENGTH_AT = 8, EXTENT_BYTES = 12 };

static bool
has_state_at(const struct ffs_super_copy *copy, size_t at)
{
	return copy->how.layout == FFS_OLD &&
	    get32(copy->raw + at, copy->how.order) == STATE_OKAY - (uint32_t)copy->sb.time;
}

bool
has_sunos_state(const struct ffs_super_copy *copy)
{
	return copy->how.order == LITTLE && has_state_at(copy, SPARC_STATE_AT);
}

/*
 * BSD has the two wide masks four bytes earlier. OpenBSD may swap their halves, which looks the
 * same, but it then has 0 before them, and an inode format that is no address for a log.
 */
static bool
has_late_masks(const struct ffs_super_copy *copy)
{
	enum byte_order order = copy->how.order;

	return copy->how.layout == FFS_OLD && copy->sb.inodefmt >= 0 &&
	    get32(copy->raw + SPARC_STATE_AT, order) != 0 &&
	    get64(copy->raw + MASKS_AT, order) == copy->sb.bsize - 1 &&
	    get64(copy->raw + MASKS_AT + 8, order) == copy->sb.fsize - 1;
}

bool
has_solaris_fields(const struct ffs_super_copy *copy)
{
	return has_state_at(copy, X86_STATE_AT) ||
	    (!has_sunos_state(copy) &&
		(has_state_at(copy, SPARC_STATE_AT) || has_late_masks(copy)));
}

void
solaris_translate_super(struct ffs_super_copy *copy)
{
	struct ffs_super *sb = &copy->sb;
	bool is_settled = sb->clean == WAS_UNMOUNTED || sb->clean == IS_STABLE;
	bool is_clean = is_settled || (sb->clean == IS_LOGGING && sb->logbno != 0);

	if (sb->rolled == ROLL_NOT_RECORDED && is_settled)
		sb->rolled = ALL_ROLLED;
	is_clean &= sb->logbno == 0 || sb->rolled == ALL_ROLLED;
	is_clean &= has_state_at(copy, SPARC_STATE_AT) || has_state_at(copy, X86_STATE_AT);
	bsd43_translate_super(copy);
	sb->clean = is_clean ? FS_ISCLEAN : 0;

	/* It has other uses for these, and lays blocks out as if they were plain. */
	sb->npsect = sb->nsect;
	sb->interleave = 1;
	sb->trackskew = 0;
}

void
solaris_translate_inode(const struct ffs *fs, const uint8_t *raw, struct inode *inode)
{
	enum byte_order order = fs->how.order;

	if (inode->mode >> 12 == TYPE_SHADOW)
		inode->mode = inode_mode(FSIMG_REGULAR, inode->mode);
	if (inode->mode >> 12 == TYPE_ATTRIBUTES)
		inode->mode = inode_mode(FSIMG_DIRECTORY, inode->mode);
	bsd43_translate_inode(fs, raw, inode);

	/* SunOS 4 leaves the wide ones 0, which must not hand a file to root. */
	if (inode->uid == SEE_WIDE_ID && get32(raw + WIDE_UID_AT, order) != 0)
		inode->uid = get32(raw + WIDE_UID_AT, order);
	if (inode->gid == SEE_WIDE_ID && get32(raw + WIDE_GID_AT, order) != 0)
		inode->gid = get32(raw + WIDE_GID_AT, order);
	if (get32(raw + SHADOW_INO_AT, order) != 0 || get32(raw + ATTRIBUTES_INO_AT, order) != 0)
		inode->extsize = fs->vol.frag_bytes;
}

static struct frag_run
extent_at(const struct ffs *fs, const uint8_t *list, uint64_t index)
{
	const uint8_t *raw = list + LIST_EXTENTS_AT + index * EXTENT_BYTES;
	uint64_t sectors = fs->sb.fsize / SECTOR_BYTES;

	return (struct frag_run){get32(raw + EXTENT_START_AT, fs->how.order) / sectors,
	    div_up(get32(raw + EXTENT_LENGTH_AT, fs->how.order), sectors)};
}

/* Gives the number of extents; 0 if the list is unusable. */
static uint64_t
read_extents(const struct ffs *fs, uint8_t list[MAX_BLOCK_BYTES])
{
	if (!table_peek(fs->vol.dev, list, fs->sb.bsize, fs->sb.logbno * SECTOR_BYTES) ||
	    get32(list + LIST_TYPE_AT, fs->how.order) != 0)
		return 0;

	uint64_t count = get32(list + LIST_COUNT_AT, fs->how.order);

	if (count > (fs->sb.bsize - LIST_EXTENTS_AT) / EXTENT_BYTES)
		return 0;
	for (uint64_t i = 0; i < count; i++) {
		struct frag_run run = extent_at(fs, list, i);

		if (run.addr < fs->sb.dblkno || !fits_within(run.addr, run.count, fs->sb.size))
			return 0;
	}
	return count;
}

static bool
has_log(const struct ffs *fs)
{
	return fs->dialect == DIALECT_SOLARIS && fs->sb.logbno != 0;
}

void
solaris_notice_log(struct ffs *fs)
{
	uint8_t list[MAX_BLOCK_BYTES];

	if (!has_log(fs))
		return;
	if (fs->sb.rolled != ALL_ROLLED) {
		fs->vol.outdated = true;
		note(&fs->vol.listener,
		    "its Solaris log %s not rolled, and is not read here; the latest changes may "
		    "be missing until Solaris has mounted or checked it",
		    fs->sb.rolled == ROLL_NOT_RECORDED ? "was perhaps" : "was");
	} else if (read_extents(fs, list) == 0) {
		note(&fs->vol.listener,
		    "its Solaris log is rolled, but has no usable list of blocks; space that is in "
		    "use and in no file is taken for the log's");
	}
}

void
solaris_reserve_log(const struct ffs *fs, struct group *group, const struct group *found)
{
	uint8_t list[MAX_BLOCK_BYTES];

	if (!has_log(fs))
		return;

	uint64_t count = read_extents(fs, list);

	if (count > 0)
		group_reserve(fs, group,
		    (struct frag_run){fs->sb.logbno * SECTOR_BYTES / fs->sb.fsize, fs->sb.frag});
	for (uint64_t i = 0; i < count; i++)
		group_reserve(fs, group, extent_at(fs, list, i));
	for (uint64_t i = 0; count == 0 && found != NULL && i < div_up(fs->sb.fpg, 64); i++)
		group->free_frags.words[i] &= found->free_frags.words[i];
}
