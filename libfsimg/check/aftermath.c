#include "check/aftermath.h"

#include "base/hash.h"
#include "check/guess.h"
#include "check/passes.h"
#include "ufs/compare.h"
#include "ufs/content.h"

#include <stdio.h>

#define MESSAGE_BYTES 128

struct aftermath {
	finding_list *findings;
	struct check *last;
	struct map named; /* hashes of the paths that a loss names */
	struct map moved; /* inode numbers */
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

	return finding.path != NULL && add_loss(job, finding, message, err);
}

static bool
report_gone(
    struct aftermath *job, const char *path, const struct inode *was, struct fsimg_error *err)
{
	const struct check_node *node = check_node(job->last, was->inumber);

	if (node == NULL || node->gen != (uint32_t)was->gen || node->parent == 0)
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
name_losses(struct aftermath *job, struct fsimg_error *err)
{
	for (size_t i = 0; i < job->findings->count; i++) {
		struct finding *finding = &job->findings->items[i];

		if (!finding->lost)
			continue;
		if (!has_full_path(finding) && !complete_path(job->last, finding, err))
			return false;
		if (finding->path != NULL &&
		    map_add(&job->named, path_hash(finding->path), err) == NULL)
			return false;
	}
	return true;
}

/* No path led to these before, so no comparison shows them. */
static bool
report_adopted(struct aftermath *job, struct fsimg_error *err)
{
	for (size_t i = 0; i < job->findings->count; i++) {
		struct finding cause = job->findings->items[i];
		struct finding finding = {SHARED(REPAIR_MOVES_FILE), .ino = cause.ino};

		if (cause.problem != SHARED(INODE_UNNAMED) || cause.action == NULL ||
		    map_find(&job->moved, cause.ino) != NULL)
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
compare_trees(struct aftermath *job, struct volume *before, struct fsimg_error *err)
{
	return diff_trees(before, job->last->vol, report_difference, job, &ignored_losses, err) ||
	    fsimg_is_loss(err);
}

bool
report_aftermath(
    finding_list *findings, struct volume *before, struct check *last, struct fsimg_error *err)
{
	struct aftermath job = {.findings = findings, .last = last};
	bool ok = name_losses(&job, err) && (before == NULL || compare_trees(&job, before, err)) &&
	    report_adopted(&job, err);

	map_free(&job.named);
	map_free(&job.moved);
	return ok;
}
