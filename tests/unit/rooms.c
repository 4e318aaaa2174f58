/* Finding the first chunk of a directory that has room. */
#include "edit/rooms.h"
#include "support/suite.h"

enum { CHUNKS = 300 };

START_TEST(finds_what_a_search_from_the_start_does)
{
	uint16_t plain[CHUNKS] = {0};
	struct rooms rooms = {0};
	uint64_t seed = 1;

	ok(rooms_first(&rooms, 1) == NO_CHUNK);
	for (uint64_t round = 0; round < 10 * CHUNKS; round++) {
		size_t chunk = random_below(&seed, round / 10 + 1), first = 0;
		uint64_t needed = 1 + random_below(&seed, 520);

		plain[chunk] = (uint16_t)random_below(&seed, 513);
		ok(rooms_set(&rooms, chunk, plain[chunk], &error));
		while (first < CHUNKS && plain[first] < needed)
			first++;
		ok(rooms_first(&rooms, needed) == (first < CHUNKS ? first : NO_CHUNK));
	}
	rooms_free(&rooms);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, finds_what_a_search_from_the_start_does);
}
