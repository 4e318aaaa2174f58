/* The first pass: each inode's own fields, and what small things it holds. */
#include "check/guess.h"
#include "check/passes.h"
#include "ufs/attributes.h"
#include "ufs/content.h"
#include "ufs/stage.h"

#define PROGRESS_INODES 4096
#define MOST_WAITING 32768

/* Files with indirect blocks wait, so that those are read in a sweep of their own. */
struct inode_pass {
	struct check *check;
	VECTOR(struct inode) waiting;
	bool is_on_stage;
};

static bool
is_special(enum fsimg_type type)
{
	return type != FSIMG_REGULAR && type != FSIMG_DIRECTORY && type != FSIMG_SYMLINK;
}

/* The type to go by: the inode's own, unless that cannot be right. */
static enum fsimg_type
judge_type(struct check *check, const struct inode *inode)
{
	enum fsimg_type type = inode_type(inode), guess;
	bool is_root = inode->inumber == FSIMG_ROOT_INO;

	if (is_root ? type == FSIMG_DIRECTORY
		    : is_inode_type(type) && (!is_special(type) || inode->size == 0))
		return type;
	guess = is_root ? FSIMG_DIRECTORY : guess_type(check->vol, inode, type);
	if (guess != type)
		check_report(check, (struct finding){SHARED(INODE_TYPE), .ino = inode->inumber},
		    "its mode %#" PRIo64 " makes it %s, but it appears to be %s", inode->mode,
		    type_words(type), type_words(guess));
	return guess;
}

static void
correct_size(struct check *check, struct inode *inode, uint64_t size, const char *reason)
{
	check_report(check,
	    (struct finding){SHARED(INODE_SIZE), .ino = inode->inumber, .value = size},
	    "its size is %" PRIu64 ", but %s %" PRIu64, inode->size, reason, size);
	inode->size = size;
}

/* An inode with no blocks of its own, whose pointers hold a link's target or a device number. */
static void
check_blockless(struct check *check, struct inode *inode)
{
	const struct volume *vol = check->vol;
	size_t first = inode_is_device(inode) ? 1 : 0;

	if (inode_type(inode) == FSIMG_SYMLINK) {
		if (inline_text_length(vol, inode) < inode->size)
			correct_size(check, inode, inline_text_length(vol, inode),
			    "its target has the length");
		return;
	}
	if (inode->size != 0)
		correct_size(check, inode, 0, "a special file has the size");
	if (!all_zero(inode->db + first, sizeof(inode->db) - first * sizeof(*inode->db)) ||
	    !all_zero(inode->ib, sizeof(inode->ib)))
		check_report(check,
		    (struct finding){SHARED(INODE_STRAY_POINTER), .ino = inode->inumber},
		    "it is %s, and yet has block pointers", type_words(inode_type(inode)));
}

/* Counts a short link whose size has gone wrong as a short link. */
static bool
is_blockless(const struct volume *vol, const struct inode *inode)
{
	return !inode_has_blocks(vol, inode) ||
	    (inode_type(inode) == FSIMG_SYMLINK && inode->blocks == 0 && inode->db[0] != 0 &&
		!addr_in_range(vol, inode->db[0], vol->frag_bytes));
}

static bool
check_link_target(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	char *target = content_link(check->vol, inode, err);

	if (target == NULL && !fsimg_is_loss(err))
		return false;
	if (target == NULL)
		check_report(check,
		    (struct finding){SHARED(SYMLINK_TARGET), .ino = inode->inumber, .lost = true},
		    "%s", err->message);
	free(target);
	return true;
}

static bool
accept_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	(void)context, (void)attribute, (void)err;
	return true;
}

static bool
check_attributes(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	if (attributes_visit(check->vol, inode, accept_attribute, NULL, err))
		return true;
	if (fsimg_is_loss(err))
		check_report(check,
		    (struct finding){SHARED(ATTRIBUTES_MANGLED), .ino = inode->inumber}, "%s",
		    err->message);
	return fsimg_is_loss(err);
}

/* The rest of the check sees a corrected copy, so that one bad field makes one finding. */
static bool
check_fields(struct check *check, struct check_node *node, const struct inode *inode,
    struct fsimg_error *err)
{
	const struct volume *vol = check->vol;
	enum fsimg_type type = judge_type(check, inode);
	struct inode corrected;

