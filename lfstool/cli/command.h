/* What a command is, and how it learns its arguments. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After Linux's fsck(8). */
enum status {
	STATUS_OK = 0,
	STATUS_CHANGED = 1, /* repaired, or different */
	STATUS_DAMAGED = 4, /* damage remains, or something could not be read */
	STATUS_FAILED = 8,
	STATUS_USAGE = 16,
	STATUS_INTERRUPTED = 32,
};

/* Values are checked when the command line is parsed, so asking for one cannot fail. */
enum option_type { OPTION_FLAG, OPTION_TEXT, OPTION_NUMBER, OPTION_SIZE, OPTION_CHOICE };

struct option_spec {
	const char *name;
	char letter; /* 0 if it has none */
	enum option_type type;
	const char *value_name;
	const char *help;
	const char *const *choices; /* ended by NULL */
};

struct given_option {
	const struct option_spec *spec;
	const char *text;
	uint64_t number; /* for a choice, its index */
};

struct invocation {
	const struct command *command;
	char **args; /* what is left after the command's name and the options */
	size_t arg_count;
	struct given_option *options;
	size_t option_count;
};

/* The headings of `lfstool --help`. */
enum command_group {
	GROUP_BUILD,
	GROUP_READ,
	GROUP_INSPECT,
	GROUP_CHANGE,
	GROUP_RECOVER,
	GROUP_COUNT
};

#define ANY_NUMBER SIZE_MAX

/* Each is defined in cmd/NAME.c as NAME_command, and listed in commands.def. */
struct command {
	const char *name;
	const char *alias;
	enum command_group group;
	const char *usage;   /* the arguments */
	const char *summary; /* one short line */
	const char *details; /* for --help, in lines of up to 80 columns; may be NULL */
	const char *example;
	const struct option_spec *const *options; /* ended by NULL */
	size_t min_args, max_args;
	enum status (*run)(const struct invocation *inv);
};

#define OPTIONS(...) ((const struct option_spec *const[]){__VA_ARGS__, NULL})
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* Ended by NULL. */
extern const struct command *const all_commands[];

/* Parses what follows the command's name, and runs the command. argv[0] is not looked at. */
enum status command_run(const struct command *command, int argc, char **argv);

/* Of an option given twice, the last counts. */
bool given(const struct invocation *inv, const struct option_spec *spec);
const char *option_text(const struct invocation *inv, const struct option_spec *spec); /* or NULL */
uint64_t option_number(
    const struct invocation *inv, const struct option_spec *spec, uint64_t otherwise);

/* For an option that may be repeated: each value in turn, then NULL. Start `position` at 0. */
const char *option_next(
    const struct invocation *inv, const struct option_spec *spec, size_t *position);

/* --threads holds for all that a command does. 0 is one for each processor. */
extern const struct option_spec threads_option;
uint32_t wanted_threads(void);

/* Says what is wrong with the command line, and where to find help. Returns STATUS_USAGE. */
__attribute__((format(printf, 2, 3))) enum status usage_error(
    const struct command *command, const char *format, ...);

/* Its message, or "". */
const char *last_usage_error(void);

#endif
