/* Runs a case's command as main would, and holds it to what the manual promises. */
#include "cli/command.h"
#include "fuzz/harness.h"
#include "fuzz/seed.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_WORDS 16

/* The image goes after the command's name. */
static enum status
run(const char *line, bool has_map)
{
	char text[CASE_LINE_BYTES], *rest = text, *words[MAX_WORDS + 1] = {0};
	const struct command *const *command = all_commands;
	int count = 0;

	snprintf(text, sizeof(text), "%s", line);
	words[count++] = strtok_r(rest, " ", &rest);
	words[count++] = IMAGE_PATH;
	if (has_map)
		words[count++] = "--rescue-map=" MAP_PATH;
	while (count < MAX_WORDS && (words[count] = strtok_r(rest, " ", &rest)) != NULL)
		count++;
	while (*command != NULL && strcmp((*command)->name, words[0]) != 0)
		command++;
	require(*command != NULL);

	enum status status = command_run(*command, count, words);

	fflush(stdout);
	return status;
}

static bool
is_command(const struct fuzz_case *fuzz_case, const char *start)
{
	return strncmp(fuzz_case->command, start, strlen(start)) == 0;
}

static bool
was_written(void)
{
	struct stat st;

	require(stat(IMAGE_PATH, &st) == 0);
	return st.st_mtime != 0;
}

static void
judge(const struct fuzz_case *fuzz_case, enum status status, bool has_map)
{
	bool repairs = is_command(fuzz_case, "fsck -y") || is_command(fuzz_case, "fsck -p");
	bool journals = is_command(fuzz_case, "resize") || is_command(fuzz_case, "tune") ||
	    is_command(fuzz_case, "rollback");
	bool rewrites = is_command(fuzz_case, "clean") || is_command(fuzz_case, "defrag") ||
	    is_command(fuzz_case, "edit") || is_command(fuzz_case, "trim") || journals;
	bool undoes = is_command(fuzz_case, "undo"), written = was_written();

	require(status != STATUS_USAGE || has_map);
	require(!written || repairs || rewrites || undoes || is_command(fuzz_case, "roll-forward"));
	require(!written || !(repairs || undoes) || status < STATUS_FAILED);
	/* A repair or a checkpoint may fill unread sectors, and then the map no longer holds. */
	if ((repairs || rewrites) && status < STATUS_DAMAGED)
		require(run("fsck -n", has_map) == STATUS_OK ||
		    (has_map && written && run("fsck -n", false) == STATUS_OK));
	if ((repairs || (journals && status == STATUS_OK)) && written)
		require(run("undo", false) == STATUS_OK);
	if (is_command(fuzz_case, "verify") && status == STATUS_OK)
		require(run("export", has_map) == STATUS_OK);
}

void
try_case(const struct fuzz_case *fuzz_case)
{
	bool has_map = case_write_files(fuzz_case);

	require(utimensat(AT_FDCWD, IMAGE_PATH, (struct timespec[2]){0}, 0) == 0);
	watch_time(true);
	judge(fuzz_case, run(fuzz_case->command, has_map), has_map);
	watch_time(false);
}
