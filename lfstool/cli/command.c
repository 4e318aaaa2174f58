#include "cli/command.h"

#include "cli/help.h"
#include "cli/loss_report.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "output/message.h"
#include "output/report.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* What getopt returns: 1 for an argument, a letter, or FIRST_LONG plus the option's index. */
enum { ARGUMENT = 1, FIRST_LONG = 256, MAX_OPTIONS = 64 };

#define COMMAND(name) &name##_command,
const struct command *const all_commands[] = {
#include "cli/commands.def"
    NULL};
#undef COMMAND

const struct option_spec threads_option = {.name = "threads",
    .type = OPTION_NUMBER,
    .value_name = "COUNT",
    .help = "use at most so many threads; 1 starts none"};

static uint64_t given_threads;
static char last_mistake[1024];

uint32_t
wanted_threads(void)
{
	return given_threads > UINT32_MAX ? UINT32_MAX : (uint32_t)given_threads;
}

const char *
last_usage_error(void)
{
	return last_mistake;
}

enum status
usage_error(const struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_mistake, sizeof(last_mistake), format, args);
	va_end(args);
	va_start(args, format);
	vsay(format, args);
	va_end(args);
	fprintf(stderr, "usage: %s%s [OPTIONS] %s\nTry '%s%s --help'.\n", command_prefix(command),
	    command->name, command->usage, command_prefix(command), command->name);
	return STATUS_USAGE;
}

static const struct given_option *
last_given(const struct invocation *inv, const struct option_spec *spec)
{
	for (size_t i = inv->option_count; i-- > 0;) {
		if (inv->options[i].spec == spec)
			return &inv->options[i];
	}
	return NULL;
}

bool
given(const struct invocation *inv, const struct option_spec *spec)
{
	return last_given(inv, spec) != NULL;
}

const char *
option_text(const struct invocation *inv, const struct option_spec *spec)
{
	const struct given_option *option = last_given(inv, spec);

	return option == NULL ? NULL : option->text;
}

uint64_t
option_number(const struct invocation *inv, const struct option_spec *spec, uint64_t otherwise)
{
	const struct given_option *option = last_given(inv, spec);

	return option == NULL ? otherwise : option->number;
}

const char *
option_next(const struct invocation *inv, const struct option_spec *spec, size_t *position)
{
	while (*position < inv->option_count) {
		const struct given_option *option = &inv->options[(*position)++];

		if (option->spec == spec)
			return option->text;
	}
	return NULL;
}

/* Returns what was expected instead, or NULL. */
static const char *
parse_value(struct given_option *option)
{
	const struct option_spec *spec = option->spec;

	switch (spec->type) {
	case OPTION_NUMBER:
		return parse_number(option->text, &option->number) ? NULL : "a whole number";
	case OPTION_SIZE:
		return parse_size(option->text, &option->number)
		    ? NULL
		    : "a size, such as 4096, 64k or 1.5GiB";
	case OPTION_CHOICE:
		for (; spec->choices[option->number] != NULL; option->number++) {
			if (strcasecmp(spec->choices[option->number], option->text) == 0)
				return NULL;
		}
		return spec->value_name;
	default:
		return NULL;
	}
}

struct getopt_tables {
	char letters[2 * MAX_OPTIONS + 4];
	struct option longs[MAX_OPTIONS + 2];
	const struct option_spec *by_code[FIRST_LONG + MAX_OPTIONS];
};

static void
make_tables(const struct command *command, struct getopt_tables *tables)
{
	/* Arguments come in order, whatever POSIXLY_CORRECT says; a missing value gives ':'. */
	*tables =
	    (struct getopt_tables){.letters = "-:h", .longs = {{"help", no_argument, NULL, 'h'}}};
	for (int i = 0; i < MAX_OPTIONS && command->options[i] != NULL; i++) {
		const struct option_spec *spec = command->options[i];
		bool has_value = spec->type != OPTION_FLAG;
		char *end = strchr(tables->letters, '\0');

		tables->longs[i + 1] = (struct option){
		    spec->name, has_value ? required_argument : no_argument, NULL, FIRST_LONG + i};
		tables->by_code[FIRST_LONG + i] = tables->by_code[(unsigned char)spec->letter] =
		    spec;
		end[0] = spec->letter;
		end[1] = spec->letter != 0 && has_value ? ':' : '\0';
	}
}

/* `*is_done` is set if there is nothing to run. */
static enum status
parse(struct invocation *inv, int argc, char **argv, bool *is_done)
{
	const struct command *command = inv->command;
	struct getopt_tables tables;
	int code;

	make_tables(command, &tables);
	optind = 0;
	while ((code = getopt_long(argc, argv, tables.letters, tables.longs, NULL)) != -1) {
		*is_done = code == 'h';
		if (*is_done)
			return help_with_command(command);
		if (code == ':')
			return usage_error(command, "%s needs a value", argv[optind - 1]);
		if (code == '?' && optopt > 0 && optopt < FIRST_LONG)
			return usage_error(command, "%s has no option -%c", command->name, optopt);
		if (code == '?')
			return usage_error(
			    command, "%s has no option %s", command->name, argv[optind - 1]);
		if (code == ARGUMENT) {
			inv->args[inv->arg_count++] = optarg;
			continue;
		}

		struct given_option option = {tables.by_code[code], optarg, 0};
		const char *expected = parse_value(&option);

		if (expected != NULL)
			return usage_error(command, "--%s takes %s, not '%s'", option.spec->name,
			    expected, optarg);
		inv->options = xgrow(inv->options, inv->option_count, sizeof(option));
		inv->options[inv->option_count++] = option;
	}
	while (optind < argc)
		inv->args[inv->arg_count++] = argv[optind++];
	if (inv->arg_count < command->min_args)
		return usage_error(command, "%s needs more arguments", command->name);
	if (inv->arg_count > command->max_args)
		return usage_error(
		    command, "unexpected argument '%s'", inv->args[command->max_args]);
	return STATUS_OK;
}

/* By the words themselves, as the parser may have stopped before it came to --json. */
static bool
wants_json(const struct command *command, int argc, char **argv)
{
	const struct option_spec *const *spec = command->options;

	while (*spec != NULL && *spec != &json_option)
		spec++;
	for (int i = 1; *spec != NULL && i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (strcmp(argv[i], "--json") == 0)
			return true;
	}
	return false;
}

static void
report_mistake(void)
{
	struct output *output = json_output_open();

	fsimg_report_text(&output->report, "error", "usage");
	fsimg_report_text(&output->report, "message", last_mistake);
	output_close(output);
}

enum status
command_run(const struct command *command, int argc, char **argv)
{
	struct invocation inv = {
	    .command = command, .args = xcalloc((size_t)argc + 1, sizeof(char *))};
	bool is_done = false;
	enum status status = parse(&inv, argc, argv, &is_done);

	given_threads = option_number(&inv, &threads_option, 0);
	if (status == STATUS_USAGE && wants_json(command, argc, argv))
		report_mistake();
	else if (status == STATUS_OK && !is_done)
		status = run_and_report(&inv);
	free(inv.args);
	free(inv.options);
	return status;
}
