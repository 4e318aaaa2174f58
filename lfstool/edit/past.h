/* A past state, as `rollback` and `edit restore` take it. */
#ifndef EDIT_PAST_H
#define EDIT_PAST_H

#include <fsimg/rollback.h>

/* As parse_state, with an error that says what a state is. */
bool parse_past(const char *text, struct fsimg_past *past, struct fsimg_error *err);

#endif
