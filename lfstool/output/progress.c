#include "output/progress.h"

#include "cli/interrupt.h"
#include "output/format.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define REDRAW_SECONDS 0.1
#define BAR_COLUMNS 20

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	bool started, on_terminal, shown;
	const char *task;
	double task_start, last_heard, next_draw;
} line;

double
seconds_elapsed(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int
terminal_columns(void)
{
	struct winsize size;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void
draw(const struct fsimg_progress *progress, double elapsed)
{
	uint64_t rate = elapsed < REDRAW_SECONDS ? 0 : (uint64_t)((double)progress->done / elapsed);
	char amount[128], bar[64] = "", left[48] = "", text[320];

	if (progress->in_bytes)
		snprintf(amount, sizeof(amount), "%s  %s/s", format_size(progress->done).text,
		    format_size(rate).text);
	else
		snprintf(
		    amount, sizeof(amount), "%" PRIu64 "  %" PRIu64 "/s", progress->done, rate);
	if (progress->total > 0 && progress->done <= progress->total) {
		double share = (double)progress->done / (double)progress->total;
		uint64_t seconds = rate == 0 ? 0 : (progress->total - progress->done) / rate;

		snprintf(bar, sizeof(bar), "[%-*.*s] %3.0f%%  ", BAR_COLUMNS,
		    (int)(share * BAR_COLUMNS), "####################", share * 100);
		if (rate > 0)
			snprintf(left, sizeof(left), "  %" PRIu64 ":%02" PRIu64 " left",
			    seconds / 60, seconds % 60);
	}
	snprintf(text, sizeof(text), "%s  %s%s%s", progress->task, bar, amount, left);
	fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, text);
	line.shown = true;
}

static void
update(const struct fsimg_progress *progress)
{
	double now = seconds_elapsed();

	if (progress->task != line.task) {
		/* Of two tasks at once, the first keeps the line for as long as it moves. */
		if (line.task != NULL && now < line.last_heard + REDRAW_SECONDS)
			return;
		line.task = progress->task;
		line.task_start = now;
	}
	line.last_heard = now;
	if (now >= line.next_draw) {
		draw(progress, now - line.task_start);
		line.next_draw = now + REDRAW_SECONDS;
	}
}

bool
progress_show(void *unused, const struct fsimg_progress *progress)
{
	(void)unused;
	pthread_mutex_lock(&lock);
	if (!line.started) {
		line.started = true;
		line.on_terminal = isatty(STDERR_FILENO);
		line.next_draw = seconds_elapsed() + QUIET_SECONDS;
	}
	if (line.on_terminal)
		update(progress);
	pthread_mutex_unlock(&lock);
	return !interrupted();
}

void
progress_clear(void)
{
	pthread_mutex_lock(&lock);
	if (line.shown)
		fputs("\r\033[K", stderr);
	line.shown = false;
	pthread_mutex_unlock(&lock);
}
