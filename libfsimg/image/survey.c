#include "image/survey.h"

#include "disk/foreign.h"
#include "image/formats.h"

struct primary
primary_at(struct device *image, uint64_t offset_bytes)
{
	struct window window = window_onto(image, offset_bytes, UINT64_MAX);
	struct primary primary = {0};

	for (const struct format *const *kind = formats; *kind != NULL && !primary.has_magic;
	     kind++)
		primary = (*kind)->primary(&window.dev);
	return primary;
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
