#include "check/aftermath.h"

#include "base/hash.h"
#include "check/guess.h"
#include "check/passes.h"
#include "ufs/compare.h"
#include "ufs/content.h"
#include "ufs/path.h"
#include "ufs/walk.h"

#include <stdio.h>

#define MESSAGE_BYTES 128

struct aftermath {
	finding_list *findings;
	struct check *last;
	struct map named; /* hashes of the paths that a loss names */
	struct volume *logged;

	/* Inode numbers. */
	struct map adopted, moved;
	struct map linked; /* files that have a loss, and several names */
};

static uint64_t
path_hash(const char *path)
{
	return hash_text(0, path, strlen(path));
}

/* It takes `path` and `other_path` of the finding, even if it fails. */
static bool
add_loss(
    struct aftermath *job, struct finding finding, const char *message, struct fsimg_error *err)
{
	finding.lost = true;
	finding.message = copy_text(message, strlen(message), err);
	if (finding.message != NULL && vector_push(job->findings, finding, err))
		return true;
	free(finding.message);
	free(finding.path);
	free(finding.other_path);
	return false;
}

static bool
report_path(struct aftermath *job, enum shared_problem problem, uint64_t ino, const char *path,
    const char *message, struct fsimg_error *err)
{
	struct finding finding = {
	    SHARED(problem), .ino = ino, .path = copy_text(path, strlen(path), err)};

	return finding.path != NULL && add_loss(job, finding, message, err) &&
	    map_add(&job->named, path_hash(path), err) != NULL;
}

/* NULL if the file is no longer in the tree. */
static const struct check_node *
node_of_same_file(const struct aftermath *job, const struct inode *was)
{
	const struct check_node *node = check_node(job->last, was->inumber);

	return node != NULL && node->gen == (uint32_t)was->gen && node->parent != 0 ? node : NULL;
}

static bool
report_gone(
    struct aftermath *job, const char *path, const struct inode *was, struct fsimg_error *err)
{
	if (node_of_same_file(job, was) == NULL)
		return report_path(
		    job, REPAIR_DROPS_FILE, was->inumber, path, "the repair drops the file", err);
	if (map_add(&job->moved, was->inumber, err) == NULL ||
	    !report_path(job, REPAIR_MOVES_FILE, was->inumber, path,
		"the repair takes this name from the file, which has another", err))
		return false;

	struct finding *finding = &job->findings->items[job->findings->count - 1];

	finding->other_ino = was->inumber;
	return check_path(job->last, was->inumber, &finding->other_path, err);
}

static bool
report_difference(void *context, const char *path, struct file_state before,
    struct file_state after, uint32_t how, struct fsimg_error *err)
{
	struct aftermath *job = context;
	char message[MESSAGE_BYTES] = "the repair changes its content";

	if (before.inode == NULL || map_find(&job->named, path_hash(path)) != NULL)
		return true;
	if (after.inode == NULL)
		return report_gone(job, path, before.inode, err);
	if ((how & FSIMG_DIFF_TYPE) != 0)
		snprintf(message, sizeof(message), "the repair changes it from %s to %s",
		    type_words(inode_type(before.inode)), type_words(inode_type(after.inode)));
	else if ((how & FSIMG_DIFF_SIZE) != 0)
		snprintf(message, sizeof(message),
		    "the repair changes its size from %" PRIu64 " to %" PRIu64, before.inode->size,
		    after.inode->size);
	else if ((how & FSIMG_DIFF_CONTENT) == 0)
		return true;
	return report_path(job, REPAIR_CHANGES_FILE, after.inode->inumber, path, message, err);
}

static bool
is_in_lost_found(const struct aftermath *job, uint64_t ino)
{
	for (const struct check_node *node;
	     ino != FSIMG_ROOT_INO && (node = check_node(job->last, ino)) != NULL;
	     ino = node->parent) {
		if (map_find(&job->adopted, ino) != NULL)
			return true;
	}
	return false;
}

/* Whether the log has deleted the file, or has given it a name that it still has. */
static bool
went_by_the_log(const struct aftermath *job, const struct inode *was)
{
	struct fsimg_error why;
	struct inode logged;

	if (node_of_same_file(job, was) != NULL)
		return !is_in_lost_found(job, was->inumber);
	return inode_read(job->logged, was->inumber, &logged, &why) ? logged.gen != was->gen
								    : why.code == FSIMG_NOT_FOUND;
}

static bool
is_parent_named(const struct aftermath *job, const char *path)
{
	size_t length = (size_t)(strrchr(path, '/') - path);

	return map_find(&job->named, hash_text(0, path, max_u64(length, 1))) != NULL;
}

/* What the log has changed is no loss. But it may lack something that the reader still saw. */
static bool
report_forgotten(void *context, const char *path, struct file_state before, struct file_state after,
    uint32_t how, struct fsimg_error *err)
{
	if (before.inode == NULL)
		return true;

	bool is_logged = after.inode != NULL
	    ? after.inode->ctime > before.inode->ctime ||
		(after.inode->ctime == before.inode->ctime &&
		    after.inode->ctimensec > before.inode->ctimensec)
	    : !is_parent_named(context, path) && went_by_the_log(context, before.inode);

	return is_logged || report_difference(context, path, before, after, how, err);
}

