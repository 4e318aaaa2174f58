#include "image/formats.h"

#include "ffs/ffs.h"
#include "image/locate.h"
#include "lfs/lfs.h"

const struct format *const formats[] = {&lfs_format, &ffs_format, NULL};

const struct format *
format_table(enum fsimg_format format)
{
	return fsimg_is_lfs(format) ? &lfs_format : &ffs_format;
}

struct volume *
volume_open(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		if ((*kind)->probe(dev))
			return (*kind)->open(dev, options, err);
	}

	/* With no primary superblock, each format searches for its backups. */
	for (const struct format *const *kind = formats; *kind != NULL; kind++) {
		struct volume *vol = (*kind)->open(dev, options, err);

		if (vol != NULL || err->code != FSIMG_NOT_A_VOLUME)
			return vol;
	}
	if (options->superblock_sector == 0)
		explain_no_volume(dev, err);
	return NULL;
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
