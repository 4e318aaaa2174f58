/* A search of the whole volume, which a view makes once, after it has drawn a notice of it. */
#ifndef BROWSE_SURVEY_H
#define BROWSE_SURVEY_H

#include <fsimg/file.h>

struct survey {
	bool is_wanted, is_done;
	struct fsimg_error why; /* it did not end */
};

/* One that did not end is made again, once `forget` has dropped what it found. */
static inline void
survey_want(struct survey *survey, void (*forget)(void))
{
	if (!survey->is_done) {
		forget();
		survey->is_wanted = true;
	}
}

/* Whether it is to be made now. */
static inline bool
survey_begin(struct survey *survey)
{
	bool was_wanted = survey->is_wanted;

	survey->is_wanted = false;
	return was_wanted;
}

/* What to say while there is nothing to list. */
static inline const char *
survey_notice(const struct survey *survey, const char *under_way, const char *found_nothing)
{
	if (survey->is_wanted)
		return under_way;
	return survey->is_done ? found_nothing : survey->why.message;
}

#endif
