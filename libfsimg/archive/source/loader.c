#include "archive/source/loader.h"

#include "cli/fail.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/stat.h"

#include <inttypes.h>
#include <string.h>

/* An owner that an mtree source gives by name. The files that define it may come later. */
struct named_owner {
	char *path, *uname, *gname;
	uint64_t line;
};

static bool
built(struct loader *loader, bool ok, const struct fsimg_error *err)
{
	loader->builder_failed = !ok && (err->code == FSIMG_IO || err->code == FSIMG_NO_SPACE);
	return ok;
}

static void
end_account_file(struct loader *loader)
{
	if (loader->account_text != NULL)
		accounts_load(&loader->accounts, loader->account_file, loader->account_text);
	free(loader->account_text);
	loader->account_text = NULL;
}

static bool
add(struct loader *loader, const struct fsimg_build_entry *file, bool has_content,
    struct fsimg_error *err)
{
	for (enum account_file which = 0; has_content && which < ACCOUNT_FILES; which++) {
		if (strcmp(file->path, account_paths[which]) == 0 &&
		    file->size_bytes <= MAX_ACCOUNT_FILE_BYTES) {
			loader->account_file = which;
			loader->account_text = xcalloc(1, (size_t)file->size_bytes + 1);
		}
	}
	return built(loader, fsimg_build_add(loader->builder, file, err), err);
}

static bool
on_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct loader *loader = context;

	/* The builder has made sure that the bytes lie within the size. */
	if (!built(loader, fsimg_build_write(loader->builder, bytes, length, offset, err), err))
		return false;
	if (loader->account_text != NULL)
		memcpy(loader->account_text + offset, bytes, length);
	return true;
}

/* What a line must say, if it is to make a file. */
static bool
check_complete(const struct fsimg_build_entry *file, struct fsimg_error *err)
{
	const char *lacking = NULL;

	if (file->type == FSIMG_UNKNOWN)
		lacking = "type";
	else if (file->type == FSIMG_SYMLINK && file->symlink_target == NULL)
		lacking = "link";
	else if (type_is_device(file->type) && (file->given & FSIMG_SET_DEVICE) == 0)
		lacking = "device";
	if (lacking == NULL)
		return true;
	failure_set(
	    err, FSIMG_INVALID, "it is not in the tree, and cannot be made without %s=", lacking);
	return failure_within(err, "%s", file->path);
}

static void
remember_names(
    struct loader *loader, const struct fsimg_build_entry *file, const struct mtree_keys *keys)
{
	bool user = keys->uname != NULL && (file->given & FSIMG_SET_UID) == 0;
	bool group = keys->gname != NULL && (file->given & FSIMG_SET_GID) == 0;

	if (!user && !group)
		return;
	loader->named_owners =
	    xgrow(loader->named_owners, loader->named_owner_count, sizeof(*loader->named_owners));
	loader->named_owners[loader->named_owner_count++] =
	    (struct named_owner){xstrdup(file->path), user ? xstrdup(keys->uname) : NULL,
		group ? xstrdup(keys->gname) : NULL, keys->line};
}

static void
forget_names(struct loader *loader)
{
	for (size_t i = 0; i < loader->named_owner_count; i++) {
		free(loader->named_owners[i].path);
		free(loader->named_owners[i].uname);
		free(loader->named_owners[i].gname);
	}
	free(loader->named_owners);
	loader->named_owners = NULL;
	loader->named_owner_count = 0;
}

static bool
apply_names(struct loader *loader, struct fsimg_error *err)
{
	for (size_t i = 0; i < loader->named_owner_count; i++) {
		const struct named_owner *owner = &loader->named_owners[i];
		struct fsimg_build_entry file = {.size = sizeof(file), .path = owner->path};

		if (!accounts_resolve(&loader->accounts, owner->uname, owner->gname, &file, err) ||
		    !fsimg_build_amend(loader->builder, &file, err))
			return failure_within(err, "line %" PRIu64, owner->line);
	}
	forget_names(loader);
	return true;
}

static bool
on_entry(void *context, const struct source_entry *entry, struct fsimg_error *err)
{
	struct loader *loader = context;
	struct fsimg_build_entry file = entry->file;

	end_account_file(loader);
	if (loader->has_owner) {
		file.given |= FSIMG_SET_UID | FSIMG_SET_GID;
		file.uid = loader->uid;
		file.gid = loader->gid;
	}
	if (entry->keys != NULL) {
		if (!check_complete(&file, err))
			return false;
		remember_names(loader, &file, entry->keys);
		file.size_bytes = entry->has_content ? file.size_bytes : 0;
	}
	return add(loader, &file, entry->has_content, err);
}

bool
load_source(struct loader *loader, struct source *source, struct fsimg_error *err)
{
	if (!source_read(source, &(struct source_sink){loader, on_entry, on_data}, err))
		return false;
	end_account_file(loader);
	return apply_names(loader, err);
}

static bool
note_emptied(struct loader *loader, const char *path, struct fsimg_error *err)
{
	if (loader->strict) {
		failure_set(err, FSIMG_NOT_FOUND, "it has a size, but is in no source");
		return failure_within(err, "%s", path);
	}
	if (loader->emptied++ == 0)
		loader->first_emptied = xstrdup(path);
	return true;
}

static bool
on_spec_entry(void *context, const struct source_entry *entry, struct fsimg_error *err)
{
	struct loader *loader = context;
	struct fsimg_build_entry file = entry->file;
	bool exists = fsimg_build_find(loader->builder, file.path) != FSIMG_UNKNOWN;

	end_account_file(loader);
	if (exists ? entry->keys->nochange : entry->keys->optional && !entry->has_content)
		return true;
	if (!accounts_resolve(
		&loader->accounts, entry->keys->uname, entry->keys->gname, &file, err))
		return false;
	if (entry->has_content)
		return add(loader, &file, true, err);
	if (!exists && !check_complete(&file, err))
		return false;
	if (!exists && file.type == FSIMG_REGULAR && file.size_bytes > 0 &&
	    !note_emptied(loader, file.path, err))
		return false;
	if ((file.given & FSIMG_SET_MTIME) != 0)
		file.given |= FSIMG_SET_ATIME;
	file.atime = file.mtime;
	file.size_bytes = 0;
	return built(loader, fsimg_build_amend(loader->builder, &file, err), err);
}

bool
load_spec(struct loader *loader, struct source *spec, struct fsimg_error *err)
{
	if (!source_read(spec, &(struct source_sink){loader, on_spec_entry, on_data}, err))
		return false;
	if (loader->emptied > 0)
		say("files that have a size in the spec, but are in no source, were made empty: "
		    "%" PRIu64 ", the first being %s",
		    loader->emptied, loader->first_emptied);
	return true;
}

void
loader_free(struct loader *loader)
{
	forget_names(loader);
	accounts_free(&loader->accounts);
	free(loader->account_text);
	free(loader->first_emptied);
}

static bool
pass_entry(void *context, const struct source_entry *entry, struct fsimg_error *err)
{
	(void)context;
	(void)entry;
	(void)err;
	return true;
}

bool
check_spec(const char *path, struct fsimg_error *err)
{
	struct source *spec = source_open(path, &(struct source_options){.only_mtree = true}, err);
	bool ok =
	    spec != NULL && source_read(spec, &(struct source_sink){.entry = pass_entry}, err);

	source_close(spec);
	return ok;
}
