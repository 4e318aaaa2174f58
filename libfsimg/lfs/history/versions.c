#include "lfs/history/versions.h"

#include "lfs/history/name_search.h"
#include "lfs/history/past.h"
#include "recover/trail.h"

struct journey {
	struct trail trail;
	struct name_search search;

	/* The last version seen keeps its reader, and the other one moves on. */
	struct lfs_past *readers[2];
};

static bool
look_at(struct journey *journey, struct volume *vol, struct fsimg_error *err)
{
	const struct lfs_super *sb = &lfs_of(vol)->sb;

	return trail_look_at(&journey->trail, vol,
	    (struct fsimg_path_version){.serial = sb->serial, .time = sb->tstamp}, err);
}

static bool
look_at_checkpoint(struct journey *journey, size_t position, struct fsimg_error *err)
{
	struct lfs_past *reader =
	    journey->readers[journey->trail.last.vol == &journey->readers[0]->fs.vol];

	if (past_checkpoint_addr(reader, position) == 0)
		return true;
	journey->search.vol = &reader->fs.vol;
	if (past_enter(reader, position, err))
		return look_at(journey, &reader->fs.vol, err);
	journey->trail.unknown_states++;
	return fsimg_is_loss(err);
}

static bool
follow(struct journey *journey, struct volume *present, struct fsimg_error *err)
{
	size_t count =
	    partials_up_to(journey->readers[0]->index, sub_capped(lfs_of(present)->sb.serial, 1));

	for (size_t i = 0; i < count; i++) {
		if (!progress_count(&present->listener, "following the path", i, count, err) ||
		    !look_at_checkpoint(journey, i, err))
			return false;
	}
	journey->trail.finder = NULL; /* the present may have blocks that are only in memory */
	return look_at(journey, present, err) &&
	    trail_end(&journey->trail, &present->listener, err);
}

bool
lfs_path_history(struct volume *present, const char *path, version_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct journey journey = {.trail = {.path = path, .visit = visit, .context = context}};
	const struct name_finder finder = {&journey.search, name_search_find};

	journey.trail.finder = &finder;
	journey.readers[0] = past_open(present, NULL, err);
	if (journey.readers[0] != NULL)
		journey.readers[1] = past_open(present, journey.readers[0], err);

	bool ok = journey.readers[1] != NULL && follow(&journey, present, err);

	name_search_free(&journey.search);
	past_close(journey.readers[1]);
	past_close(journey.readers[0]);
	return ok;
}
