/* What each target starts from, and what it runs. */
#ifndef FUZZ_TARGETS_H
#define FUZZ_TARGETS_H

#include "fuzz/case.h"

/* Each list ends with NULL. */
struct target {
	const char *name;
	const char *const *seeds;    /* NULL for the targets whose inputs are plain bytes */
	const char *const *commands; /* with # for a small number, and @ for an address */
	const char *focus;           /* most damage goes to the groups of places that start so */
	void (*try_bytes)(const uint8_t *bytes, size_t length); /* if it has no seeds */
};

/* NULL if there is none. */
const struct target *target_named(const char *name);

/* Changes a case a little. One that is all zeros gets a seed and a command first. */
void case_mutate(struct fuzz_case *fuzz_case, const struct target *target, unsigned random_seed);

#endif
