#include "compat/compat.h"

#include "cli/xalloc.h"

#include <string.h>

/* lfstool/local.mk installs links for the LFS tools. The others would hide their namesakes. */
static const struct tool tools[] = {
    {&newfs_lfs_tool, {1, 1, 1, 1, 1}},
    {&mkfs_lfs_tool, {1, 1, 1, 1, 1}},
    {&dumplfs_tool, {1, 1, 1, 1, 1}},
    {&netbsd_fsck_tool, {.changed = 0, .damaged = 8, .failed = 8, .usage = 1, .interrupted = 12}},
    {&linux_fsck_tool,
	{STATUS_CHANGED, STATUS_DAMAGED, STATUS_FAILED, STATUS_USAGE, STATUS_INTERRUPTED}},
    {&makefs_tool, {1, 1, 1, 1, 1}},
    {&nbmakefs_tool, {1, 1, 1, 1, 1}},
    {&mkimg_tool, {.damaged = 74, .failed = 74, .usage = 64, .interrupted = 1}},
};

const struct tool *
tool_named(const char *program)
{
	const char *slash = strrchr(program, '/');

	for (size_t i = 0; i < sizeof(tools) / sizeof(tools[0]); i++) {
		if (strcmp(slash == NULL ? program : slash + 1, tools[i].command->name) == 0)
			return &tools[i];
	}
	return NULL;
}

int
tool_exit_code(const struct tool *tool, enum status status)
{
	if (tool == NULL)
		return (int)status;
	switch (status) {
	case STATUS_OK:
		return 0;
	case STATUS_CHANGED:
		return tool->codes.changed;
	case STATUS_DAMAGED:
		return tool->codes.damaged;
	case STATUS_USAGE:
		return tool->codes.usage;
	case STATUS_INTERRUPTED:
		return tool->codes.interrupted;
	default:
		return tool->codes.failed;
	}
}

void
words_add(struct words *words, const char *word)
{
	words->items = xgrow(words->items, words->count, sizeof(*words->items));
	words->items[words->count++] = xstrdup(word);
}

void
words_pass(struct words *words, const struct invocation *inv, const struct option_spec *from,
    const char *name)
{
	if (!given(inv, from))
		return;
	words_add(words, name);
	if (from->type != OPTION_FLAG)
		words_add(words, option_text(inv, from));
}

enum status
words_run(struct words *words, const struct command *command)
{
	char **argv = xcalloc(words->count + 2, sizeof(*argv));

	argv[0] = "lfstool";
	for (size_t i = 0; i < words->count; i++)
		argv[i + 1] = words->items[i];

	enum status status = command_run(command, (int)words->count + 1, argv);

	while (words->count > 0)
		free(words->items[--words->count]);
	free(words->items);
	words->items = NULL;
	free(argv);
	return status;
}
