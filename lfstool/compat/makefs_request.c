#include "compat/makefs_request.h"

#include "base/arith.h"
#include "cli/epoch.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "output/message.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

/* Below this minfree, a volume is optimised for space. */
enum { TIME_MINFREE = 5, MAX_PERCENT = 99 };

/* clang-format off */
static const struct option_spec
    type_option = {"type", 't', OPTION_CHOICE, "ffs", "the only file system it makes", CHOICES("ffs")},
    settings_option = {"options", 'o', OPTION_TEXT, "KEY=VALUE,...", "version, bsize, fsize and more", NULL},
    endian_option = {"endian", 'B', OPTION_CHOICE, "le|be", "the byte order",
	CHOICES("le", "be", "little", "big", "1234", "4321")},
    size_option = {"size", 's', OPTION_TEXT, "SIZE", "of the image", NULL},
    least_option = {"min-size", 'M', OPTION_TEXT, "SIZE", "the least", NULL},
    most_option = {"max-size", 'm', OPTION_TEXT, "SIZE", "the greatest", NULL},
    round_option = {"round", 'R', OPTION_TEXT, "SIZE", "round the size up to a multiple", NULL},
    free_option = {"free", 'b', OPTION_TEXT, "SIZE|PERCENT%", "room to leave", NULL},
    inodes_option = {"free-files", 'f', OPTION_TEXT, "COUNT|PERCENT%", "inodes to leave", NULL},
    logical_option = {"sector-size", 'S', OPTION_TEXT, "SIZE", "of a sector", NULL},
    start_option = {"offset", 'O', OPTION_TEXT, "SIZE", "write it there, into the file", NULL},
    mtree_option = {"spec", 'F', OPTION_TEXT, "MTREE", "owners, modes and devices", NULL},
    listed_option = {"only-listed", 'x', OPTION_FLAG, NULL, "leave out what -F does not list", NULL},
    accounts_option = {"accounts", 'N', OPTION_TEXT, "DIR", "has master.passwd and group", NULL},
    stamp_option = {"timestamp", 'T', OPTION_TEXT, "EPOCH|FILE", "the time of everything", NULL},
    duplicates_option = {"duplicates", 'D', OPTION_FLAG, NULL, "no effect: the later wins", NULL},
    replace_option = {"replace", 'r', OPTION_FLAG, NULL, "likewise", NULL},
    sparse_option = {"sparse", 'Z', OPTION_FLAG, NULL, "no effect: it always is", NULL},
    old_sparse_option = {"holes", 'p', OPTION_FLAG, NULL, "likewise", NULL},
    debug_option = {"debug", 'd', OPTION_TEXT, "MASK", "no effect", NULL};
/* clang-format on */

const struct option_spec *const makefs_options[] = {&type_option, &settings_option, &endian_option,
    &size_option, &least_option, &most_option, &round_option, &free_option, &inodes_option,
    &logical_option, &start_option, &mtree_option, &listed_option, &accounts_option, &stamp_option,
    &os_option, &duplicates_option, &replace_option, &sparse_option, &old_sparse_option,
    &debug_option, &threads_option, NULL};

/* Numbers, each perhaps with a unit, and an "x" between them. NULL, or else what follows. */
static const char *
parse_product(const char *text, uint64_t *product)
{
	static const char units[] = "bkmgtw";
	static const uint64_t unit_bytes[] = {512, KIB, MIB, GIB, KIB * GIB, sizeof(int32_t)};

	for (*product = 1; isdigit((unsigned char)*text); text++) {
		char *end;

		*product = mul_capped(*product, strtoull(text, &end, 10));

		const char *unit =
		    *end == '\0' ? NULL : strchr(units, tolower((unsigned char)*end));

		if (unit != NULL)
			*product = mul_capped(*product, unit_bytes[unit - units]);
		text = end + (unit != NULL);
		if (*text != 'x')
			return *product <= INT64_MAX ? text : NULL;
	}
	return NULL;
}

static bool
is_product(const char *text, const char *ending, uint64_t *product)
{
	uint64_t value;
	const char *rest = parse_product(text, &value);

	if (rest == NULL || strcmp(rest, ending) != 0)
		return false;
	*product = value;
	return true;
}

