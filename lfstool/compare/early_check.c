#include "compare/early_check.h"

static const struct fsimg_check_options *
await_turn(struct early_check *check)
{
	pthread_mutex_lock(&check->turn);
	pthread_mutex_unlock(&check->turn);
	return check->options;
}

static void
on_found(void *context, const struct fsimg_problem *problem)
{
	const struct fsimg_check_options *options = await_turn(context);

	options->found(options->context, problem);
}

static void
on_counted(void *context, const struct fsimg_census *census)
{
	const struct fsimg_check_options *options = await_turn(context);

	options->counted(options->context, census);
}

static void *
run(void *context)
{
	struct early_check *check = context;
	struct fsimg_check_options waiting = *check->options;

	waiting.context = check;
	waiting.found = on_found;
	waiting.counted = on_counted;
	check->ok = fsimg_check(check->volume, &waiting, &check->err);
	return NULL;
}

void
early_check_start(struct early_check *check, struct fsimg_volume *volume,
    const struct fsimg_check_options *options, bool wants_thread)
{
	*check = (struct early_check){.volume = volume, .options = options};
	pthread_mutex_init(&check->turn, NULL);
	pthread_mutex_lock(&check->turn);
	check->is_threaded = wants_thread && pthread_create(&check->thread, NULL, run, check) == 0;
}

bool
early_check_finish(struct early_check *check, struct fsimg_error *err)
{
	pthread_mutex_unlock(&check->turn);
	if (check->is_threaded)
		pthread_join(check->thread, NULL);
	else
		run(check);
	pthread_mutex_destroy(&check->turn);
	*err = check->err;
	return check->ok;
}
