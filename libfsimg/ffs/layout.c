#include "ffs/layout.h"

/* clang-format off */
#define COUNT(counts, member, ...) \
	{#member, FSIMG_UNSIGNED, NULL, MEMBER(counts.member), {__VA_ARGS__}}
#define SUPER_RECORD(fields) RECORD(fields, FFS_SUPER_BYTES, FFS_SUPER_BYTES, FFS_SUPER_BYTES)

static const struct flag_name plain_flags[] = {
	{FS_UNCLEAN, "unclean"}, {FS_DOSOFTDEP, "soft-updates"}, {0, NULL},
};
static const struct flag_name netbsd_flags[] = {
	{FS_UNCLEAN, "unclean"}, {FS_DOSOFTDEP, "soft-updates"}, {FS_POSIX_ACLS, "posix1e-acls"},
	{FS_DOWAPBL, "wapbl"}, {FS_DOQUOTA2, "quota2"}, {0x400, "trim"}, {FS_NETBSD_NFS4ACLS, "nfs4-acls"},
	{0, NULL},
};
static const struct flag_name freebsd_flags[] = {
	{FS_UNCLEAN, "unclean"}, {FS_DOSOFTDEP, "soft-updates"}, {FS_NEEDSFSCK, "needs-fsck"},
	{FS_SUJ, "su-journal"}, {FS_POSIX_ACLS, "posix1e-acls"}, {0x20, "multilabel"},
	{FS_GJOURNAL, "gjournal"}, {FS_FREEBSD_NFS4ACLS, "nfs4-acls"},
	{FS_METACKHASH, "check-hashes"}, {0x400, "trim"}, {0, NULL},
};
static const struct flag_name quota_flags[] = {{0x1, "user"}, {0x2, "group"}, {0, NULL}};
static const struct flag_name hash_flags[] = {
	{CK_SUPERBLOCK, "superblock"}, {CK_CYLGRP, "groups"}, {CK_INODE, "inodes"}, {0, NULL},
};

#define HOST struct ffs_super
static const struct field super_fields[] = {
	/*                                old UFS1   UFS1       UFS2 */
	FIELD(magic,            HEX,      U32(1372), U32(1372), U32(1372)),
	FIELD(id,               HEX,      U32(144),  U32(144),  U32(144)),
	FIELD(sblockloc,        UNSIGNED, NONE,      U64(1000), U64(1000)),
	FIELD(time,             TIME,     I32(32),   I64(1072), I64(1072)),
	FIELD(size,             UNSIGNED, U32(36),   U32(36),   U64(1080)),
	FIELD(dsize,            UNSIGNED, U32(40),   U32(40),   U64(1088)),
	FIELD(bsize,            UNSIGNED, U32(48),   U32(48),   U32(48)),
	FIELD(fsize,            UNSIGNED, U32(52),   U32(52),   U32(52)),
	FIELD(frag,             UNSIGNED, U32(56),   U32(56),   U32(56)),
	FIELD(ncg,              UNSIGNED, U32(44),   U32(44),   U32(44)),
	FIELD(fpg,              UNSIGNED, U32(188),  U32(188),  U32(188)),
	FIELD(ipg,              UNSIGNED, U32(184),  U32(184),  U32(184)),
	FIELD(sblkno,           UNSIGNED, U32(8),    U32(8),    U32(8)),
	FIELD(cblkno,           UNSIGNED, U32(12),   U32(12),   U32(12)),
	FIELD(iblkno,           UNSIGNED, U32(16),   U32(16),   U32(16)),
	FIELD(dblkno,           UNSIGNED, U32(20),   U32(20),   U32(20)),
	FIELD(csaddr,           UNSIGNED, U32(152),  U32(152),  U64(1096)),
	FIELD(cssize,           UNSIGNED, U32(156),  U32(156),  U32(156)),
	FIELD(cgsize,           UNSIGNED, U32(160),  U32(160),  U32(160)),
	FIELD(sbsize,           UNSIGNED, U32(104),  U32(104),  U32(104)),
	FIELD(contigsumsize,    UNSIGNED, U32(1316), U32(1316), U32(1316)),
	FIELD(maxfilesize,      UNSIGNED, U64(1328), U64(1328), U64(1328)),
	FIELD(maxsymlinklen,    SIGNED,   I32(1320), I32(1320), I32(1320)),
	FIELD(inodefmt,         SIGNED,   I32(1324), I32(1324), I32(1324)),
	FIELD(minfree,          UNSIGNED, U32(60),   U32(60),   U32(60)),
	FIELD(optim,            UNSIGNED, U32(128),  U32(128),  U32(128)),
	FIELD(maxcontig,        UNSIGNED, U32(88),   U32(88),   U32(88)),
	FIELD(maxbpg,           UNSIGNED, U32(92),   U32(92),   U32(92)),
	FIELD(maxbsize,         UNSIGNED, NONE,      U32(860),  U32(860)),
	FIELD(avgfilesize,      UNSIGNED, U32(1196), U32(1196), U32(1196)),
	FIELD(avgfpdir,         UNSIGNED, U32(1200), U32(1200), U32(1200)),
	FIELD(nindir,           UNSIGNED, U32(116),  U32(116),  U32(116)),
	FIELD(inopb,            UNSIGNED, U32(120),  U32(120),  U32(120)),
	FIELD(bmask,            HEX,      U32(72),   U32(72),   U32(72)),
	FIELD(fmask,            HEX,      U32(76),   U32(76),   U32(76)),
	FIELD(qbmask,           HEX,      U64(1336), U64(1336), U64(1336)),
	FIELD(qfmask,           HEX,      U64(1344), U64(1344), U64(1344)),
	FIELD(bshift,           UNSIGNED, U32(80),   U32(80),   U32(80)),
	FIELD(fshift,           UNSIGNED, U32(84),   U32(84),   U32(84)),
	FIELD(fragshift,        UNSIGNED, U32(96),   U32(96),   U32(96)),
	FIELD(fsbtodb,          UNSIGNED, U32(100),  U32(100),  U32(100)),
	FIELD(cgoffset,         UNSIGNED, U32(24),   U32(24),   NONE),
	FIELD(cgmask,           HEX,      U32(28),   U32(28),   NONE),
	FIELD(rotdelay,         UNSIGNED, U32(64),   U32(64),   NONE),
	FIELD(rps,              UNSIGNED, U32(68),   U32(68),   NONE),
	FIELD(nspf,             UNSIGNED, U32(124),  U32(124),  NONE),
	FIELD(npsect,           UNSIGNED, U32(132),  U32(132),  NONE),
	FIELD(interleave,       UNSIGNED, U32(136),  U32(136),  NONE),
	FIELD(trackskew,        UNSIGNED, U32(140),  U32(140),  NONE),
	FIELD(ntrak,            UNSIGNED, U32(164),  U32(164),  NONE),
	FIELD(nsect,            UNSIGNED, U32(168),  U32(168),  NONE),
	FIELD(spc,              UNSIGNED, U32(172),  U32(172),  NONE),
	FIELD(ncyl,             UNSIGNED, U32(176),  U32(176),  NONE),
	FIELD(cpg,              UNSIGNED, U32(180),  U32(180),  U32(180)),
	FIELD(cpc,              UNSIGNED, U32(856),  U32(856),  NONE),
	FIELD(nrpos,            UNSIGNED, U32(1360), U32(1360), U32(1360)),
	FIELD(postbloff,        UNSIGNED, U32(1364), U32(1364), NONE),
	FIELD(rotbloff,         UNSIGNED, U32(1368), U32(1368), NONE),
	FIELD(csmask,           HEX,      U32(108),  U32(108),  NONE),
	FIELD(csshift,          UNSIGNED, U32(112),  U32(112),  NONE),
	FIELD(postblformat,     SIGNED,   I32(1356), I32(1356), I32(1356)),
	FIELD(clean,            UNSIGNED, U8(209),   U8(209),   U8(209)),
	FIELD(fmod,             UNSIGNED, U8(208),   U8(208),   U8(208)),
	FIELD(ronly,            UNSIGNED, U8(210),   U8(210),   U8(210)),
	FIELD(old_flags,        HEX,      NONE,      U8(211),   U8(211)),
	FIELD(cgrotor,          UNSIGNED, U32(724),  U32(724),  U32(724)),
	FIELD(state,            HEX,      U32(1352), U32(1352), U32(1352)),
	COUNT(cstotal, ndir,              U32(192),  U64(1008), U64(1008)),
	COUNT(cstotal, nbfree,            U32(196),  U64(1016), U64(1016)),
	COUNT(cstotal, nifree,            U32(200),  U64(1024), U64(1024)),
	COUNT(cstotal, nffree,            U32(204),  U64(1032), U64(1032)),
	FIELD(pendingblocks,    UNSIGNED, NONE,      U64(1104), U64(1104)),
	FIELD(pendinginodes,    UNSIGNED, NONE,      U32(1112), U32(1112)),
	FIELD(snapinum,         UNSIGNED, U32(1116), U32(1116), U32(1116)),
	FIELD(fsmnt,            TEXT,     CHARS(212, 468), CHARS(212, 468), CHARS(212, 468)),
	FIELD(volname,          TEXT,     NONE,      CHARS(680, 32), CHARS(680, 32)),
	FIELD(swuid,            HEX,      NONE,      U64(712),  U64(712)),
	FIELD(new_size,         UNSIGNED, NONE,      U64(1080), NONE),
	FIELD(new_dsize,        UNSIGNED, NONE,      U64(1088), NONE),
	FIELD(new_csaddr,       UNSIGNED, NONE,      U64(1096), NONE),
	FIELD(old_cstotal,      UNSIGNED, NONE,      U32(192),  NONE),
	FIELD(old_time,         TIME,     NONE,      I32(32),   NONE),
};
const struct record ffs_super_record = SUPER_RECORD(super_fields);

static const struct field netbsd_fields[] = {
	FLAGS(flags,            netbsd_flags, U8(211),   U32(1312), U32(1312)),
	FIELD(journal_version,  UNSIGNED, NONE,      U8(864),   U8(864)),
	FIELD(journal_location, UNSIGNED, NONE,      U8(865),   U8(865)),
	FIELD(journal_flags,    HEX,      NONE,      U32(868),  U32(868)),
	FIELD(journallocs,      UNSIGNED, NONE,      U64(872),  U64(872)),
	FIELD(quota_magic,      HEX,      NONE,      U32(904),  U32(904)),
	FLAGS(quota_flags,      quota_flags, NONE,      U8(908),   U8(908)),
	FIELD(quotafile,        UNSIGNED, NONE,      U64(912),  U64(912)),
};
static const struct field freebsd_fields[] = {
	FLAGS(flags,            freebsd_flags, U8(211),   U32(1312), U32(1312)),
	FIELD(unrefs,           UNSIGNED, NONE,      U64(864),  U64(864)),
	FIELD(providersize,     UNSIGNED, NONE,      U64(872),  U64(872)),
	FIELD(metaspace,        UNSIGNED, NONE,      U64(880),  U64(880)),
	FIELD(sblockactualloc,  UNSIGNED, NONE,      U64(992),  U64(992)),
	FIELD(mtime,            TIME,     NONE,      I64(1208), I64(1208)),
	FIELD(sujfree,          UNSIGNED, NONE,      U32(1216), U32(1216)),
	FIELD(ckhash,           HEX,      NONE,      U32(1304), U32(1304)),
	FLAGS(metackhash,       hash_flags, NONE,      U32(1308), U32(1308)),
};
static const struct field openbsd_fields[] = {
	FLAGS(flags,            plain_flags, U8(211),   U32(1308), U32(1308)),
	FIELD(fscktime,         TIME,     NONE,      U32(1312), U32(1312)),
};
static const struct field plain_fields[] = {
	FLAGS(flags,            plain_flags, U8(211),   U32(1312), U32(1312)),
};
static const struct field solaris_fields[] = {
	FIELD(rolled,           UNSIGNED, U32(4),    NONE,      NONE),
	FIELD(version,          UNSIGNED, U32(1320), NONE,      NONE),
	FIELD(logbno,           UNSIGNED, U32(1324), NONE,      NONE),
};
const struct record netbsd_super_record = SUPER_RECORD(netbsd_fields);
const struct record freebsd_super_record = SUPER_RECORD(freebsd_fields);
const struct record openbsd_super_record = SUPER_RECORD(openbsd_fields);
const struct record plain_super_record = SUPER_RECORD(plain_fields);
const struct record solaris_super_record = SUPER_RECORD(solaris_fields);
#undef HOST

#define HOST struct group_header
static const struct field group_fields[] = {
	/*                                static     dynamic */
	FIELD(magic,            HEX,      U32(980),  U32(4)),
	FIELD(cgx,              UNSIGNED, U32(12),   U32(12)),
	FIELD(time,             TIME,     NONE,      I64(136)),
	FIELD(old_time,         TIME,     I32(8),    I32(8)),
	FIELD(ndblk,            UNSIGNED, U32(20),   U32(20)),
	FIELD(niblk,            UNSIGNED, NONE,      U32(116)),
	FIELD(initediblk,       UNSIGNED, NONE,      U32(120)),
	FIELD(old_ncyl,         UNSIGNED, U16(16),   U16(16)),
	FIELD(old_niblk,        UNSIGNED, U16(18),   U16(18)),
	FIELD(nclusterblks,     UNSIGNED, NONE,      U32(112)),
	COUNT(cs, ndir,                   U32(24),   U32(24)),
	COUNT(cs, nbfree,                 U32(28),   U32(28)),
	COUNT(cs, nifree,                 U32(32),   U32(32)),
	COUNT(cs, nffree,                 U32(36),   U32(36)),
	FIELD(frsum,            UNSIGNED, U32(52),   U32(52)),
	FIELD(rotor,            UNSIGNED, U32(40),   U32(40)),
	FIELD(frotor,           UNSIGNED, U32(44),   U32(44)),
	FIELD(irotor,           UNSIGNED, U32(48),   U32(48)),
	FIELD(btotoff,          UNSIGNED, NONE,      U32(84)),
	FIELD(boff,             UNSIGNED, NONE,      U32(88)),
	FIELD(iusedoff,         UNSIGNED, NONE,      U32(92)),
	FIELD(freeoff,          UNSIGNED, NONE,      U32(96)),
	FIELD(clustersumoff,    UNSIGNED, NONE,      U32(104)),
	FIELD(clusteroff,       UNSIGNED, NONE,      U32(108)),
	FIELD(nextfreeoff,      UNSIGNED, NONE,      U32(100)),
	FIELD(unrefs,           UNSIGNED, NONE,      U32(124)),
	FIELD(ckhash,           HEX,      NONE,      U32(132)),
};
const struct record group_header_record = RECORD(group_fields, 984, 168);
#undef HOST

#define HOST struct ffs_counts
static const struct field counts_fields[] = {
	FIELD(ndir,   UNSIGNED, U32(0)),
	FIELD(nbfree, UNSIGNED, U32(4)),
	FIELD(nifree, UNSIGNED, U32(8)),
	FIELD(nffree, UNSIGNED, U32(12)),
};
const struct record ffs_counts_record = RECORD(counts_fields, 16);
#undef HOST
/* clang-format on */