/* Of the options that are given twice, or set the same thing, the last counts. */
static enum status
parse_sizes(struct makefs_request *makefs, const struct invocation *inv)
{
	struct fsimg_build_options *build = &makefs->request.build;
	uint64_t free_percent = 0;
	const struct {
		const struct option_spec *spec;
		uint64_t *value, *percent;
	} sizes[] = {{&size_option, &makefs->least_bytes, NULL},
	    {&size_option, &makefs->most_bytes, NULL}, {&least_option, &makefs->least_bytes, NULL},
	    {&most_option, &makefs->most_bytes, NULL}, {&round_option, &makefs->round_bytes, NULL},
	    {&start_option, &makefs->offset_bytes, NULL},
	    {&logical_option, &build->sector_bytes, NULL},
	    {&free_option, &build->free_bytes, &free_percent},
	    {&inodes_option, &build->free_inodes, &makefs->free_inodes_percent}};

	for (const struct given_option *option = inv->options;
	     option < inv->options + inv->option_count; option++) {
		for (size_t i = 0; i < COUNT_OF(sizes); i++) {
			if (option->spec == sizes[i].spec &&
			    !is_product(option->text, "", sizes[i].value) &&
			    (sizes[i].percent == NULL ||
				!is_product(option->text, "%", sizes[i].percent)))
				return usage_error(inv->command,
				    "-%c takes a number, such as 64m or 2x80x18b, not '%s'",
				    option->spec->letter, option->text);
		}
	}
	if (free_percent > MAX_PERCENT || makefs->free_inodes_percent > MAX_PERCENT)
		return usage_error(inv->command, "-b and -f take percentages below 100");
	if (makefs->most_bytes != 0 && makefs->least_bytes > makefs->most_bytes)
		return usage_error(inv->command, "the least size is above the greatest");

	/* Theirs is a share of what is used, and ours of the whole. */
	build->free_percent = (uint32_t)div_up(100 * free_percent, 100 + free_percent);
	return STATUS_OK;
}

/* What -o says, where that is more than a member of the build options. */
struct settings {
	uint64_t version, minfree, soft_updates, extattr;
	const char *optimization;
};

static enum status
parse_setting(char *value, struct settings *settings, struct fsimg_build_options *build,
    const struct invocation *inv)
{
	const char *key = strsep(&value, "=");
	const struct {
		const char *key;
		uint64_t *number, most;
		enum fsimg_os os; /* the one whose makefs has it */
	} numbers[] = {{"version", &settings->version, 2, 0},
	    {"bsize", &build->block_bytes, GIB, 0}, {"fsize", &build->fragment_bytes, GIB, 0},
	    {"density", &build->bytes_per_inode, GIB, 0},
	    {"minfree", &settings->minfree, MAX_PERCENT, 0},
	    {"softupdates", &settings->soft_updates, 1, FSIMG_OS_FREEBSD},
	    {"extattr", &settings->extattr, 1, FSIMG_OS_NETBSD}};

	if (value == NULL)
		return usage_error(inv->command, "-o takes KEY=VALUE, not '%s'", key);
	if (strcmp(key, "label") == 0 || strcmp(key, "optimization") == 0) {
		*(key[0] == 'l' ? &build->name : &settings->optimization) = value;
		return STATUS_OK;
	}
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (strcmp(key, numbers[i].key) != 0)
			continue;
		if (!is_product(value, "", numbers[i].number) ||
		    *numbers[i].number > numbers[i].most)
			return usage_error(inv->command, "-o %s cannot be '%s'", key, value);
		if (build->os == FSIMG_OS_ANY)
			build->os = numbers[i].os;
		return STATUS_OK;
	}
	return usage_error(inv->command, "-o %s is not supported", key);
}

