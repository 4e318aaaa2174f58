#include "cli/losses.h"

#include "base/hash.h"
#include "cli/image.h"
#include "cli/volumes.h"
#include "cli/xalloc.h"
#include "common/table.h"
#include "output/advice.h"
#include "output/format.h"
#include "output/message.h"

#include <string.h>

enum standing { UNHEARD_OF, SUSPECT, LOST };

static struct {
	struct loss_entry *entries;
	size_t count;
	size_t summed; /* entries before this have been summed up */
	bool last_is_waiting, has_named;
	struct table seen;  /* by range, path and reason */
	struct table paths; /* -> enum standing */
	struct loss_totals totals;
	struct table sources; /* -> struct fsimg_losses */
} account;

static void *
enter(struct table *table, uint64_t number, const char *name, size_t record_bytes)
{
	struct fsimg_error no_memory;

	return xcheck(table_enter(table, number, name, record_bytes, &no_memory));
}

static bool
is_new(const struct fsimg_loss *loss)
{
	char *key = xformat("%s\n%s", loss->path, loss->reason);
	bool *seen =
	    enter(&account.seen, split_mix(loss->offset) ^ loss->length, key, sizeof(*seen));
	bool was_seen = *seen;

	*seen = true;
	free(key);
	return !was_seen;
}

static void
add_to_totals(const struct fsimg_loss *loss, bool is_repeat)
{
	struct loss_totals *totals = &account.totals;
	enum standing *was = enter(&account.paths, 0, loss->path, sizeof(*was));
	enum standing is = loss->suspect ? SUSPECT : LOST;
	uint64_t *bytes = loss->suspect ? &totals->suspect_bytes : &totals->lost_bytes;

	if (!is_repeat && __builtin_add_overflow(*bytes, loss->length, bytes))
		*bytes = UINT64_MAX;
	if (is <= *was)
		return;
	totals->suspect_paths -= *was == SUSPECT;
	totals->suspect_paths += is == SUSPECT;
	totals->lost_paths += is == LOST;
	*was = is;
}

static void
append(const char *image_path, const struct fsimg_loss *loss, bool is_repeat)
{
	losses_flush();
	account.entries = xgrow(account.entries, account.count, sizeof(*account.entries));
	account.entries[account.count++] =
	    (struct loss_entry){xstrdup(image_path), xstrdup(loss->path), xstrdup(loss->reason),
		loss->ino, loss->offset, loss->length, loss->advice, loss->suspect, is_repeat};
}

void
losses_flush(void)
{
	if (!account.last_is_waiting)
		return;

	const struct loss_entry *entry = &account.entries[account.count - 1];
	const char *verdict = entry->suspect ? "suspect" : "lost";
	struct advised_text why = with_advice(entry->reason, entry->advice);

	account.last_is_waiting = false;
	if (entry->length == 0)
		say("%s: %s: %s: %s", entry->image_path, entry->path, verdict, why.text);
	else
		say("%s: %s: %s bytes %" PRIu64 "-%" PRIu64 ": %s", entry->image_path, entry->path,
		    verdict, entry->offset, entry->offset + entry->length - 1, why.text);
}

static bool
continues(const struct loss_entry *last, const struct fsimg_loss *loss)
{
	return loss->length > 0 && loss->offset == last->offset + last->length &&
	    loss->suspect == last->suspect && strcmp(loss->path, last->path) == 0 &&
	    strcmp(loss->reason, last->reason) == 0;
}

static void
name_as_given(const char *image_path, const struct fsimg_loss *loss, bool is_repeat)
{
	if (!is_new(loss))
		return;
	add_to_totals(loss, is_repeat);
	if (account.last_is_waiting && continues(&account.entries[account.count - 1], loss)) {
		account.entries[account.count - 1].length += loss->length;
		return;
	}
	append(image_path, loss, is_repeat);
	account.last_is_waiting = account.has_named = true;
	if (loss->length == 0)
		losses_flush();
}