	if (type != inode_type(inode))
		node->flags |= NODE_UNUSABLE;
	node->type = (uint8_t)type;
	if (type != inode_type(inode) || is_blockless(vol, inode)) {
		corrected = *inode;
		corrected.mode = inode_mode(type, inode->mode);
		if (is_blockless(vol, &corrected))
			check_blockless(check, &corrected);
		inode = &corrected;
	}
	if (inode->size == 0)
		node->flags |= NODE_EMPTY;
	check->census.directories += type == FSIMG_DIRECTORY;
	if (!check_blocks(check, inode, err))
		return false;
	if (type == FSIMG_SYMLINK && inode_has_blocks(vol, inode) &&
	    !check_link_target(check, inode, err))
		return false;
	return check_attributes(check, inode, err);
}

static bool
show_progress(const struct check *check, struct fsimg_error *err)
{
	return progress_count(
	    &check->vol->listener, "checking inodes", check->census.inodes, 0, err);
}

static int
by_indirect_block(const void *left, const void *right)
{
	const struct inode *a = left, *b = right;

	return a->ib[0] != b->ib[0] ? compare_u64(a->ib[0], b->ib[0])
				    : compare_u64(a->inumber, b->inumber);
}

static bool
check_waiting(struct inode_pass *pass, struct fsimg_error *err)
{
	vector_sort(&pass->waiting, by_indirect_block);
	for (size_t i = 0; i < pass->waiting.count; i++) {
		const struct inode *inode = &pass->waiting.items[i];
		struct check_node *node = node_slot(pass->check, inode->inumber, err);

		if (node == NULL || !check_fields(pass->check, node, inode, err) ||
		    (i % PROGRESS_INODES == 0 && !show_progress(pass->check, err)))
			return false;
	}
	pass->waiting.count = 0;
	return true;
}

static bool
check_or_postpone(struct inode_pass *pass, struct check_node *node, const struct inode *inode,
    struct fsimg_error *err)
{
	if (inode->ib[0] == 0 || !inode_has_blocks(pass->check->vol, inode))
		return check_fields(pass->check, node, inode, err);
	return vector_push(&pass->waiting, *inode, err) &&
	    (pass->waiting.count < MOST_WAITING || check_waiting(pass, err));
}

static bool
visit_inode(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct inode_pass *pass = context;
	struct check *check = pass->check;

	if (!pass->is_on_stage && staged_inode(check->vol, ino) != NULL)
		return true;

	struct check_node *node =
	    inode != NULL || fsimg_is_loss(err) ? node_slot(check, ino, err) : NULL;

	if (node == NULL)
		return false;
	node->flags |= NODE_IN_USE | (ino < FSIMG_ROOT_INO ? NODE_EXEMPT : 0);
	check->census.inodes += ino >= FSIMG_ROOT_INO;
	if (inode == NULL) {
		node->flags |= NODE_UNUSABLE;
		check_report(check,
		    (struct finding){SHARED(INODE_UNREADABLE), .ino = ino, .lost = true}, "%s",
		    err->message);
		return true;
	}
	if (check->census.inodes % PROGRESS_INODES == 0 && !show_progress(check, err))
		return false;
	if (inode_is_garbage(check->vol, inode)) {
		node->flags |= NODE_UNUSABLE;
		check_report(check,
		    (struct finding){SHARED(INODE_GARBAGE), .ino = ino, .lost = true},
		    "its inode has been overwritten");
		return true;
	}
	node->gen = (uint32_t)inode->gen;
	node->nlink = (uint16_t)inode->nlink;
	return check_or_postpone(pass, node, inode, err) &&
	    (check->ops->inode == NULL || check->ops->inode(check, inode, err));
}

/* Only a repair in memory has anything staged. It frees an inode by staging it without a mode. */
static bool
visit_staged(struct inode_pass *pass, struct fsimg_error *err)
{
	struct volume *vol = pass->check->vol;
	const struct map_entry *entry;

	pass->is_on_stage = true;
	for (size_t at = 0; (entry = map_next(&vol->stage.files, &at)) != NULL;) {
		const struct inode *inode = staged_inode(vol, entry->key);

		if (entry->key >= FSIMG_ROOT_INO && inode->mode != 0 &&
		    !visit_inode(pass, entry->key, inode, err))
			return false;
	}
	return true;
}

bool
check_inodes(struct check *check, struct fsimg_error *err)
{
	struct inode_pass pass = {.check = check};
	bool ok = check->vol->ops->scan_inodes(check->vol, visit_inode, &pass, err) &&
	    visit_staged(&pass, err) && check_waiting(&pass, err);

	free(pass.waiting.items);
	return ok;
}