static enum status
parse_settings(struct makefs_request *makefs, const struct invocation *inv)
{
	struct fsimg_build_options *build = &makefs->request.build;
	struct settings settings = {.version = 1, .minfree = UINT64_MAX};
	enum status status = STATUS_OK;
	size_t position = 0;

	makefs->settings = xstrdup("");
	for (const char *text; (text = option_next(inv, &settings_option, &position)) != NULL;) {
		char *joined = xformat("%s,%s", makefs->settings, text);

		free(makefs->settings);
		makefs->settings = joined;
	}
	for (char *rest = makefs->settings, *one;
	     status == STATUS_OK && (one = strsep(&rest, ",")) != NULL;) {
		if (*one != '\0')
			status = parse_setting(one, &settings, build, inv);
	}
	if (status != STATUS_OK)
		return status;
	if (settings.version == 0 || (settings.extattr != 0 && settings.version != 2))
		return usage_error(inv->command, "-o version is 1 or 2, and extattr needs 2");
	if (settings.optimization != NULL &&
	    strcmp(settings.optimization, settings.minfree < TIME_MINFREE ? "space" : "time") != 0)
		return usage_error(inv->command,
		    "-o optimization=%s is not supported here: it is space with a minfree below "
		    "%d, and else time",
		    settings.optimization, TIME_MINFREE);
	build->format = settings.version == 1 ? FSIMG_UFS1
	    : settings.extattr != 0           ? FSIMG_UFS2EA
					      : FSIMG_UFS2;
	build->soft_updates = settings.soft_updates != 0;
	build->has_minfree = settings.minfree != UINT64_MAX;
	build->minfree_percent = build->has_minfree ? (uint32_t)settings.minfree : 0;
	return STATUS_OK;
}

static enum status
parse_time(struct request *request, const struct invocation *inv)
{
	const char *text = option_text(inv, &stamp_option);
	struct stat status;
	uint64_t seconds;

	if (text == NULL)
		return epoch_of(inv, &request->build.has_time, &request->build.time);
	if (stat(text, &status) == 0)
		request->build.time = status.st_mtime;
	else if (is_product(text, "", &seconds))
		request->build.time = (int64_t)seconds;
	else
		return usage_error(
		    inv->command, "-T takes a file or seconds since 1970, not '%s'", text);
	request->build.has_time = request->sources.sets_times = true;
	return STATUS_OK;
}

/* A spec is for a directory, and has no effect on a manifest. */
static enum status
name_sources(struct sources *sources, const struct invocation *inv)
{
	struct stat status;
	const char *spec = option_text(inv, &mtree_option);

	sources->items = xcalloc(inv->arg_count, sizeof(*sources->items));
	sources->specs = xcalloc(1, sizeof(*sources->specs));
	sources->accounts_folder = option_text(inv, &accounts_option);
	if (spec != NULL && stat(inv->args[1], &status) == 0 && S_ISDIR(status.st_mode))
		sources->specs[sources->spec_count++] = spec;
	else if (spec != NULL)
		say("warning: -F has no effect, as %s is not a directory", inv->args[1]);
	else if (given(inv, &listed_option))
		say("warning: -x has no effect without -F");
	for (size_t i = 1; i < inv->arg_count; i++) {
		if (is_pipe(inv->args[i]) || (spec != NULL && is_pipe(spec)))
			return usage_error(
			    inv->command, "a manifest or a spec cannot come from a pipe");
		sources->items[sources->count++] = (struct named_source){.path = inv->args[i],
		    .options.only_mtree =
			stat(inv->args[i], &status) == 0 && !S_ISDIR(status.st_mode),
		    .opening.size = sizeof(struct fsimg_open_options),
		    .only_listed = given(inv, &listed_option) && sources->spec_count > 0};
	}
	return STATUS_OK;
}

enum status
makefs_parse(struct makefs_request *makefs, const struct invocation *inv)
{
	*makefs = (struct makefs_request){
	    .request = {.image = xstrdup(inv->args[0]),
		.build = {.size = sizeof(struct fsimg_build_options),
		    .threads = wanted_threads(),
		    .big_endian = option_number(inv, &endian_option, 0) % 2 != 0,
		    .os = given_os(inv),
		    .replace = true}}};

	enum status status = name_sources(&makefs->request.sources, inv);

	if (status == STATUS_OK)
		status = parse_sizes(makefs, inv);
	if (status == STATUS_OK)
		status = parse_settings(makefs, inv);
	return status == STATUS_OK ? parse_time(&makefs->request, inv) : status;
}

void
makefs_free(struct makefs_request *makefs)
{
	request_free(&makefs->request);
	free(makefs->settings);
}
