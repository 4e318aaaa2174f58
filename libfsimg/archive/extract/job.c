/* What the threads of an extraction tell its caller. */
#include "archive/extract/job.h"

#include "cli/fail.h"
#include "cli/xalloc.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static char *
path_of(const struct node *node)
{
	size_t length = 0;

	for (const struct node *part = node; part->parent != NULL; part = part->parent)
		length += 1 + strlen(part->name);

	char *path = xcalloc(length + 2, 1);

	path[0] = '/';
	for (const struct node *part = node; part->parent != NULL; part = part->parent) {
		length -= strlen(part->name);
		memcpy(path + length, part->name, strlen(part->name));
		path[--length] = '/';
	}
	return path;
}

/* Takes `text`, and frees it. */
static void
tell(const struct job *job, char *text)
{
	const struct fsimg_listener *listener = &job->request->listener;

	if (listener->note != NULL)
		listener->note(listener->context, text);
	free(text);
}

static void
worsen(struct job *job, enum status status)
{
	if (status > job->status)
		job->status = status;
}

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	const struct worker *worker = context;
	struct job *job = worker->job;
	char *path = loss->path == NULL ? path_of(worker->node) : xstrdup(loss->path);
	struct fsimg_loss named = *loss;

	named.path = path;
	pthread_mutex_lock(&job->lock);
	worsen(job, STATUS_DAMAGED);
	job->request->losses->lost(job->request->losses->context, &named);
	pthread_mutex_unlock(&job->lock);
	free(path);
}

void
worker_open(struct worker *worker, struct job *job)
{
	*worker = (struct worker){.job = job,
	    .cursor = {.job = job},
	    .node = job->root,
	    .losses = {worker, on_loss},
	    .buffer = xcalloc(1, EXTRACT_BUFFER_BYTES)};
}

void
worker_close(struct worker *worker)
{
	cursor_close(&worker->cursor);
	free(worker->buffer);
}

bool
worker_failed(struct worker *worker, const struct fsimg_error *err)
{
	struct job *job = worker->job;
	char *path = path_of(worker->node);

	pthread_mutex_lock(&job->lock);
	worsen(job, status_of(err));
	tell(job,
	    xformat("%s%s: %s", job->request->directory, worker->node == job->root ? "" : path,
		err->message));
	pthread_mutex_unlock(&job->lock);
	free(path);
	return false;
}

bool
worker_refused(struct worker *worker, const char *action)
{
	bool hopeless = errno == ENOSPC || errno == EDQUOT || errno == EROFS;
	struct fsimg_error err;

	failure_set_errno(&err, "%scannot %s", hopeless ? "stopping here: " : "", action);
	if (hopeless)
		worker->job->stopped = true;
	return worker_failed(worker, &err);
}

bool
job_advance(struct job *job, uint64_t bytes)
{
	const struct fsimg_listener *listener = &job->request->listener;

	pthread_mutex_lock(&job->lock);
	job->done_bytes += bytes;

	struct fsimg_progress progress = {"extracting", job->done_bytes, job->total_bytes, true};

	if (listener->progress != NULL && !listener->progress(listener->context, &progress)) {
		worsen(job, STATUS_INTERRUPTED);
		job->stopped = true;
	}
	pthread_mutex_unlock(&job->lock);
	return !job->stopped;
}

void
job_count_unset(struct job *job, enum unset what)
{
	pthread_mutex_lock(&job->lock);
	job->unset[what]++;
	pthread_mutex_unlock(&job->lock);
}

void
job_sum_up(const struct job *job)
{
	static const char *const names[UNSET_KINDS] = {
	    [UNSET_OWNER] = "owners",
	    [UNSET_SET_ID] = "set-id bits",
	    [UNSET_MODE] = "modes",
	    [UNSET_TIMES] = "times",
	    [UNSET_FLAGS] = "file flags",
	    [UNSET_ATTRIBUTES] = "attributes and ACLs",
	    [UNSET_SPECIAL] = "devices and other special files",
	    [UNSET_LINK] = "hard links, which became copies",
	};
	char *list = NULL;

	for (size_t what = 0; what < UNSET_KINDS; what++) {
		char *before = list;

		if (job->unset[what] == 0)
			continue;
		list = xformat("%s%s%s (%" PRIu64 ")", before == NULL ? "" : before,
		    before == NULL ? "" : ", ", names[what], job->unset[what]);
		free(before);
	}
	if (list != NULL)
		tell(job,
		    xformat("could not restore %s; %s'lfstool export' keeps them", list,
			geteuid() == 0 ? "" : "some need root, and "));
	free(list);
}
