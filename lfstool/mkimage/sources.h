/* The sources and specs that a mkimage command line names, each with its settings. */
#ifndef MKIMAGE_SOURCES_H
#define MKIMAGE_SOURCES_H

#include "cli/command.h"

#include <fsimg/source.h>

extern const struct option_spec from_option, source_option, oci_option, spec_option, owner_option,
    exclude_option, no_inherit_option;

struct named_source {
	const char *path;
	struct fsimg_source_options options; /* only what the command line says of it */
	struct fsimg_open_options opening;
	bool only_listed;
	char *settings; /* the text that the rest points into, or NULL */
};

struct sources {
	struct named_source *items;
	size_t count;
	const char **specs;
	size_t spec_count;
	const char **excludes;
	struct fsimg_range *unread;  /* of the first source */
	bool inherits;               /* see inherit.h */
	const char *accounts_folder; /* or NULL */
	bool sets_times;             /* to the volume's own, which is else only a ceiling */
};

/* `first` is the argument that should be the word "from". Free the result after a failure too. */
enum status sources_parse(struct sources *sources, const struct invocation *inv, size_t first);
void sources_free(struct sources *sources);

/* Whether it can be read only once. */
bool is_pipe(const char *path);

#endif
