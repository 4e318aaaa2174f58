/* Problems: what a check of the volume finds, each leading to its object. */
#include "browse/browser.h"
#include "browse/notes.h"
#include "browse/survey.h"
#include "cli/losses.h"
#include "cli/xalloc.h"

#include <fsimg/check.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_LISTED = 100000, DETAIL_ROWS = 6, SEVERITY_COLUMNS = 10 };

struct finding {
	const struct fsimg_problem_kind *kind;
	char *text; /* the path or the inode, if there is one, and the message */
	char *path;
	uint64_t ino;
	bool has_region;
	uint64_t region;
};

static struct {
	struct survey survey;
	struct finding *findings;
	struct list list;
	size_t counts[FSIMG_DAMAGE + 1];
} problems;

static char *
describe(const struct fsimg_problem *problem)
{
	if (problem->path != NULL)
		return xformat("%s: %s", problem->path, problem->message);
	if (problem->ino != 0)
		return xformat("inode %" PRIu64 ": %s", problem->ino, problem->message);
	return xstrdup(problem->message);
}

/* The cursor starts on the first of the worst. */
static void
add_finding(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	problems.counts[problem->kind->severity]++;
	losses_record_problem(browser.image->path, problem);
	if (problem->lost && problem->path != NULL)
		files_mark_damaged(problem->path);
	if (problems.list.count == MAX_LISTED)
		return;
	problems.findings =
	    xgrow(problems.findings, problems.list.count, sizeof(*problems.findings));
	problems.findings[problems.list.count++] = (struct finding){.kind = problem->kind,
	    .text = describe(problem),
	    .path = problem->path == NULL ? NULL : xstrdup(problem->path),
	    .ino = problem->ino,
	    .has_region = problem->has_region,
	    .region = problem->region};
	if (problem->kind->severity > problems.findings[problems.list.cursor].kind->severity)
		problems.list.cursor = problems.list.count - 1;
}

static void
forget(void)
{
	for (size_t i = 0; i < problems.list.count; i++) {
		free(problems.findings[i].text);
		free(problems.findings[i].path);
	}
	free(problems.findings);
	memset(&problems, 0, sizeof(problems));
}

static void
enter(void)
{
	survey_want(&problems.survey, forget);
}

static bool
work(void)
{
	const struct fsimg_check_options options = {
	    .size = sizeof(options), .found = add_finding, .read_data = true};

	if (!survey_begin(&problems.survey))
		return false;
	problems.survey.is_done = fsimg_check(browser.disk.volume, &options, &problems.survey.why);
	if (!problems.survey.is_done)
		tell_failure(&problems.survey.why);
	if (problems.counts[FSIMG_DAMAGE] > 0 && browser.status < STATUS_DAMAGED)
		browser.status = STATUS_DAMAGED;
	return true;
}

static void
draw_row(size_t index)
{
	static const enum ink inks[] = {
	    [FSIMG_NOTE] = INK_FAINT, [FSIMG_UNCLEAN] = INK_WARNING, [FSIMG_DAMAGE] = INK_BAD};
	const struct finding *finding = &problems.findings[index];

	put_format(
	    inks[finding->kind->severity], " %s", fsimg_severity_name(finding->kind->severity));
	skip_to(SEVERITY_COLUMNS);
	put_name(INK_PLAIN, finding->text);
}

static void
draw_finding(struct area area, const struct finding *finding)
{
	char *remedy =
	    xformat("Repair: %s", finding->kind->remedy != NULL ? finding->kind->remedy : "none");

	draw_rule(cut_top(&area, 1), finding->kind->id);
	area = cut_right(&area, area.columns - 1);
	cut_top(&area, put_paragraph(area, INK_PLAIN, finding->text));
	cut_top(&area, put_paragraph(area, INK_FAINT, finding->kind->meaning));
	put_paragraph(area, INK_FAINT, remedy);
	free(remedy);
}

static void
draw(struct area area)
{
	if (problems.list.count == 0) {
		draw_notice(area, "Problems",
		    survey_notice(
			&problems.survey, "Checking the volume...", "No problems found."));
		return;
	}

	char *title = xformat("Damage: %zu, unclean: %zu, notes: %zu%s%s",
	    problems.counts[FSIMG_DAMAGE], problems.counts[FSIMG_UNCLEAN],
	    problems.counts[FSIMG_NOTE], problems.survey.is_done ? "" : " (the check did not end)",
	    problems.list.count == MAX_LISTED ? " (not all are listed)" : "");

	draw_rule(cut_top(&area, 1), title);
	draw_finding(cut_bottom(&area, area.rows > 2 * DETAIL_ROWS ? DETAIL_ROWS : 0),
	    &problems.findings[problems.list.cursor]);
	list_draw(&problems.list, area, draw_row);
	free(title);
}

static void
go_to(const struct finding *finding, bool by_path)
{
	if (by_path && finding->path != NULL)
		files_show(finding->path);
	else if (finding->ino != 0)
		structures_show(&browser.disk, FSIMG_DUMP_INODE, finding->ino);
	else if (finding->has_region)
		structures_show(&browser.disk, FSIMG_DUMP_REGION, finding->region);
	else
		structures_show(&browser.disk, FSIMG_DUMP_SUPER, 0);
}

static void
press(int key)
{
	if (problems.list.count > 0 && (key == ENTER || key == RIGHT || key == 'i'))
		go_to(&problems.findings[problems.list.cursor], key != 'i');
	else
		list_move(&problems.list, key);
}

static const char *
row_text(size_t index)
{
	return problems.findings[index].text;
}

static bool
find(const char *wanted)
{
	return list_find(&problems.list, wanted, row_text);
}

static const char *
hints(void)
{
	return problems.list.count > 0 ? "Enter:go i:inode /:find" : "";
}

const struct view problems_view = {.name = "Problems",
    .enter = enter,
    .draw = draw,
    .press = press,
    .hints = hints,
    .work = work,
    .find = find,
    .close = forget};
