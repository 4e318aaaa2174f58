#include "ufs/compare.h"

#include "ufs/attributes.h"
#include "ufs/content.h"
#include "ufs/path.h"
#include "ufs/stat.h"
#include "ufs/walk.h"

#define CHUNK_BYTES (32 * KIB)

/* Here and below, `related` files are of two states of one volume. */
static uint32_t
compare_stats(const struct fsimg_stat *a, const struct fsimg_stat *b, bool related)
{
	bool same_time = a->mtime.sec == b->mtime.sec && a->mtime.nsec == b->mtime.nsec;
	uint32_t how = 0;

	if (related && (a->ino != b->ino || a->generation != b->generation))
		how |= FSIMG_DIFF_INODE;
	how |= a->permissions != b->permissions ? FSIMG_DIFF_MODE : 0;
	how |= a->uid != b->uid || a->gid != b->gid ? FSIMG_DIFF_OWNER : 0;
	how |= a->flags != b->flags ? FSIMG_DIFF_FLAGS : 0;
	if (a->type != b->type)
		return how | FSIMG_DIFF_TYPE;
	if (a->type == FSIMG_DIRECTORY)
		return how | (related || same_time ? 0 : FSIMG_DIFF_MTIME);
	how |= a->size_bytes != b->size_bytes ? FSIMG_DIFF_SIZE | FSIMG_DIFF_CONTENT : 0;
	how |= a->major != b->major || a->minor != b->minor ? FSIMG_DIFF_CONTENT : 0;
	how |= same_time ? 0 : FSIMG_DIFF_MTIME;
	return how | (a->nlink != b->nlink ? FSIMG_DIFF_LINKS : 0);
}

/* Fails if either cannot be read. */
static bool
compare_range(struct file_state a, struct file_state b, uint64_t offset, uint64_t end,
    uint32_t *how, struct fsimg_error *err)
{
	uint8_t ours[CHUNK_BYTES], theirs[CHUNK_BYTES];

	for (; offset < end && (*how & FSIMG_DIFF_CONTENT) == 0; offset += CHUNK_BYTES) {
		size_t length = min_u64(CHUNK_BYTES, end - offset);

		if (!content_read(a.vol, a.inode, ours, length, offset, NULL, err) ||
		    !content_read(b.vol, b.inode, theirs, length, offset, NULL, err))
			return false;
		if (memcmp(ours, theirs, length) != 0)
			*how |= FSIMG_DIFF_CONTENT;
	}
	return true;
}

/* Keeps `span` on the stretch that starts at `offset`, mapping the file only when it runs out. */
static void
advance_span(struct file_state file, uint64_t offset, struct fsimg_span *span)
{
	uint64_t passed = offset - span->offset;
	struct fsimg_error ignored;

	if (passed >= span->length) {
		content_span(file.vol, file.inode, offset, file.inode->size, span, &ignored);
		return;
	}
	span->offset = offset;
	span->length -= passed;
	span->disk_offset += span->disk_offset != 0 ? passed : 0;
}

static uint64_t
true_offset(struct volume *vol, uint64_t disk_offset)
{
	return vol->true_offset == NULL ? disk_offset : vol->true_offset(vol, disk_offset);
}

/* A snapshot has its own copy of some blocks, so the answer may hold for less than `*length`. */
static bool
is_same_place(struct volume *a, struct volume *b, uint64_t disk_offset, uint64_t *length)
{
	if (a->true_offset != NULL || b->true_offset != NULL)
		*length = min_u64(*length, a->block_bytes - disk_offset % a->block_bytes);

	uint64_t place = true_offset(a, disk_offset);

	return place != 0 && place == true_offset(b, disk_offset);
}

/* Each item is its length, and then its namespace, name and value. */
typedef VECTOR(uint64_t *) attribute_list;

static bool
collect_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	size_t name_bytes = strlen(attribute->name) + 1,
	       bytes = 1 + name_bytes + attribute->value_bytes;
	attribute_list *list = context;
	uint64_t *item =
	    vector_reserve(list, 1, err) ? allocate(1, sizeof(*item) + bytes, err) : NULL;

	if (item == NULL)
		return false;

	uint8_t *to = (uint8_t *)(item + 1);

	*item = bytes;
	*to = (uint8_t)attribute->space;
	memcpy(to + 1, attribute->name, name_bytes);
	memcpy(to + 1 + name_bytes, attribute->value, attribute->value_bytes);
	list->items[list->count++] = item;
	return true;
}

static int
attribute_order(const void *left, const void *right)
{
	const uint64_t *a = *(uint64_t *const *)left, *b = *(uint64_t *const *)right;

	return *a != *b ? compare_u64(*a, *b) : memcmp(a + 1, b + 1, *a);
}

static bool
list_attributes(struct file_state file, attribute_list *list, struct fsimg_error *err)
{
	bool ok = attributes_visit(file.vol, file.inode, collect_attribute, list, err);

	vector_sort(list, attribute_order);
	return ok;
}

static void
free_attributes(attribute_list *list)
{
	while (list->count > 0)
		free(list->items[--list->count]);
	free(list->items);
}

