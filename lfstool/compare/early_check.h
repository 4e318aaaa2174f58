/*
 * A check that runs beside a comparison. It runs ahead only while it has nothing to say: at its
 * first problem it waits for early_check_finish. So what is printed never depends on the threads.
 */
#ifndef COMPARE_EARLY_CHECK_H
#define COMPARE_EARLY_CHECK_H

#include <fsimg/check.h>
#include <pthread.h>

struct early_check {
	struct fsimg_volume *volume;
	const struct fsimg_check_options *options;
	pthread_t thread;
	pthread_mutex_t turn; /* the starter's, until it finishes the check */
	bool is_threaded, ok;
	struct fsimg_error err;
};

/* Until it is finished, the volume is the check's alone. Without a thread, nothing runs yet. */
void early_check_start(struct early_check *check, struct fsimg_volume *volume,
    const struct fsimg_check_options *options, bool wants_thread);

/* Makes all of the options' calls, and returns what fsimg_check would. */
bool early_check_finish(struct early_check *check, struct fsimg_error *err);

#endif
