/* What the threads of an extraction tell its caller. */
#include "archive/extract/job.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NULL without memory. */
static char *
path_of(const struct node *node)
{
	size_t length = 0;

	for (const struct node *part = node; part->parent != NULL; part = part->parent)
		length += 1 + strlen(part->name);

	char *path = calloc(length + 2, 1);

	if (path == NULL)
		return NULL;
	path[0] = '/';
	for (const struct node *part = node; part->parent != NULL; part = part->parent) {
		length -= strlen(part->name);
		memcpy(path + length, part->name, strlen(part->name));
		path[--length] = '/';
	}
	return path;
}

static int
gravity(const struct fsimg_error *err)
{
	if (err->code == FSIMG_OK || err->code == FSIMG_INTERRUPTED)
		return err->code == FSIMG_OK ? 0 : 3;
	return fsimg_is_loss(err) ? 1 : 2;
}

static void
worsen(struct job *job, const char *path, const struct fsimg_error *err)
{
	if (gravity(err) <= gravity(&job->gravest))
		return;
	job->gravest = *err;
	if (path != NULL)
		error_prefix(&job->gravest, "%s", path);
}

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	const struct worker *worker = context;
	struct job *job = worker->job;
	char *path = loss->path == NULL ? path_of(worker->node) : NULL;
	struct fsimg_loss named = *loss;
	struct fsimg_error err;

	if (loss->path == NULL)
		named.path = path != NULL ? path : worker->node->name;
	error_set(&err, FSIMG_DAMAGED, "%s", loss->reason);
	pthread_mutex_lock(&job->lock);
	worsen(job, named.path, &err);
	if (job->options.losses != NULL)
		job->options.losses->lost(job->options.losses->context, &named);
	pthread_mutex_unlock(&job->lock);
	free(path);
}

bool
worker_open(struct worker *worker, struct job *job)
{
	struct fsimg_error err;
	*worker = (struct worker){.job = job,
	    .cursor = {.job = job},
	    .node = job->root,
	    .losses = {worker, on_loss},
	    .buffer = allocate(1, EXTRACT_BUFFER_BYTES, &err)};
	return worker->buffer != NULL || worker_stops(worker, &err);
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
	const char *name = path != NULL ? path : worker->node->name;

	pthread_mutex_lock(&job->lock);
	worsen(job, name, err);
	note_advising(&job->options.listener, error_advice(err), "%s%s: %s", job->directory,
	    worker->node == job->root ? "" : name, err->message);
	pthread_mutex_unlock(&job->lock);
	free(path);
	return false;
}

bool
worker_stops(struct worker *worker, const struct fsimg_error *err)
{
	worker->job->stopped = true;
	return worker_failed(worker, err);
}

bool
worker_refused(struct worker *worker, const char *action)
{
	bool hopeless = errno == ENOSPC || errno == EDQUOT || errno == EROFS;
	struct fsimg_error err;

	error_set_errno(&err, FSIMG_IO, "%scannot %s", hopeless ? "stopping here: " : "", action);
	return (hopeless ? worker_stops : worker_failed)(worker, &err);
}

bool
job_advance(struct job *job, uint64_t bytes)
{
	struct fsimg_error err;

	pthread_mutex_lock(&job->lock);
	job->done_bytes += bytes;

	if (!progress_bytes(
		&job->options.listener, "extracting", job->done_bytes, job->total_bytes, &err)) {
		worsen(job, NULL, &err);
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
	char list[UNSET_KINDS * 64];
	size_t used = 0;

	for (size_t what = 0; what < UNSET_KINDS; what++) {
		if (job->unset[what] > 0)
			used +=
			    (size_t)snprintf(list + used, sizeof(list) - used, "%s%s (%" PRIu64 ")",
				used == 0 ? "" : ", ", names[what], job->unset[what]);
	}
	if (used > 0)
		note_advising(&job->options.listener, ADVICE(FSIMG_ADVISE_EXPORT),
		    "could not restore %s%s", list, geteuid() == 0 ? "" : "; some need root");
}
