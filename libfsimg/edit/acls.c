#include "edit/acls.h"

#include "ufs/acl.h"
#include "ufs/attributes.h"

struct rewrite {
	struct new_attributes area;
	struct inode *file;
	bool has_changed;
};

static bool
add_acl(struct new_attributes *area, const struct acl *acl, struct fsimg_error *err)
{
	uint8_t value[ACL_MOST_BYTES];
	struct fsimg_attribute attribute = acl_format(area->vol, acl, value);

	return acl->count == 0 || new_attributes_add(area, &attribute, err);
}

static bool
parse(const struct fsimg_attribute *attribute, struct acl *acl, enum fsimg_code code,
    struct fsimg_error *err)
{
	const char *fault = acl_parse(attribute, acl);

	return fault == NULL || fail(err, code, "the ACL %s %s", attribute->name, fault);
}

static bool
fail_too_many(struct fsimg_error *err)
{
	return fail(err, FSIMG_LIMIT, "its ACL would have more than %d rules", ACL_MOST_RULES);
}

static bool
pass_on(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct rewrite *job = context;
	enum acl_kind kind = acl_kind_of(attribute);
	enum acl_family in_force = job->area.vol->acls;
	bool is_directory = inode_is_directory(job->file);
	uint32_t mode = (uint32_t)job->file->mode;
	struct acl acl;

	if (kind == ACL_NONE || kind == ACL_ACCESS ||
	    (in_force != ACLS_OFF && in_force != acl_family_of(kind)))
		return true;
	if (!parse(attribute, &acl, FSIMG_DAMAGED, err) ||
	    !(acl_inherit(&acl, is_directory, &mode) || fail_too_many(err)))
		return false;
	job->file->mode = mode;
	return add_acl(&job->area, &acl, err) &&
	    (kind != ACL_DEFAULT || !is_directory ||
		new_attributes_add(&job->area, attribute, err));
}

bool
acls_inherit(
    struct volume *vol, const struct inode *directory, struct inode *file, struct fsimg_error *err)
{
	struct rewrite job = {.file = file};

	if (!vol->has_attributes || directory->extsize == 0 || inode_type(file) == FSIMG_SYMLINK)
		return true;
	return new_attributes_start(&job.area, vol, err) &&
	    new_attributes_end(
		&job.area, attributes_visit(vol, directory, pass_on, &job, err), file, err);
}

static bool
follow_mode(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct rewrite *job = context;
	enum acl_kind kind = acl_kind_of(attribute);
	struct acl acl;

	if (kind == ACL_NONE || kind == ACL_DEFAULT)
		return new_attributes_add(&job->area, attribute, err);
	job->has_changed = true;
	return parse(attribute, &acl, FSIMG_DAMAGED, err) &&
	    (acl_set_mode(&acl, (uint32_t)job->file->mode) || fail_too_many(err)) &&
	    add_acl(&job->area, &acl, err);
}

bool
acls_follow_mode(struct volume *vol, struct inode *file, struct fsimg_error *err)
{
	struct rewrite job = {.file = file};

	if (!vol->has_attributes || file->extsize == 0)
		return true;
	if (!new_attributes_start(&job.area, vol, err))
		return false;

	bool ok = attributes_visit(vol, file, follow_mode, &job, err);

	return new_attributes_end(&job.area, ok && job.has_changed, file, err) ||
	    (ok && !job.has_changed);
}

static bool
carry_over(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	return acl_kind_of(attribute) == ACL_NONE || new_attributes_add(context, attribute, err);
}

bool
acls_carry_over(struct new_attributes *area, const struct inode *file, struct fsimg_error *err)
{
	return attributes_visit(area->vol, file, carry_over, area, err);
}

bool
acls_add_attribute(
    struct new_attributes *area, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct acl acl;

	if (acl_kind_of(attribute) == ACL_NONE)
		return new_attributes_add(area, attribute, err);
	return parse(attribute, &acl, FSIMG_LIMIT, err) && add_acl(area, &acl, err);
}
