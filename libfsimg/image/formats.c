#include "image/formats.h"

#include "ffs/ffs.h"
#include "image/candidates.h"
#include "image/locate.h"
#include "lfs/lfs.h"

const struct format *const formats[] = {&lfs_format, &ffs_format, NULL};

const struct format *
format_table(enum fsimg_format format)
{
	return fsimg_is_lfs(format) ? &lfs_format : &ffs_format;
}

/* Keeps the better of two formats that both have a primary superblock. */
static bool
weigh_formats(struct device *dev, const struct format **best, const struct format *other,
    struct fsimg_error *err)
{
	const struct fsimg_open_options quiet = {.tolerant = true};
	struct volume *first = (*best)->open(dev, &quiet, err);
	bool ok = first != NULL || fsimg_is_loss(err);
	struct volume *second = ok ? other->open(dev, &quiet, err) : NULL;

	ok = ok && (second != NULL || fsimg_is_loss(err));
	if (second != NULL && (first == NULL || better_volume(first, second) == second))
		*best = other;
	volume_close(second);
	volume_close(first);
	return ok;
}

/* Making a volume need not wipe the primary superblock of another format. */
static bool
choose_format(struct device *dev, const struct format **best, struct fsimg_error *err)
{
	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		if (!(*kind)->probe(dev))
			continue;
		if (*best == NULL)
			*best = *kind;
		else if (!weigh_formats(dev, best, *kind, err))
			return false;
	}
	return true;
}

/* With no primary superblock, each format searches for its backups, or tries the chosen one. */
static struct volume *
open_any(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		struct volume *vol = (*kind)->open(dev, options, err);

		if (vol != NULL || err->code != FSIMG_NOT_A_VOLUME)
			return vol;
	}
	return NULL;
}

struct volume *
volume_open(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	bool is_chosen = options->superblock_sector != 0;

	const struct format *kind = NULL;

	if (!is_chosen && !choose_format(dev, &kind, err))
		return NULL;
	if (kind != NULL)
		return kind->open(dev, options, err);

	struct volume *vol = open_any(dev, options, err);

	if (vol != NULL)
		vol->is_chosen = is_chosen;
	else if (err->code == FSIMG_NOT_A_VOLUME && is_chosen)
		error_set(err, FSIMG_NOT_A_VOLUME,
		    "the superblock at sector %" PRIu64
		    " is unusable: no LFS or FFS magic number can be read there",
		    options->superblock_sector);
	else if (err->code == FSIMG_NOT_A_VOLUME)
		explain_no_volume(dev, &options->listener, err);
	return vol;
}

struct volume *
volume_peek(struct device *dev, uint64_t superblock_sector, struct fsimg_error *err)
{
	return volume_open(dev,
	    &(struct fsimg_open_options){.superblock_sector = superblock_sector, .tolerant = true},
	    err);
}

struct volume *
volume_infer(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct volume *vol = NULL;

	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		vol = (*kind)->infer(dev, listener, err);
		if (vol != NULL || err->code != FSIMG_NOT_A_VOLUME)
			break;
	}
	if (vol != NULL)
		note(listener,
		    "no superblock is usable; the volume seems to be %s, with blocks of %" PRIu64
		    " bytes and fragments of %" PRIu64,
		    fsimg_format_name(vol->format), vol->block_bytes, vol->frag_bytes);
	return vol;
}
