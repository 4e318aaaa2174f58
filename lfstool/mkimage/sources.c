#include "mkimage/sources.h"

#include "cli/container.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "output/message.h"

#include <ctype.h>
#include <fsimg/rescue_map.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* clang-format off */
const struct option_spec
    from_option = {"from", 0, OPTION_TEXT, "SOURCE", "the same as 'from SOURCE'", NULL},
    source_option = {"source", 0, OPTION_TEXT, "KEY=VALUE,...",
	"a source with settings of its own", NULL},
    oci_option = {"oci", 0, OPTION_FLAG, NULL, "a source is a container image or a layer", NULL},
    no_inherit_option = {"no-inherit", 0, OPTION_FLAG, NULL,
	"take only the files of a source image", NULL},
    spec_option = {"spec", 0, OPTION_TEXT, "MTREE", "owners, modes and devices to apply", NULL},
    owner_option = {"owner", 0, OPTION_TEXT, "UID:GID", "for all that the sources bring", NULL},
    exclude_option = {"exclude", 0, OPTION_TEXT, "GLOB", "leave out what matches", NULL};
/* clang-format on */

enum key { PATH, OWNER, STRIP, INTO, PARTITION, AT, IMAGE, KEEP_DIRS, ONLY_LISTED, KEY_COUNT };

static const struct {
	const char *name, *expected;
} keys[KEY_COUNT] = {
    [PATH] = {"path", "a path"},
    [OWNER] = {"owner", "two numbers, such as 0:0"},
    [STRIP] = {"strip", "a number"},
    [INTO] = {"into", "a directory of the image, with no '..'"},
    [PARTITION] = {"partition", "a number or a letter"},
    [AT] = {"at", "'checkpoint', a serial, or a date such as 2024-03-31T14:05"},
    [IMAGE] = {"image", "a name, or OS/ARCHITECTURE"},
    [KEEP_DIRS] = {"keep-dirs", "no value"},
    [ONLY_LISTED] = {"only-listed", "no value"},
};