/* Their order does not count. */
static bool
compare_attributes(
    struct file_state before, struct file_state after, uint32_t *how, struct fsimg_error *err)
{
	attribute_list a = {0}, b = {0};
	bool ok = list_attributes(before, &a, err) && list_attributes(after, &b, err),
	     same = a.count == b.count;

	for (size_t i = 0; same && i < a.count; i++)
		same = attribute_order(&a.items[i], &b.items[i]) == 0;
	if (!ok || !same)
		*how |= ok ? FSIMG_DIFF_ATTRIBUTES : FSIMG_DIFF_UNKNOWN;
	free_attributes(&a);
	free_attributes(&b);
	return ok || fsimg_is_loss(err);
}

static bool
compare_pair(struct file_state before, struct file_state after, bool related, uint32_t *how,
    struct fsimg_error *err)
{
	struct fsimg_span ours = {0}, theirs = {0};
	struct fsimg_stat a, b;

	inode_stat(before.vol, before.inode, &a);
	inode_stat(after.vol, after.inode, &b);
	*how = compare_stats(&a, &b, related);
	if (related && (*how & FSIMG_DIFF_INODE) == 0 &&
	    inode_is_snapshot(before.vol, before.inode) &&
	    inode_is_snapshot(after.vol, after.inode)) {
		*how &=
		    FSIMG_DIFF_MODE | FSIMG_DIFF_OWNER; /* the rest depends on who looks at it */
		return true;
	}
	if (!compare_attributes(before, after, how, err))
		return false;
	if (a.type != b.type || a.type == FSIMG_DIRECTORY)
		return true;
	for (uint64_t at = 0, length; at < a.size_bytes && (*how & FSIMG_DIFF_CONTENT) == 0;
	     at += length) {
		advance_span(before, at, &ours);
		advance_span(after, at, &theirs);
		length = min_u64(ours.length, theirs.length);
		if ((ours.kind == FSIMG_SPAN_HOLE && theirs.kind == FSIMG_SPAN_HOLE) ||
		    (related && ours.disk_offset != 0 && ours.disk_offset == theirs.disk_offset &&
			is_same_place(before.vol, after.vol, ours.disk_offset, &length)) ||
		    compare_range(before, after, at, at + length, how, err))
			continue;
		if (!fsimg_is_loss(err))
			return false;
		*how |= FSIMG_DIFF_UNKNOWN;
	}
	return true;
}

bool
compare_files(
    struct file_state before, struct file_state after, uint32_t *how, struct fsimg_error *err)
{
	return compare_pair(before, after, true, how, err);
}

/* One of the two walks. */
struct side {
	struct volume *vol;
	struct walk *walk;
	struct walk_step *step;

	/* The paths at which it lost something, in its own order, from `next_lost` on. */
	VECTOR(char *) lost;
	size_t next_lost;
	struct fsimg_losses recorder;
	const struct fsimg_losses *losses;
	struct fsimg_error failure; /* of the recorder, which cannot return one */

	struct map partners; /* for files with several names: its number -> the other side's */
};

static void
record_loss(void *context, const struct fsimg_loss *loss)
{
	struct side *side = context;

	side->losses->lost(side->losses->context, loss);
	if (vector_reserve(&side->lost, 1, &side->failure))
		side->lost.items[side->lost.count++] =
		    copy_text(loss->path, strlen(loss->path), &side->failure);
}

static bool
side_next(struct side *side, struct fsimg_error *err)
{
	if (!walk_next(side->walk, &side->step, err))
		return false;
	if (side->failure.code != FSIMG_OK)
		*err = side->failure;
	return side->failure.code == FSIMG_OK;
}

/* What spoils a snapshot spoils all of it, and its files may then only seem unchanged. */
static bool
judge_snapshot(const struct side *side, const struct inode *root, struct fsimg_error *err)
{
	return side->vol->snapshot == 0 || verdict_on_file(side->vol, root, NULL, err) ||
	    pass_loss(side->losses,
		(struct fsimg_loss){.ino = root->inumber, .path = "/", .suspect = true}, err);
}

static bool
side_open(struct side *side, struct fsimg_error *err)
{
	struct inode root;

	side->recorder = (struct fsimg_losses){side, record_loss};
	if (!path_resolve(side->vol, "/", false, &root, err) || !judge_snapshot(side, &root, err))
		return false;
	side->walk =
	    walk_open(side->vol, &root, "/", side->losses == NULL ? NULL : &side->recorder, err);
	return side->walk != NULL && side_next(side, err);
}

static void
side_close(struct side *side)
{
	walk_close(side->walk);
	for (size_t i = 0; i < side->lost.count; i++)
		free(side->lost.items[i]);
	free(side->lost.items);
	map_free(&side->partners);
}

/* Whether a loss may be why this side lacks a path. Paths must come in order. */
static bool
may_have_lost(struct side *side, const char *path)
{
	for (; side->next_lost < side->lost.count; side->next_lost++) {
		const char *lost = side->lost.items[side->next_lost];

		if (path_is_within(path, lost))
			return true;
		if (path_order(lost, path) > 0)
			break;
	}
	return false;
}

