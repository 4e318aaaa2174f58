/* Bytes of a volume as they are, for the tools that search them. */
#include "archive/export/exporter.h"
#include "base/arith.h"

#include <fsimg/dump.h>
#include <string.h>

#define SECTOR_BYTES 512

/* After a failed read: saves each sector that can be read, and reports the runs between. */
static bool
read_sectors(struct fsimg_exporter *exporter, struct fsimg_volume *volume, struct fsimg_range range,
    struct fsimg_error *err)
{
	struct fsimg_loss loss = {.path = "unused space", .reason = err->message};
	struct fsimg_error why;

	for (uint64_t at = 0; at < range.length; at += SECTOR_BYTES) {
		size_t here = (size_t)min_u64(SECTOR_BYTES, range.length - at);
		bool is_read =
		    fsimg_read_disk(volume, exporter->buffer + at, here, range.offset + at, &why);

		if (!is_read) {
			memset(exporter->buffer + at, 0, here);
			if (loss.length == 0) {
				*err = why;
				loss.offset = fsimg_info(volume)->offset_bytes + range.offset + at;
			}
			loss.length += here;
			if (!fsimg_is_loss(err))
				return false;
		}
		if (loss.length > 0 && (is_read || at + here == range.length)) {
			exporter->losses.lost(exporter->losses.context, &loss);
			loss.length = 0;
		}
	}
	return true;
}

bool
fsimg_export_range(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    struct fsimg_range range, struct fsimg_error *err)
{
	if (exporter->sink == NULL || exporter->options.format != FSIMG_EXPORT_RAW)
		return fail(
		    err, FSIMG_INVALID, "only a raw output that is not finished takes a range");
	for (uint64_t done = 0; done < range.length; done += WRITER_BUFFER_BYTES) {
		struct fsimg_range piece = {
		    range.offset + done, min_u64(range.length - done, WRITER_BUFFER_BYTES)};

		if ((!fsimg_read_disk(
			 volume, exporter->buffer, (size_t)piece.length, piece.offset, err) &&
			!read_sectors(exporter, volume, piece, err)) ||
		    !writer_put(exporter, exporter->buffer, (size_t)piece.length, err) ||
		    !writer_advance(exporter, piece.length, err))
			return false;
	}
	return true;
}
