/*
 * Global pax headers, which libarchive passes over. They are read from a copy of all the headers
 * that it has taken for a member.
 */
#ifndef STREAM_PAX_GLOBAL_H
#define STREAM_PAX_GLOBAL_H

#include "archive/metadata/attribute_list.h"

#include <fsimg/build.h>

/* All zeros is none. */
struct pax_globals {
	struct fsimg_build_entry values; /* only owners and times */
	struct attribute_list attributes;
	char unapplied[40]; /* a record of metadata that is none of these; the caller empties it */

	/* Of the last member. */
	uint32_t overridden;          /* the FSIMG_SET_ bits for which it has records of its own */
	struct fsimg_build_entry own; /* those records, where libarchive's times are too narrow */
	uint64_t stored_bytes;        /* its headers and data, as far as its own header says */
};

bool pax_globals_read(
    struct pax_globals *globals, const uint8_t *headers, size_t length, struct fsimg_error *err);

/* To a member that is not described yet, and to one that is. */
void pax_globals_give_attributes(const struct pax_globals *globals, struct attribute_list *list);
void pax_values_apply(
    const struct fsimg_build_entry *values, uint32_t overridden, struct fsimg_build_entry *file);

#endif
