/* What every suite in C shares. Each case runs in a process of its own. */
#ifndef SUPPORT_SUITE_H
#define SUPPORT_SUITE_H

#include "base/error.h"

/* Check has a macro of this name too. */
#pragma push_macro("fail")
#undef fail
#include <check.h>
#pragma pop_macro("fail")

/*
 * Ends tests/FOLDER/NAME.c, and is followed by a body that adds the cases:
 *
 *	SUITE(cases) { tcase_add_test(cases, holes_read_as_zeros); }
 */
#define SUITE(cases)                                                  \
	static void add_cases(TCase *cases);                          \
	__attribute__((constructor)) static void register_suite(void) \
	{                                                             \
		suite_register(__FILE__, add_cases);                  \
	}                                                             \
	static void add_cases(TCase *cases)

void suite_register(const char *source, void (*add_cases)(TCase *cases));

/* For the calls that take one, so that `ok(device_read(..., &error))` shows the message. */
extern struct fsimg_error error;

/* Unlike ck_assert, this costs nothing when it holds, so it suits a loop. */
#define ok(call) ((call) ? (void)0 : ck_abort_msg("%s: %s", #call, error.message))
#define fails_with(expected, call)                                                       \
	do {                                                                             \
		ck_assert_msg(!(call), "%s succeeded", #call);                           \
		ck_assert_msg(error.code == (expected), "%s: %s", #call, error.message); \
	} while (0)

/* The path of an expanded fixture, such as "lfs/v2-8k.img". Good until the next call. */
const char *fixture_path(const char *name);

/* A seeded generator: a number below `limit`. */
uint64_t random_below(uint64_t *seed, uint64_t limit);
void random_fill(uint64_t *seed, void *bytes, size_t length);

#endif
