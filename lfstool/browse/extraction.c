#include "browse/extraction.h"

#include "browse/browser.h"
#include "browse/notes.h"
#include "browse/terminal.h"
#include "cli/interrupt.h"
#include "cli/selection.h"
#include "cli/xalloc.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* No shell has seen the answer, but people expect "~/" to work. The caller frees the result. */
static char *
expand_home(const char *answer)
{
	const char *home = getenv("HOME");
	bool is_home = answer[0] == '~' && (answer[1] == '/' || answer[1] == '\0');

	return is_home && home != NULL ? xformat("%s%s", home, answer + 1) : xstrdup(answer);
}

struct paths {
	char *const *items;
	size_t count;
};

static enum status
extract_paths(struct image *image, const char *directory, void *context)
{
	const struct paths *paths = context;
	struct selection selection;
	enum status status = selection_open(&selection, image, paths->items, paths->count);
	enum status extracted = selection_extract(&selection, image, directory);

	selection_close(&selection);
	return extracted > status ? extracted : status;
}

static void
wait_for_enter(void)
{
	char c = '\0';

	fputs("Press Enter to go back to the browser.", stderr);
	while (!interrupted() && read(STDIN_FILENO, &c, 1) == 1 && c != '\n')
		continue;
}

bool
offer_extraction(struct fsimg_volume *volume, size_t count, extractor *extract, void *context)
{
	char *question = xformat(
	    "Extract %zu item%s, with full paths, into directory:", count, count == 1 ? "" : "s");
	char *answer = ask(question);

	free(question);
	if (answer == NULL)
		return false;

	char *directory = expand_home(answer);
	uint64_t losses_before = browser.image->loss_count;
	struct image image = {.path = browser.image->path,
	    .options.listener = {(void *)browser.image->path, say_note, progress_show},
	    .volume = volume,
	    .losses = browser.image->losses};

	terminal_suspend();
	interrupts_defer();

	enum status status = extract(&image, directory, context);
	bool whole = status == STATUS_OK && browser.image->loss_count == losses_before;

	progress_clear();
	if (!whole) {
		say("%s holds only part of what was asked for", directory);
		wait_for_enter();
	}
	if (status > browser.status)
		browser.status = status;
	terminal_resume();
	tell(whole ? INK_GOOD : INK_BAD,
	    whole ? "extracted into %s" : "not all was extracted into %s", directory);
	free(directory);
	free(answer);
	return whole;
}

bool
offer_paths(struct fsimg_volume *volume, char *const *paths, size_t count)
{
	return offer_extraction(volume, count, extract_paths, &(struct paths){paths, count});
}
