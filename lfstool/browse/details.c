#include "browse/details.h"

#include "browse/notes.h"
#include "browse/preview.h"
#include "output/stat.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DATE_COLUMNS = 10, MINUTE_COLUMNS = 16, NAME_COLUMNS = 34, SHORT_NAME_COLUMNS = 12 };

#define VALUE_COLUMN 10
#define MAX_COUNTED_SPANS 10000 /* so that moving the cursor stays quick */

static void
put_target(const struct fsimg_file *link)
{
	struct fsimg_error err;
	char *target = fsimg_readlink(link, &err);

	if (target == NULL)
		tell_failure(&err);
	else
		put_name(INK_LINK, target);
	free(target);
}

void
put_details(const struct fsimg_file *file)
{
	const struct fsimg_stat *stat = fsimg_stat(file);

	put_format(INK_FAINT, " %s  %" PRIu32 ":%" PRIu32 "  %s  inode %" PRIu64,
	    format_mode(stat).text, stat->uid, stat->gid, format_time(stat->mtime.sec).text,
	    stat->ino);
	if (stat->type == FSIMG_SYMLINK) {
		put(INK_FAINT, "  -> ");
		put_target(file);
	}
}

void
put_list_time(const int64_t *seconds)
{
	int width = columns_left() >= NAME_COLUMNS + MINUTE_COLUMNS ? MINUTE_COLUMNS : DATE_COLUMNS;

	if (columns_left() >= SHORT_NAME_COLUMNS + DATE_COLUMNS)
		put_format(INK_FAINT, "%-*.*s  ", width, width,
		    seconds == NULL ? "-" : format_time(*seconds).text);
}

static void
start_field(struct area *area, const char *name)
{
	start_line(cut_top(area, 1), 0);
	put(INK_FAINT, name);
	skip_to(VALUE_COLUMN);
}

static void
put_extents(const struct fsimg_file *file, const struct fsimg_info *info)
{
	struct fsimg_span span = {0};
	size_t spans = 0, extents = 0, holes = 0;
	uint64_t first = 0;

	for (; spans < MAX_COUNTED_SPANS && fsimg_span_at(file, span.offset + span.length, &span);
	     spans++) {
		holes += span.kind == FSIMG_SPAN_HOLE;
		if (span.kind == FSIMG_SPAN_DATA && span.disk_offset != 0 && extents++ == 0)
			first = span.disk_offset;
	}
	put_format(INK_PLAIN, "%zu%s", extents, spans == MAX_COUNTED_SPANS ? " or more" : "");
	if (extents > 0)
		put_format(INK_PLAIN, ", from address %" PRIu64, first / info->address_bytes);
	if (holes > 0)
		put_format(INK_PLAIN, "; %zu hole%s", holes, holes == 1 ? "" : "s");
}

void
draw_details(struct area area, const struct fsimg_file *file, const struct fsimg_info *info)
{
	const struct fsimg_stat *stat = fsimg_stat(file);

	start_field(&area, "inode");
	put_format(INK_PLAIN, "%" PRIu64 ", %" PRIu32 " link%s", stat->ino, stat->nlink,
	    stat->nlink == 1 ? "" : "s");
	start_field(&area, "mode");
	put_format(INK_PLAIN, "%s  %" PRIu32 ":%" PRIu32 "  ", format_mode(stat).text, stat->uid,
	    stat->gid);
	put(INK_WARNING, format_flags(stat->flags).text);
	start_field(&area, "modified");
	put(INK_PLAIN, format_time(stat->mtime.sec).text);
	start_field(&area, "size");
	put_format(INK_PLAIN, "%" PRIu64 " bytes; %s on disk", stat->size_bytes,
	    format_size(stat->allocated_bytes).text);
	if (stat->type == FSIMG_SYMLINK) {
		start_field(&area, "target");
		put_target(file);
	} else if (type_is_device(stat->type)) {
		start_field(&area, "device");
		put_format(INK_PLAIN, "%" PRIu32 ", %" PRIu32, stat->major, stat->minor);
	} else if (stat->type == FSIMG_REGULAR || stat->type == FSIMG_DIRECTORY) {
		start_field(&area, "extents");
		put_extents(file, info);
	}
	cut_top(&area, 1);
	if (stat->type == FSIMG_REGULAR)
		draw_glimpse(area, file);
}
