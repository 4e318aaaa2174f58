/* The fixtures that cases start from, and the files that are made of them. */
#ifndef FUZZ_SEED_H
#define FUZZ_SEED_H

#include "base/arith.h"
#include "base/memory.h"
#include "fuzz/case.h"
#include "io/device/device.h"

#include <fsimg/volume.h>

struct seed {
	char name[CASE_LINE_BYTES];
	struct device *file;
	const uint8_t *bytes;
	VECTOR(struct fsimg_range) extents; /* the rest is zeros */
	struct places *places;              /* for the mutator to fill in */
	struct seed *next;
};

/* By its path under $TOP_BUILDDIR/tests/expanded. It is loaded once, and kept. */
struct seed *seed_named(const char *name);

/* NAME.undo is an undo journal, which belongs to NAME.img. */
bool seed_is_journal(const struct seed *seed);

/* Writes IMAGE_PATH, and JOURNAL_PATH if the seed is one. True if it also wrote MAP_PATH. */
bool case_write_files(const struct fuzz_case *fuzz_case);

/* Makes right again the checksums that the patches have made wrong in `file`. */
void mend_checksums(
    const struct fuzz_case *fuzz_case, const struct seed *seed, struct device *file);

#endif
