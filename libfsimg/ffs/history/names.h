/* The names that are gone: from the free space of directories, the journal, and freed blocks. */
#ifndef FFS_HISTORY_NAMES_H
#define FFS_HISTORY_NAMES_H

#include "ffs/history/past.h"

#define NO_TEXT SIZE_MAX

/* A directory, of the present or the past. */
struct folder {
	uint64_t ino; /* 0 for that of the blocks which do not say whose they are */
	uint32_t life;
	bool is_present;
	size_t parent, text_at; /* if it is present; the root has NO_TEXT */
	uint64_t parent_ino;    /* else, what its ".." says */
};

struct old_name {
	size_t folder, text_at;
	uint64_t ino;    /* 0 if it was cleared */
	uint32_t life;   /* if the journal shows the name in use during it; else NO_LIFE */
	uint32_t moment; /* the last such */
	enum fsimg_type type;
};

struct old_names {
	struct ffs_past *past;
	VECTOR(struct folder) folders;
	VECTOR(struct old_name) all;
	VECTOR(char) texts;

	/* Only for the search. */
	struct map folder_numbers, name_numbers; /* by a hash of what tells them apart */
	struct map present_names;                /* a set of such hashes */
	struct map block_folders;                /* address -> a present folder */
	struct map logged_directories; /* address -> inode number, at the moment in hand */
};

/* `names` starts as zeros, but for `past`. Release it after a failure too. */
bool old_names_find(struct old_names *names, struct fsimg_error *err);
void old_names_free(struct old_names *names);

#endif
