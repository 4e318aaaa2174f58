/* The mtree parser: escapes, pieces of any size, and text that is mangled at random. */
#include "archive/mtree/parser.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char sample[] = "\xef\xbb\xbf#mtree\r\n"
			     "/set type=file uid=1\n"
			     "d type=dir \\\r\n"
			     "    mode=0700\n"
			     "  a\\sb\\043\\M-i\\M^?\\^A\\\\ time=-5.7 device=netbsd,1,2\r"
			     "..\n"
			     "/unset uid\n"
			     "./x/y link=\\t flags=schg,0x800";

static bool
print_entry(void *context, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	(void)err;
	fprintf(context, "%" PRIu64 " %s %d %o %" PRIu64 " %" PRId64 ".%" PRId64 " %x\n",
	    entry->keys->line, entry->file.path, entry->file.type, entry->file.permissions,
	    entry->file.uid, entry->file.mtime.sec, entry->file.mtime.nsec, entry->file.flags);
	return true;
}

/* The entries, and then the error if there is one. The caller frees it. */
static char *
parse(const char *text, size_t length, size_t piece)
{
	char *printed;
	size_t printed_length;
	FILE *stream = open_memstream(&printed, &printed_length);
	struct mtree_parser *parser = mtree_open(print_entry, stream, &error);
	bool good = true;

	for (size_t at = 0; good && at < length; at += piece)
		good = mtree_parse(
		    parser, text + at, length - at < piece ? length - at : piece, &error);
	if (!good || !mtree_parse(parser, "", 0, &error))
		fputs(error.message, stream);
	mtree_close(parser);
	fclose(stream);
	return printed;
}

START_TEST(reads_every_form)
{
	char *printed = parse(sample, strlen(sample), sizeof(sample));

	ck_assert_str_eq(printed,
	    "3 /d 4 700 1 0.0 0\n"
	    "5 /d/a b#\xe9\xff\1\\ 8 0 1 -5.7 0\n"
	    "8 ./x/y 8 0 0 0.0 20800\n");
	free(printed);
}
END_TEST

START_TEST(refuses_what_it_could_misread)
{
	static const char *const cases[][2] = {
	    {"a\\000b", "line 1: '000' cannot follow a backslash"},
	    {"a\\400", "line 1: '400' cannot follow"},
	    {"\n./my file type=file", "line 2: there is no keyword 'file'"},
	    {"a time=1.1234567890", "line 1: time= takes"},
	    {"a type=unknown", "line 1: type= takes"},
	    {"a mode", "line 1: mode= takes"},
	    {"a sha256=abc", "line 1: sha256= takes 64 hex digits"},
	    {"a type=dir\nb type=dir\nb/c", "line 3: it is unclear whether 'b/c' is within 'a/b'"},
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		char *printed = parse(cases[i][0], strlen(cases[i][0]), 1);

		ck_assert_msg(strstr(printed, cases[i][1]) != NULL, "%s", printed);
		free(printed);
	}
}
END_TEST

START_TEST(mangled_text_reads_the_same_in_any_pieces)
{
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		char text[sizeof(sample)];

		memcpy(text, sample, sizeof(text));
		for (uint64_t n = 1 + random_below(&seed, 4); n > 0; n--)
			text[random_below(&seed, sizeof(text))] =
			    sample[random_below(&seed, sizeof(text))];

		size_t length = random_below(&seed, sizeof(text));
		char *whole = parse(text, length, sizeof(text));
		char *pieces = parse(text, length, 1 + random_below(&seed, 7));

		ck_assert_str_eq(whole, pieces);
		free(whole);
		free(pieces);
	}
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, reads_every_form);
	tcase_add_test(cases, refuses_what_it_could_misread);
	tcase_add_test(cases, mangled_text_reads_the_same_in_any_pieces);
}