struct comparison {
	struct side before, after;
	bool related;
	difference_visitor *visit;
	void *context;
};

static struct file_state
state_of(const struct side *side)
{
	return (struct file_state){side->vol, side->step->inode};
}

/* Fails with the first loss, if the file in hand is not sound. */
static bool
judge(const struct side *side, struct fsimg_error *err)
{
	const struct inode *file = side->step->inode;
	uint64_t end = inode_has_blocks(side->vol, file) ? file->size : 0;
	struct fsimg_span span;

	for (uint64_t at = 0; at < end; at += span.length) {
		content_span(side->vol, file, at, end, &span, err);
		if (span.kind == FSIMG_SPAN_LOST)
			return false;
	}
	return verdict_on_file(side->vol, file, NULL, err);
}

/* Names that are one file on this side must be one on the other. */
static bool
compare_partners(
    struct side *side, const struct side *other, uint32_t *how, struct fsimg_error *err)
{
	const struct inode *file = side->step->inode;

	if (inode_is_directory(file) || file->nlink < 2)
		return true;

	struct map_entry *partner = map_add(&side->partners, file->inumber, err);

	if (partner == NULL)
		return false;
	if (partner->number == 0)
		partner->number = other->step->inode->inumber;
	*how |= partner->number == other->step->inode->inumber ? 0 : FSIMG_DIFF_LINKS;
	return true;
}

/* With FSIMG_DIFF_UNKNOWN, `err` holds the cause, and `blamed` has it. */
static bool
compare_sides(
    struct comparison *job, uint32_t *how, const struct side **blamed, struct fsimg_error *err)
{
	*blamed = &job->before;
	if (!compare_pair(state_of(&job->before), state_of(&job->after), job->related, how, err))
		return false;
	if (job->related)
		return true;
	if (!compare_partners(&job->before, &job->after, how, err) ||
	    !compare_partners(&job->after, &job->before, how, err))
		return false;

	struct fsimg_error why;

	if (judge(*blamed, &why) && judge(*blamed = &job->after, &why)) {
		*blamed = &job->before;
		return true;
	}
	*how |= FSIMG_DIFF_UNKNOWN;
	*err = why;
	return fsimg_is_loss(err);
}

static bool
step_on_both(struct comparison *job, struct fsimg_error *err)
{
	struct file_state before = state_of(&job->before), after = state_of(&job->after);
	const struct side *blamed;
	uint32_t how;

	if (!compare_sides(job, &how, &blamed, err))
		return false;

	struct fsimg_loss loss = {.ino = blamed->step->inode->inumber, .path = blamed->step->path};

	if ((how & FSIMG_DIFF_UNKNOWN) != 0 && !pass_loss(blamed->losses, loss, err))
		return fail_within(err, "%s", loss.path);
	return (how == 0 || job->visit(job->context, loss.path, before, after, how, err)) &&
	    side_next(&job->before, err) && side_next(&job->after, err);
}

static bool
step_on_one(struct comparison *job, struct side *side, struct fsimg_error *err)
{
	bool removed = side == &job->before;
	struct file_state here = state_of(side), absent = {NULL, NULL};
	const char *path = side->step->path;

	return (may_have_lost(removed ? &job->after : &job->before, path) ||
		   job->visit(job->context, path, removed ? here : absent, removed ? absent : here,
		       0, err)) &&
	    side_next(side, err);
}

static bool
step_on_first(struct comparison *job, struct fsimg_error *err)
{
	const struct walk_step *before = job->before.step, *after = job->after.step;

	if (before == NULL || after == NULL)
		return step_on_one(job, before == NULL ? &job->after : &job->before, err);

	int order = path_order(before->path, after->path);

	if (order == 0)
		return step_on_both(job, err);
	return step_on_one(job, order < 0 ? &job->before : &job->after, err);
}

static bool
walk_both(struct comparison *job, struct fsimg_error *err)
{
	bool ok = side_open(&job->before, err) && side_open(&job->after, err);

	for (uint64_t done = 0; ok && (job->before.step != NULL || job->after.step != NULL); done++)
		ok = progress_count(&job->after.vol->listener, "comparing", done, 0, err) &&
		    step_on_first(job, err);
	side_close(&job->before);
	side_close(&job->after);
	return ok;
}

bool
diff_trees(struct volume *before, struct volume *after, difference_visitor *visit, void *context,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct comparison job = {{.vol = before, .losses = losses},
	    {.vol = after, .losses = losses}, true, visit, context};

	return walk_both(&job, err);
}

bool
diff_volumes(struct volume *before, struct volume *after, difference_visitor *visit, void *context,
    const struct fsimg_losses *before_losses, const struct fsimg_losses *after_losses,
    struct fsimg_error *err)
{
	struct comparison job = {{.vol = before, .losses = before_losses},
	    {.vol = after, .losses = after_losses}, false, visit, context};

	return walk_both(&job, err);
}
