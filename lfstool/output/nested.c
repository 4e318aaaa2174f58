#include "output/nested.h"

#include "cli/xalloc.h"

struct nested {
	struct output output;
	const struct fsimg_report *outer;
	size_t depth;
};

static struct output *enclosing;

void
nest_json_in(struct output *outer)
{
	enclosing = outer;
}

static void
nested_begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct nested *nested = context;

	nested->depth++;
	fsimg_report_begin(nested->outer, shape, name);
}

static void
nested_value(void *context, const struct fsimg_value *value)
{
	const struct fsimg_report *outer = ((struct nested *)context)->outer;

	outer->value(outer->context, value);
}

static void
nested_end(void *context)
{
	struct nested *nested = context;

	nested->depth--;
	fsimg_report_end(nested->outer);
}

static void
nested_finish(struct output *output)
{
	while (((struct nested *)output)->depth > 0)
		nested_end(output);
}

struct output *
nested_output_open(void)
{
	if (enclosing == NULL)
		return NULL;

	struct nested *nested = xcalloc(1, sizeof(*nested));

	nested->output =
	    (struct output){{nested, nested_begin, nested_value, nested_end}, nested_finish};
	nested->outer = &enclosing->report;
	return &nested->output;
}
