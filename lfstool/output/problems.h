/* What a check or a repair has found, on standard output, as text or into a JSON document. */
#ifndef OUTPUT_PROBLEMS_H
#define OUTPUT_PROBLEMS_H

#include "output/report.h"

#include <fsimg/check.h>

struct problems {
	struct fsimg_check_options options; /* hand these to the library */
	struct output *json;                /* NULL for text */
	const char *image_path;
	bool colour;
	bool quiet; /* text leaves out the notes, and the totals of a clean volume */

	uint64_t counts[FSIMG_DAMAGE + 1]; /* by severity */
	uint64_t lossy;                    /* those that mean lost or suspect content */
	uint64_t unfixable;
	bool has_census;
	struct fsimg_census census;
};

void problems_open(struct problems *problems, const struct invocation *inv);

/* Prints and counts one. The program may add problems of its own this way. */
void problems_add(struct problems *problems, const struct fsimg_problem *problem);

/* All but the notes. */
uint64_t problems_faults(const struct problems *problems);

/* "clean", "unclean" or "damaged". */
const char *problems_state(const struct problems *problems);

/* Ends the list with the totals and an outcome. More may then be added to `json`. */
void problems_sum_up(struct problems *problems, const char *image_path, const char *outcome);

void problems_close(struct problems *problems);

#endif
