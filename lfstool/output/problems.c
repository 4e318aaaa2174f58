#include "output/problems.h"

#include "cli/losses.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void
print_escaped(const char *text)
{
	char *escaped = escape(text, strlen(text));

	fputs(escaped, stdout);
	free(escaped);
}

static void
print_file(uint64_t ino, const char *path)
{
	if (path != NULL)
		print_escaped(path);
	if (ino != 0)
		printf(path != NULL ? " (inode %" PRIu64 ")" : "inode %" PRIu64, ino);
}

static void
print_problem(const struct problems *problems, const struct fsimg_problem *problem)
{
	static const char *const colours[] = {
	    [FSIMG_NOTE] = "\033[36m", [FSIMG_UNCLEAN] = "\033[33m", [FSIMG_DAMAGE] = "\033[1;31m"};
	const struct fsimg_problem_kind *kind = problem->kind;
	const char *repair = problem->action != NULL ? problem->action : kind->remedy;

	progress_clear();
	printf("%s%s:%s ", problems->colour ? colours[kind->severity] : "",
	    fsimg_severity_name(kind->severity), problems->colour ? "\033[m" : "");
	print_file(problem->ino, problem->path);
	fputs(problem->ino != 0 || problem->path != NULL ? ": " : "", stdout);
	print_escaped(problem->message);
	printf(" [%s]\n", kind->id);
	if (problem->other_path != NULL) {
		fputs("    other file: ", stdout);
		print_file(problem->other_ino, problem->other_path);
		putchar('\n');
	}
	if (problem->lost && problem->length == 0)
		printf(
		    "    lost or suspect: %s\n", problem->ino != 0 ? "the whole file" : "any file");
	else if (problem->lost)
		printf("    lost or suspect: bytes %" PRIu64 "-%" PRIu64 "\n", problem->offset,
		    problem->offset + problem->length - 1);
	if (repair != NULL)
		printf("    repair: %s\n", repair);
}

static void
report_number_unless_0(const struct fsimg_report *report, const char *name, uint64_t number)
{
	if (number != 0)
		fsimg_report_number(report, name, FSIMG_UNSIGNED, number);
}

static void
report_text_if_any(const struct fsimg_report *report, const char *name, const char *text)
{
	if (text != NULL)
		fsimg_report_text(report, name, text);
}

static void
report_problem(const struct fsimg_report *report, const struct fsimg_problem *problem)
{
	fsimg_report_begin(report, FSIMG_RECORD, "problem");
	fsimg_report_text(report, "id", problem->kind->id);
	fsimg_report_text(report, "severity", fsimg_severity_name(problem->kind->severity));
	fsimg_report_text(report, "message", problem->message);
	report_number_unless_0(report, "inode", problem->ino);
	report_text_if_any(report, "path", problem->path);
	report_number_unless_0(report, "other_inode", problem->other_ino);
	report_text_if_any(report, "other_path", problem->other_path);
	fsimg_report_number(report, "lost", FSIMG_BOOL, problem->lost);
	if (problem->lost && problem->length > 0) {
		fsimg_report_number(report, "offset", FSIMG_UNSIGNED, problem->offset);
		fsimg_report_number(report, "length", FSIMG_UNSIGNED, problem->length);
	}
	report_text_if_any(
	    report, "repair", problem->action != NULL ? problem->action : problem->kind->remedy);
	fsimg_report_end(report);
}

void
problems_add(struct problems *problems, const struct fsimg_problem *problem)
{
	const struct fsimg_problem_kind *kind = problem->kind;

	losses_record_problem(problems->image_path, problem);
	problems->counts[kind->severity]++;
	problems->lossy += problem->lost;
	problems->unfixable += kind->severity != FSIMG_NOTE && kind->remedy == NULL;
	if (problems->json != NULL)
		report_problem(&problems->json->report, problem);
	else if (!problems->quiet || kind->severity != FSIMG_NOTE || problem->lost)
		print_problem(problems, problem);
}

static void
on_found(void *context, const struct fsimg_problem *problem)
{
	problems_add(context, problem);
}

static void
on_counted(void *context, const struct fsimg_census *census)
{
	struct problems *problems = context;

	problems->has_census = true;
	problems->census = *census;
}

void
problems_open(struct problems *problems, const struct invocation *inv)
{
	*problems = (struct problems){
	    .options = {.size = sizeof(problems->options),
		.context = problems,
		.found = on_found,
		.counted = on_counted},
	    .json = given(inv, &json_option) ? json_output_open() : NULL,
	    .image_path = inv->args[0],
	    .colour = wants_colour(STDOUT_FILENO),
	};
	if (problems->json != NULL)
		fsimg_report_begin(&problems->json->report, FSIMG_LIST, "problems");
}

uint64_t
problems_faults(const struct problems *problems)
{
	return problems->counts[FSIMG_UNCLEAN] + problems->counts[FSIMG_DAMAGE];
}

const char *
problems_state(const struct problems *problems)
{
	if (problems->counts[FSIMG_DAMAGE] > 0)
		return "damaged";
	return problems->counts[FSIMG_UNCLEAN] > 0 ? "unclean" : "clean";
}

static void
report_totals(const struct problems *problems, const char *outcome)
{
	const struct fsimg_report *report = &problems->json->report;

	fsimg_report_end(report);
	fsimg_report_text(report, "outcome", outcome);
	if (problems->has_census) {
		fsimg_report_number(report, "inodes", FSIMG_UNSIGNED, problems->census.inodes);
		fsimg_report_number(
		    report, "directories", FSIMG_UNSIGNED, problems->census.directories);
		fsimg_report_number(report, "used", FSIMG_BYTES, problems->census.used_bytes);
	}
}

static void
print_totals(const struct problems *problems, const char *image_path, const char *outcome)
{
	uint64_t faults = problems_faults(problems);

	progress_clear();
	print_escaped(image_path);
	printf(": %s", outcome);
	if (faults > 0)
		printf(": %" PRIu64 " problem%s", faults, faults == 1 ? "" : "s");
	if (problems->lossy > 0)
		printf(", %" PRIu64 " with lost or suspect content", problems->lossy);
	if (problems->has_census)
		printf("; %" PRIu64 " inode%s, %s in use", problems->census.inodes,
		    problems->census.inodes == 1 ? "" : "s",
		    format_size(problems->census.used_bytes).text);
	putchar('\n');
	fflush(stdout);
}

void
problems_sum_up(struct problems *problems, const char *image_path, const char *outcome)
{
	if (problems->json != NULL)
		report_totals(problems, outcome);
	else if (!problems->quiet || problems_faults(problems) > 0)
		print_totals(problems, image_path, outcome);
}

void
problems_close(struct problems *problems)
{
	if (problems->json != NULL)
		output_close(problems->json);
}
