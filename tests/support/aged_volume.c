#include "support/aged_volume.h"

#include "change/clean.h"
#include "lfs/clean/clean.h"
#include "support/suite.h"
#include "ufs/change.h"

#include <stdio.h>

#define DIRECTORIES 7
#define PIECE_BYTES (24 * KIB)
#define FILES_AT_ONCE 5
#define FEW_SEGMENTS 5

struct ageing {
	struct fsimg_change *change;
	struct volume *vol;
	uint64_t seed;
	uint64_t directories[DIRECTORIES];
	VECTOR(uint64_t) files;
};

static struct inode *
staged(struct ageing *ageing, uint64_t ino)
{
	struct inode *inode = stage_inode(ageing->vol, ino, &error);

	ok(inode != NULL);
	return inode;
}

static uint64_t
write_piece(struct ageing *ageing, uint64_t ino, uint64_t offset, uint64_t length)
{
	uint8_t piece[PIECE_BYTES];

	random_fill(&ageing->seed, piece, length);
	ok(content_write(ageing->vol, staged(ageing, ino), piece, length, offset, &error));
	return length;
}

static uint64_t
add_file(struct ageing *ageing)
{
	uint64_t parent = ageing->directories[random_below(&ageing->seed, DIRECTORIES)], offset = 0;
	struct inode *file =
	    file_create(ageing->vol, parent, inode_mode(FSIMG_REGULAR, 0644), &error);
	char name[32];

	snprintf(name, sizeof(name), "file-%zu", ageing->files.count);
	ok(file != NULL &&
	    link_add(ageing->vol, staged(ageing, parent), name, file, &offset, &error));
	ok(vector_push(&ageing->files, file->inumber, &error));
	return file->inumber;
}

/* Files that grow side by side end up interleaved. Returns the bytes written. */
static uint64_t
grow_files(struct ageing *ageing)
{
	uint64_t inos[FILES_AT_ONCE], pieces[FILES_AT_ONCE], written = 0;

	for (size_t i = 0; i < FILES_AT_ONCE; i++) {
		inos[i] = add_file(ageing);
		pieces[i] = i == 0 ? 8 : random_below(&ageing->seed, 4);
	}
	for (uint64_t round = 0; round < pieces[0]; round++) {
		for (size_t i = 0; i < FILES_AT_ONCE; i++) {
			uint64_t length =
			    round == pieces[i] ? random_below(&ageing->seed, 5000) : PIECE_BYTES;

			if (round <= pieces[i])
				written +=
				    write_piece(ageing, inos[i], round * PIECE_BYTES, length);
		}
		ok(stage_flush(ageing->vol, &error));
	}
	return written;
}

static void
clean_if_needed(struct ageing *ageing)
{
	struct fsimg_clean_options options = {
	    .size = sizeof(options), .clean_segments = 3 * FEW_SEGMENTS};

	if (fsimg_is_lfs(ageing->vol->format) &&
	    available_segments(lfs_of(ageing->vol)) < 2 * FEW_SEGMENTS)
		ok(stage_checkpoint(ageing->vol, &error) &&
		    change_clean(ageing->change, NULL, &options, NULL, &error) &&
		    change_begin(ageing->change, &error));
}

static void
overwrite_something(struct ageing *ageing)
{
	for (int i = 0; i < FILES_AT_ONCE; i++) {
		uint64_t ino =
		    ageing->files.items[random_below(&ageing->seed, ageing->files.count)];
		uint64_t size = staged(ageing, ino)->size,
			 offset = random_below(&ageing->seed, size + 1);

		write_piece(ageing, ino, offset, min_u64(size - offset, PIECE_BYTES / 2));
	}
	ok(stage_checkpoint(ageing->vol, &error));
}

struct device *
aged_volume(const struct fsimg_build_options *options, uint64_t percent, uint64_t seed)
{
	struct new_volume made = new_volume_begin(options);
	struct device *dev = new_volume_end(&made);
	struct ageing ageing = {
	    .change = change_open(dev, NULL, NULL, false, &error), .seed = seed};

	ok(ageing.change != NULL && change_begin(ageing.change, &error));
	ageing.vol = ageing.change->handle.vol;
	for (size_t i = 0; i < DIRECTORIES; i++) {
		uint64_t parent = i < 2 ? FSIMG_ROOT_INO : ageing.directories[i / 2], offset = 0;
		struct inode *made_directory = dir_create(ageing.vol, staged(&ageing, parent),
		    (char[]){(char)('a' + i), '\0'}, 0755, &offset, &error);

		ok(made_directory != NULL);
		ageing.directories[i] = made_directory->inumber;
	}
	for (uint64_t written = 0; written < options->size_bytes / 100 * percent;) {
		written += grow_files(&ageing);
		clean_if_needed(&ageing);
	}
	ok(stage_checkpoint(ageing.vol, &error));
	while (fsimg_is_lfs(options->format) && lfs_of(ageing.vol)->sb.nclean > FEW_SEGMENTS)
		overwrite_something(&ageing);
	ok(fsimg_change_finish(ageing.change, &error));
	fsimg_change_close(ageing.change);
	free(ageing.files.items);
	return dev;
}
