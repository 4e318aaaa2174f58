/* The steps of an extraction: see job.h. */
#include "archive/export/hard_links.h"
#include "archive/extract/job.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Threads take files in batches, which mostly keeps them in different directories. */
enum { USUAL_THREADS = 4, BATCH_FILES = 64 };

struct planner {
	struct worker *worker;
	const struct fsimg_file *top;
	struct node *top_parent; /* NULL if the top of this walk is the root */
	struct node *directory;  /* the last one that was entered */
	struct hard_links originals;
	struct fsimg_claims *claims;
};

static struct node *
add_node(node_list *list, struct node *parent, const char *name, size_t length, uint64_t ino,
    struct fsimg_error *err)
{
	struct node *node =
	    vector_reserve(list, 1, err) ? allocate(1, sizeof(*node) + length + 1, err) : NULL;

	if (node == NULL)
		return NULL;
	*node = (struct node){
	    .parent = parent, .ino = ino, .depth = parent == NULL ? 0 : parent->depth + 1};
	memcpy(node->name, name, length);

	list->items[list->count++] = node;
	return node;
}

static void
free_nodes(node_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
}

static struct node *
plan_directory(
    struct worker *worker, struct node *parent, const char *name, size_t length, uint64_t ino)
{
	struct fsimg_error err;
	struct node *node = add_node(&worker->job->directories, parent, name, length, ino, &err);

	if (node == NULL) {
		worker_stops(worker, &err);
		return NULL;
	}
	worker->node = node;
	if (restore_directory(worker))
		return worker->node;
	worker->node->ino = 0;
	return NULL;
}

static bool
plan_file(struct planner *planner, struct node *parent, const struct fsimg_walk_entry *entry,
    struct fsimg_error *err)
{
	struct job *job = planner->worker->job;
	const struct fsimg_stat *stat = fsimg_stat(entry->file);
	struct node **original =
	    has_other_names(stat) ? hard_links_find(&planner->originals, stat) : NULL;
	struct node *node = add_node(original == NULL ? &job->files : &job->links, parent,
	    entry->name, strlen(entry->name), stat->ino, err);
	struct fsimg_span span;

	if (node == NULL)
		return false;
	if (entry->depth == 0)
		node->given = planner->top;
	if (original != NULL) {
		node->original = *original;
		return true;
	}
	if (has_other_names(stat) &&
	    !hard_links_add(&planner->originals, stat, &node, sizeof(node), err))
		return false;
	if (fsimg_span_at(entry->file, 0, &span))
		node->disk_offset = span.disk_offset;
	job->total_bytes +=
	    stat->size_bytes < stat->allocated_bytes ? stat->size_bytes : stat->allocated_bytes;
	return true;
}

static bool
plan_entry(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct planner *planner = context;
	struct job *job = planner->worker->job;
	const struct fsimg_stat *stat = fsimg_stat(entry->file);
	size_t depth =
	    entry->depth + (planner->top_parent == NULL ? 0 : planner->top_parent->depth + 1);

	if (job->stopped)
		return fail(err, FSIMG_INTERRUPTED, "interrupted");
	if (leaves_out_snapshot(entry->file, entry->path, &job->options.listener))
		return true;
	if (!fsimg_claims_add(planner->claims, entry->file, err))
		return false;
	if (stat->type == FSIMG_DIRECTORY &&
	    !reading_judge(
		&(struct reading){entry->path, entry->file, &planner->worker->losses}, err))
		return false;
	if (depth == 0) {
		job->root->ino = job->root->is_new ? stat->ino : 0;
		return true;
	}
	while (planner->directory->depth >= depth)
		planner->directory = planner->directory->parent;
	if (stat->type != FSIMG_DIRECTORY)
		return plan_file(planner, planner->directory, entry, err);

	struct node *made = plan_directory(
	    planner->worker, planner->directory, entry->name, strlen(entry->name), stat->ino);

	if (made != NULL)
		planner->directory = made;
	entry->skip = made == NULL;
	job_advance(job, 0);
	return true;
}

static void
plan_tree(struct planner *planner, const struct fsimg_tree *top)
{
	struct worker *worker = planner->worker;
	struct node *parent = worker->job->root;
	const char *name = top->path + 1;
	struct fsimg_error err;

	for (const char *slash; (slash = strchr(name, '/')) != NULL; name = slash + 1) {
		parent = plan_directory(worker, parent, name, (size_t)(slash - name), 0);
		if (parent == NULL)
			return;
	}
	planner->top = top->top;
	planner->directory = parent;
	planner->top_parent = *name == '\0' ? NULL : parent;
	if (!fsimg_walk(top->top, top->path, plan_entry, planner, &worker->losses, &err) &&
	    !worker->job->stopped)
		worker_failed(worker, &err);
}

static int
in_disk_order(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	if (a->disk_offset != b->disk_offset)
		return a->disk_offset < b->disk_offset ? -1 : 1;
	return (a->ino > b->ino) - (a->ino < b->ino);
}

