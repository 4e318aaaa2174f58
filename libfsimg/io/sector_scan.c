#include "io/sector_scan.h"

#include "base/arith.h"

void
sector_scan_open(struct sector_scan *scan, struct device *dev, uint64_t start, uint64_t end)
{
	scan->dev = dev;
	scan->offset = scan->next = start;
	scan->end = min_u64(end, dev->size_bytes) / SECTOR_BYTES * SECTOR_BYTES;
	scan->buffer_start = scan->buffer_end = scan->bad_end = 0;
}

/* Either fills the buffer, or gets nearer to the end. */
static void
refill(struct sector_scan *scan)
{
	uint64_t at = device_next_data(scan->dev, scan->next) / SECTOR_BYTES * SECTOR_BYTES;
	uint64_t length = min_u64(
	    at < scan->bad_end ? SECTOR_BYTES : sizeof(scan->buffer), sub_capped(scan->end, at));
	struct fsimg_error ignored;

	scan->next = length == 0 ? scan->end : at;
	if (length == 0)
		return;
	if (device_read(scan->dev, scan->buffer, length, at, &ignored)) {
		scan->buffer_start = at;
		scan->buffer_end = at + length;
	} else if (length == SECTOR_BYTES) {
		scan->next += SECTOR_BYTES;
	} else {
		scan->bad_end = at + length;
	}
}

const uint8_t *
sector_scan_next(struct sector_scan *scan)
{
	while (scan->next < scan->end && scan->next >= scan->buffer_end)
		refill(scan);
	if (scan->next >= scan->end)
		return NULL;
	scan->offset = scan->next;
	scan->next += SECTOR_BYTES;
	return scan->buffer + (scan->offset - scan->buffer_start);
}

bool
sector_scan_progress(const struct sector_scan *scan, const struct fsimg_listener *listener,
    const char *task, struct fsimg_error *err)
{
	return scan->offset != scan->buffer_start ||
	    progress_bytes(listener, task, scan->offset, scan->end, err);
}
