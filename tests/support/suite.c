/* run-suite FOLDER/NAME.suite: runs the cases of tests/FOLDER/NAME.c, and reports in TAP. */
#include "support/suite.h"

#include "base/hash.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SUITES 128
#define TIMEOUT_SECONDS 600 /* only to catch a hang */

struct fsimg_error error;

static struct {
	const char *source;
	void (*add_cases)(TCase *cases);
} suites[MAX_SUITES];
static size_t suite_count;

void
suite_register(const char *source, void (*add_cases)(TCase *cases))
{
	if (suite_count == MAX_SUITES)
		abort();
	suites[suite_count].source = source;
	suites[suite_count++].add_cases = add_cases;
}

const char *
fixture_path(const char *name)
{
	static char path[PATH_MAX];
	const char *top = getenv("TOP_BUILDDIR");

	snprintf(path, sizeof(path), "%s/tests/expanded/%s", top != NULL ? top : ".", name);
	return path;
}

uint64_t
random_below(uint64_t *seed, uint64_t limit)
{
	*seed += GOLDEN_RATIO;
	return split_mix(*seed) % limit;
}

void
random_fill(uint64_t *seed, void *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = random_below(seed, UINT64_MAX);

		memcpy((char *)bytes + at, &word,
		    length - at < sizeof(word) ? length - at : sizeof(word));
	}
}

/* "FOLDER/NAME" of a path. The caller frees it. */
static char *
suite_name(const char *path)
{
	const char *start = strchr(path, '\0');

	for (int slashes = 0; start > path && (start[-1] != '/' || ++slashes < 2);)
		start--;
	return strndup(start, strcspn(start, "."));
}

static int
run(const char *name, void (*add_cases)(TCase *cases))
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	tcase_set_timeout(cases, TIMEOUT_SECONDS);
	add_cases(cases);
	suite_add_tcase(suite, cases);

	SRunner *runner = srunner_create(suite);

	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
	char *wanted = suite_name(argc == 2 ? argv[1] : "");
	int status = -1;

	for (size_t i = 0; status < 0 && i < suite_count; i++) {
		char *name = suite_name(suites[i].source);

		if (strcmp(name, wanted) == 0)
			status = run(name, suites[i].add_cases);
		free(name);
	}
	if (status < 0)
		fprintf(stderr, "usage: run-suite FOLDER/NAME, for one of the suites in C\n");
	free(wanted);
	return status < 0 ? EXIT_FAILURE : status;
}
