/*
 * Compressing a stream on several threads. It is cut into pieces that do not depend on each other,
 * so the output is the same for any number of threads. The formats' own tools read it.
 */
#ifndef FSIMG_COMPRESS_H
#define FSIMG_COMPRESS_H

#include <fsimg/error.h>

struct fsimg_compressor;

enum fsimg_compression {
	FSIMG_COMPRESS_GZIP,
	FSIMG_COMPRESS_XZ,
	FSIMG_COMPRESS_ZSTD,
};

struct fsimg_compress_options {
	size_t size; /* sizeof(struct fsimg_compress_options) */

	/*
	 * Takes the output, on the caller's thread. During a long wait it is also called with no
	 * bytes, so that it can stop the work by failing.
	 */
	bool (*put)(void *context, const void *bytes, size_t length, struct fsimg_error *err);
	void *context;

	enum fsimg_compression compression;
	uint32_t threads;  /* at most; 0 is one for each processor, and 1 starts none */
	bool small_pieces; /* for output that is read at random; xz is then a little larger */
};

FSIMG_API struct fsimg_compressor *fsimg_compress_open(
    const struct fsimg_compress_options *options, struct fsimg_error *err);

/* After a failure of either of these, or a finish, only closing may follow. */
FSIMG_API bool fsimg_compress_write(
    struct fsimg_compressor *compressor, const void *bytes, size_t length, struct fsimg_error *err);
FSIMG_API bool fsimg_compress_finish(struct fsimg_compressor *compressor, struct fsimg_error *err);

FSIMG_API void fsimg_compress_close(struct fsimg_compressor *compressor);

#endif
