#include "archive/export/reading.h"

#include "cli/xalloc.h"

static void
name_loss(void *context, const struct fsimg_loss *loss)
{
	const struct reading *reading = context;
	struct fsimg_loss named = *loss;

	named.ino = fsimg_stat(reading->file)->ino;
	named.path = reading->path;
	reading->losses->lost(reading->losses->context, &named);
}

bool
reading_lose(const struct reading *reading, const char *what, const struct fsimg_error *err)
{
	if (!fsimg_is_loss(err))
		return false;

	char *reason = what == NULL ? xstrdup(err->message) : xformat("%s: %s", what, err->message);

	name_loss((void *)reading, &(struct fsimg_loss){.reason = reason});
	free(reason);
	return true;
}

bool
reading_bytes(const struct reading *reading, void *buffer, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct fsimg_losses named = {(void *)reading, name_loss};

	return fsimg_read(reading->file, buffer, length, offset, &named, err);
}

static void
lose_span(const struct reading *reading, const struct fsimg_span *span)
{
	struct fsimg_error why = {FSIMG_DAMAGED, "the block map cannot be read"};
	char byte;

	(void)fsimg_read(reading->file, &byte, 1, span->offset, NULL, &why);
	name_loss((void *)reading,
	    &(struct fsimg_loss){
		.offset = span->offset, .length = span->length, .reason = why.message});
}

bool
reading_next_data(const struct reading *reading, struct fsimg_range *data)
{
	struct fsimg_span span;

	*data = (struct fsimg_range){data->offset + data->length, 0};
	while (fsimg_span_at(reading->file, data->offset + data->length, &span)) {
		if (span.kind == FSIMG_SPAN_DATA) {
			data->length += span.length;
			continue;
		}
		if (data->length > 0)
			break;
		if (span.kind == FSIMG_SPAN_LOST)
			lose_span(reading, &span);
		data->offset += span.length;
	}
	return data->length > 0;
}

bool
reading_attributes(const struct reading *reading, fsimg_attribute_visitor *visit, void *context,
    struct fsimg_error *err)
{
	return fsimg_attributes(reading->file, visit, context, err) ||
	    reading_lose(reading, "only its attributes", err);
}
