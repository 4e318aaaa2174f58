/* The tools that lfstool stands in for when it is called by their names. */
#ifndef COMPAT_COMPAT_H
#define COMPAT_COMPAT_H

#include "cli/command.h"

struct exit_codes {
	int changed, damaged, failed, usage, interrupted;
};

struct tool {
	const struct command *command;
	struct exit_codes codes;
};

extern const struct command newfs_lfs_tool, mkfs_lfs_tool, netbsd_fsck_tool, linux_fsck_tool,
    dumplfs_tool, makefs_tool, nbmakefs_tool, mkimg_tool;

/* By the last component of the program's path. NULL: it is lfstool itself. */
const struct tool *tool_named(const char *program);

/* With NULL, the status itself. */
int tool_exit_code(const struct tool *tool, enum status status);

/* A command line that a tool puts together for one of lfstool's commands. Start it as zeros. */
struct words {
	char **items;
	size_t count;
};

void words_add(struct words *words, const char *word);

/* If `from` was given, adds it as the option `name`, with its value. */
void words_pass(struct words *words, const struct invocation *inv, const struct option_spec *from,
    const char *name);

/* Runs the command, and leaves the words empty. */
enum status words_run(struct words *words, const struct command *command);

#endif
