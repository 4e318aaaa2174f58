#include "compare/fingerprint.h"

#include <string.h>

#include "base/acl.h"

void
fingerprint_start(struct fingerprinter *printer)
{
	sha256_init(&printer->hash);
	printer->page_number = 0;
	printer->used = 0;
}

static void
end_page(struct fingerprinter *printer)
{
	static const uint8_t zeros[FINGERPRINT_PAGE_BYTES];
	uint64_t header[] = {printer->page_number, printer->used};

	if (memcmp(printer->page, zeros, printer->used) == 0)
		header[1] = 0;
	while (header[1] > 0 && printer->page[header[1] - 1] == 0)
		header[1]--;
	if (header[1] > 0) {
		sha256_update(&printer->hash, sizeof(header), (const uint8_t *)header);
		sha256_update(&printer->hash, (size_t)header[1], printer->page);
	}
	printer->used = 0;
}

void
fingerprint_add(struct fingerprinter *printer, const uint8_t *bytes, size_t length, uint64_t offset)
{
	while (length > 0) {
		size_t at = offset % FINGERPRINT_PAGE_BYTES;
		size_t here =
		    length < FINGERPRINT_PAGE_BYTES - at ? length : FINGERPRINT_PAGE_BYTES - at;

		if (offset / FINGERPRINT_PAGE_BYTES != printer->page_number)
			end_page(printer);
		printer->page_number = offset / FINGERPRINT_PAGE_BYTES;
		if (at > printer->used)
			memset(printer->page + printer->used, 0, at - printer->used);
		memcpy(printer->page + at, bytes, here);
		printer->used = at + here;
		bytes += here;
		length -= here;
		offset += here;
	}
}

void
fingerprint_end(struct fingerprinter *printer, uint8_t fingerprint[FINGERPRINT_BYTES])
{
	end_page(printer);
	sha256_digest(&printer->hash, FINGERPRINT_BYTES, fingerprint);
}

uint64_t
attribute_fingerprint(const struct fsimg_attribute *attribute)
{
	struct sha256_ctx hash;
	uint8_t space = (uint8_t)attribute->space, value[ACL_MOST_BYTES];
	uint64_t fingerprint;
	struct fsimg_attribute plain = *attribute;
	struct acl acl;

	/* The systems store the same ACL in different bytes. */
	if (acl_kind_of(attribute) != ACL_NONE && acl_parse(attribute, &acl) == NULL)
		plain = acl_encode(&acl, false, false, value);

	sha256_init(&hash);
	sha256_update(&hash, sizeof(space), &space);
	sha256_update(&hash, strlen(attribute->name) + 1, (const uint8_t *)attribute->name);
	sha256_update(&hash, plain.value_bytes, plain.value);
	sha256_digest(&hash, sizeof(fingerprint), (uint8_t *)&fingerprint);
	return fingerprint;
}
