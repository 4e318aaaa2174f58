#include "base/descent.h"
#include "cli/image.h"
#include "cli/selection.h"
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/report.h"
#include "output/stat.h"

#include <fsimg/history.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct option_spec long_option = {
    .name = "long", .letter = 'l', .help = "show mode, links, owner, size and time"};
static const struct option_spec recursive_option = {
    .name = "recursive", .letter = 'R', .help = "list subdirectories too"};
static const struct option_spec inode_option = {
    .name = "inode", .letter = 'i', .help = "show inode numbers"};
static const struct option_spec deleted_option = {
    .name = "deleted", .help = "list the names that were deleted instead"};

struct name {
	char *text;
	uint64_t ino;
	enum fsimg_type type;
};

struct names {
	struct name *items;
	size_t count;
};

struct listing {
	struct image image;
	struct output *json; /* NULL for text */
	bool is_long, recursive, inodes, headings, has_printed;
	struct names pending; /* paths of the directories still to list, the next one last */
	struct map entered;
};

static void
push(struct names *names, struct name name)
{
	names->items = xgrow(names->items, names->count, sizeof(name));
	names->items[names->count++] = name;
}

static void
free_names(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i].text);
	free(names->items);
	*names = (struct names){0};
}

static bool
collect(void *names, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	(void)err;
	push(names, (struct name){xstrdup(entry->name), entry->ino, entry->type});
	return true;
}

static int
by_text(const void *left, const void *right)
{
	return strcmp(((const struct name *)left)->text, ((const struct name *)right)->text);
}

static bool
lose(struct listing *ls, const char *path, uint64_t ino, const struct fsimg_error *err)
{
	if (!fsimg_is_loss(err) && err->code != FSIMG_NOT_FOUND)
		return false;
	ls->image.losses.lost(
	    &ls->image, &(struct fsimg_loss){.ino = ino, .path = path, .reason = err->message});
	return true;
}

/* `stat` is needed only for a long listing. */
static void
print_line(struct listing *ls, const char *name, uint64_t ino, const struct fsimg_stat *stat,
    const char *target)
{
	if (ls->inodes)
		printf("%8" PRIu64 " ", ino);
	if (stat != NULL && ls->is_long) {
		printf("%s %3" PRIu32 " %5" PRIu32 " %5" PRIu32, format_mode(stat).text,
		    stat->nlink, stat->uid, stat->gid);
		if (type_is_device(stat->type))
			printf(" %3" PRIu32 ", %5" PRIu32, stat->major, stat->minor);
		else
			printf(" %10" PRIu64, stat->size_bytes);
		printf(" %s ", format_time(stat->mtime.sec).text);
	}
	print_name(name);
	if (target != NULL) {
		fputs(" -> ", stdout);
		print_name(target);
	}
	putchar('\n');
	ls->has_printed = true;
}

static bool
judge_link(
    struct listing *ls, const char *path, const struct fsimg_file *link, struct fsimg_error *err)
{
	const char *directory = ls->image.reading;

	ls->image.reading = path;

	bool ok = fsimg_judge(link, &ls->image.losses, err);

	ls->image.reading = directory;
	return ok;
}

static bool
show(struct listing *ls, const char *path, const char *name, const struct fsimg_file *file,
    struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	bool wants_target = stat->type == FSIMG_SYMLINK && (ls->is_long || ls->json != NULL);
	char *target = wants_target ? fsimg_readlink(file, err) : NULL;

	if (wants_target && target == NULL && !lose(ls, path, stat->ino, err))
		return false;
	if (target != NULL && !judge_link(ls, path, file, err)) {
		free(target);
		return false;
	}
	if (ls->json == NULL) {
		print_line(ls, name, stat->ino, stat, target);
	} else {
		fsimg_report_begin(&ls->json->report, FSIMG_RECORD, "entry");
		fsimg_report_text(&ls->json->report, "path", path);
		fsimg_report_text(&ls->json->report, "name", name);
		report_stat(&ls->json->report, stat, target);
		fsimg_report_end(&ls->json->report);
	}
	free(target);
	return true;
}

static char *
join(const char *directory, const char *name)
{
	return xformat("%s%s%s", directory,
	    *directory != '\0' && directory[strlen(directory) - 1] == '/' ? "" : "/", name);
}

