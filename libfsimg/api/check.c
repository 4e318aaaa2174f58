#include "api/check.h"

#include "io/device/rescue_map.h"

const struct fsimg_problem_kind *
fsimg_problem_kind(size_t index)
{
	const struct problem_table *table = &shared_problems;

	for (const struct format *const *kind = formats; index >= table->count; kind++) {
		if (*kind == NULL)
			return NULL;
		index -= table->count;
		table = &(*kind)->check->problems;
	}
	return &table->rows[index].kind;
}

const char *
fsimg_severity_name(enum fsimg_severity severity)
{
	static const char *const names[] = {
	    [FSIMG_NOTE] = "note", [FSIMG_UNCLEAN] = "unclean", [FSIMG_DAMAGE] = "damage"};

	return (size_t)severity < COUNT_OF(names) ? names[severity] : "unknown";
}

bool
check_handle(
    struct check *check, struct fsimg_volume *handle, bool read_data, struct fsimg_error *err)
{
	if (!check_run(check, handle->vol, handle->vol->kind->check, read_data, err))
		return false;
	if (!read_data)
		check_unread(check, rescue_map_ranges(handle->dev), handle->info.offset_bytes);
	*err = check->failure;
	return err->code == FSIMG_OK;
}

bool
check_deliver(
    struct check *check, const struct fsimg_check_options *options, struct fsimg_error *err)
{
	for (size_t i = 0; i < check->findings.count; i++) {
		struct finding finding = check->findings.items[i];
		bool ok = finding_locate(check, &finding, err);

		if (ok)
			finding_deliver(&finding, options);
		free(finding.path);
		free(finding.other_path);
		if (!ok)
			return false;
	}
	if (!check->stopped && options->counted != NULL)
		options->counted(options->context, &check->census);
	return true;
}

bool
fsimg_check(
    struct fsimg_volume *volume, const struct fsimg_check_options *given, struct fsimg_error *err)
{

	struct fsimg_check_options options;
	struct check check;

	if (!copy_options(&options, sizeof(options), given, err))
		return false;
	if (volume->vol->replayed || volume->vol->stage.files.count > 0)
		return fail(err, FSIMG_INVALID, "only the checkpoint on the disk can be checked");

	bool ok = check_handle(&check, volume, options.read_data, err);
	struct fsimg_error ignored;

	/* A check that has met a limit still tells what it found on the way. */
	check.stopped |= !ok;
	if (ok)
		ok = check_deliver(&check, &options, err);
	else if (err->code == FSIMG_DAMAGED)
		check_deliver(&check, &options, &ignored);
	check_release(&check);
	return ok;
}
