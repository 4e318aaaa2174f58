#include "check/plan.h"

#include "base/hash.h"
#include "check/fixes.h"

#define MAX_ROUNDS 64
#define MAX_REPEATS 2

static uint64_t
mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * GOLDEN_RATIO;
	return hash ^ hash >> 29;
}

static uint64_t
key_of(const struct finding *finding)
{
	return mix(mix(mix(mix(0, (uintptr_t)finding->problem), finding->ino), finding->other_ino),
	    finding->where);
}

static bool
is_note(const struct finding *finding)
{
	return finding->problem->kind.severity == FSIMG_NOTE;
}

/* A reader names the bad blocks of a file by itself, and has no use for the accounts. */
static bool
hinders_reading(const struct check *check, const struct finding *finding)
{
	const struct problem *problem = finding->problem;
	const struct check_node *node = check_node(check, finding->ino);

	if (problem->fix == fix_bad_pointers || problem->fix == fix_unreadable_blocks)
		return node != NULL && node->type == FSIMG_DIRECTORY;
	return problem->fix != NULL && problem->fix != fix_clean_flag &&
	    problem->fix != fix_orphan && problem->fix != fix_block_count &&
	    problem->fix != fix_shared_blocks && problem->fix != fix_attributes;
}

static bool
needs_fix(const struct plan *plan, const struct check *check, const struct finding *finding)
{
	if (!plan->is_in_memory)
		return !is_note(finding);
	return hinders_reading(check, finding) &&
	    map_find(&plan->given_up, key_of(finding)) == NULL;
}

static bool
is_due(const struct plan *plan, const struct check *check, const struct finding *finding,
    enum phase phase)
{
	return finding->problem->phase == phase && needs_fix(plan, check, finding);
}

static bool
earliest_phase(const struct plan *plan, const struct check *check, enum phase *phase)
{
	bool found = false;

	for (size_t i = 0; i < check->findings.count; i++) {
		const struct finding *finding = &check->findings.items[i];

		if (needs_fix(plan, check, finding) &&
		    (!found || finding->problem->phase < *phase)) {
			*phase = finding->problem->phase;
			found = true;
		}
	}
	return found;
}

static bool
is_recorded(const struct plan *plan, const struct finding *finding)
{
	return map_find(&plan->positions, key_of(finding)) != NULL;
}

/* NULL if the plan does not have it. */
static struct finding *
recorded(const struct plan *plan, const struct finding *finding)
{
	const struct map_entry *position = map_find(&plan->positions, key_of(finding));

	return position == NULL ? NULL : &plan->findings.items[position->number - 1];
}

static bool
is_side_effect(const struct plan *plan, const struct finding *finding)
{
	enum phase phase = finding->problem->phase;

	return plan->has_moved_files && (phase == PHASE_ACCOUNTS || phase == PHASE_LAST) &&
	    !finding->lost && !is_recorded(plan, finding);
}

/* Paths are taken before any fix, while the check's tables still hold. */
static bool
record(
    struct plan *plan, struct check *check, const struct finding *finding, struct fsimg_error *err)
{
	if (is_recorded(plan, finding) || is_side_effect(plan, finding))
		return true;
	if (!vector_push(&plan->findings, *finding, err))
		return false;

	struct finding *copy = &plan->findings.items[plan->findings.count - 1];

	copy->message = copy_text(finding->message, strlen(finding->message), err);
	if (copy->message == NULL || !finding_locate(check, copy, err))
		return false;

	struct map_entry *position = map_add(&plan->positions, key_of(finding), err);

	if (position != NULL)
		position->number = plan->findings.count;
	return position != NULL;
}

static bool
may_fix(const struct plan *plan, const struct finding *finding, struct fsimg_error *err)
{
	const struct problem *problem = finding->problem;

	if (problem->fix == NULL)
		return fail(err, FSIMG_DAMAGED, "%s cannot be repaired", problem->kind.id);
	if (problem->kind.severity > plan->gravest && !is_side_effect(plan, finding))
		return fail(err, FSIMG_DAMAGED, "%s is more than a crash leaves", problem->kind.id);
	if (plan->rounds == MAX_ROUNDS || (plan->repeats == MAX_REPEATS && !plan->is_in_memory))
		return fail(err, FSIMG_DAMAGED, "%s does not yield to repair: %s", problem->kind.id,
		    finding->message);
	return true;
}

static bool
prepare(struct plan *plan, struct check *check, enum phase phase, struct fsimg_error *err)
{
	uint64_t signature = 0;

	for (size_t i = 0; i < check->findings.count; i++) {
		const struct finding *finding = &check->findings.items[i];

		if (is_due(plan, check, finding, phase) && !may_fix(plan, finding, err))
			return false;
		if ((plan->rounds == 0 || is_due(plan, check, finding, phase)) &&
		    !record(plan, check, finding, err))
			return false;
		signature = mix(signature, key_of(finding));
	}
	plan->repeats = signature == plan->signature ? plan->repeats + 1 : 0;
	plan->signature = signature;
	return true;
}

