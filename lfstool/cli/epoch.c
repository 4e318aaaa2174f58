#include "cli/epoch.h"

#include "common/values.h"

#include <stdlib.h>

const struct option_spec time_option = {
    "time", 'T', OPTION_TEXT, "EPOCH", "make the image reproducible", NULL};

static bool
parse_epoch(const char *text, int64_t *seconds)
{
	uint64_t number;

	if (!parse_number(text, &number))
		return parse_date(text, seconds);
	*seconds = (int64_t)number;
	return number <= INT64_MAX;
}

enum status
epoch_of(const struct invocation *inv, bool *has_time, int64_t *seconds)
{
	bool inherited = !given(inv, &time_option);
	const char *text = inherited ? getenv("SOURCE_DATE_EPOCH") : option_text(inv, &time_option);

	*has_time = text != NULL && (*text != '\0' || !inherited);
	if (*has_time && !parse_epoch(text, seconds))
		return usage_error(inv->command, "%s takes seconds since 1970 or a date, not '%s'",
		    inherited ? "SOURCE_DATE_EPOCH" : "-T", text);
	return STATUS_OK;
}
