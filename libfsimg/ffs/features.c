#include "ffs/features.h"

#include "check/passes.h"
#include "ffs/ffs.h"
#include "ufs/acl.h"
#include "ufs/attributes.h"
#include "ufs/blockmap.h"
#include "ufs/change.h"
#include "ufs/change_attributes.h"

#define GROUP_AND_OTHERS UINT64_C(077)

struct acl_search {
	struct check *check;
	struct finding finding;
};

static bool
judge_acl(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct acl_search *search = context;
	struct acl acl;
	const char *fault = acl_kind_of(attribute) == ACL_NONE ? NULL : acl_parse(attribute, &acl);

	(void)err;
	if (fault != NULL) {
		search->finding.where = acl.kind;
		check_report(
		    search->check, search->finding, "its ACL %s %s", attribute->name, fault);
	}
	return true;
}

/* An area that cannot be read is another problem. */
bool
ffs_check_acls(struct check *check, const struct inode *inode, const struct problem *problem,
    struct fsimg_error *err)
{
	struct acl_search search = {check, {problem, .ino = inode->inumber}};

	return attributes_visit(check->vol, inode, judge_acl, &search, err) || fsimg_is_loss(err);
}

static bool
keep_if_sound(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct acl acl;

	return (acl_kind_of(attribute) != ACL_NONE && acl_parse(attribute, &acl) != NULL) ||
	    new_attributes_add(context, attribute, err);
}

/* Whom the ACL kept out is not known, so all but the owner are. */
bool
ffs_fix_acl(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);
	struct new_attributes area;

	if (inode == NULL || !new_attributes_start(&area, check->vol, err))
		return false;
	inode->mode &= ~GROUP_AND_OTHERS;
	return new_attributes_end(
	    &area, attributes_visit(check->vol, inode, keep_if_sound, &area, err), inode, err);
}

static bool
is_dirty(const struct ffs *fs)
{
	return (fs->sb.clean & FS_ISCLEAN) == 0 || (fs->sb.flags & FS_UNCLEAN) != 0;
}

/* Soft updates write an indirect block without its pointers to data that is not on the disk yet. */
static bool
may_be_rolled_back(struct volume *vol, const struct inode *inode)
{
	return (ffs_of(vol)->sb.flags & FS_DOSOFTDEP) != 0 && is_dirty(ffs_of(vol)) &&
	    inode_type(inode) == FSIMG_REGULAR && (inode->flags & FSIMG_SF_SNAPSHOT) == 0 &&
	    inode->size > DIRECT_BLOCKS * vol->block_bytes && inode->size <= max_file_bytes(vol);
}

static bool
ends_unwritten(struct volume *vol, const struct inode *inode)
{
	struct fsimg_error ignored;
	struct block last;

	return may_be_rolled_back(vol, inode) &&
	    block_find(
		vol, inode, (int64_t)((inode->size - 1) / vol->block_bytes), &last, &ignored) &&
	    last.addr == 0;
}

void
ffs_check_file_end(struct check *check, const struct inode *inode, const struct problem *problem)
{
	if (ends_unwritten(check->vol, inode))
		check_report(check, (struct finding){problem, .ino = inode->inumber},
		    "its size is %" PRIu64 ", but its last block never reached the disk",
		    inode->size);
}

bool
ffs_fix_file_end(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *inode = stage_inode(vol, finding->ino, err);
	struct block_cursor cursor;
	struct block block;
	uint64_t size = 0;

	if (inode == NULL)
		return false;
	block_cursor_all(&cursor, vol, inode);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST) {
			*err = cursor.why;
			return false;
		}
		if (block.lbn >= 0)
			size = ((uint64_t)block.lbn + 1) * vol->block_bytes;
	}
	return content_set_size(vol, inode, min_u64(size, inode->size), err);
}

/* The count of a file that is to be shortened waits for that: its fix would add a last block. */
void
ffs_excuse_block_counts(struct check *check)
{
	struct finding *findings = check->findings.items;
	size_t kept = 0;

	for (size_t i = 0; i < check->findings.count; i++) {
		struct finding finding = findings[i];
		struct fsimg_error ignored;
		struct inode inode;

		if ((finding.problem == SHARED(BLOCK_MISSING) ||
			finding.problem == SHARED(INODE_BLOCK_COUNT)) &&
		    inode_read(check->vol, finding.ino, &inode, &ignored) &&
		    may_be_rolled_back(check->vol, &inode)) {
			if (ends_unwritten(check->vol, &inode))
				continue;
			finding.problem = SHARED(INODE_BLOCK_COUNT);
			finding.lost = false;
		}
		findings[i] = findings[kept];
		findings[kept++] = finding;
	}
	findings_truncate(&check->findings, kept);
}

void
ffs_warn_of_gjournal(struct volume *vol)
{
	const struct ffs *fs = ffs_of(vol);

	if ((fs->sb.flags & FS_GJOURNAL) != 0 && is_dirty(fs))
		note(&vol->listener,
		    "warning: the volume uses gjournal and was not cleanly unmounted; its last "
		    "changes "
		    "may be only in that journal, which is not read here, and which FreeBSD would "
		    "replay over any change");
}