/* One file that is beyond help must not cost a reader the others. */
static bool
give_up(struct plan *plan, const struct finding *finding, struct fsimg_error *err)
{
	struct finding *kept = recorded(plan, finding);

	if (kept != NULL) {
		kept->lost = true;
		kept->action = "none";
	}
	return map_add(&plan->given_up, key_of(finding), err) != NULL;
}

static bool
apply(struct plan *plan, struct check *check, struct finding *finding, struct fsimg_error *err)
{
	const struct problem *problem = finding->problem;
	struct finding *kept = recorded(plan, finding);

	if (plan->is_in_memory && plan->repeats >= MAX_REPEATS)
		return give_up(plan, finding, err);

	bool is_fixed = problem->fix(check, finding, err);

	if (!is_fixed && plan->is_in_memory && err->code != FSIMG_NO_MEMORY)
		return give_up(plan, finding, err);
	if (!is_fixed)
		return finding->ino == 0
		    ? fail_within(err, "%s", problem->kind.id)
		    : fail_within(err, "%s of inode %" PRIu64, problem->kind.id, finding->ino);
	if (kept != NULL) {
		kept->lost = finding->lost;
		kept->action = finding->action != NULL ? finding->action : problem->kind.remedy;
	}

	/* An indirect block may be shared in its turn, so none is written until all are staged. */
	bool must_wait = plan->is_in_memory || problem->phase < PHASE_SHARING ||
	    (problem->phase == PHASE_SHARING && lbn_is_indirect((int64_t)finding->where));

	return must_wait || stage_relieve(check->vol, err);
}

static bool
fix_phase(struct plan *plan, struct check *check, enum phase phase, struct fsimg_error *err)
{
	const struct check_ops *ops = check->ops;
	bool stands_alone = plan->is_in_memory || phase <= PHASE_REPLAY;

	if (!stands_alone && !ops->begin_repair(check, err))
		return false;
	for (size_t i = 0; i < check->findings.count; i++) {
		if (is_due(plan, check, &check->findings.items[i], phase) &&
		    !apply(plan, check, &check->findings.items[i], err))
			return false;
	}
	if (stands_alone)
		return true;
	plan->has_moved_files = true;
	return ops->end_repair != NULL ? ops->end_repair(check, err)
				       : stage_checkpoint(check->vol, err);
}

static bool
take_losses(struct plan *plan, struct check *check, struct fsimg_error *err)
{
	*err = check->failure;
	if (err->code != FSIMG_OK || !vector_reserve(&plan->findings, check->losses.count, err))
		return false;
	for (size_t i = 0; i < check->losses.count; i++)
		plan->findings.items[plan->findings.count++] = check->losses.items[i];
	check->losses.count = 0;
	return true;
}

bool
plan_round(struct plan *plan, struct check *check, bool *is_clean, struct fsimg_error *err)
{
	enum phase phase = PHASE_LAST;

	*is_clean = !earliest_phase(plan, check, &phase);
	if (!prepare(plan, check, phase, err) ||
	    (!*is_clean && !fix_phase(plan, check, phase, err)) || !take_losses(plan, check, err))
		return false;
	plan->rounds++;
	return true;
}

bool
plan_met_damage(const struct plan *plan)
{
	for (size_t i = 0; i < plan->findings.count; i++) {
		if (plan->findings.items[i].problem->kind.severity == FSIMG_DAMAGE)
			return true;
	}
	return false;
}

bool
plan_conclude(
    struct plan *plan, struct earlier_states earlier, struct check *last, struct fsimg_error *err)
{
	for (size_t i = 0; i < plan->findings.count; i++) {
		struct finding *finding = &plan->findings.items[i];

		/* It was gone before its turn came. */
		finding->lost &= finding->action != NULL || is_note(finding);
	}
	return report_aftermath(&plan->findings, earlier, last, err);
}

void
plan_deliver(struct plan *plan, const struct fsimg_check_options *options)
{
	for (size_t i = 0; i < plan->findings.count; i++) {
		struct finding *finding = &plan->findings.items[i];
		problem_fix *fix = finding->problem->fix;

		if (finding->action == NULL && !is_note(finding))
			finding->action = fix == fix_by_checkpoint || fix == fix_clean_flag
			    ? finding->problem->kind.remedy
			    : "none of its own: another repair puts it right";
		finding_deliver(finding, options);
	}
}

void
plan_free(struct plan *plan)
{
	findings_truncate(&plan->findings, 0);
	free(plan->findings.items);
	map_free(&plan->positions);
	map_free(&plan->given_up);
}
