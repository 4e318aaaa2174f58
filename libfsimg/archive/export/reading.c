#include "archive/export/reading.h"

#include "base/error.h"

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

	struct fsimg_error why = *err;

	if (what != NULL)
		error_prefix(&why, "%s", what);
	name_loss((void *)reading,
	    &(struct fsimg_loss){.reason = why.message, .advice = error_advice(&why)});
	return true;
}

bool
reading_judge(const struct reading *reading, struct fsimg_error *err)
{
	return fsimg_judge(reading->file, &(struct fsimg_losses){(void *)reading, name_loss}, err);
}

bool
reading_bytes(const struct reading *reading, void *buffer, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct fsimg_losses named = {(void *)reading, name_loss};

	return fsimg_read(reading->file, buffer, length, offset, &named, err);
}

bool
reading_next_data(const struct reading *reading, struct fsimg_range *data)
{
	struct fsimg_error why;
	struct fsimg_span span;

	*data = (struct fsimg_range){data->offset + data->length, 0};
	while (fsimg_span_why(reading->file, data->offset + data->length, &span, &why)) {
		if (span.kind == FSIMG_SPAN_DATA) {
			data->length += span.length;
			continue;
		}
		if (data->length > 0)
			break;
		if (span.kind == FSIMG_SPAN_LOST)
			name_loss((void *)reading,
			    &(struct fsimg_loss){.offset = span.offset,
				.length = span.length,
				.reason = why.message,
				.advice = error_advice(&why)});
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

bool
leaves_out_snapshot(
    const struct fsimg_file *file, const char *path, const struct fsimg_listener *listener)
{
	if (!fsimg_is_snapshot(file))
		return false;
	note_advising(listener, ADVICE(FSIMG_ADVISE_READ_SNAPSHOT),
	    "%s: left out: it is a snapshot of the whole volume", path);
	return true;
}
