/* Applying an mtree spec to the files that are there. */
#include "base/error.h"
#include "cli/source.h"
#include "cli/xalloc.h"
#include "common/stat_text.h"
#include "edit/perform.h"

#include <fsimg/accounts.h>
#include <stdlib.h>

struct applying {
	struct fsimg_editor *editor;
	struct fsimg_volume *volume;
	struct fsimg_accounts *accounts;  /* read when a name first needs them */
	struct fsimg_build_entry filling; /* waits for the end of its content */
	char *filling_path;               /* NULL if none does */
};

/* Writing a file dates it, so its metadata follows its content. */
static bool
end_filling(struct applying *job, struct fsimg_error *err)
{
	bool ok = job->filling_path == NULL || fsimg_edit_apply(job->editor, &job->filling, err);

	free(job->filling_path);
	job->filling_path = NULL;
	return ok;
}

/* A spec can make anything but a regular file, which needs `contents`. */
static bool
apply_file(struct applying *job, const struct fsimg_source_entry *entry,
    const struct fsimg_build_entry *file, struct fsimg_error *err)
{
	enum fsimg_type found = fsimg_edit_find(job->editor, file->path, false);
	bool needs_content = file->type == FSIMG_REGULAR || file->type == FSIMG_UNKNOWN;
	bool is_new = found == FSIMG_UNKNOWN;

	if (!entry->has_content && (is_new ? entry->keys->optional : entry->keys->nochange))
		return true;
	if (is_new && needs_content && !entry->has_content)
		return fail(err, FSIMG_NOT_FOUND, "%s: no such file or directory", file->path);
	if (is_new && type_is_device(file->type) && (file->given & FSIMG_SET_DEVICE) == 0)
		return fail(err, FSIMG_INVALID, "%s: a new device needs device=", file->path);
	if (is_new)
		return fsimg_edit_add(job->editor, "/", file, err);
	if (!entry->has_content || found != FSIMG_REGULAR)
		return fsimg_edit_apply(job->editor, file, err);
	job->filling = *file;
	job->filling.path = job->filling_path = xstrdup(file->path);
	return fsimg_edit_put(job->editor, file->path, FILE_PERMISSIONS, file->size_bytes, err);
}

static bool
resolve_names(struct applying *job, const struct fsimg_mtree_keys *keys,
    struct fsimg_build_entry *file, struct fsimg_error *err)
{
	if (keys->uname == NULL && keys->gname == NULL)
		return true;
	if (job->accounts == NULL)
		job->accounts = fsimg_accounts_open(job->volume, false, err);
	return job->accounts != NULL &&
	    fsimg_accounts_resolve(job->accounts, keys->uname, keys->gname, file, err);
}

static bool
take_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct applying *job = context;
	struct fsimg_build_entry file = entry->file;
	char *path = xformat("/%s", file.path);

	file.path = path;

	bool ok = end_filling(job, err) && resolve_names(job, entry->keys, &file, err) &&
	    apply_file(job, entry, &file, err);

	free(path);
	return ok;
}

static bool
take_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return fsimg_edit_write(((struct applying *)context)->editor, bytes, length, offset, err);
}

bool
perform_apply(struct performance *p, const struct operation *operation, struct fsimg_error *err)
{
	struct applying job = {.editor = p->editor, .volume = fsimg_change_volume(p->change)};
	const char *path = source_again(p, operation, err);
	struct fsimg_source *source = path == NULL
	    ? NULL
	    : source_open(path, (struct fsimg_source_options){.only_mtree = true}, err);
	bool ok = source != NULL &&
	    fsimg_source_read(
		source, &(struct fsimg_source_sink){&job, take_entry, take_data}, err) &&
	    end_filling(&job, err) && fsimg_edit_end_entries(p->editor, err);

	free(job.filling_path);
	fsimg_accounts_close(job.accounts);
	fsimg_source_close(source);
	return ok || fail_within(err, "%s", source_name(operation->args[0]));
}
