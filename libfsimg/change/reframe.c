#include "change/reframe.h"

/*
 * A backup GPT goes first, so that one copy is whole at any time. Then a table grows before those
 * that it encloses, which lie behind it, and shrinks after them.
 */
static bool
plan_tables(const struct reframe *reframe, step_list *steps, struct fsimg_error *err)
{
	range_list ranges = {0};
	bool ok = overlay_ranges(reframe->tables, &ranges, err);
	struct fsimg_range *order = ok ? allocate(ranges.count + 1, sizeof(*order), err) : NULL;
	size_t ahead = 0, count = 0;

	while (ahead < ranges.count && ranges.items[ahead].offset < reframe->end)
		ahead++;
	for (size_t i = ahead; order != NULL && i < ranges.count; i++)
		order[count++] = ranges.items[i];
	for (size_t i = 0; order != NULL && i < ahead; i++)
		order[count++] = ranges.items[reframe->grows ? i : ahead - 1 - i];
	ok = order != NULL && transaction_plan(reframe->tables, order, count, steps, err);
	free(order);
	free(ranges.items);
	return ok;
}

bool
reframe_plan_before(struct reframe *reframe, step_list *steps, struct fsimg_error *err)
{
	struct device *tables = reframe->tables;

	return transaction_plan_size(
		   tables->below, tables->size_bytes, &reframe->sizes, steps, err) &&
	    (!reframe->grows || plan_tables(reframe, steps, err));
}

bool
reframe_plan_after(
    const struct reframe *reframe, bool saves_cut, step_list *steps, struct fsimg_error *err)
{
	struct device *tables = reframe->tables;

	return reframe->grows ||
	    (plan_tables(reframe, steps, err) &&
		(!saves_cut ||
		    transaction_plan_cut(tables->below, tables->size_bytes, steps, err)));
}
