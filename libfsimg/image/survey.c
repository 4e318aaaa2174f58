#include "image/survey.h"

#include "disk/foreign.h"
#include "ffs/super.h"
#include "lfs/super.h"

static struct primary
lfs_primary(struct device *dev)
{
	static const enum fsimg_format formats[] = {
	    [LFS_V1] = FSIMG_LFS_V1, [LFS_32] = FSIMG_LFS32, [LFS_64] = FSIMG_LFS64};
	struct lfs_super_copy copy;

	lfs_super_read(dev, LFS_PAD_BYTES, &copy);
	return (struct primary){copy.has_magic, copy.fault == NULL, formats[copy.how.layout]};
}

static struct primary
ffs_primary(struct device *dev)
{
	struct ffs_super_copy copy;

	ffs_primary_read(dev, &copy);

	enum fsimg_format ufs2 = copy.sb.magic == UFS2EA_MAGIC ? FSIMG_UFS2EA : FSIMG_UFS2;

	return (struct primary){
	    copy.has_magic, copy.fault == NULL, copy.how.layout == FFS_UFS2 ? ufs2 : FSIMG_UFS1};
}

struct primary
primary_at(struct device *image, uint64_t offset_bytes)
{
	struct window window = window_onto(image, offset_bytes, UINT64_MAX);
	struct primary lfs = lfs_primary(&window.dev);

	return lfs.has_magic ? lfs : ffs_primary(&window.dev);
}

static bool
has_volume(struct device *image, uint64_t offset_bytes)
{
	return primary_at(image, offset_bytes).has_magic;
}

bool
survey_table(struct device *image, const struct fsimg_listener *listener, partition_list *table,
    struct fsimg_error *err)
{
	return table_read(image, has_volume, listener, table, err);
}

static int
rank_of(const struct partition *partition)
{
	return partition->is_container ? 0 : 1 + partition->expects_volume;
}

bool
is_representative(const partition_list *table, const struct partition *partition)
{
	for (const struct partition *other = table->items; other < table->items + table->count;
	     other++) {
		if (other->offset_bytes == partition->offset_bytes &&
		    (rank_of(other) > rank_of(partition) ||
			(rank_of(other) == rank_of(partition) && other < partition)))
			return false;
	}
	return true;
}

const char *
content_at(struct device *image, uint64_t offset_bytes)
{
	struct primary primary = primary_at(image, offset_bytes);

	if (primary.has_magic)
		return fsimg_format_name(primary.format);

	const struct foreign *foreign = foreign_identify(image, offset_bytes);

	return foreign == NULL ? "" : foreign->name;
}
