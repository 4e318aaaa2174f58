#include "archive/source/accounts.h"
#include "base/error.h"
#include "base/memory.h"
#include "common/stat_text.h"

#include <fsimg/load.h>
#include <inttypes.h>
#include <string.h>

/* An owner that an mtree source gives by name. The files that define it may come later. */
struct named_owner {
	char *path, *uname, *gname;
	uint64_t line;
};

struct fsimg_loader {
	struct fsimg_builder *builder;
	struct fsimg_load_options options;

	bool builder_failed; /* so the image is to blame, not the source */
	struct fsimg_accounts accounts;
	char *account_text; /* of the entry being added, if it is such a file */
	enum account_file account_file;
	VECTOR(struct named_owner) named_owners;
	uint64_t emptied; /* files that a spec gives a size, and no source has */
	char *first_emptied;
};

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
	return loader;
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

static bool
add(struct fsimg_loader *loader, const struct fsimg_build_entry *file, bool has_content,
    struct fsimg_error *err)
{
	for (enum account_file which = 0; has_content && which < ACCOUNT_FILES; which++) {
		if (strcmp(file->path, account_paths[which]) == 0 &&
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
	error_set(
	    err, FSIMG_INVALID, "it is not in the tree, and cannot be made without %s=", lacking);
	return fail_within(err, "%s", file->path);
}

static bool
remember_names(struct fsimg_loader *loader, const struct fsimg_build_entry *file,
    const struct fsimg_mtree_keys *keys, struct fsimg_error *err)
{
	bool user = keys->uname != NULL && (file->given & FSIMG_SET_UID) == 0;
	bool group = keys->gname != NULL && (file->given & FSIMG_SET_GID) == 0;

	if (!user && !group)
		return true;
	if (!vector_push(&loader->named_owners, (struct named_owner){.line = keys->line}, err))
		return false;

	struct named_owner *owner = &loader->named_owners.items[loader->named_owners.count - 1];

	return (owner->path = allocated(strdup(file->path), err)) != NULL &&
	    (!user || (owner->uname = allocated(strdup(keys->uname), err)) != NULL) &&
	    (!group || (owner->gname = allocated(strdup(keys->gname), err)) != NULL);
}

static void
forget_names(struct fsimg_loader *loader)
{
	for (size_t i = 0; i < loader->named_owners.count; i++) {
		free(loader->named_owners.items[i].path);
		free(loader->named_owners.items[i].uname);
		free(loader->named_owners.items[i].gname);
	}
	loader->named_owners.count = 0;
}

static bool
apply_names(struct fsimg_loader *loader, struct fsimg_error *err)
{
	for (size_t i = 0; i < loader->named_owners.count; i++) {
		const struct named_owner *owner = &loader->named_owners.items[i];
		struct fsimg_build_entry file = {.size = sizeof(file), .path = owner->path};

		if (!fsimg_accounts_resolve(
			&loader->accounts, owner->uname, owner->gname, &file, err) ||
		    !fsimg_build_amend(loader->builder, &file, err))
			return fail_within(err, "line %" PRIu64, owner->line);
	}
	forget_names(loader);
	return true;
}

static bool
on_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_loader *loader = context;
	struct fsimg_build_entry file = entry->file;

	if (!end_account_file(loader, err))
		return false;
	if (loader->options.has_owner) {
		file.given |= FSIMG_SET_UID | FSIMG_SET_GID;
		file.uid = loader->options.uid;
		file.gid = loader->options.gid;
	}
	if (entry->keys != NULL) {
		if (!check_complete(&file, err) || !remember_names(loader, &file, entry->keys, err))
			return false;
		file.size_bytes = entry->has_content ? file.size_bytes : 0;
	}
	return add(loader, &file, entry->has_content, err);
}

bool
fsimg_load_source(struct fsimg_loader *loader, struct fsimg_source *source, struct fsimg_error *err)
{
	if (!fsimg_source_read(source, &(struct fsimg_source_sink){loader, on_entry, on_data}, err))
		return false;
	return end_account_file(loader, err) && apply_names(loader, err);
}

static bool
note_emptied(struct fsimg_loader *loader, const char *path, struct fsimg_error *err)
{
	if (loader->options.strict) {
		error_set(err, FSIMG_NOT_FOUND, "it has a size, but is in no source");
		return fail_within(err, "%s", path);
	}
	return loader->emptied++ > 0 ||
	    (loader->first_emptied = allocated(strdup(path), err)) != NULL;
}

static bool
on_spec_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_loader *loader = context;
	struct fsimg_build_entry file = entry->file;
	bool exists = fsimg_build_find(loader->builder, file.path) != FSIMG_UNKNOWN;

	if (!end_account_file(loader, err))
		return false;
	if (exists ? entry->keys->nochange : entry->keys->optional && !entry->has_content)
		return true;
	if (!fsimg_accounts_resolve(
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
fsimg_load_spec(struct fsimg_loader *loader, struct fsimg_source *spec, struct fsimg_error *err)
{
	if (fsimg_source_kind(spec) != FSIMG_SOURCE_MTREE)
		return fail(err, FSIMG_INVALID, "a spec must be an mtree file");
	if (!fsimg_source_read(
		spec, &(struct fsimg_source_sink){loader, on_spec_entry, on_data}, err))
		return false;
	if (loader->emptied > 0)
		note(&loader->options.listener,
		    "files that have a size in the spec, but are in no source, were made empty: "
		    "%" PRIu64 ", the first being %s",
		    loader->emptied, loader->first_emptied);
	return true;
}

void
fsimg_loader_close(struct fsimg_loader *loader)
{
	if (loader == NULL)
		return;
	forget_names(loader);
	free(loader->named_owners.items);
	accounts_free(&loader->accounts);
	free(loader->account_text);
	free(loader->first_emptied);
	free(loader);
}

bool
fsimg_loader_blames_image(const struct fsimg_loader *loader)
{
	return loader->builder_failed;
}
