/* Gives the same bytes to every reader of text. */
#include "archive/mtree/parser.h"
#include "archive/source/accounts.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "edit/script.h"
#include "fuzz/harness.h"

#include <fsimg/rescue_map.h>
#include <string.h>

static bool
names_a_line(void)
{
	return error.code == FSIMG_INVALID && strncmp(error.message, "line ", 5) == 0;
}

static bool
measure_entry(void *total, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	const char *texts[] = {entry->file.path, entry->file.symlink_target, entry->keys->uname,
	    entry->keys->gname, entry->keys->contents};

	(void)err;
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		*(size_t *)total += texts[i] == NULL ? 0 : strlen(texts[i]) + 1;
	return true;
}

static void
try_mtree(const uint8_t *text, size_t length)
{
	size_t total = 0;
	struct mtree_parser *parser = mtree_open(measure_entry, &total, &error);

	mtree_recognises(text, length, &(bool){false}, &error);
	require((mtree_parse(parser, text, length, &error) && mtree_parse(parser, "", 0, &error)) ||
	    names_a_line());
	mtree_close(parser);
}

static void
try_script(const uint8_t *text, size_t length)
{
	struct script script = {0};

	require(script_parse(&script, (const char *)text, length, &error) || names_a_line());
	script_free(&script);
}

static void
try_rescue_map(const uint8_t *text, size_t length)
{
	FILE *stream = fopen(MAP_PATH, "w");
	size_t count = 0;
	uint64_t end = 0;

	require(stream != NULL && fwrite(text, 1, length, stream) == length && fclose(stream) == 0);

	struct fsimg_range *unread = fsimg_rescue_map_read(MAP_PATH, &count, &error);

	for (size_t i = 0; unread != NULL && i < count; i++) {
		require(
		    unread[i].offset >= end && unread[i].length <= UINT64_MAX - unread[i].offset);
		end = unread[i].offset + unread[i].length;
	}
	free(unread);
}

static void
try_values(const char *text)
{
	uint64_t number;
	int64_t seconds;

	parse_number(text, &number);
	require(!parse_size(text, &number) || number <= INT64_MAX);
	parse_date(text, &seconds);
}

void
try_text(const uint8_t *text, size_t length)
{
	char *string = xcheck(strndup((const char *)text, length));
	struct fsimg_accounts accounts = {0};

	watch_time(true);
	try_mtree(text, length);
	try_script(text, length);
	try_rescue_map(text, length);
	try_values(string);
	accounts_load(&accounts, PASSWD, string, &error);
	accounts_free(&accounts);
	watch_time(false);
	free(string);
}
