#include "mkimage/failure.h"

#include "cli/image.h"
#include "cli/interrupt.h"
#include "cli/source.h"
#include "cli/xalloc.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/report.h"

enum status
failure_say(struct failure *failure, const char *path, const struct fsimg_error *err)
{
	if (interrupted()) {
		failure->message = xstrdup("interrupted; no image was made");
		say("%s", failure->message);
		return STATUS_INTERRUPTED;
	}
	failure->path = path;
	failure->code = err->code;
	failure->message = xformat("%s: %s%s", source_name(path), error_text(err).text,
	    err->code == FSIMG_EXISTS ? "; --force replaces it" : "");
	say("%s", failure->message);
	return status_of(err);
}

static const char *
kind_of(const struct failure *failure, enum status status)
{
	if (status == STATUS_USAGE)
		return "usage";
	if (status == STATUS_INTERRUPTED)
		return "interrupted";
	if (status == STATUS_DAMAGED)
		return "damaged";
	if (failure->code == FSIMG_EXISTS)
		return "exists";
	return failure->needed_bytes > 0 ? "too-small" : "failed";
}

void
failure_end(
    struct failure *failure, const struct invocation *inv, const char *image, enum status status)
{
	const char *message = status == STATUS_USAGE ? last_usage_error() : failure->message;

	if (status != STATUS_OK && given(inv, &json_option)) {
		struct output *output = json_output_open();
		const struct fsimg_report *report = &output->report;

		if (image != NULL)
			fsimg_report_text(report, "image", image);
		fsimg_report_text(report, "error", kind_of(failure, status));
		fsimg_report_text(
		    report, "message", message != NULL ? message : "no image was made");
		if (failure->path != NULL)
			fsimg_report_text(report, "path", failure->path);
		if (failure->needed_bytes > 0)
			fsimg_report_number(
			    report, "size_needed", FSIMG_BYTES, failure->needed_bytes);
		output_close(output);
	}
	free(failure->message);
}
