/* Putting sources into a builder, each as a layer over the last. */
#include "archive/source/loader.h"

#include <string.h>

#define TALLY_FORMAT "%s: %" PRIu64 ", the first being %s"

struct fsimg_loader *
fsimg_loader_open(struct fsimg_builder *builder, const struct fsimg_load_options *options,
    struct fsimg_error *err)
{
	struct fsimg_loader *loader = allocate(1, sizeof(*loader), err);

	if (loader == NULL ||
	    !copy_options(&loader->options, sizeof(loader->options), options, err)) {
		free(loader);
		return NULL;
	}
	loader->builder = builder;
	if (loader->options.accounts_folder == NULL ||
	    accounts_load_folder(&loader->accounts, loader->options.accounts_folder, err))
		return loader;
	fsimg_loader_close(loader);
	return NULL;
}

static bool
built(struct fsimg_loader *loader, bool ok, const struct fsimg_error *err)
{
	loader->builder_failed = !ok && (err->code == FSIMG_IO || err->code == FSIMG_NO_SPACE);
	return ok;
}

static bool
end_account_file(struct fsimg_loader *loader, struct fsimg_error *err)
{
	bool ok = loader->account_text == NULL ||
	    accounts_load(&loader->accounts, loader->account_file, loader->account_text, err);

	free(loader->account_text);
	loader->account_text = NULL;
	return ok;
}

bool
loader_add(struct fsimg_loader *loader, const struct fsimg_build_entry *file, bool has_content,
    struct fsimg_error *err)
{
	for (enum account_file which = 0; has_content && which < ACCOUNT_FILES; which++) {
		if (!loader->accounts.is_given && strcmp(file->path, account_paths[which]) == 0 &&
		    file->size_bytes <= MAX_ACCOUNT_FILE_BYTES) {
			loader->account_file = which;
			loader->account_text = allocate(1, (size_t)file->size_bytes + 1, err);
			if (loader->account_text == NULL)
				return false;
		}
	}
	return built(loader, fsimg_build_add(loader->builder, file, err), err);
}

static bool
on_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct fsimg_loader *loader = context;

	/* The builder has made sure that the bytes lie within the size. */
	if (!built(loader, fsimg_build_write(loader->builder, bytes, length, offset, err), err))
		return false;
	if (loader->account_text != NULL)
		memcpy(loader->account_text + offset, bytes, length);
	return true;
}

bool
loader_amend(
    struct fsimg_loader *loader, const struct fsimg_build_entry *file, struct fsimg_error *err)
{
	return built(loader, fsimg_build_amend(loader->builder, file, err), err);
}

bool
tally_add(struct tally *tally, char *text)
{
	if (tally->count++ == 0)
		tally->first = text;
	else
		free(text);
	return text != NULL;
}

static bool
tally_tell(struct fsimg_loader *loader, struct tally *tally, enum fsimg_advice_code advice,
    const char *what, struct fsimg_error *err)
{
	bool ok = tally->count == 0 || !loader->options.strict ||
	    fail_advising(
		err, FSIMG_INVALID, advice, TALLY_FORMAT, what, tally->count, tally->first);

	if (ok && tally->count > 0)
		note_advising(&loader->options.listener, ADVICE(advice), "warning: " TALLY_FORMAT,
		    what, tally->count, tally->first);
	free(tally->first);
	*tally = (struct tally){0};
	return ok;
}

static bool
notice_whiteout(struct fsimg_loader *loader, const char *path, struct fsimg_error *err)
{
	if (loader->source->kind == FSIMG_SOURCE_IMAGE)
		return true;

	const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path;

	return strncmp(name, WHITEOUT_PREFIX, strlen(WHITEOUT_PREFIX)) != 0 ||
	    tally_add(&loader->whiteouts, format_text(err, "%s", path));
}

/* That a container layer changes a directory is no accident. */
static bool
notice_change(struct fsimg_loader *loader, const struct fsimg_build_entry *old,
    const struct fsimg_build_entry *new, struct fsimg_error *err)
{
	const char *path = *new->path != '\0' ? new->path : ".";
	uint32_t mode = (new->given &FSIMG_SET_PERMISSIONS) != 0 ? new->permissions : 0755;
	uint64_t uid = (new->given &FSIMG_SET_UID) != 0 ? new->uid : 0;
	uint64_t gid = (new->given &FSIMG_SET_GID) != 0 ? new->gid : 0;
	struct tally *tally = &loader->changed_directories;

	if (loader->source->options.oci)
		return true;
	if (old->type == FSIMG_SYMLINK)
		return tally_add(tally, format_text(err, "%s, which was a symlink to one", path));
	if (mode != old->permissions)
		return tally_add(tally,
		    format_text(err, "%s, from mode %04" PRIo32 " to %04" PRIo32, path,
			old->permissions, mode));
	return (uid == old->uid && gid == old->gid) ||
	    tally_add(tally,
		format_text(err, "%s, from owner %" PRIu64 ":%" PRIu64 " to %" PRIu64 ":%" PRIu64,
		    path, old->uid, old->gid, uid, gid));
}

static bool
notice_replacement(
    struct fsimg_loader *loader, const struct fsimg_build_entry *file, struct fsimg_error *err)
{
	if (!loader->has_lower || loader->source->options.oci ||
	    (file->type == FSIMG_UNKNOWN && file->hard_link == NULL))
		return true;

