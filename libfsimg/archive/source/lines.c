/* The lines of an mtree file, of which several may describe one file between them. */
#include "archive/source/loader.h"
#include "common/stat_text.h"

#include <string.h>

#define OWNER_BITS (FSIMG_SET_UID | FSIMG_SET_GID)

struct draft {
	struct fsimg_build_entry file; /* it owns the symlink's target */
	bool is_open;
	uint64_t line;
	size_t spec;
};

/* What a line must say, if it is to make a file; NULL if it does. */
static const char *
lacking(const struct fsimg_build_entry *file)
{
	if (file->type == FSIMG_UNKNOWN)
		return "type";
	if (file->type == FSIMG_SYMLINK && file->symlink_target == NULL)
		return "link";
	return type_is_device(file->type) && (file->given & FSIMG_SET_DEVICE) == 0 ? "device"
										   : NULL;
}

/* Takes from `earlier` what `file` leaves out. */
static void
inherit(struct fsimg_build_entry *file, const struct fsimg_build_entry *earlier)
{
	uint32_t taken = earlier->given & ~file->given;

	file->given |= taken;
	if (file->type == FSIMG_UNKNOWN)
		file->type = earlier->type;
	if (file->symlink_target == NULL)
		file->symlink_target = earlier->symlink_target;
	if ((taken & FSIMG_SET_PERMISSIONS) != 0)
		file->permissions = earlier->permissions;
	if ((taken & FSIMG_SET_UID) != 0)
		file->uid = earlier->uid;
	if ((taken & FSIMG_SET_GID) != 0)
		file->gid = earlier->gid;
	if ((taken & FSIMG_SET_FLAGS) != 0)
		file->flags = earlier->flags;
	if ((taken & FSIMG_SET_MTIME) != 0)
		file->mtime = earlier->mtime;
	if ((taken & FSIMG_SET_DEVICE) != 0) {
		file->major = earlier->major;
		file->minor = earlier->minor;
	}
}

/* Adds what the incomplete lines before this one have said. */
static void
take_draft(struct fsimg_loader *loader, struct fsimg_build_entry *file)
{
	struct draft *draft = table_find(&loader->drafts, 0, file->path);

	if (draft != NULL && draft->is_open) {
		inherit(file, &draft->file);
		draft->is_open = false;
	}
}

static bool
keep_draft(struct fsimg_loader *loader, const struct fsimg_build_entry *file, uint64_t line,
    struct fsimg_error *err)
{
	struct draft *draft = table_enter(&loader->drafts, 0, file->path, sizeof(*draft), err);
	char *target = NULL;

	if (draft == NULL || (draft->line == 0 && !vector_push(&loader->draft_order, draft, err)) ||
	    (file->symlink_target != NULL &&
		(target = allocated(strdup(file->symlink_target), err)) == NULL))
		return false;
	free((char *)draft->file.symlink_target);
	*draft = (struct draft){*file, true, line, loader->specs_read};
	draft->file.path = table_name(draft);
	draft->file.symlink_target = target;
	return true;
}

/* A directory may have come to be since, as the parent of something. */
static bool
end_draft(struct fsimg_loader *loader, struct draft *draft, struct fsimg_error *err)
{
	if (!draft->is_open)
		return true;
	draft->is_open = false;
	if (draft->file.type == FSIMG_UNKNOWN &&
	    fsimg_build_find(loader->builder, draft->file.path) == FSIMG_DIRECTORY)
		return loader_amend(loader, &draft->file, err);
	error_set(err, FSIMG_INVALID,
	    "it is not in the tree, and cannot be made without %s=", lacking(&draft->file));
	error_prefix(err, "%s", draft->file.path);
	if (draft->spec == loader->specs_read)
		return fail_within(err, "line %" PRIu64, draft->line);
	return fail_within(
	    err, "no line completes line %" PRIu64 " of spec number %zu", draft->line, draft->spec);
}

