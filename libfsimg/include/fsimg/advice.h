/*
 * What to try next, as a code. The library's messages say only what is wrong; a program words the
 * advice, in the terms of its own commands.
 */
#ifndef FSIMG_ADVICE_H
#define FSIMG_ADVICE_H

#include <fsimg/error.h>

/* New codes are only ever appended. Ignore one that you do not know. */
enum fsimg_advice_code {
	FSIMG_ADVISE_NOTHING,
	FSIMG_ADVISE_CONVERT, /* build a new volume from this one, which cannot be changed */
	FSIMG_ADVISE_REBUILD, /* build a new volume from this one, which would be better laid out */
	FSIMG_ADVISE_BUILD,   /* there is no volume yet */
	/* It is something else; the subject is its name, such as "gzip" or "ext2". */
	FSIMG_ADVISE_OTHER_CONTENT,
	FSIMG_ADVISE_CHOOSE_PARTITION,
	FSIMG_ADVISE_CHOOSE_START, /* the offset 0, or a partition */
	FSIMG_ADVISE_NO_PARTITION,
	FSIMG_ADVISE_SEARCH_PARTITION, /* name one to have its backups searched for, or scan */
	FSIMG_ADVISE_SCAN,             /* the volume may start further in */
	FSIMG_ADVISE_SCAN_OR_SALVAGE,
	FSIMG_ADVISE_SALVAGE,
	FSIMG_ADVISE_SALVAGE_NEWER, /* salvage may reach a later state */
	FSIMG_ADVISE_KEEP_DELETED,  /* the salvage option of that name */
	FSIMG_ADVISE_RESCUE,        /* copy the failing disk first */
	FSIMG_ADVISE_CHECK,
	FSIMG_ADVISE_CHECK_AFTERWARDS,
	FSIMG_ADVISE_PREEN, /* repair what a crash has left */
	FSIMG_ADVISE_REPAIR,
	FSIMG_ADVISE_REPAIR_OR_EXPORT,
	FSIMG_ADVISE_FINISH_OR_UNDO, /* an interrupted change */
	FSIMG_ADVISE_NAME_JOURNAL,   /* give the undo journal a path, or do without one */
	FSIMG_ADVISE_MOVE_JOURNAL,   /* give the undo journal another path */
	FSIMG_ADVISE_DETACH,         /* the loop device */
	FSIMG_ADVISE_CHANGE_COPY,
	FSIMG_ADVISE_DEFRAGMENT,
	FSIMG_ADVISE_FORCE_CLEAN,
	FSIMG_ADVISE_LIST_CHECKPOINTS,
	FSIMG_ADVISE_READ_STATE, /* the subject is its serial */
	FSIMG_ADVISE_GEOMETRY,   /* the subject has better sizes of block and segment: "8k 128k" */
	FSIMG_ADVISE_UFS2EA,
	FSIMG_ADVISE_NOT_STRICT,      /* without that option it would be left out */
	FSIMG_ADVISE_EXPORT_OUTDATED, /* take the state that can be reached */
	FSIMG_ADVISE_EXPORT,          /* an archive keeps what the host cannot */
	FSIMG_ADVISE_EXTRACT,         /* a directory of the host keeps holes */
	FSIMG_ADVISE_CHOOSE_VOLUME,   /* by its superblock; notes have named the candidates */
	/* The subject has its start and its superblock, in sectors: "2048 128". */
	FSIMG_ADVISE_OPEN_CANDIDATE,
	FSIMG_ADVISE_HEED_ACLS,        /* make a volume whose superblock can switch them on */
	FSIMG_ADVISE_LAYERS,           /* read the sources as container layers */
	FSIMG_ADVISE_CHOOSE_IMAGE,     /* one of several container images */
	FSIMG_ADVISE_KEEP_DIRECTORIES, /* the source option that does so */
	FSIMG_ADVISE_FOLLOW_BACKING,   /* the open option of that name */
	FSIMG_ADVISE_FETCH_AGAIN, /* the container is damaged, and not the disk that it is on */
	FSIMG_ADVISE_DECOMPRESS,
	FSIMG_ADVISE_WIDEN_ACCESS,  /* the tuning option that allows it */
	FSIMG_ADVISE_READ_SNAPSHOT, /* open the volume at it, by its path */
	FSIMG_ADVISE_DROP_SNAPSHOTS,
};

struct fsimg_advice {
	enum fsimg_advice_code code;
	char subject[44]; /* "" unless the code says otherwise */
};

/*
 * Of an error that the library has filled in. The advice lies in the last bytes of its message, so
 * a visitor that fills in one should start from zeros.
 */
FSIMG_API struct fsimg_advice fsimg_error_advice(const struct fsimg_error *err);

/* Of the text that a listener's `note` is being given, and of no other. */
FSIMG_API struct fsimg_advice fsimg_note_advice(const char *text);

#endif