/* Its inode numbers mean nothing here, and a loss that names the same path is another file's. */
static bool
report_replaced(void *context, const char *path, struct file_state before, struct file_state after,
    uint32_t how, struct fsimg_error *err)
{
	if (before.inode == NULL || inode_is_directory(before.inode) ||
	    (after.inode != NULL && (how & (FSIMG_DIFF_TYPE | FSIMG_DIFF_CONTENT)) == 0))
		return true;
	return report_path(context, REPAIR_DROPS_FILE, 0, path,
	    "the repair drops the file, with the volume that gives way", err);
}

static bool
has_full_path(const struct finding *finding)
{
	return finding->path != NULL && finding->path[0] == '/';
}

/* An entry that was cut off from the root gets the path of its directory, before its own name. */
static bool
complete_path(struct check *last, struct finding *finding, struct fsimg_error *err)
{
	const char *name =
	    finding->is_entry && finding->path != NULL ? strrchr(finding->path, '/') : "";
	char *path = NULL;

	if (!check_path(last, *name != '\0' ? finding->other_ino : finding->ino, &path, err))
		return false;
	if (path == NULL)
		return true;

	size_t bytes = strlen(path) + strlen(name) + 1;
	char *whole = allocate(bytes, 1, err);

	if (whole != NULL) {
		snprintf(whole, bytes, "%s%s", path, name);
		free(finding->path);
		finding->path = whole;
	}
	free(path);
	return whole != NULL;
}

static bool
is_adoption(const struct finding *finding)
{
	return finding->problem == SHARED(INODE_UNNAMED) && finding->action != NULL;
}

static bool
harms_linked_file(const struct aftermath *job, const struct finding *finding)
{
	const struct check_node *node = check_node(job->last, finding->ino);

	return !finding->is_entry && node != NULL && node->type != FSIMG_DIRECTORY &&
	    node->links > 1;
}

static bool
name_losses(struct aftermath *job, struct fsimg_error *err)
{
	for (size_t i = 0; i < job->findings->count; i++) {
		struct finding *finding = &job->findings->items[i];

		if (is_adoption(finding) && map_add(&job->adopted, finding->ino, err) == NULL)
			return false;
		if (!finding->lost)
			continue;
		if (harms_linked_file(job, finding) &&
		    map_add(&job->linked, finding->ino, err) == NULL)
			return false;
		if (!has_full_path(finding) && !complete_path(job->last, finding, err))
			return false;
		if (finding->path != NULL && finding->ino != 0 &&
		    map_add(&job->named, path_hash(finding->path), err) == NULL)
			return false;
	}
	return true;
}

static bool
report_link(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct aftermath *job = context;
	uint64_t ino = step->inode->inumber;

	return map_find(&job->linked, ino) == NULL ||
	    map_find(&job->named, path_hash(step->path)) != NULL ||
	    report_path(job, REPAIR_CHANGES_FILE, ino, step->path,
		"it is another name of a file with a loss", err);
}

static bool
report_other_names(struct aftermath *job, struct fsimg_error *err)
{
	struct volume *vol = job->last->vol;
	struct inode root;

	return job->linked.count == 0 ||
	    (path_resolve(vol, "/", false, &root, err) &&
		walk_tree(vol, &root, "/", report_link, job, &ignored_losses, err)) ||
	    fsimg_is_loss(err);
}

/* No path led to these before, so no comparison shows them. */
static bool
report_adopted(struct aftermath *job, struct fsimg_error *err)
{
	for (size_t i = 0; i < job->findings->count; i++) {
		struct finding cause = job->findings->items[i];
		struct finding finding = {SHARED(REPAIR_MOVES_FILE), .ino = cause.ino};

		if (!is_adoption(&cause) || map_find(&job->moved, cause.ino) != NULL)
			continue;
		if (!check_path(job->last, cause.ino, &finding.path, err) ||
		    !add_loss(job, finding,
			"its name and place in the tree are lost, but not the file itself", err))
			return false;
	}
	return true;
}

/* A volume that has no root shows no file. */
static bool
compare_with(struct aftermath *job, struct volume *earlier, difference_visitor *report,
    struct fsimg_error *err)
{
	return earlier == NULL ||
	    diff_trees(earlier, job->last->vol, report, job, &ignored_losses, err) ||
	    fsimg_is_loss(err);
}

bool
report_aftermath(finding_list *findings, struct earlier_states earlier, struct check *last,
    struct fsimg_error *err)
{
	struct aftermath job = {.findings = findings, .last = last, .logged = earlier.logged};
	bool ok = name_losses(&job, err) &&
	    compare_with(&job, earlier.logged, report_difference, err) &&
	    compare_with(&job, earlier.seen,
		earlier.logged != NULL ? report_forgotten : report_difference, err) &&
	    report_adopted(&job, err) && report_other_names(&job, err) &&
	    compare_with(&job, earlier.replaced, report_replaced, err);

	map_free(&job.named);
	map_free(&job.adopted);
	map_free(&job.moved);
	map_free(&job.linked);
	return ok;
}
