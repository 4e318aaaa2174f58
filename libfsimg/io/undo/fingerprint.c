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

/* A page that was never rescued counts as zeros: it must not stand in the way of repair. */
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

/* Sets the digest, and cuts the witness short where the budget runs out. */
static bool
measure(struct device *dev, struct witness *witness, uint64_t budget_bytes, struct fsimg_error *err)
{
	uint64_t at = witness->offset, end = at + witness->length;

	witness->digest = 0;
	for (uint64_t spent = 0; at < end && spent < budget_bytes; spent += BUFFER_BYTES) {
		uint64_t data = min_u64(device_next_data(dev, at), end);

		at += sub_capped(data, at) / PAGE_BYTES * PAGE_BYTES;

		uint64_t length = min_u64(BUFFER_BYTES, end - at);

		if (!add_pages(dev, length, at, &witness->digest, err))
			return false;
		at += length;
	}
	witness->length = at - witness->offset;
	return true;
}

bool
witnesses_take(
    struct device *dev, uint64_t budget_bytes, struct witnesses *witnesses, struct fsimg_error *err)
{
	*witnesses = (struct witnesses){.items = {{.length = dev->size_bytes}}, .count = 1};
	if (!measure(dev, &witnesses->items[0], budget_bytes, err))
		return false;

	uint64_t at = witnesses->items[0].length;
	uint64_t stride = round_up(div_up(dev->size_bytes - at, MAX_WITNESSES - 1), PAGE_BYTES);

	for (; at < dev->size_bytes; at += stride) {
		struct witness *sample = &witnesses->items[witnesses->count++];

		*sample = (struct witness){at, min_u64(PAGE_BYTES, dev->size_bytes - at), 0};
		if (!measure(dev, sample, UINT64_MAX, err))
			return false;
	}
	return true;
}

bool
witnesses_compare(struct device *dev, const struct witnesses *witnesses,
    const struct witness **changed, struct fsimg_error *err)
{
	*changed = NULL;
	for (size_t i = 0; *changed == NULL && i < witnesses->count; i++) {
		struct witness now = witnesses->items[i];

		if (!measure(dev, &now, UINT64_MAX, err))
			return false;
		if (now.digest != witnesses->items[i].digest)
			*changed = &witnesses->items[i];
	}
	return true;
}
