/* Tries one input without libFuzzer; or with --write, only leaves a case's files behind. */
#include "cli/command.h"
#include "fuzz/harness.h"
#include "fuzz/seed.h"
#include "fuzz/targets.h"

#include <string.h>

int
main(int argc, char **argv)
{
	static uint8_t text[MAX_CASE_BYTES + 1];
	static struct fuzz_case fuzz_case;
	const char *mode = argc == 2 ? argv[1] : "";
	const struct target *target = strncmp(mode, "--", 2) == 0 ? target_named(mode + 2) : NULL;
	bool is_bytes = target != NULL && target->seeds == NULL;
	bool only_writes = strcmp(mode, "--write") == 0;

	if (argc > 1 && !is_bytes && !only_writes) {
		fputs("usage: replay [--text|--container|--archive|--write] <INPUT\n", stderr);
		return STATUS_USAGE;
	}

	size_t length = fread(text, 1, sizeof(text), stdin);

	harness_set_up();
	require(is_bytes || case_parse(&fuzz_case, text, length));
	if (is_bytes)
		target->try_bytes(text, length);
	else if (only_writes)
		case_write_files(&fuzz_case);
	else
		try_case(&fuzz_case);
	return STATUS_OK;
}
