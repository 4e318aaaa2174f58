/* The bytes of a file or pipe, decompressed if they start as gzip, zstd or xz. */
#ifndef ARCHIVE_STREAM_INPUT_H
#define ARCHIVE_STREAM_INPUT_H

#include <fsimg/error.h>

struct inflow;

/* The descriptor stays the caller's. */
struct inflow *inflow_open(int fd, struct fsimg_error *err);
void inflow_close(struct inflow *inflow);

/* `length` falls short of `capacity` only at the end. */
bool inflow_read(struct inflow *inflow, uint8_t *buffer, size_t capacity, size_t *length,
    struct fsimg_error *err);

/*
 * What each read gave must be summed, on any thread, and its sum checked, once and in order. Only
 * after the last has every checksum been tested.
 */
uint32_t inflow_sum(const struct inflow *inflow, const uint8_t *bytes, size_t length);
bool inflow_check(
    struct inflow *inflow, uint32_t sum, size_t length, bool is_last, struct fsimg_error *err);

/* The next bytes where they lie, good until the next call. If false, inflow_read gives them. */
bool inflow_view(struct inflow *inflow, const uint8_t **bytes, size_t *length);

bool inflow_is_compressed(const struct inflow *inflow);

/* Only a file that is not compressed can. Offsets count from where it stood when it was opened. */
bool inflow_can_seek(const struct inflow *inflow);
bool inflow_seek(struct inflow *inflow, uint64_t offset, struct fsimg_error *err);

/* These three may be called while another thread reads. Sizes are before decompression. */
uint64_t inflow_bytes_read(const struct inflow *inflow);
uint64_t inflow_size(const struct inflow *inflow); /* 0 for a pipe */
void inflow_cancel(struct inflow *inflow);

#endif
