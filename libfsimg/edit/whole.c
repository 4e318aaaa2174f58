/* Whether all of a tree in a past state can still be read. */
#include "edit/restore.h"
#include "ufs/content.h"
#include "ufs/path.h"
#include "ufs/walk.h"

struct inspection {
	struct volume *past;
	const struct fsimg_losses *theirs;
	struct fsimg_losses ours;
	const char *path;
	uint64_t loss_count;
};

static void
count_loss(void *context, const struct fsimg_loss *loss)
{
	struct inspection *job = context;
	struct fsimg_loss named = *loss;

	if (named.path == NULL)
		named.path = job->path;
	job->loss_count++;
	if (job->theirs != NULL)
		job->theirs->lost(job->theirs->context, &named);
}

static bool
inspect(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct inspection *job = context;
	const struct inode *file = step->inode;
	uint64_t losses_before = job->loss_count,
		 end = inode_has_blocks(job->past, file) ? file->size : 0;
	struct fsimg_span span;

	job->path = step->path;
	for (uint64_t at = 0; at < end; at += span.length) {
		content_span(job->past, file, at, end, &span, err);
		if (span.kind == FSIMG_SPAN_LOST &&
		    !pass_loss(&job->ours,
			(struct fsimg_loss){
			    .ino = file->inumber, .offset = at, .length = span.length},
			err))
			return false;
	}
	return job->loss_count > losses_before || verdict_on_file(job->past, file, &job->ours, err);
}

bool
require_whole(struct volume *past, const char *path, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	struct inspection job = {
	    .past = past, .theirs = losses, .ours = {&job, count_loss}, .path = path};
	struct inode top;

	if (!path_resolve_judging(past, path, false, &top, &job.ours, err))
		return fail_within(err, "in that state");
	return walk_tree(past, &top, path, inspect, &job, &job.ours, err) &&
	    (job.loss_count == 0 ||
		fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_LIST_CHECKPOINTS,
		    "not all of it is left in that state, so it was not brought back"));
}
