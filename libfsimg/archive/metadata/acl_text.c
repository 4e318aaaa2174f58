#include "archive/metadata/acl_decode.h"
#include "base/memory.h"
#include "common/stat_text.h"

#include <fsimg/acl.h>

struct sorting {
	struct archive_entry *entry;
	fsimg_attribute_visitor *visit;
	void *context;
};

static bool
sort_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	const struct sorting *sorting = context;

	return acl_decode(attribute, sorting->entry) ||
	    sorting->visit(sorting->context, attribute, err);
}

char *
fsimg_acl_text(const struct fsimg_file *file, fsimg_attribute_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct sorting sorting = {allocated(archive_entry_new(), err), visit, context};
	char *text = NULL;

	if (sorting.entry == NULL)
		return NULL;
	archive_entry_set_mode(sorting.entry, (mode_t)stat_mode(fsimg_stat(file)));
	if (fsimg_attributes(file, sort_attribute, &sorting, err))
		text = archive_entry_acl_types(sorting.entry) == 0
		    ? allocate(1, 1, err)
		    : allocated(archive_entry_acl_to_text(
				    sorting.entry, NULL, ARCHIVE_ENTRY_ACL_STYLE_SEPARATOR_COMMA),
			  err);
	archive_entry_free(sorting.entry);
	return text;
}
