#include "mkimage/parts.h"

#include "cli/xalloc.h"
#include "common/values.h"
#include "mkimage/spool.h"
#include "output/message.h"

#include <fsimg/image.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const struct option_spec part_option = {
    "part", 'p', OPTION_TEXT, "PART", "a partition; give one for each", NULL};

struct part {
	struct fsimg_disk_part asked;
	char *text; /* cut into the pieces that the rest points to */
	const char *command;
	int spool;
};

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

static bool
parse_offset(const char *text, struct fsimg_disk_part *asked)
{
	return text[0] == '+' ? parse_size(text + 1, &asked->gap_bytes)
			      : parse_size(text, &asked->offset_bytes) && asked->offset_bytes > 0;
}

/* "=FILE", "=FILE:OFFSET" or "-COMMAND". A name with a colon in it is taken whole if it exists. */
static bool
parse_content(char *text, struct part *part)
{
	char *colon = strrchr(text, ':');

	if (text[0] == '-') {
		part->command = text + 1;
	} else if (text[0] == '=') {
		part->asked.path = text + 1;
		if (colon != NULL && access(text + 1, F_OK) != 0 &&
		    parse_offset(colon + 1, &part->asked))
			*colon = '\0';
	} else {
		return false;
	}
	return text[1] != '\0';
}

static bool
parse_part(struct part *part)
{
	struct fsimg_disk_part *asked = &part->asked;
	char *rest = part->text, *label = strsep(&rest, ":");

	if (rest == NULL)
		return strcmp(label, "-") == 0;
	asked->type = strsep(&label, "/");
	asked->label = label;
	if (*rest != ':')
		return parse_content(rest, part);
	rest++;

	const char *size = strsep(&rest, ":");

	if (strcmp(size, "rest") == 0
		? rest != NULL
		: !parse_size(size, &asked->size_bytes) || asked->size_bytes == 0)
		return false;
	return rest == NULL || parse_offset(rest, asked) || parse_content(rest, part);
}

/* Whether the shell ran it, with its output in the file, and it succeeded. */
static bool
run_into(const char *command, int fd)
{
	char *argv[] = {"sh", "-c", (char *)command, NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status = -1;

	if (posix_spawn_file_actions_init(&actions) != 0)
		return false;
	if (posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO) == 0 &&
	    posix_spawn(&child, "/bin/sh", &actions, NULL, argv, environ) == 0)
		waitpid(child, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	return status == 0;
}

static enum status
run_command(struct part *part)
{
	struct fsimg_error err;

	part->spool = spool_open();
	if (part->spool < 0)
		return STATUS_FAILED;
	if (!run_into(part->command, part->spool))
		say("the command '%s' failed", part->command);
	else if ((part->asked.image = fsimg_image_from_fd(part->spool, &err)) == NULL)
		say("the output of '%s': %s", part->command, err.message);
	return part->asked.image != NULL ? STATUS_OK : STATUS_FAILED;
}

enum status
parts_parse(const struct invocation *inv, struct fsimg_disk_options *options)
{
	const struct fsimg_disk_part **all = xcalloc(inv->option_count + 1, sizeof(void *));
	enum status status = STATUS_OK;
	size_t position = 0;

	options->parts = all;
	for (const char *text; (text = option_next(inv, &part_option, &position)) != NULL;) {
		struct part *part = xcalloc(1, sizeof(*part));

		*part = (struct part){
		    .asked.size = sizeof(part->asked), .text = xstrdup(text), .spool = -1};
		all[options->part_count++] = &part->asked;
		if (!parse_part(part))
			return usage_error(inv->command,
			    "a partition is TYPE[/LABEL]::SIZE or TYPE[/LABEL]:=FILE, not '%s'",
			    text);
	}
	if (options->part_count == 0)
		return usage_error(inv->command, "give each partition with -p");
	for (size_t i = 0; status == STATUS_OK && i < options->part_count; i++) {
		struct part *part = (struct part *)all[i];

		if (part->command != NULL)
			status = run_command(part);
	}
	return status;
}

void
parts_free(struct fsimg_disk_options *options)
{
	for (size_t i = 0; i < options->part_count; i++) {
		struct part *part = (struct part *)options->parts[i];

		fsimg_image_close(part->asked.image);
		if (part->spool >= 0)
			close(part->spool);
		free(part->text);
		free(part);
	}
	free((void *)options->parts);
}
