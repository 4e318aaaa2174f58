/*
 * What lies behind a loader: loader.c takes the entries of sources, and lines.c those of mtree
 * files.
 */
#ifndef ARCHIVE_SOURCE_LOADER_H
#define ARCHIVE_SOURCE_LOADER_H

#include "archive/source/accounts.h"
#include "archive/source/kinds.h"

#include <fsimg/layer.h>
#include <fsimg/load.h>

/* An owner that an mtree source gives by name. The files that define it may come later. */
struct named_owner {
	char *path, *uname, *gname;
	uint32_t given; /* instead, the numbers of a later line */
	uint64_t uid, gid;
	uint64_t line;
};

/* Things of a kind that get one note between them. */
struct tally {
	uint64_t count;
	char *first;
};

struct fsimg_loader {
	struct fsimg_builder *builder;
	struct fsimg_load_options options;
	struct fsimg_source *source; /* that is being read */
	uint32_t layer;              /* of that source */
	bool has_lower;              /* another source came before it */
	bool has_lines;              /* it is a spec, and has listed something */
	size_t specs_read;

	bool builder_failed; /* so the image is to blame, not the source */
	struct fsimg_accounts accounts;
	char *account_text; /* of the entry being added, if it is such a file */
	enum account_file account_file;
	VECTOR(struct named_owner) named_owners;

	struct table drafts; /* by path: the lines so far, of files that they cannot yet make */
	VECTOR(struct draft *) draft_order;

	struct tally emptied; /* files that a spec gives a size, and no source has */
	struct tally whiteouts, changed_directories, lost_directories;
};

/* These two note whether a failure is the image's. */
bool loader_add(struct fsimg_loader *loader, const struct fsimg_build_entry *file, bool has_content,
    struct fsimg_error *err);
bool loader_amend(
    struct fsimg_loader *loader, const struct fsimg_build_entry *file, struct fsimg_error *err);

/* Takes the text, which is NULL after a failure. */
bool tally_add(struct tally *tally, char *text);

/* A line of an mtree source, and one of a spec. */
bool load_line(
    struct fsimg_loader *loader, const struct fsimg_source_entry *entry, struct fsimg_error *err);
bool load_spec_line(
    struct fsimg_loader *loader, const struct fsimg_source_entry *entry, struct fsimg_error *err);

/* Fails if a file's lines never became complete. Gives the owners that were named their numbers. */
bool lines_end(struct fsimg_loader *loader, struct fsimg_error *err);
void lines_free(struct fsimg_loader *loader);

#endif