/* Numbers are kept too once there are names, so that the later of the two wins. */
static bool
remember_owner(struct fsimg_loader *loader, const struct fsimg_source_entry *entry,
    bool is_repeated, struct fsimg_error *err)
{
	const struct fsimg_build_entry *file = &entry->file;
	const struct fsimg_mtree_keys *keys = entry->keys;
	bool user = keys->uname != NULL && (file->given & FSIMG_SET_UID) == 0;
	bool group = keys->gname != NULL && (file->given & FSIMG_SET_GID) == 0;
	struct named_owner numbers = {.given = file->given & OWNER_BITS,
	    .uid = file->uid,
	    .gid = file->gid,
	    .line = keys->line};

	if (!user && !group && !(is_repeated && loader->named_owners.count > 0))
		return true;
	if (!vector_push(&loader->named_owners, numbers, err))
		return false;

	struct named_owner *owner = &loader->named_owners.items[loader->named_owners.count - 1];

	return (owner->path = allocated(strdup(file->path), err)) != NULL &&
	    (!user || (owner->uname = allocated(strdup(keys->uname), err)) != NULL) &&
	    (!group || (owner->gname = allocated(strdup(keys->gname), err)) != NULL);
}

bool
load_line(
    struct fsimg_loader *loader, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry file = entry->file;
	const struct fsimg_build_sight *sight = fsimg_build_look(loader->builder, file.path);
	bool is_repeated = sight != NULL && !sight->is_lower && !sight->is_implied &&
	    (file.type == FSIMG_UNKNOWN || file.type == sight->file->type);

	if (!remember_owner(loader, entry, is_repeated || loader->draft_order.count > 0, err))
		return false;
	take_draft(loader, &file);
	file.size_bytes = entry->has_content ? file.size_bytes : 0;
	if (is_repeated && !entry->has_content && file.hard_link == NULL)
		return loader_amend(loader, &file, err);
	if (is_repeated)
		inherit(&file, sight->file);
	if (lacking(&file) != NULL)
		return keep_draft(loader, &file, entry->keys->line, err);
	return loader_add(loader, &file, entry->has_content, err);
}

static bool
notice_emptied(struct fsimg_loader *loader, const char *path, struct fsimg_error *err)
{
	if (!loader->options.strict)
		return tally_add(&loader->emptied, format_text(err, "%s", path));
	error_set(err, FSIMG_NOT_FOUND, "it has a size, but is in no source");
	return fail_within(err, "%s", path);
}

bool
load_spec_line(
    struct fsimg_loader *loader, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry file = entry->file;
	bool exists = fsimg_build_find(loader->builder, file.path) != FSIMG_UNKNOWN;

	if (exists ? entry->keys->nochange : entry->keys->optional && !entry->has_content)
		return true;
	if (!fsimg_accounts_resolve(
		&loader->accounts, entry->keys->uname, entry->keys->gname, &file, err))
		return false;
	take_draft(loader, &file);
	if (entry->has_content)
		return loader_add(loader, &file, true, err);
	if (!exists && lacking(&file) != NULL)
		return keep_draft(loader, &file, entry->keys->line, err);
	if (!exists && file.type == FSIMG_REGULAR && file.size_bytes > 0 &&
	    !notice_emptied(loader, file.path, err))
		return false;
	if ((file.given & FSIMG_SET_MTIME) != 0)
		file.given |= FSIMG_SET_ATIME;
	file.atime = file.mtime;
	file.size_bytes = 0;
	return loader_amend(loader, &file, err);
}

static void
forget_owners(struct fsimg_loader *loader)
{
	for (size_t i = 0; i < loader->named_owners.count; i++) {
		free(loader->named_owners.items[i].path);
		free(loader->named_owners.items[i].uname);
		free(loader->named_owners.items[i].gname);
	}
	loader->named_owners.count = 0;
}

bool
lines_end(struct fsimg_loader *loader, struct fsimg_error *err)
{
	for (size_t i = 0; i < loader->draft_order.count; i++) {
		if (!end_draft(loader, loader->draft_order.items[i], err))
			return false;
	}
	for (size_t i = 0; i < loader->named_owners.count; i++) {
		const struct named_owner *owner = &loader->named_owners.items[i];
		struct fsimg_build_entry file = {.size = sizeof(file),
		    .path = owner->path,
		    .given = owner->given,
		    .uid = owner->uid,
		    .gid = owner->gid};

		if (!fsimg_accounts_resolve(
			&loader->accounts, owner->uname, owner->gname, &file, err) ||
		    !loader_amend(loader, &file, err))
			return fail_within(err, "line %" PRIu64, owner->line);
	}
	forget_owners(loader);
	return true;
}

static void
free_draft(void *record)
{
	free((char *)((struct draft *)record)->file.symlink_target);
}

void
lines_free(struct fsimg_loader *loader)
{
	forget_owners(loader);
	free(loader->named_owners.items);
	table_free(&loader->drafts, free_draft);
	free(loader->draft_order.items);
}
