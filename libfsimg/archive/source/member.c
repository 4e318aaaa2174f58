/* From libarchive's account of a member to ours. */
#include "archive/metadata/acl.h"
#include "archive/metadata/flag_names.h"
#include "archive/source/kinds.h"
#include "common/stat_text.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define TYPE_SHIFT 12

static void
take_times(struct archive_entry *member, struct fsimg_build_entry *file)
{
	file->mtime =
	    (struct fsimg_time){archive_entry_mtime(member), archive_entry_mtime_nsec(member)};
	file->atime =
	    (struct fsimg_time){archive_entry_atime(member), archive_entry_atime_nsec(member)};
	file->ctime =
	    (struct fsimg_time){archive_entry_ctime(member), archive_entry_ctime_nsec(member)};
	file->birthtime = (struct fsimg_time){
	    archive_entry_birthtime(member), archive_entry_birthtime_nsec(member)};
	if (archive_entry_mtime_is_set(member))
		file->given |= FSIMG_SET_MTIME;
	if (archive_entry_atime_is_set(member))
		file->given |= FSIMG_SET_ATIME;
	if (archive_entry_ctime_is_set(member))
		file->given |= FSIMG_SET_CTIME;
	if (archive_entry_birthtime_is_set(member))
		file->given |= FSIMG_SET_BIRTHTIME;
}

/* By their names, since libarchive knows the numbers of the host's flags only. */
static bool
take_flags(struct fsimg_source *source, struct archive_entry *member,
    struct fsimg_build_entry *file, struct fsimg_error *err)
{
	const char *names = archive_entry_fflags_text(member);

	if (names == NULL)
		return true;
	file->given |= FSIMG_SET_FLAGS;
	return parse_flag_names(names, &file->flags) ||
	    source_drop(source, file->path, "a flag that BSD does not have", err);
}

/* A pax keyword cannot hold "=", so tar writes that as %3D, and "%" as %25. */
static char *
decode_name(const char *name, struct fsimg_error *err)
{
	char *decoded = allocate(1, strlen(name) + 1, err);

	for (char *out = decoded; out != NULL && *name != '\0'; out++) {
		bool is_equals = strncmp(name, "%3D", 3) == 0;

		*out = (char)(is_equals ? '=' : *name);
		name += is_equals || strncmp(name, "%25", 3) == 0 ? 3 : 1;
	}
	return decoded;
}

static bool
take_attributes(struct fsimg_source *source, struct archive_entry *member, const char *path,
    struct fsimg_error *err)
{
	bool kept = acl_from_member(&source->attributes, member);
	const char *name;
	const void *value;
	size_t value_bytes;

	archive_entry_xattr_reset(member);
	while (archive_entry_xattr_next(member, &name, &value, &value_bytes) == ARCHIVE_OK) {
		char *decoded = decode_name(name, err);

		if (decoded == NULL)
			return false;
		kept &= attribute_list_put_named(&source->attributes, decoded, value, value_bytes);
		free(decoded);
	}
	return kept ||
	    source_drop(
		source, path, "an ACL with too many rules, or with names but no numbers", err);
}

bool
describe_member(struct fsimg_source *source, struct archive_entry *member,
    struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry *file = &entry->file;

	*entry = (struct fsimg_source_entry){0};
	file->path = archive_entry_pathname(member);
	file->hard_link = archive_entry_hardlink(member);
	file->type = (enum fsimg_type)(archive_entry_filetype(member) >> TYPE_SHIFT);
	file->given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID;
	file->permissions = acl_permissions(member);
	file->uid = (uint64_t)archive_entry_uid(member);
	file->gid = (uint64_t)archive_entry_gid(member);
	take_times(member, file);
	if (file->path == NULL)
		return fail(err, FSIMG_INVALID, "a member's name cannot be decoded");
	if (file->type == FSIMG_SYMLINK)
		file->symlink_target = archive_entry_symlink(member);
	if (type_is_device(file->type)) {
		file->given |= FSIMG_SET_DEVICE;
		file->major = archive_entry_rdevmajor(member);
		file->minor = archive_entry_rdevminor(member);
	}
	if (file->type == FSIMG_REGULAR || file->type == FSIMG_UNKNOWN)
		file->size_bytes = (uint64_t)archive_entry_size(member);
	entry->has_content =
	    file->hard_link != NULL ? file->size_bytes > 0 : file->type == FSIMG_REGULAR;
	return take_flags(source, member, file, err) &&
	    take_attributes(source, member, file->path, err);
}
