#include "edit/past.h"

#include "base/error.h"
#include "cli/image.h"

bool
parse_past(const char *text, struct fsimg_past *past, struct fsimg_error *err)
{
	struct fsimg_open_options options = {0};

	if (!parse_state(text, &options) || options.state == FSIMG_AT_SNAPSHOT)
		return fail(err, FSIMG_INVALID,
		    "a state is 'checkpoint', a serial, or a date such as 2024-03-31T14:05, not "
		    "'%s'",
		    text);
	*past = (struct fsimg_past){.size = sizeof(*past),
	    .state = options.state,
	    .serial = options.serial,
	    .time = options.time};
	return true;
}
