/* The settings of a volume: what tunefs shows and changes. */
#ifndef FSIMG_TUNE_H
#define FSIMG_TUNE_H

#include <fsimg/change.h>
#include <fsimg/report.h>

enum fsimg_switch { FSIMG_SWITCH_KEEP, FSIMG_SWITCH_OFF, FSIMG_SWITCH_ON };
enum fsimg_acls { FSIMG_ACLS_KEEP, FSIMG_ACLS_OFF, FSIMG_ACLS_POSIX, FSIMG_ACLS_NFS4 };
enum fsimg_optimization { FSIMG_OPTIMIZE_KEEP, FSIMG_OPTIMIZE_TIME, FSIMG_OPTIMIZE_SPACE };

/* What is zero stays as it is. LFS has only `minfree` and the boot area. */
struct fsimg_tuning {
	size_t size; /* sizeof(struct fsimg_tuning) */

	const char *name; /* "" takes the name away */
	bool has_id;
	uint64_t id; /* 0 for a new one, made at random */
	bool has_minfree;
	uint32_t minfree_percent;

	/* Hints to the kernel's allocator. */
	enum fsimg_optimization optimization;
	uint64_t average_file_bytes;
	uint64_t files_per_directory;
	uint64_t file_blocks_per_group;

	enum fsimg_switch soft_updates;
	enum fsimg_switch journal; /* NetBSD's WAPBL, or FreeBSD's journal of soft updates */
	uint64_t journal_bytes;    /* with FSIMG_SWITCH_ON; 0 for the usual size */
	enum fsimg_switch ufs2ea;  /* NetBSD's UFS2 with extended attributes */
	enum fsimg_acls acls;
	bool may_widen_access; /* switch ACLs off even if files have them */

	/* At most 8 KiB, which go around a disklabel. With no bytes, the boot area is cleared. */
	const void *bootstrap;
	size_t bootstrap_bytes;
};

/* Gives each setting that the volume has as one value, always in the same order. */
FSIMG_API bool fsimg_settings(
    struct fsimg_volume *volume, const struct fsimg_report *report, struct fsimg_error *err);

/*
 * Changes all of these settings or none. It refuses a damaged volume, and with FSIMG_UNSUPPORTED,
 * what the volume's system would not take. What came before is committed first. The tuning itself
 * is not.
 */
FSIMG_API bool fsimg_tune(
    struct fsimg_change *change, const struct fsimg_tuning *tuning, struct fsimg_error *err);

#endif
