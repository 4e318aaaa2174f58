/*
 * A digest of a file's content that costs nothing for holes, and is the same with zeros for them.
 */
#ifndef COMPARE_FINGERPRINT_H
#define COMPARE_FINGERPRINT_H

#include <fsimg/file.h>
#include <nettle/sha2.h>

#define FINGERPRINT_BYTES 16
#define FINGERPRINT_PAGE_BYTES 4096

/* It takes in the number and the bytes of each page that is not all zeros. */
struct fingerprinter {
	struct sha256_ctx hash;
	uint64_t page_number;
	size_t used; /* of the page; the rest is zeros */
	uint8_t page[FINGERPRINT_PAGE_BYTES];
};

void fingerprint_start(struct fingerprinter *printer);

/* At rising offsets. */
void fingerprint_add(
    struct fingerprinter *printer, const uint8_t *bytes, size_t length, uint64_t offset);
void fingerprint_end(struct fingerprinter *printer, uint8_t fingerprint[FINGERPRINT_BYTES]);

/* The sum of these stands for a set of attributes, in any order. */
uint64_t attribute_fingerprint(const struct fsimg_attribute *attribute);

#endif