bool
is_pipe(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool
parse_owner(const char *text, struct fsimg_source_options *options)
{
	char *gid = xstrdup(text), *uid = strsep(&gid, ":");
	bool ok =
	    gid != NULL && parse_number(uid, &options->uid) && parse_number(gid, &options->gid);

	free(uid);
	options->has_owner = true;
	return ok && options->uid <= UINT32_MAX && options->gid <= UINT32_MAX;
}

static bool
leads_up(const char *path)
{
	char *padded = xformat("/%s/", path);
	bool found = strstr(padded, "/../") != NULL;

	free(padded);
	return found;
}

static bool
apply_setting(struct named_source *source, enum key key, const char *value)
{
	struct fsimg_source_options *options = &source->options;
	uint64_t number = 0;

	options->keeps_directories |= key == KEEP_DIRS;
	source->only_listed |= key == ONLY_LISTED;
	if (value == NULL || *value == '\0')
		return value == NULL && (key == KEEP_DIRS || key == ONLY_LISTED);
	switch (key) {
	case PATH:
		source->path = value;
		return true;
	case OWNER:
		return parse_owner(value, options);
	case STRIP:
		if (!parse_number(value, &number) || number > UINT32_MAX)
			return false;
		options->strip = (uint32_t)number;
		return true;
	case INTO:
		options->into = value;
		return !leads_up(value);
	case PARTITION:
		source->opening.partition = value;
		return true;
	case AT:
		return parse_state(value, &source->opening);
	case IMAGE:
		options->oci_image = value;
		return true;
	default:
		return false;
	}
}

/* As strsep, but two commas stand for one within a value. */
static char *
next_setting(char **rest)
{
	char *start = *rest, *in = start, *out = start;

	if (start == NULL)
		return NULL;
	for (; *in != '\0' && (*in != ',' || *++in == ','); in++)
		*out++ = *in;
	*rest = *in != '\0' ? in : NULL;
	*out = '\0';
	return start + strspn(start, " \t");
}

static char *
trimmed(char *key)
{
	for (char *end = strchr(key, '\0'); end > key && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return key;
}

static enum status
parse_settings(struct named_source *source, const char *text, const struct invocation *inv)
{
	char *rest = source->settings = xstrdup(text);
	bool seen[KEY_COUNT] = {false};

	for (char *value; (value = next_setting(&rest)) != NULL;) {
		const char *name = trimmed(strsep(&value, "="));
		enum key key = PATH;

		while (key < KEY_COUNT && strcasecmp(keys[key].name, name) != 0)
			key++;
		if (key == KEY_COUNT)
			return usage_error(inv->command,
			    "--source has no key '%s', only path, owner, strip, into, partition, "
			    "at, "
			    "image, keep-dirs and only-listed; in a value, write a comma twice",
			    name);
		if (seen[key])
			return usage_error(inv->command,
			    "--source has '%s' twice; give each source a --source of its own",
			    name);
		seen[key] = true;
		if (!apply_setting(source, key, value))
			return usage_error(inv->command, "--source: %s takes %s, not '%s'",
			    keys[key].name, keys[key].expected, value != NULL ? value : "");
	}
	if (source->path == NULL)
		return usage_error(inv->command, "--source needs path=SOURCE");
	if (source->options.oci_image != NULL && !source->options.oci)
		return usage_error(inv->command, "--source: image is only for --oci");
	if (source->only_listed && !given(inv, &spec_option))
		return usage_error(inv->command, "--source: only-listed needs a --spec");
	return STATUS_OK;
}

static enum status
check_pipes(const struct sources *sources, const struct invocation *inv)
{
	size_t from_input = 0;
	bool needs_list = false;

	for (size_t i = 0; i < sources->count; i++) {
		from_input += strcmp(sources->items[i].path, "-") == 0;
		needs_list |= sources->items[i].only_listed;
	}
	for (size_t i = 0; i < sources->spec_count; i++) {
		from_input += strcmp(sources->specs[i], "-") == 0;
		if (needs_list && is_pipe(sources->specs[i]))
			return usage_error(inv->command,
			    "only-listed reads each spec twice, so none can come from a pipe");
	}
	return from_input > 1 ? usage_error(inv->command, "standard input can be read only once")
			      : STATUS_OK;
}

/* A map is of one disk, so it goes with the first source only. */
static enum status
read_rescue_map(struct sources *sources, const struct invocation *inv)
{
	const char *path = option_text(inv, &rescue_map_option);
	struct fsimg_error err;

	if (path == NULL)
		return STATUS_OK;
	if (sources->count == 0)
		return usage_error(inv->command, "--rescue-map needs an image as the first source");

	struct fsimg_open_options *opening = &sources->items[0].opening;

	opening->unread = sources->unread =
	    fsimg_rescue_map_read(path, &opening->unread_count, &err);
	if (sources->unread == NULL)
		say("%s: %s", path, err.message);
	return sources->unread != NULL ? STATUS_OK : STATUS_FAILED;
}

/* Ended by NULL. */
static const char **
all_values(const struct invocation *inv, const struct option_spec *spec, size_t *count)
{
	const char **values = xcalloc(inv->option_count + 1, sizeof(*values));
	size_t position = 0;

	for (*count = 0; (values[*count] = option_next(inv, spec, &position)) != NULL;)
		++*count;
	return values;
}

enum status
sources_parse(struct sources *sources, const struct invocation *inv, size_t first)
{
	struct named_source plain = {.options.oci = given(inv, &oci_option),
	    .opening = {.size = sizeof(plain.opening),
		.follow_backing = given(inv, &follow_backing_option),
		.unpacked = unpacked_image()}};
	const char *owner = option_text(inv, &owner_option);
	enum status status = STATUS_OK;
	size_t exclude_count;

	sources->items = xcalloc(inv->arg_count + inv->option_count, sizeof(*sources->items));
	sources->inherits = !given(inv, &no_inherit_option);
	sources->specs = all_values(inv, &spec_option, &sources->spec_count);
	sources->excludes = all_values(inv, &exclude_option, &exclude_count);
	if (owner != NULL && !parse_owner(owner, &plain.options))
		return usage_error(
		    inv->command, "--owner takes %s, not '%s'", keys[OWNER].expected, owner);
	if (first < inv->arg_count && strcmp(inv->args[first], "from") != 0)
		return usage_error(
		    inv->command, "put the word 'from' before the source '%s'", inv->args[first]);
	if (first + 1 == inv->arg_count)
		return usage_error(inv->command, "name a source after 'from'");
	for (size_t at = first + 1; at < inv->arg_count; at++) {
		sources->items[sources->count] = plain;
		sources->items[sources->count++].path = inv->args[at];
	}
	for (size_t i = 0; status == STATUS_OK && i < inv->option_count; i++) {
		const struct given_option *option = &inv->options[i];

		if (option->spec != &from_option && option->spec != &source_option)
			continue;

		struct named_source *source = &sources->items[sources->count++];

		*source = plain;
		if (option->spec == &from_option)
			source->path = option->text;
		else
			status = parse_settings(source, option->text, inv);
	}
	if (status == STATUS_OK)
		status = check_pipes(sources, inv);
	return status == STATUS_OK ? read_rescue_map(sources, inv) : status;
}

void
sources_free(struct sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		free(sources->items[i].settings);
	free(sources->items);
	free(sources->specs);
	free(sources->unread);
	free(sources->excludes);
}