	const struct fsimg_build_sight *sight = fsimg_build_look(loader->builder, file->path);

	return sight == NULL || sight->file->type != FSIMG_DIRECTORY ||
	    !(sight->is_lower || sight->is_implied) ||
	    tally_add(&loader->lost_directories, format_text(err, "%s", file->path));
}

/* A destination that is a symlink is followed, as it is for all that goes into it. */
static bool
consider_directory(struct fsimg_loader *loader, const struct fsimg_build_entry *file, bool *is_kept,
    struct fsimg_error *err)
{
	const struct fsimg_build_sight *sight = fsimg_build_look(loader->builder, file->path);

	if (sight == NULL || !sight->is_lower || !sight->leads_to_directory)
		return true;
	*is_kept = loader->source->options.keeps_directories ||
	    (sight->file->type == FSIMG_SYMLINK && *loader->source->tidy_path == '\0');
	return *is_kept || notice_change(loader, sight->file, file, err);
}

static bool
on_entry(void *context, const struct fsimg_source_entry *given, struct fsimg_error *err)
{
	struct fsimg_loader *loader = context;
	struct fsimg_source_entry entry = *given;
	struct fsimg_build_entry *file = &entry.file;
	bool is_kept = false;

	if (!end_account_file(loader, err))
		return false;
	if (entry.layer != loader->layer)
		fsimg_build_next_layer(loader->builder);
	loader->layer = entry.layer;
	if (entry.role == FSIMG_ROLE_WHITEOUT)
		return fsimg_build_hide(loader->builder, file->path, err);
	if (entry.role == FSIMG_ROLE_OPAQUE)
		return fsimg_build_hide_content(loader->builder, file->path, err);
	if (loader->options.has_owner && !loader->source->options.has_owner) {
		file->given |= FSIMG_SET_UID | FSIMG_SET_GID;
		file->uid = loader->options.uid;
		file->gid = loader->options.gid;
	}
	if (loader->options.has_time) {
		file->given &= ~(uint32_t)(FSIMG_SET_ATIME | FSIMG_SET_CTIME | FSIMG_SET_BIRTHTIME);
		file->given |= FSIMG_SET_MTIME;
		file->mtime = (struct fsimg_time){.sec = loader->options.time};
	}
	if (!notice_whiteout(loader, file->path, err) ||
	    !(file->type == FSIMG_DIRECTORY ? consider_directory(loader, file, &is_kept, err)
					    : notice_replacement(loader, file, err)))
		return false;
	if (is_kept)
		return true;
	return entry.keys != NULL ? load_line(loader, &entry, err)
				  : loader_add(loader, file, entry.has_content, err);
}

bool
fsimg_load_source(struct fsimg_loader *loader, struct fsimg_source *source, struct fsimg_error *err)
{
	struct fsimg_source_sink sink = {loader, on_entry, on_data};

	loader->has_lower = loader->source != NULL;
	loader->source = source;
	loader->layer = 0;
	fsimg_build_next_layer(loader->builder);
	if (!fsimg_source_read(source, &sink, err) || !end_account_file(loader, err) ||
	    !lines_end(loader, err))
		return false;
	return tally_tell(loader, &loader->whiteouts, FSIMG_ADVISE_LAYERS,
		   "whiteouts of a container layer were copied as files, and deleted nothing",
		   err) &&
	    tally_tell(loader, &loader->changed_directories, FSIMG_ADVISE_KEEP_DIRECTORIES,
		"directories of an earlier source were changed", err) &&
	    tally_tell(loader, &loader->lost_directories, FSIMG_ADVISE_NOTHING,
		"directories of an earlier source were replaced, with all that was in them", err);
}

static bool
on_spec_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_loader *loader = context;

	loader->has_lines = true;
	return end_account_file(loader, err) && load_spec_line(loader, entry, err);
}

bool
fsimg_load_spec(struct fsimg_loader *loader, struct fsimg_source *spec, struct fsimg_error *err)
{
	struct fsimg_source_sink sink = {loader, on_spec_entry, on_data};

	if (fsimg_source_kind(spec) != FSIMG_SOURCE_MTREE)
		return fail(err, FSIMG_INVALID, "a spec must be an mtree file");
	loader->source = spec;
	loader->specs_read++;
	loader->has_lines = false;
	if (!fsimg_source_read(spec, &sink, err) || !end_account_file(loader, err) ||
	    (loader->specs_read >= loader->options.spec_count && !lines_end(loader, err)))
		return false;
	if (!loader->has_lines && loader->options.strict)
		return fail(err, FSIMG_INVALID, "the spec lists nothing");
	if (!loader->has_lines)
		note(&loader->options.listener, "warning: the spec lists nothing");
	return tally_tell(loader, &loader->emptied, FSIMG_ADVISE_NOTHING,
	    "files that have a size in the spec, but are in no source, were made empty", err);
}

void
fsimg_loader_close(struct fsimg_loader *loader)
{
	if (loader == NULL)
		return;
	lines_free(loader);
	accounts_free(&loader->accounts);
	free(loader->account_text);
	free(loader->emptied.first);
	free(loader->whiteouts.first);
	free(loader->lost_directories.first);
	free(loader->changed_directories.first);
	free(loader);
}

bool
fsimg_loader_blames_image(const struct fsimg_loader *loader)
{
	return loader->builder_failed;
}
