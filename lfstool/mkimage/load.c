#include "mkimage/load.h"

#include "cli/source.h"
#include "cli/xalloc.h"
#include "mkimage/inherit.h"
#include "output/advice.h"

#include <fsimg/load.h>
#include <string.h>
#include <sys/stat.h>

static bool
is_listed(void *listed, const char *path)
{
	return *path == '\0' || table_find(listed, 0, path) != NULL;
}

static struct fsimg_source_options
completed(struct fsimg_source_options options, const struct request *request)
{
	options.excludes = request->sources.excludes;
	options.output = request->image;
	options.big_endian = request->build.big_endian;
	options.strict = request->build.strict;
	return options;
}

static struct fsimg_source *
open_source(struct loading *loading, size_t index, struct fsimg_error *err)
{
	const struct named_source *source = &loading->request->sources.items[index];
	struct fsimg_source_options options = completed(source->options, loading->request);

	options.mtree_content = true;
	options.opening = &source->opening;
	options.wants = source->only_listed ? is_listed : NULL;
	options.wants_context = &loading->listed;
	return source_open(loading->blamed = source->path, options, err);
}

static struct fsimg_source *
open_spec(struct loading *loading, size_t index, struct fsimg_error *err)
{
	return source_open(loading->blamed = loading->request->sources.specs[index],
	    completed((struct fsimg_source_options){.only_mtree = true}, loading->request), err);
}

/* With no table, there is only the syntax to check. */
static bool
list_entry(void *listed, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	char *path = xstrdup(entry->file.path);
	bool ok = true;

	while (ok && listed != NULL && !is_listed(listed, path)) {
		char *slash = strrchr(path, '/');

		ok = table_enter(listed, 0, path, 1, err) != NULL;
		*(slash != NULL ? slash : path) = '\0';
	}
	free(path);
	return ok;
}

static bool
preview_specs(struct loading *loading, struct fsimg_error *err)
{
	const struct sources *sources = &loading->request->sources;
	struct fsimg_source_sink sink = {.entry = list_entry};
	bool ok = true;

	for (size_t i = 0; i < sources->count; i++) {
		if (sources->items[i].only_listed)
			sink.context = &loading->listed;
	}
	for (size_t i = 0; ok && i < sources->spec_count; i++) {
		if (is_pipe(sources->specs[i]))
			continue;

		struct fsimg_source *spec = open_spec(loading, i, err);

		ok = spec != NULL && fsimg_source_read(spec, &sink, err);
		fsimg_source_close(spec);
	}
	return ok;
}

static bool
is_rebuilt(const struct loading *loading)
{
	const struct sources *sources = &loading->request->sources;

	return sources->inherits && loading->first != NULL &&
	    fsimg_source_volume(loading->first) != NULL && sources->items[0].options.into == NULL &&
	    sources->items[0].options.strip == 0;
}

static bool
is_apart(struct loading *loading, const char *path, struct fsimg_error *err)
{
	struct stat input, image;

	if (stat(path, &input) != 0 || stat(loading->request->image, &image) != 0 ||
	    input.st_dev != image.st_dev || input.st_ino != image.st_ino)
		return true;
	loading->blamed = path;
	return fail(err, FSIMG_INVALID, "it is an input; give the new image another name");
}

static bool
check_inputs(struct loading *loading, struct fsimg_error *err)
{
	const struct sources *sources = &loading->request->sources;
	bool ok = true;

	for (size_t i = 0; ok && i < sources->count; i++)
		ok = is_apart(loading, sources->items[i].path, err);
	for (size_t i = 0; ok && i < sources->spec_count; i++)
		ok = is_apart(loading, sources->specs[i], err);
	return ok;
}

/* Only the first stays open, since a decompressor can hold much memory; so pipes must wait. */
bool
loading_prepare(struct loading *loading, struct fsimg_error *err)
{
	const struct sources *sources = &loading->request->sources;

	if (!check_inputs(loading, err) || !preview_specs(loading, err))
		return false;
	for (size_t i = sources->count; i-- > 0;) {
		if (i > 0 && is_pipe(sources->items[i].path))
			continue;
		fsimg_source_close(loading->first);
		if ((loading->first = open_source(loading, i, err)) == NULL)
			return false;
	}
	return !is_rebuilt(loading) ||
	    inherit(&loading->request->build, fsimg_source_volume(loading->first), loading->blamed,
		err);
}

static void
on_note(void *context, const char *text)
{
	const struct loading *loading = context;

	say_note((void *)source_name(loading->blamed), text);
}

bool
loading_run(struct loading *loading, struct fsimg_builder *builder, struct fsimg_error *err)
{
	const struct request *request = loading->request;
	const struct sources *sources = &request->sources;
	struct fsimg_load_options options = {.size = sizeof(options),
	    .listener = {.context = loading, .note = on_note},
	    .strict = request->build.strict,
	    .spec_count = sources->spec_count,
	    .accounts_folder = sources->accounts_folder,
	    .has_time = sources->sets_times,
	    .time = request->build.time};
	struct fsimg_loader *loader = fsimg_loader_open(builder, &options, err);
	bool ok = loader != NULL;

	for (size_t i = 0; ok && i < sources->count; i++) {
		struct fsimg_source *source =
		    i == 0 ? loading->first : open_source(loading, i, err);

		loading->first = NULL;
		ok = source != NULL && fsimg_load_source(loader, source, err);
		fsimg_source_close(source);
	}
	for (size_t i = 0; ok && i < sources->spec_count; i++) {
		struct fsimg_source *spec = open_spec(loading, i, err);

		ok = spec != NULL && fsimg_load_spec(loader, spec, err);
		fsimg_source_close(spec);
	}
	if (loader == NULL || fsimg_loader_blames_image(loader))
		loading->blamed = request->image;
	fsimg_loader_close(loader);
	return ok;
}

void
loading_free(struct loading *loading)
{
	fsimg_source_close(loading->first);
	table_free(&loading->listed, NULL);
}
