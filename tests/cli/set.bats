#!/usr/bin/env bats
# tests/unit/set.c tries every field.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/containers

# shown SECTION FILTER
shown() {
	lfstool dump --json test.img "$1" | jq -c "$2"
}

@test "values are read as dump prints them, and the checksums follow" {
	needs jq
	for name in lfs lfs64-be ufs1-be ufs2-hashed; do
		fixture small/$name
		lfstool set test.img inode=2 mode=040711 uid=0x10 flags=nodump,arch \
			'mtime=2020-01-02 03:04:05' $'gid= 7\r'
		lfstool set test.img inode=2 flags=-arch,+opaque
		[ "$(shown inode=2 '.inodes[0] | [.mode, .uid, .gid, .flags, .mtime]')" = \
			'[16841,16,7,9,1577934245]' ]
		lfstool set test.img super 'fsmnt=/two words' minfree=9
		[ "$(shown super '[.super.fsmnt, .super.minfree, .other_supers]')" = '["/two words",9,[]]' ]
		lfstool verify test.img
	done
}

@test "a checksum stays if told to, or if it is given" {
	for case in "lfs super minfree=9" "lfs inode=2 mode=40700" "ufs2-hashed super minfree=9" \
		"ufs2-hashed group=1 irotor=3" "ufs2-hashed inode=2 uid=4"; do
		read -r name section field <<<"$case"
		fixture "small/$name"
		lfstool set test.img "$section" "$field" --keep-checksums
		run -4 lfstool verify test.img
		lfstool undo test.img
		lfstool set test.img "$section" "$field"
		lfstool verify test.img
	done
	lfstool set test.img inode=2 ckhash=5
	run -4 lfstool fsck -n test.img
	contains "$output" ffs-inode-hash
}

@test "a data checksum that was wrong is not made to fit" {
	fixture small/lfs
	lfstool set test.img inode=2 mode=40700 --keep-checksums
	lfstool set test.img inode=2 mode=40711
	run -4 lfstool verify test.img
	lfstool set test.img inode=2 mode=40755
	cmp test.img "$FIXTURES/small/lfs.img"
}

@test "each section can be damaged, and put right on the damaged volume" {
	needs jq
	while read -r name section field wrong; do
		fixture "small/$name"
		[ "$section" != partial ] ||
			section=partial=$(shown inode=2 .inodes[0].segment | {
				read -r segment
				shown "segment=$segment" '.chosen_segments[0].partials[0].addr'
			})
		right=$(lfstool set --json test.img "$section" "$field=$wrong" |
			jq --arg field "$field" 'first(.fields[] | select(.field == $field)).old')
		run ! cmp -s test.img "$FIXTURES/small/$name.img"
		lfstool set test.img "$section" "$field=$right"
		cmp test.img "$FIXTURES/small/$name.img"
	done <<-EOF
		lfs super magic 0
		lfs super idaddr 7
		lfs segment=0 nbytes 1
		lfs inode=2 ifile_entry.daddr -5
		lfs inode=2 db[0] 999999
		lfs partial magic 1
		lfs partial finfos[0].version 77
		lfs64-be ifile cleaner_info.clean 1
		ufs1-be super bsize 0
		ufs2-hashed super magic 0
		ufs2-hashed group=1 magic 0
		ufs2-hashed group=1 summary.nbfree 1
		ufs2-hashed inode=2 size 1
		ufs2-wapbl journal version 9
	EOF
}

@test "a wrong name or value changes nothing" {
	fixture small/ufs1-be
	while IFS='|' read -r status words message; do
		# shellcheck disable=SC2086 # several words
		run "-$status" --separate-stderr lfstool set test.img $words
		contains "$stderr" "$message"
	done <<-EOF
		8|inode=2 uid=1 colour=red|no stored field 'colour'
		8|inode=2 birthtime=1|no stored field 'birthtime'
		8|inode=2 uid|is not FIELD=VALUE
		8|inode=2 uid=|uid: it needs a value
		8|inode=2 nlink=65536|not within 0 to 65535
		8|inode=2 nlink=-1|not within 0 to 65535
		8|inode=2 mtime=2040-01-01|not within -2147483648 to 2147483647
		8|inode=2 size=18446744073709551616|not within
		8|inode=2 mode=0789|not an octal number
		8|inode=2 flags=+shiny|there is no flag 'shiny'; there are nodump,
		8|inode=2 ib=1,2|takes 3 numbers, and not 2
		8|inode=2 ib[3]=1|its last index is 2
		8|super volname=$(printf '%032d' 0)|at most 31 bytes
		8|inode=999999 uid=1|there is no inode 999999
		8|group=99 rotor=1|there is no group 99
		16|segment=0 nbytes=1|is an FFS volume
		16|block=0 a=1|is not a section
		16|super minfree=1 --no-undo|no-undo
	EOF
	cmp test.img "$FIXTURES/small/ufs1-be.img"
	[ ! -e test.img.undo ]
}

@test "set has a plan, a copy, an undo and a report, and reaches a backup" {
	needs jq
	fixture small/ufs1-be
	[ "$(lfstool set -n --json test.img super minfree=9 | jq -c '[.fields, .outcome]')" = \
		'[[{"field":"minfree","disk_offset":8252,"old":5,"new":9}],"planned, and not written"]' ]
	contains "$(lfstool set test.img super minfree=5)" "nothing to do"
	lfstool set test.img super minfree=9 -o copy.img
	[ "$(cmp -l test.img copy.img | wc -l)" = 1 ]
	[ ! -e test.img.undo ]

	backup=$(shown group=0 '.chosen_groups[0].backup_sector')
	lfstool set test.img --superblock "$backup" super minfree=9
	[ "$(cmp -l test.img "$FIXTURES/small/ufs1-be.img" | awk '{ print $1 }')" = $((backup * 512 + 64)) ]
	lfstool undo test.img
	cmp test.img "$FIXTURES/small/ufs1-be.img"
}

@test "set works in a partition of a virtual disk" {
	needs_qemu
	fixture small/lfs
	lfstool mkdisk disk.qcow2 -p lfs:=test.img -p lfs:=test.img
	lfstool set disk.qcow2 --partition 2 inode=2 uid=4321
	contains "$(lfstool stat disk.qcow2 --partition 2 /)" 4321
	[[ $(lfstool stat disk.qcow2 --partition 1 /) != *4321* ]]
	lfstool undo disk.qcow2
	[[ $(lfstool stat disk.qcow2 --partition 2 /) != *4321* ]]
}

@test "set warns where a replay may take the change away" {
	for name in crash/lfs-fsync crash/ffs-wapbl; do
		fixture $name
		run -0 lfstool set -n test.img inode=2 uid=77
		contains "$output" "awaits replay"
	done
	fixture small/lfs
	run -0 lfstool set -n test.img inode=2 uid=77
	[[ $output != *"awaits replay"* ]]
}
