#include "recover/in_memory.h"

#include "check/plan.h"
#include "recover/losses.h"
#include "ufs/content.h"
#include "ufs/stage.h"

static bool
refuse_block(struct volume *vol, const struct inode *owner, const struct block *old,
    struct block *new, const uint8_t *data, struct fsimg_error *err)
{
	(void)vol, (void)owner, (void)old, (void)new, (void)data;
	return fail(err, FSIMG_DAMAGED, "the volume cannot be written");
}

static bool
keep_block(struct volume *vol, const struct block *block, struct fsimg_error *err)
{
	(void)vol, (void)block, (void)err;
	return true;
}

/* An entry holds 32 bits, and no directory names the last numbers of so large a volume. */
static bool
new_inode(struct volume *vol, uint64_t parent_ino, struct inode *inode, struct fsimg_error *err)
{
	(void)parent_ino, (void)err;
	inode->inumber = min_u64(vol->inode_limit++, UINT32_MAX);
	return true;
}

/* A staged inode without a mode hides the one on the disk. */
static bool
put_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	return stage_inode_as(vol, inode, err) != NULL;
}

static bool
free_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	return put_inode(vol, &(struct inode){.inumber = inode->inumber}, err);
}

/* Where the check meets one of its limits, the volume is read as far as it has been put right. */
static bool
run_rounds(struct volume *vol, const struct check_ops *ops, struct plan *plan,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	bool ok = true;

	for (bool is_clean = false; ok && !is_clean;) {
		struct check check;

		ok = check_run(&check, vol, ops, false, err) &&
		    plan_round(plan, &check, &is_clean, err) &&
		    (!is_clean || plan_conclude(plan, (struct earlier_states){0}, &check, err));
		check_release(&check);
	}
	return ok || pass_loss(losses, (struct fsimg_loss){.path = "/"}, err);
}

bool
repair_in_memory(struct volume *vol, const struct check_ops *ops, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	static const struct write_ops on_the_stage = {.put_block = refuse_block,
	    .free_block = keep_block,
	    .new_inode = new_inode,
	    .put_inode = put_inode,
	    .free_inode = free_inode};
	static const struct check_ops shared_only = {.state_bytes = 1};
	struct plan plan = {.gravest = FSIMG_DAMAGE, .is_in_memory = true};
	struct loss_report report = {.losses = losses};
	struct fsimg_check_options options = report_losses(&report);

	vol->write = &on_the_stage;

	bool ok = run_rounds(vol, ops != NULL ? ops : &shared_only, &plan, losses, err);

	vol->write = NULL;
	if (ok)
		plan_deliver(&plan, &options);
	plan_free(&plan);
	return loss_report_close(&report, err) && ok;
}
