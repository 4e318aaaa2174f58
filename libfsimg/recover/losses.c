#include "recover/losses.h"

#include "check/passes.h"
#include "ufs/content.h"

static void
pass_latest(struct loss_report *report)
{
	report->loss.path = report->path != NULL ? report->path : "/";
	if (report->kind != NULL && !pass_loss(report->losses, report->loss, &report->why) &&
	    report->failure.code == FSIMG_OK)
		report->failure = report->why;
	free(report->path);
	report->path = NULL;
	report->kind = NULL;
}

static bool
continues_latest(const struct loss_report *report, const struct fsimg_problem *problem)
{
	const struct fsimg_loss *loss = &report->loss;

	return problem->kind == report->kind && problem->ino == loss->ino &&
	    problem->other_ino == 0 && loss->length > 0 && problem->length > 0 &&
	    problem->offset == loss->offset + loss->length;
}

/* Whether the bytes are there, though they may be wrong. */
static bool
is_kept(const struct fsimg_problem *problem)
{
	const struct problem *row = problem_of(problem->kind);

	if (row == SHARED(REPAIR_CHANGES_FILE) || row == SHARED(BLOCK_SHARED) ||
	    row == SHARED(INODE_SIZE))
		return true;
	for (size_t i = 0; i < shared_problems.count; i++) {
		if (row == SHARED(i))
			return false;
	}
	return problem->length > 0 || row->fix == NULL;
}

static void
pass_finding(void *context, const struct fsimg_problem *problem)
{
	struct loss_report *report = context;

	report->faults += problem->kind->severity != FSIMG_NOTE;
	if (!problem->lost)
		return;
	if (continues_latest(report, problem)) {
		report->loss.length += problem->length;
		return;
	}
	pass_latest(report);
	report->kind = problem->kind;
	report->loss = (struct fsimg_loss){.ino = problem->ino,
	    .offset = problem->offset,
	    .length = problem->length,
	    .suspect = is_kept(problem)};
	error_set(&report->why, FSIMG_DAMAGED, "%s", problem->message);
	if (problem->other_path != NULL)
		error_append(&report->why, " (%s)", problem->other_path);
	if (problem->path != NULL)
		report->path = copy_text(problem->path, strlen(problem->path), &report->failure);
	else if (problem->ino != 0)
		error_prefix(&report->why, "inode %" PRIu64, problem->ino);
}

struct fsimg_check_options
report_losses(struct loss_report *report)
{
	return (struct fsimg_check_options){
	    .size = sizeof(struct fsimg_check_options), .context = report, .found = pass_finding};
}

bool
loss_report_close(struct loss_report *report, struct fsimg_error *err)
{
	pass_latest(report);
	if (report->failure.code != FSIMG_OK)
		*err = report->failure;
	return report->failure.code == FSIMG_OK;
}
