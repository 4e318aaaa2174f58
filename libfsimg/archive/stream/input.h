/* The bytes of a file or pipe, decompressed if they start as one of the usual compressors' do. */
#ifndef ARCHIVE_STREAM_INPUT_H
#define ARCHIVE_STREAM_INPUT_H

#include <fsimg/source.h>

struct input;

/* The descriptor and the options stay the caller's. The input ends after `limit_bytes`. */
struct input *input_open(int fd, uint64_t limit_bytes, const struct fsimg_source_options *options,
    struct fsimg_error *err);
void input_close(struct input *input);

/* `length` falls short of `capacity` only at the end. */
bool input_read(
    struct input *input, uint8_t *buffer, size_t capacity, size_t *length, struct fsimg_error *err);

/* The next bytes where they lie, good until the next call. If false, input_read gives them. */
bool input_view(struct input *input, const uint8_t **bytes, size_t *length);

bool input_is_compressed(const struct input *input);

/* Only a file that is not compressed can. Offsets count from where it stood when it was opened. */
bool input_can_seek(const struct input *input);
bool input_seek(struct input *input, uint64_t offset, struct fsimg_error *err);

/* These three may be called while another thread reads. Sizes are before decompression. */
uint64_t input_bytes_read(const struct input *input);
uint64_t input_size(const struct input *input); /* 0 for a pipe */
void input_cancel(struct input *input);

#endif
