/* Many small reads, made in ascending order with neighbours joined. */
#ifndef IO_READ_BATCH_H
#define IO_READ_BATCH_H

#include "base/memory.h"
#include "io/device/device.h"

struct request {
	uint64_t offset;
	uint32_t length;
	uint32_t further_tags; /* it is visited again with each of so many tags after its own */
	uint64_t tag;          /* the caller's; orders requests for the same offset */
};

typedef VECTOR(struct request) request_list;

/* `data` is NULL if the request could not be read, and then `err` says why. */
typedef bool request_visitor(
    void *context, const struct request *request, const uint8_t *data, struct fsimg_error *err);

/* Sorts the requests, and visits each. */
bool batch_read(struct device *dev, request_list *requests, request_visitor *visit, void *context,
    struct fsimg_error *err);

#endif