static void
name(const char *image_path, const struct fsimg_loss *loss, bool is_repeat)
{
	struct fsimg_loss in_disk = *loss;
	char *path = prefixed_path(loss->path);

	in_disk.path = path;
	name_as_given(image_path, &in_disk, is_repeat);
	free(path);
}

void
losses_name(const char *image_path, const struct fsimg_loss *loss)
{
	name(image_path, loss, false);
}

static void
name_in_source(void *path, const struct fsimg_loss *loss)
{
	name(path, loss, false);
	losses_flush();
}

const struct fsimg_losses *
losses_of_source(const char *path)
{
	struct fsimg_losses *losses = enter(&account.sources, 0, path, sizeof(*losses));

	*losses = (struct fsimg_losses){(void *)table_name(losses), name_in_source};
	return losses;
}

void
losses_record(const char *image_path, const struct fsimg_loss *loss)
{
	struct fsimg_loss in_disk = *loss;
	char *path = prefixed_path(loss->path);

	in_disk.path = path;
	if (is_new(&in_disk)) {
		add_to_totals(&in_disk, false);
		append(image_path, &in_disk, false);
	}
	free(path);
}

void
losses_record_problem(const char *image_path, const struct fsimg_problem *problem)
{
	static const char *const doubts[] = {"lfs-block-unlisted", "lfs-block-foreign",
	    "lfs-data-checksum", "block-shared", "block-missing", "inode-size", NULL};
	struct fsimg_loss loss = {.ino = problem->ino,
	    .path = problem->path,
	    .offset = problem->offset,
	    .length = problem->length,
	    .reason = problem->message};

	if (!problem->lost)
		return;

	char *number = xformat("inode %" PRIu64, problem->ino);

	for (const char *const *id = doubts; *id != NULL; id++)
		loss.suspect |= strcmp(*id, problem->kind->id) == 0;
	if (loss.path == NULL)
		loss.path = number;
	losses_record(image_path, &loss);
	free(number);
}

/* The entries of the files whose names are sought. */
struct search {
	const char *image_path;
	struct map first; /* inode number -> 1 + the index of an entry */
	size_t *next;     /* for each entry, likewise the next of its file; 0 after the last */
};

/* A deleted file shares no more than its number with the one that the volume has now. */
static bool
path_leads_to_inode(const struct image *image, const struct loss_entry *entry, bool follow)
{
	struct fsimg_error ignored;
	struct fsimg_file *file =
	    fsimg_file_open(image->volume, unprefixed_path(entry->path), follow, &ignored);
	bool leads = file != NULL && fsimg_stat(file)->ino == entry->ino;

	fsimg_file_close(file);
	return leads;
}

/* A mount knows its files by number alone. */
static bool
is_sought(const struct image *image, const struct loss_entry *entry)
{
	if (image->inv->command == &mount_command)
		return true;

	struct fsimg_error ignored;
	struct fsimg_file *file = fsimg_file_open_inode(image->volume, entry->ino, &ignored);
	bool is_linked = file != NULL && fsimg_stat(file)->nlink > 1 &&
	    fsimg_stat(file)->type != FSIMG_DIRECTORY;

	fsimg_file_close(file);
	return is_linked &&
	    (path_leads_to_inode(image, entry, false) || path_leads_to_inode(image, entry, true));
}

static bool
name_again(void *context, struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	const struct search *search = context;
	const struct map_entry *first = map_find(&search->first, fsimg_stat(walked->file)->ino);

	(void)err;
	for (size_t at = first == NULL ? 0 : first->number; at != 0; at = search->next[at - 1]) {
		const struct loss_entry entry = account.entries[at - 1];

		if (strcmp(entry.path, walked->path) != 0)
			name(search->image_path,
			    &(struct fsimg_loss){entry.ino, walked->path, entry.offset,
				entry.length, entry.reason, entry.advice, entry.suspect},
			    true);
	}
	return true;
}

