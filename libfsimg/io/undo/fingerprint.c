/* A digest leaves out pages of zeros, so that it is the same whether or not they are holes. */
#include "io/undo/fingerprint.h"

#include "base/memory.h"
#include "codec/endian.h"

#include <zlib.h>

#define PAGE_BYTES (4 * KIB)
#define BUFFER_BYTES (64 * KIB)

static uint32_t
add_page(uint32_t digest, const uint8_t *page, uint64_t length, uint64_t offset)
{
	uint8_t place[8];

	if (all_zero(page, length))
		return digest;
	put64(place, LITTLE, offset);
	return (uint32_t)crc32_z(crc32_z(digest, place, sizeof(place)), page, length);
}

/* A page that is lost counts as zeros: it must not stand in the way of repair. */
static bool
add_pages(
    struct device *dev, uint64_t length, uint64_t offset, uint32_t *digest, struct fsimg_error *err)
{
	uint8_t buffer[BUFFER_BYTES];
	bool whole = device_read(dev, buffer, length, offset, err);

	for (uint64_t at = 0; at < length; at += PAGE_BYTES) {
		uint64_t here = min_u64(PAGE_BYTES, length - at);

		if (whole || device_read(dev, buffer + at, here, offset + at, err))
			*digest = add_page(*digest, buffer + at, here, offset + at);
		else if (!fsimg_is_loss(err))
			return false;
	}
	return true;
}

/* Sets the digest, and cuts the fingerprint short where the budget runs out. */
static bool
measure(struct device *dev, struct fingerprint *fingerprint, uint64_t budget_bytes,
    struct fsimg_error *err)
{
	uint64_t at = fingerprint->offset, end = at + fingerprint->length;

	fingerprint->digest = 0;
	for (uint64_t spent = 0; at < end && spent < budget_bytes; spent += BUFFER_BYTES) {
		uint64_t data = min_u64(device_next_data(dev, at), end);

		at += sub_capped(data, at) / PAGE_BYTES * PAGE_BYTES;

		uint64_t length = min_u64(BUFFER_BYTES, end - at);

		if (!add_pages(dev, length, at, &fingerprint->digest, err))
			return false;
		at += length;
	}
	fingerprint->length = at - fingerprint->offset;
	return true;
}

bool
fingerprints_take(struct device *dev, uint64_t budget_bytes, struct fingerprints *fingerprints,
    struct fsimg_error *err)
{
	*fingerprints = (struct fingerprints){.items = {{.length = dev->size_bytes}}, .count = 1};
	if (!measure(dev, &fingerprints->items[0], budget_bytes, err))
		return false;

	uint64_t at = fingerprints->items[0].length;
	uint64_t stride = round_up(div_up(dev->size_bytes - at, MAX_FINGERPRINTS - 1), PAGE_BYTES);

	for (; at < dev->size_bytes; at += stride) {
		struct fingerprint *sample = &fingerprints->items[fingerprints->count++];

		*sample = (struct fingerprint){at, min_u64(PAGE_BYTES, dev->size_bytes - at), 0};
		if (!measure(dev, sample, UINT64_MAX, err))
			return false;
	}
	return true;
}

bool
fingerprints_compare(struct device *dev, const struct fingerprints *fingerprints,
    const struct fingerprint **changed, struct fsimg_error *err)
{
	*changed = NULL;
	for (size_t i = 0; *changed == NULL && i < fingerprints->count; i++) {
		struct fingerprint now = fingerprints->items[i];

		if (!measure(dev, &now, UINT64_MAX, err))
			return false;
		if (now.digest != fingerprints->items[i].digest)
			*changed = &fingerprints->items[i];
	}
	return true;
}
