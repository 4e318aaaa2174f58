#include "mount/forecast.h"

#ifdef HAVE_FUSE

#include "cli/xalloc.h"

#include <string.h>
#include <sys/param.h>

/* Nothing is read unasked for those who pick out files, or read several at a time. */
#define CONVINCING_STREAK 8

/* The reader waits for the first batch of a directory, so that one is short. */
#define FIRST_BATCH_FILES 6
#define BATCH_BYTES (256 << 10)

struct stop {
	uint64_t ino;
	uint64_t size_bytes;
};

static void
close_down_to(struct forecast *forecast, size_t depth)
{
	while (forecast->depth > depth)
		free(forecast->open[--forecast->depth].stops);
}

static bool
is_innermost(const struct forecast *forecast, uint64_t directory)
{
	return forecast->depth > 0 && forecast->open[forecast->depth - 1].directory == directory;
}

void
forecast_rewind(struct forecast *forecast, uint64_t directory)
{
	if (is_innermost(forecast, directory))
		close_down_to(forecast, forecast->depth - 1);
}

static struct itinerary *
itinerary_of(struct forecast *forecast, uint64_t directory)
{
	struct itinerary *open = forecast->open;

	if (is_innermost(forecast, directory))
		return &open[forecast->depth - 1];
	if (forecast->depth == FORECAST_DEPTH) {
		free(open[0].stops);
		memmove(open, open + 1, --forecast->depth * sizeof(*open));
	}
	open[forecast->depth] = (struct itinerary){.directory = directory};
	return &open[forecast->depth++];
}

/* Nobody asks for an empty file, nor for a second time under another name. */
void
forecast_listed(struct forecast *forecast, uint64_t directory, const struct stat *file)
{
	if (forecast->pusher == NULL || !S_ISREG(file->st_mode) || file->st_size == 0 ||
	    file->st_nlink > 1)
		return;

	struct itinerary *way = itinerary_of(forecast, directory);

	way->stops = xgrow(way->stops, way->count, sizeof(*way->stops));
	way->stops[way->count++] = (struct stop){file->st_ino, (uint64_t)file->st_size};
}

/* The itinerary whose gate this file is, or NULL. The reader has left those within it. */
static struct itinerary *
find_gate(struct forecast *forecast, uint64_t ino)
{
	for (size_t depth = forecast->depth; depth > 0; depth--) {
		struct itinerary *way = &forecast->open[depth - 1];

		if (way->gate < way->count && way->stops[way->gate].ino == ino) {
			close_down_to(forecast, depth);
			return way;
		}
	}
	return NULL;
}

static void
push_behind_gate(struct forecast *forecast, struct itinerary *way, size_t most_files)
{
	struct push push = {0};
	uint64_t bytes = 0;

	for (way->pushed_end = way->gate + 1;
	     way->pushed_end < way->count && push.count < most_files && bytes < BATCH_BYTES;
	     way->pushed_end++) {
		push.inos[push.count++] = way->stops[way->pushed_end].ino;
		bytes += way->stops[way->pushed_end].size_bytes;
	}
	pusher_start(forecast->pusher, &push);
}

/* Completes the batch behind the gate, and starts on the next. False if another request came. */
static bool
open_gate(struct forecast *forecast, struct itinerary *way)
{
	if (way->pushed_end <= way->gate && pusher_wait(forecast->pusher))
		push_behind_gate(forecast, way, FIRST_BATCH_FILES);
	if (way->pushed_end <= way->gate || !pusher_wait(forecast->pusher))
		return false;

	size_t batch_files = way->pushed_end - way->gate;

	way->gate = way->pushed_end;
	push_behind_gate(forecast, way, MIN(2 * batch_files, PUSH_FILES));
	return true;
}

void
forecast_read(struct forecast *forecast, pid_t reader, uint64_t ino)
{
	struct itinerary *way = find_gate(forecast, ino);

	if (way == NULL || reader != forecast->reader)
		forecast->streak = 0;
	forecast->reader = reader;
	if (way == NULL)
		return;

	bool is_convinced = forecast->streak == CONVINCING_STREAK;

	if (!is_convinced || !open_gate(forecast, way)) {
		forecast->streak = is_convinced ? 0 : forecast->streak + 1;
		way->gate = MAX(way->gate + 1, way->pushed_end);
	}
	if (way->gate >= way->count)
		close_down_to(forecast, forecast->depth - 1);
}

void
forecast_free(struct forecast *forecast)
{
	close_down_to(forecast, 0);
}

#endif
