/*
 * A source is read once, and its files cannot be kept. A digest of each would take most of the
 * time. So as a file arrives it is compared with the volume's file of that path. If they are alike,
 * that twin stands for its content from then on. Only a file without one gets a fingerprint.
 */
#ifndef COMPARE_TWIN_H
#define COMPARE_TWIN_H

#include "base/map.h"
#include "compare/fingerprint.h"

struct comparison;

struct expected_content {
	uint64_t twin_ino; /* 0 if there is the fingerprint instead */
	uint8_t fingerprint[FINGERPRINT_BYTES];
};

struct twins {
	struct map inos; /* by the hash of the path: a wrong one only costs time */
	bool are_listed;

	/* Of the source's file in hand. */
	struct expected_content *content; /* NULL between files */
	struct fsimg_file *candidate;     /* NULL once it has differed */
	uint64_t alike_bytes;
	struct fingerprinter printer;
};

/* The result is in `content` after twin_end. `path` is as the source gives it. */
bool twin_begin(struct comparison *comparison, const char *path, uint64_t size_bytes,
    struct expected_content *content, struct fsimg_error *err);

/* At rising offsets. What is left out is zeros. */
bool twin_add(struct comparison *comparison, const uint8_t *bytes, size_t length, uint64_t offset,
    struct fsimg_error *err);

/* Does nothing between files. */
bool twin_end(struct comparison *comparison, struct fsimg_error *err);

void twins_free(struct twins *twins);

#endif
