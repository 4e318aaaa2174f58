/* Putting sources into a builder, and then applying a spec to what they made. */
#ifndef ARCHIVE_SOURCE_LOADER_H
#define ARCHIVE_SOURCE_LOADER_H

#include "archive/source/accounts.h"

/* The caller sets the first group, and leaves the rest zeros. */
struct loader {
	struct fsimg_builder *builder;
	bool has_owner; /* for all that the sources bring */
	uint64_t uid, gid;
	bool strict;

	bool builder_failed; /* so the image is to blame, not the source */
	struct accounts accounts;
	char *account_text; /* of the entry being added, if it is such a file */
	enum account_file account_file;
	struct named_owner *named_owners;
	size_t named_owner_count;
	uint64_t emptied; /* files that a spec gives a size, and no source has */
	char *first_emptied;
};

bool load_source(struct loader *loader, struct source *source, struct fsimg_error *err);
bool load_spec(struct loader *loader, struct source *spec, struct fsimg_error *err);
void loader_free(struct loader *loader);

/* Finds the mistakes in a spec's syntax before the long work. */
bool check_spec(const char *path, struct fsimg_error *err);

#endif
