/*
 * Staying ahead of a program that reads every file in the order of the listings, as tar does, which
 * spares it a round trip for most of them.
 *
 * Between two batches of pushed files lies a gate: a file that is left for the reader to ask for.
 * Its answer waits until the batch behind it is complete, so the reader never meets a push.
 */
#ifndef MOUNT_FORECAST_H
#define MOUNT_FORECAST_H
#ifdef HAVE_FUSE

#include "mount/pusher.h"

#define FORECAST_DEPTH 32

/* The files of a listing that will each cost a request. */
struct itinerary {
	uint64_t directory;
	struct stop *stops;
	size_t count;
	size_t gate;       /* the next that the reader should ask for */
	size_t pushed_end; /* of the batch behind the gate */
};

/* Start with all zeros. With no `pusher`, it does nothing. */
struct forecast {
	struct pusher *pusher;
	struct itinerary open[FORECAST_DEPTH]; /* the innermost last */
	size_t depth;
	pid_t reader;
	unsigned streak; /* of its requests that came as foreseen */
};

/* A listing of this directory begins. */
void forecast_rewind(struct forecast *forecast, uint64_t directory);

/* The kernel has been given this entry of a directory. */
void forecast_listed(struct forecast *forecast, uint64_t directory, const struct stat *file);

/* Call it before answering a request for the start of a file. */
void forecast_read(struct forecast *forecast, pid_t reader, uint64_t ino);

void forecast_free(struct forecast *forecast);

#endif
#endif
