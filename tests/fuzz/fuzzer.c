/* What libFuzzer calls. FUZZ_TARGET names the target; README.md explains FUZZ_BLIND. */
#include "fuzz/harness.h"
#include "fuzz/targets.h"

#include <signal.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned random_seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t length, size_t room);

#define BLIND_GENERATIONS 3

static const struct target *target;
static bool is_blind;

/* At the soft limit on CPU time, asks libFuzzer to finish. */
static void
on_cpu_limit(int number)
{
	(void)number;
	raise(SIGUSR1);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ_TARGET");

	(void)argc;
	(void)argv;
	require(name != NULL && (target = target_named(name)) != NULL);
	is_blind = getenv("FUZZ_BLIND") != NULL;
	harness_set_up();
	signal(SIGXCPU, on_cpu_limit);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
	struct fuzz_case fuzz_case;

	if (target->seeds == NULL)
		target->try_bytes(data, length);
	else if (case_parse(&fuzz_case, data, length))
		try_case(&fuzz_case);
	return 0;
}

/* The next of a series that owes nothing to coverage. */
static size_t
next_blind_case(uint8_t *data, size_t room)
{
	static struct fuzz_case fuzz_case;
	static unsigned count;

	if (count++ % BLIND_GENERATIONS == 0)
		fuzz_case = (struct fuzz_case){0};
	case_mutate(&fuzz_case, target, count * 0x9e3779b9U);
	return case_print(&fuzz_case, data, room);
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned random_seed)
{
	struct fuzz_case fuzz_case;

	if (target->seeds == NULL)
		return LLVMFuzzerMutate(data, length, room);
	if (is_blind)
		return next_blind_case(data, room);
	if (!case_parse(&fuzz_case, data, length))
		fuzz_case = (struct fuzz_case){0};
	case_mutate(&fuzz_case, target, random_seed);
	return case_print(&fuzz_case, data, room);
}
