#include "io/container/pack.h"

#include "io/container/compressor.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

struct packer {
	struct device *from;
	const struct packing *how;
	uint64_t offset;
};

static bool
pack_write(const struct packing *how, const void *data, size_t length, struct fsimg_error *err)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(how->fd, (const char *)data + done, length - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			(void)poll(&(struct pollfd){.fd = how->fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return fail_errno(err, FSIMG_IO, "cannot write");
		if (done < length && !progress_bytes(&how->listener, "writing", 0, 0, err))
			return false;
	}
	return true;
}

bool
pack_raw(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	uint8_t *buffer = allocate(1, MIB, err);
	bool ok = buffer != NULL;

	for (uint64_t at = 0; ok && at < from->size_bytes; at += MIB) {
		size_t length = min_u64(MIB, from->size_bytes - at);

		ok = progress_bytes(&how->listener, "writing", at, from->size_bytes, err) &&
		    device_read(from, buffer, length, at, err) &&
		    pack_write(how, buffer, length, err);
	}
	free(buffer);
	return ok;
}

static bool
put(void *context, const void *bytes, size_t length, struct fsimg_error *err)
{
	const struct packer *packer = context;

	return progress_bytes(&packer->how->listener, "compressing", packer->offset,
		   packer->from->size_bytes, err) &&
	    pack_write(packer->how, bytes, length, err);
}

static bool
add_piece(struct packer *packer, struct fsimg_compressor *compressor, uint8_t *buffer,
    struct fsimg_error *err)
{
	uint64_t at = packer->offset;
	size_t length = min_u64(SMALL_PIECE_BYTES, packer->from->size_bytes - at);

	packer->offset += length;
	if (device_next_data(packer->from, at) - at >= SMALL_PIECE_BYTES)
		return compressor_add_zeros(compressor, err);
	return device_read(packer->from, buffer, length, at, err) &&
	    fsimg_compress_write(compressor, buffer, length, err);
}

static bool
pack_compressed(struct device *from, const struct packing *how, enum fsimg_compression compression,
    struct fsimg_error *err)
{
	struct packer packer = {.from = from, .how = how};
	struct fsimg_compress_options options = {.size = sizeof(options),
	    .put = put,
	    .context = &packer,
	    .compression = compression,
	    .threads = how->threads,
	    .small_pieces = true};
	uint8_t *buffer = allocate(1, SMALL_PIECE_BYTES, err);
	struct fsimg_compressor *compressor =
	    buffer == NULL ? NULL : fsimg_compress_open(&options, err);
	bool ok = compressor != NULL;

	while (ok && packer.offset < from->size_bytes)
		ok = add_piece(&packer, compressor, buffer, err);
	ok = ok && fsimg_compress_finish(compressor, err);
	fsimg_compress_close(compressor);
	free(buffer);
	return ok;
}

bool
gzip_pack(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	return pack_compressed(from, how, FSIMG_COMPRESS_GZIP, err);
}

bool
xz_pack(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	return pack_compressed(from, how, FSIMG_COMPRESS_XZ, err);
}

bool
zstd_pack(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	return pack_compressed(from, how, FSIMG_COMPRESS_ZSTD, err);
}