/* Reads the inode only if the directory does not say enough. Corrects the name's type. */
static bool
show_child(struct listing *ls, const char *directory, struct name *child, struct fsimg_error *err)
{
	if (!ls->is_long && ls->json == NULL && (!ls->recursive || child->type != FSIMG_UNKNOWN)) {
		print_line(ls, child->text, child->ino, NULL, NULL);
		return true;
	}

	char *path = join(directory, child->text);
	struct fsimg_file *file = fsimg_file_open_inode(ls->image.volume, child->ino, err);
	bool ok =
	    file != NULL ? show(ls, path, child->text, file, err) : lose(ls, path, child->ino, err);

	child->type = file != NULL ? fsimg_stat(file)->type : FSIMG_UNKNOWN;
	fsimg_file_close(file);
	free(path);
	return ok;
}

static bool
list_directory(struct listing *ls, const char *path, const struct fsimg_file *directory,
    struct fsimg_error *err)
{
	struct names children = {0};

	if (ls->headings) {
		fputs(ls->has_printed ? "\n" : "", stdout);
		print_name(path);
		fputs(":\n", stdout);
		ls->has_printed = true;
	}
	ls->image.reading = path;

	bool ok = fsimg_readdir(directory, collect, &children, &ls->image.losses, err);

	if (children.count > 1)
		qsort(children.items, children.count, sizeof(*children.items), by_text);
	for (size_t i = 0; ok && i < children.count; i++)
		ok = show_child(ls, path, &children.items[i], err);
	for (size_t i = children.count; ok && ls->recursive && i-- > 0;) {
		const struct name *child = &children.items[i];

		if (child->type == FSIMG_DIRECTORY)
			push(&ls->pending,
			    (struct name){join(path, child->text), child->ino, child->type});
	}
	free_names(&children);
	return ok;
}

static bool
may_enter(
    struct listing *ls, const struct fsimg_stat *stat, size_t path_bytes, struct fsimg_error *err)
{
	if (stat->type != FSIMG_DIRECTORY)
		return fail(err, FSIMG_DAMAGED,
		    "inode %" PRIu64 " is not the directory that its entry says", stat->ino);
	return may_descend(&ls->entered, stat->ino, path_bytes, err) &&
	    map_add(&ls->entered, stat->ino, err) != NULL;
}

static bool
list_tree(struct listing *ls, const char *path, uint64_t ino, struct fsimg_error *err)
{
	bool ok = true;

	push(&ls->pending, (struct name){xstrdup(path), ino, FSIMG_DIRECTORY});
	while (ok && ls->pending.count > 0) {
		struct name next = ls->pending.items[--ls->pending.count];
		struct fsimg_file *directory =
		    fsimg_file_open_inode(ls->image.volume, next.ino, err);

		if (directory != NULL &&
		    may_enter(ls, fsimg_stat(directory), strlen(next.text) - strlen(path), err))
			ok = list_directory(ls, next.text, directory, err);
		else
			ok = lose(ls, next.text, next.ino, err);
		fsimg_file_close(directory);
		free(next.text);
	}
	free_names(&ls->pending);
	map_free(&ls->entered);
	return ok;
}

/* As with ls(1), a symlink to a directory is followed unless the listing is long. */
static struct fsimg_file *
open_operand(struct listing *ls, const char *path, struct fsimg_error *err)
{
	struct fsimg_file *file =
	    ls->is_long ? NULL : fsimg_file_open(ls->image.volume, path, true, err);

	if (file != NULL && fsimg_stat(file)->type == FSIMG_DIRECTORY)
		return file;
	fsimg_file_close(file);
	return fsimg_file_open(ls->image.volume, path, false, err);
}

static enum status
list(struct listing *ls, const char *path)
{
	struct fsimg_error err;
	struct fsimg_file *file = open_operand(ls, path, &err);
	const char *slash = ls->json == NULL ? NULL : strrchr(path, '/');
	bool ok = false;

	if (file != NULL && fsimg_stat(file)->type == FSIMG_DIRECTORY)
		ok = list_tree(ls, path, fsimg_stat(file)->ino, &err);
	else if (file != NULL)
		ok = show(ls, path, slash == NULL ? path : slash + 1, file, &err);
	fsimg_file_close(file);
	return ok ? STATUS_OK : image_failure(&ls->image, &err);
}

struct deleted_listing {
	struct listing *ls;
	struct past_paths tops;
	bool *is_known; /* for each: a deleted name lies at or beneath it */
};

