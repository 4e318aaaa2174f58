#include "cli/source.h"

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/losses.h"
#include "output/advice.h"
#include "output/progress.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

const char *
source_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* A page that was read in has gone since. Nothing is committed before its source has ended. */
static void
on_lost_page(int number)
{
	static const char message[] =
	    "lfstool: a source shrank or failed while it was being read\n";

	(void)number;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
}

void
exit_on_lost_page(void)
{
	signal(SIGBUS, on_lost_page);
}

static bool
should_stop(void *unused)
{
	(void)unused;
	return interrupted();
}

struct fsimg_source *
source_open(const char *path, struct fsimg_source_options options, struct fsimg_error *err)
{
	options.size = sizeof(options);
	options.listener =
	    (struct fsimg_listener){(void *)source_name(path), say_note, progress_show};
	options.should_stop = should_stop;
	options.may_map = true;
	options.threads = wanted_threads();
	options.losses = losses_of_source(source_name(path));
	exit_on_lost_page();
	return fsimg_source_open(path, &options, err);
}
