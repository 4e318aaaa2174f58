/* The types of partitions: what each is called, and how each kind of table marks it. */
#ifndef DISK_TYPES_H
#define DISK_TYPES_H

#include "base/error.h"
#include "ufs/system.h"

enum part_use {
	USE_OTHER,
	USE_VOLUME, /* LFS or FFS */
	USE_SWAP,   /* a BSD's */
	USE_LABEL,  /* a disklabel */
};

/* A mark is zeros if that kind of table has none for it. */
struct part_type {
	const char *name;  /* as it is typed */
	const char *title; /* as a GPT's is shown */
	uint8_t gpt[GUID_BYTES];
	uint8_t mbr, label;
	enum part_use use;
	enum fsimg_os os;
};

/* These two give NULL for one that is not known. */
const struct part_type *type_of_guid(const uint8_t *guid);
const struct part_type *type_named(const char *name);

/* That of the slice which holds the system's disklabel. */
struct part_type type_for_label(const struct system *system);

/* BSD_FFS, BSD_LFS or BSD_SWAP, as the system marks it. */
struct part_type type_for_system(const struct system *system, uint8_t label_type);

/* A name, a GUID, or the number that an MBR or a disklabel has for it. */
bool type_parse(
    const char *text, const struct system *system, struct part_type *type, struct fsimg_error *err);

#endif
