#!/usr/bin/env bats
# Allocations, reads, writes and flushes that fail: see tests/faults/sweep.py.
# This takes a sample. For a long run, set FAULT_SWEEP to a larger number, or to new, stacks or all.
# shellcheck disable=SC2086,SC2154 # a command is split into words, and bats sets stderr
load ../support/common

# Small volumes with a past, so that cleaning and defragmenting have work to do.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p tree/d/e tree/etc
	seq 30000 >tree/large
	seq 700 >tree/d/small
	echo 'ann:*:1001:7::/:' >tree/etc/passwd
	ln tree/d/small tree/d/e/linked
	ln -s "$(printf './%.0s' {1..80})large" tree/link
	seq 5000 >piece
	tar czf tree.tgz -C tree .
	lfstool mkimage -t lfs -s 4m --segment-size 32k -b 4k -f 512 lfs.img from tree
	lfstool mkimage -t ufs2 -s 2m -b 4k -f 512 ufs2.img from tree
	for type in lfs ufs2; do
		{ printf 'put piece /p%d\n' {1..12} && printf 'rm /p%d\n' 1 3 5 7 9 11; } |
			lfstool edit --commit each $type.img
		lfstool edit $type.img put tree/large /d/again
	done
}

# scene TYPE: test.img, alone in a new folder. In TYPE-damaged, a directory entry is mangled.
scene() {
	cd "$(mktemp -d "$BATS_TEST_TMPDIR/XXXX")" || return
	case $1 in
	*/*) fixture "$1" ;;
	*) cp "$BATS_FILE_TMPDIR/${1%-damaged}.img" test.img ;;
	esac
	if [[ $1 == *-damaged ]]; then
		while IFS=: read -r at _; do
			poke test.img $((at - 8)) '\x7f\x7f\x7f\x7f\x7f\x7f'
		done <<<"$(grep -abo linked test.img)"
		run -4 lfstool fsck -n test.img
	fi
}

# sweep COMMAND...
sweep() {
	local command failed=0
	for command; do
		python3 -B "$TOP_SRCDIR/tests/faults/sweep.py" $command || failed=1
	done
	return $failed
}

# sweep_on "TYPE..." COMMAND...
sweep_on() {
	local type failed=0
	needs python3 faulty-lfstool
	for type in $1; do
		echo "on $type:"
		scene "$type"
		"${PREPARE:-true}"
		sweep "${@:2}" || failed=1
	done
	return $failed
}

@test "listing and dumping" {
	sweep_on "lfs ufs2" "info test.img" "ls -lR test.img" "stat --json test.img /d/small" \
		"dump test.img all" "map test.img -o map.svg"
	sweep_on small/gpt "info test.img" "info --scan test.img"
}

@test "getting files out" {
	sweep_on "lfs ufs2" "cat test.img /link" "export test.img -o out.tar" "extract test.img partial"
}

@test "reading the past, and what a crash left in the log" {
	sweep_on lfs "checkpoints test.img" "history test.img /p1" "diff test.img 12 latest" "diff test.img test.img" "undelete test.img"
	sweep_on "small/lfs-crashed small/ufs2-wapbl" "export test.img"
}

@test "checking" {
	sweep_on "lfs ufs2-damaged" "fsck -n test.img"
	sweep_on "lfs-damaged ufs2" "verify --threads 1 test.img --against $BATS_FILE_TMPDIR/tree.tgz"
}

@test "repairing" {
	sweep_on "lfs-damaged ufs2-damaged" "fsck -y test.img"
	sweep_on "lfs small/ufs2-quota" "fsck -y test.img"
	sweep_on ufs2-damaged "fsck -o copy.img test.img"
}

@test "rolling forward" {
	sweep_on "small/lfs-crashed small/ufs2-wapbl" "roll-forward test.img" "fsck -p test.img"
}

repaired() {
	run -1 lfstool fsck -y test.img
}

@test "undoing" {
	PREPARE=repaired sweep_on "lfs-damaged ufs2-damaged" "undo test.img"
}

@test "cleaning and defragmenting" {
	sweep_on lfs "clean test.img"
	sweep_on "lfs ufs2" "defrag-clean test.img"
	sweep_on lfs "clean --zero --undo test.img.undo test.img"
	sweep_on ufs2 "defrag-clean test.img -o copy.img"
}

@test "resizing" {
	sweep_on "lfs small/gpt" "resize test.img +3m"
}

@test "trimming" {
	sweep_on "lfs ufs2" "trim test.img" "trim --undo test.img.undo test.img"
}

@test "setting a field" {
	sweep_on "lfs ufs2" "set test.img inode=2 mode=40700"
}

write_script() {
	printf '#mtree\n./new/link type=link link=piece uname=ann\n./new/piece contents=spec\n' >spec
	cat >script <<-EOF
		mkdir -p /new/deep
		put $BATS_FILE_TMPDIR/piece /new/piece
		untar $BATS_FILE_TMPDIR/tree.tgz /new/deep
		mv /large /new/large
		ln -s large /new/link
		chown -R ann /new
		append $BATS_FILE_TMPDIR/piece /new/piece
		truncate 5000 /new/piece
		touch /new/empty
		mknod /new/null c 2 2
		chflags -R nodump /new
		apply spec
		rm -r /d
	EOF
}

@test "going back" {
	sweep_on lfs "rollback test.img --to 12" "edit test.img restore 12 /"
}

@test "editing" {
	PREPARE=write_script sweep_on "lfs ufs2" "edit test.img"
}

without_superblocks() {
	while IFS=: read -r at _; do
		wipe test.img "$at" 4
	done <<<"$(LC_ALL=C grep -aboP '\x62\x01\x07\x00|\x19\x01\x54\x19' test.img | cut -d: -f1)"
	run -8 lfstool ls test.img
}

@test "salvaging" {
	sweep_on "lfs-damaged ufs2-damaged" "salvage test.img -o out.tar"
	PREPARE=without_superblocks sweep_on "lfs ufs2" "salvage test.img -o out.tar"
}

@test "building, in place of an older image" {
	sweep_on lfs "mkimage --force -T 1700000000 test.img from $BATS_FILE_TMPDIR/tree.tgz" \
		"mkimage --force -T 1700000000 -t ufs2 test.img from $BATS_FILE_TMPDIR/tree" \
		"mkimage -T 1700000000 -t ufs1 --label gpt --sync new.img from test.img"
}

@test "making a disk" {
	sweep_on ufs2 "mkdisk -T 1 new.img -p efi::8k -p ufs/root:=test.img" \
		"mkdisk -T 1 --force --sync --scheme mbr+bsd test.img -p ufs:=$BATS_FILE_TMPDIR/ufs2.img"
}

# with_bad_sector N ARGUMENT...: the sector at which the Nth read starts cannot be read.
with_bad_sector() {
	FAULT="read $1 lasting" faulty-lfstool "${@:2}"
}

@test "a bad sector stops a repair, and is a loss to a reader that goes past it" {
	for type in lfs ufs2; do
		scene $type-damaged
		sum=$(cksum <test.img)
		for number in 0 6 12; do
			run -8 --separate-stderr with_bad_sector $number fsck -y test.img
			contains "$stderr" "ddrescue"
			[ "$(cksum <test.img)" = "$sum" ]
			[ "$(ls)" = test.img ]
		done
	done
	scene lfs
	run -4 --separate-stderr with_bad_sector 20 checkpoints test.img
	contains "$stderr" "Input/output error"
}