/* The times and owner of an inode that is in use again are not the deleted file's. */
static void
show_deleted(struct listing *ls, const struct fsimg_deleted *deleted, bool in_full)
{
	struct fsimg_stat stat = *fsimg_stat(deleted->file);
	const char *name = strrchr(deleted->path, '/') + 1;
	struct fsimg_error ignored;
	char *target = stat.type == FSIMG_SYMLINK && deleted->survival == FSIMG_WHOLE
	    ? fsimg_readlink(deleted->file, &ignored)
	    : NULL;

	if (deleted->name_only && deleted->inode_reused)
		stat = (struct fsimg_stat){.ino = stat.ino, .type = stat.type};
	if (ls->json == NULL) {
		if (ls->is_long)
			printf("%-7s ", fsimg_survival_name(deleted->survival));
		print_line(ls, in_full ? deleted->path : name, stat.ino, &stat,
		    ls->is_long ? target : NULL);
	} else {
		const struct fsimg_report *report = &ls->json->report;

		fsimg_report_begin(report, FSIMG_RECORD, "entry");
		fsimg_report_text(report, "path", deleted->path);
		fsimg_report_text(report, "name", name);
		report_stat(report, &stat, target);
		fsimg_report_text(report, "survival", fsimg_survival_name(deleted->survival));
		fsimg_report_text(report, "certainty", fsimg_certainty_name(deleted->certainty));
		fsimg_report_end(report);
	}
	free(target);
}

static bool
see_deleted(void *context, const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	struct deleted_listing *job = context;
	bool is_wanted = false;

	(void)err;
	for (size_t i = 0; i < job->tops.count; i++) {
		const char *rest = path_beneath(deleted->path, job->tops.items[i]);

		if (rest == NULL)
			continue;
		job->is_known[i] = true;
		is_wanted |= *rest == '\0' ? fsimg_stat(deleted->file)->type != FSIMG_DIRECTORY
					   : job->ls->recursive || strchr(rest, '/') == NULL;
	}
	if (is_wanted)
		show_deleted(job->ls, deleted, job->ls->headings);
	return true;
}

static enum status
list_deleted(struct listing *ls, struct past_paths tops)
{
	struct deleted_listing job = {ls, tops, xcalloc(tops.count, sizeof(*job.is_known))};
	struct fsimg_error err;
	bool ok = fsimg_deleted_files(ls->image.volume, see_deleted, &job, &err);
	enum status status = ok ? STATUS_OK : image_failure(&ls->image, &err);

	for (size_t i = 0; ok && i < tops.count; i++) {
		struct fsimg_file *file = job.is_known[i]
		    ? NULL
		    : fsimg_file_open(ls->image.volume, tops.items[i], false, &err);

		if (file == NULL && !job.is_known[i])
			status = image_failure(&ls->image, &err);
		fsimg_file_close(file);
	}
	free(job.is_known);
	return status;
}

static enum status
list_present(struct listing *ls, struct past_paths tops)
{
	enum status worst = STATUS_OK;

	for (size_t i = 0; i < tops.count; i++) {
		enum status status = list(ls, tops.items[i]);

		if (status > worst)
			worst = status;
	}
	return worst;
}

static enum status
run(const struct invocation *inv)
{
	struct listing ls = {.is_long = given(inv, &long_option),
	    .recursive = given(inv, &recursive_option),
	    .inodes = given(inv, &inode_option)};
	char root[] = "/", *roots[] = {root};
	struct past_paths tops = inv->arg_count == 1
	    ? (struct past_paths){roots, 1}
	    : (struct past_paths){inv->args + 1, inv->arg_count - 1};
	enum status worst = image_open_given(&ls.image, inv);

	if (worst != STATUS_OK)
		return image_close(&ls.image, worst);
	if (given(inv, &json_option)) {
		ls.json = json_output_open();
		fsimg_report_begin(&ls.json->report, FSIMG_LIST, "entries");
	}
	ls.headings = ls.json == NULL && (ls.recursive || inv->arg_count > 2);
	worst = given(inv, &deleted_option) ? list_deleted(&ls, tops) : list_present(&ls, tops);
	if (ls.json != NULL)
		output_close(ls.json);
	return image_close(&ls.image, worst);
}

const struct command ls_command = {
    .name = "ls",
    .group = GROUP_READ,
    .usage = "IMAGE [PATH...]",
    .summary = "list directories",
    .details = "Names come in byte order, those with a leading dot too. Times are in UTC.",
    .example = "lfstool ls -l disk.img /etc",
    .options = OPTIONS(&long_option, &recursive_option, &inode_option, &deleted_option,
	&json_option, READING_OPTIONS),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