static void
ignore_loss(void *context, const struct fsimg_loss *loss)
{
	(void)context;
	(void)loss;
}

static void
name_other_paths(const struct image *image)
{
	struct search search = {image->path, {0}, xcalloc(account.count, sizeof(size_t))};
	struct fsimg_error err;

	for (size_t i = account.count; i-- > account.summed;) {
		if (!is_sought(image, &account.entries[i]))
			continue;

		struct map_entry *first =
		    xcheck(map_add(&search.first, account.entries[i].ino, &err));

		search.next[i] = first->number;
		first->number = i + 1;
	}
	if (search.first.count > 0) {
		struct fsimg_file *root = fsimg_file_open(image->volume, "/", false, &err);

		if (root == NULL ||
		    !fsimg_walk(root, "/", name_again, &search,
			&(struct fsimg_losses){NULL, ignore_loss}, &err))
			say("%s: cannot look for other names of these files: %s", image->path,
			    err.message);
		fsimg_file_close(root);
	}
	losses_flush();
	map_free(&search.first);
	free(search.next);
}

static void
say_totals(const struct image *image)
{
	const struct loss_totals *totals = &account.totals;
	char *bytes = totals->lost_bytes == 0
	    ? xstrdup("")
	    : xformat(" (at least %s)", format_size(totals->lost_bytes).text);

	say("%s: in all, %" PRIu64 " path%s with losses%s, and %" PRIu64 " suspect", image->path,
	    totals->lost_paths, totals->lost_paths == 1 ? "" : "s", bytes, totals->suspect_paths);
	free(bytes);
}

static void
say_next_step(const struct image *image)
{
	const struct command *command = image->inv->command;
	bool lacks_files = false;

	for (size_t i = account.summed; i < account.count; i++)
		lacks_files |= !account.entries[i].suspect && account.entries[i].length == 0;
	if (image->options.unread != NULL)
		say("%s: another pass of ddrescue, with -r3, may get more of the disk",
		    image->path);
	if (command == &undelete_command && !fsimg_is_lfs(fsimg_info(image->volume)->format))
		return;
	if (command == &undelete_command)
		suggest(image, "to look for an older state that has more", &checkpoints_command, "",
		    "");
	else if (lacks_files && command != &salvage_command)
		suggest(image, "to look for files that have lost their names", &salvage_command, "",
		    " -o saved.tar");
	else if (command != &verify_command)
		suggest(image, "to list all of the damage", &verify_command, "", "");
}

void
losses_sum_up(const struct image *image)
{
	losses_flush();
	if (!account.has_named)
		return;
	if (image->volume != NULL)
		name_other_paths(image);
	say_totals(image);
	say_next_step(image);
	account.summed = account.count;
	account.has_named = false;
}

void
losses_sum_up_source(const struct invocation *inv)
{
	struct fsimg_error ignored;

	losses_flush();
	if (!account.has_named)
		return;

	struct image image = {.inv = inv, .path = account.entries[account.count - 1].image_path};

	image.volume = fsimg_open(image.path, NULL, &ignored);
	if (image.volume != NULL)
		name_other_paths(&image);
	fsimg_close(image.volume);
	say_totals(&image);
	account.has_named = false;
}

const struct loss_entry *
losses_entry(size_t index)
{
	return index < account.count ? &account.entries[index] : NULL;
}

struct loss_totals
losses_totals(void)
{
	return account.totals;
}

void
losses_free(void)
{
	losses_flush();
	for (size_t i = 0; i < account.count; i++) {
		free(account.entries[i].image_path);
		free(account.entries[i].path);
		free(account.entries[i].reason);
	}
	free(account.entries);
	table_free(&account.seen, NULL);
	table_free(&account.paths, NULL);
	table_free(&account.sources, NULL);
	memset(&account, 0, sizeof(account));
}