static void *
restore_batches(void *context)
{
	struct job *job = context;
	struct worker worker;
	bool ok = worker_open(&worker, job);

	for (size_t first;
	     ok && (first = atomic_fetch_add(&job->next_file, BATCH_FILES)) < job->files.count;) {
		for (size_t i = first;
		     !job->stopped && i < first + BATCH_FILES && i < job->files.count; i++) {
			worker.node = job->files.items[i];
			restore_file(&worker);
		}
	}
	worker_close(&worker);
	return NULL;
}

static void
restore_files(struct job *job)
{
	unsigned threads = thread_count(job->options.threads), started = 0;
	pthread_t helpers[MAX_THREADS - 1];

	if (job->options.threads == 0 && threads > USUAL_THREADS)
		threads = USUAL_THREADS;
	if (job->files.count > 1)
		qsort(job->files.items, job->files.count, sizeof(*job->files.items), in_disk_order);
	while (started + 1 < threads &&
	    pthread_create(&helpers[started], NULL, restore_batches, job) == 0)
		started++;
	restore_batches(job);
	while (started > 0)
		pthread_join(helpers[--started], NULL);
}

static void
restore_links_and_directories(struct worker *worker)
{
	struct job *job = worker->job;
	struct cursor original = {.job = job};

	for (size_t i = 0; !job->stopped && i < job->links.count; i++) {
		worker->node = job->links.items[i];
		restore_link(worker, &original);
	}
	cursor_close(&original);
	for (size_t i = job->directories.count; i-- > 0;) {
		worker->node = job->directories.items[i];
		restore_directory_metadata(worker);
	}
}

static bool
is_empty(const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry = NULL;

	if (directory == NULL)
		return false;
	while ((entry = readdir(directory)) != NULL &&
	    (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
		continue;
	closedir(directory);
	return entry == NULL;
}

/* A directory that is in use for other things, such as /tmp, keeps its owner and its mode. */
static bool
open_target(struct worker *worker)
{
	struct job *job = worker->job;
	const char *path = job->directory;
	struct stat st;

	if (mkdir(path, 0777) != 0 && errno != EEXIST)
		return worker_refused(worker, "make the directory");
	job->root_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (job->root_fd < 0 || fstat(job->root_fd, &st) != 0)
		return worker_refused(worker, "open the directory");
	job->root->is_new = (st.st_mode & S_ISVTX) == 0 && is_empty(path);
	job->root->host_device = st.st_dev;
	job->root->host_ino = st.st_ino;
	return true;
}

/* Any other path could lead out of the directory. */
static bool
is_tidy(const char *path)
{
	if (strcmp(path, "/") == 0)
		return true;
	while (*path == '/') {
		size_t length = strcspn(++path, "/");

		if (length <= 2 && strspn(path, ".") >= length)
			return false;
		path += length;
		if (*path == '\0')
			return true;
	}
	return false;
}

static void
run(struct job *job, const struct fsimg_tree *trees, size_t count)
{
	struct worker worker;
	struct planner planner = {.worker = &worker};
	struct fsimg_error err;

	if (worker_open(&worker, job) &&
	    ((planner.claims = fsimg_claims_open(job->volume, &err)) != NULL ||
		worker_stops(&worker, &err)) &&
	    open_target(&worker)) {
		for (size_t i = 0; !job->stopped && i < count; i++)
			plan_tree(&planner, &trees[i]);
		if (!fsimg_claims_judge(planner.claims, &worker.losses, &err))
			worker_failed(&worker, &err);
		restore_files(job);
		restore_links_and_directories(&worker);
		job_sum_up(job);
	}
	worker_close(&worker);
	hard_links_free(&planner.originals);
	fsimg_claims_close(planner.claims);
}

bool
fsimg_extract(struct fsimg_volume *volume, const struct fsimg_tree *trees, size_t count,
    const char *directory, const struct fsimg_extract_options *options, struct fsimg_error *err)
{
	struct job job = {.volume = volume,
	    .directory = directory,
	    .root_fd = -1,
	    .lock = PTHREAD_MUTEX_INITIALIZER};

	if (!copy_options(&job.options, sizeof(job.options), options, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!is_tidy(trees[i].path))
			return fail(
			    err, FSIMG_INVALID, "%s is no plain path from the root", trees[i].path);
	}
	if (job.options.image_path == NULL || stat(job.options.image_path, &job.image) != 0)
		job.image = (struct stat){0};
	job.root = add_node(&job.directories, NULL, "", 0, 0, &job.gravest);
	if (job.root != NULL)
		run(&job, trees, count);
	else
		note(&job.options.listener, "%s", job.gravest.message);
	if (job.root_fd >= 0)
		close(job.root_fd);
	free_nodes(&job.directories);
	free_nodes(&job.files);
	free_nodes(&job.links);
	*err = job.gravest;
	return err->code == FSIMG_OK;
}
