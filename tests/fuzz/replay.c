/* Tries one input without libFuzzer; or with --write, only leaves a case's files behind. */
#include "cli/command.h"
#include "fuzz/harness.h"
#include "fuzz/seed.h"

#include <string.h>

int
main(int argc, char **argv)
{
	static uint8_t text[MAX_CASE_BYTES + 1];
	static struct fuzz_case fuzz_case;
	const char *mode = argc == 2 ? argv[1] : "";
	bool is_text = strcmp(mode, "--text") == 0, only_writes = strcmp(mode, "--write") == 0;

	bool is_container = strcmp(mode, "--container") == 0;

	if (argc > 1 && !is_container && !is_text && !only_writes) {
		fputs("usage: replay [--text|--container|--write] <INPUT\n", stderr);
		return STATUS_USAGE;
	}

	size_t length = fread(text, 1, sizeof(text), stdin);

	harness_set_up();
	require(is_text || is_container || case_parse(&fuzz_case, text, length));
	if (is_text)
		try_text(text, length);
	else if (is_container)
		try_container(text, length);
	else if (only_writes)
		case_write_files(&fuzz_case);
	else
		try_case(&fuzz_case);
	return STATUS_OK;
}
