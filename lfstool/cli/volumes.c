#include "cli/volumes.h"

#include "cli/change.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/nested.h"
#include "output/progress.h"

#include <errno.h>
#include <fsimg/advice.h>
#include <fsimg/disk.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct volume_list {
	char **prefixes;
	size_t count, partition_count;
	bool has_start;
};

static const char *prefix = "";

bool
wants_all_volumes(const struct invocation *inv)
{
	return given(inv, &partition_option) &&
	    strcmp(option_text(inv, &partition_option), "all") == 0;
}

const char *
volume_prefix(void)
{
	return prefix;
}

char *
prefixed_path(const char *path)
{
	if (*prefix == '\0')
		return xstrdup(path);
	return xformat(
	    "%s%s%s", prefix, *path == '/' ? "" : ": ", strcmp(path, "/") == 0 ? "" : path);
}

const char *
unprefixed_path(const char *path)
{
	size_t length = strlen(prefix);

	if (length == 0 || strncmp(path, prefix, length) != 0)
		return path;
	return path[length] == '\0' ? "/" : path[length] == '/' ? path + length : path;
}

static void
add_volume(struct volume_list *list, const char *name)
{
	list->prefixes = xgrow(list->prefixes, list->count, sizeof(*list->prefixes));
	list->prefixes[list->count++] = xformat("/%s", name);
}

/* One that has lost its superblock must not be passed over in silence. */
static bool
consider(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	struct volume_list *list = context;

	(void)err;
	list->partition_count++;
	list->has_start |= partition->offset_bytes == 0;
	if (partition->has_volume || (partition->expects_volume && *partition->content == '\0'))
		add_volume(list, partition->name);
	return true;
}

bool
has_volume_at_start(const struct image *image)
{
	struct fsimg_open_options options = image->options;
	struct fsimg_error err;

	options.partition = NULL;
	options.has_offset = false;
	options.listener.note = NULL;
	options.state = FSIMG_CHECKPOINT;

	struct fsimg_volume *volume = fsimg_open(image->path, &options, &err);
	bool is_there = volume != NULL ? fsimg_info(volume)->offset_bytes == 0
				       : fsimg_error_advice(&err).code == FSIMG_ADVISE_CHOOSE_START;

	fsimg_close(volume);
	return is_there;
}

static enum status
list_volumes(const struct invocation *inv, struct volume_list *list)
{
	struct image image;
	struct fsimg_error err;
	enum status status = image_prepare(&image, inv);

	if (status == STATUS_OK &&
	    !fsimg_partitions(image.path, &image.options, consider, list, &err))
		status = image_failure(&image, &err);
	if (status <= STATUS_DAMAGED && list->count > 0 && !list->has_start &&
	    has_volume_at_start(&image))
		add_volume(list, START_NAME);
	return image_close(&image, status);
}

/* With NULL for the name, the volume is chosen as usual. */
static enum status
visit_one(const struct invocation *inv, const char *name, volume_visitor *visit, void *context)
{
	struct invocation one = *inv;

	one.options = xcalloc(inv->option_count, sizeof(*one.options));
	one.option_count = 0;
	for (size_t i = 0; i < inv->option_count; i++) {
		if (inv->options[i].spec != &partition_option)
			one.options[one.option_count++] = inv->options[i];
	}
	if (name != NULL)
		one.options[one.option_count++] = (struct given_option){
		    strcmp(name, START_NAME) == 0 ? &offset_option : &partition_option, name, 0};

	enum status status = visit(&one, context);

	free(one.options);
	return status;
}

enum status
for_each_volume(const struct invocation *inv, volume_visitor *visit, void *context)
{
	struct volume_list list = {0};
	enum status worst = list_volumes(inv, &list);

	if (worst <= STATUS_DAMAGED && list.count == 0) {
		enum status status = visit_one(inv, NULL, visit, context);

		return status > worst ? status : worst;
	}
	for (size_t i = 0; i < list.count; i++) {
		prefix = list.prefixes[i];

		enum status status =
		    worst < STATUS_USAGE ? visit_one(inv, prefix + 1, visit, context) : worst;

		worst = status > worst ? status : worst;
		prefix = "";
		free(list.prefixes[i]);
	}
	free(list.prefixes);
	return worst;
}

static enum status
extract_one(const struct invocation *one, void *unused)
{
	char *top = one->args[1];

	(void)unused;
	if (mkdir(top, 0777) != 0 && errno != EEXIST) {
		say("cannot make %s: %s", top, strerror(errno));
		return STATUS_FAILED;
	}

	struct invocation within = *one;
	char *folder = xformat("%s%s", top, prefix);

	within.args = memcpy(xcalloc(one->arg_count + 1, sizeof(char *)), one->args,
	    one->arg_count * sizeof(char *));
	within.args[1] = folder;

	enum status status = one->command->run(&within);

	free(within.args);
	free(folder);
	return status;
}

static enum status
print_one(const struct invocation *one, void *has_printed)
{
	progress_clear();
	if (*prefix != '\0')
		printf("%spartition %s:\n", *(bool *)has_printed ? "\n" : "", prefix + 1);
	fflush(stdout);
	*(bool *)has_printed = true;
	return one->command->run(one);
}

static enum status
report_one(const struct invocation *one, void *table)
{
	const struct fsimg_report *report = lazy_table_rows(table);

	fsimg_report_begin(report, FSIMG_RECORD, "volume");
	fsimg_report_text(report, "partition", prefix + (*prefix != '\0'));
	nest_json_in(((struct lazy_table *)table)->output);

	enum status status = one->command->run(one);

	nest_json_in(NULL);
	fsimg_report_number(report, "status", FSIMG_UNSIGNED, status);
	fsimg_report_end(report);
	return status;
}

/* export has one output for them all, and so goes through them by itself. */
enum status
run_on_volumes(const struct invocation *inv)
{
	const struct command *command = inv->command;

	if (!wants_all_volumes(inv) || command == &export_command)
		return command->run(inv);
	if (command == &extract_command)
		return for_each_volume(inv, extract_one, NULL);
	if (command != &ls_command && command != &verify_command && command != &fsck_command)
		return usage_error(
		    command, "--partition all is for ls, export, extract, verify and fsck -n");
	if (!given(inv, &json_option))
		return for_each_volume(inv, print_one, &(bool){false});

	struct lazy_table table = {inv, "volumes", NULL};
	enum status status = for_each_volume(inv, report_one, &table);

	lazy_table_close(&table, false);
	return status;
}
