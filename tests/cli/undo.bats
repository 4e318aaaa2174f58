#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

setup() {
	# Some tests list the folder, and bats has files of its own in the one above.
	mkdir "$BATS_TEST_TMPDIR/work" && cd "$BATS_TEST_TMPDIR/work" || return
	ORIGINAL=$FIXTURES/crash/lfs-fsync.img
	fixture crash/lfs-fsync
}

teardown() {
	[ -z "${MOUNTED:-}" ] || umount "$MOUNTED"
	[ -z "${LOOP:-}" ] || losetup -d "$LOOP"
}

# As a power cut would: the journal's last status never arrived, nor the primary superblock.
interrupt() {
	cp --sparse=always test.img finished.img
	wipe "$1" 512 512
	dd if="$ORIGINAL" of=test.img bs=512 skip=16 seek=16 count=1 conv=notrunc status=none
}

# Runs lfstool with writes from this many KiB into any file failing.
limited() {
	(ulimit -f "$1" && lfstool "${@:2}")
}

@test "undo works once, and -n not at all" {
	lfstool roll-forward test.img
	cp --sparse=always test.img rolled.img
	lfstool undo -n test.img
	cmp test.img rolled.img
	run -0 lfstool undo --json test.img
	contains "$output" '"undone"'
	cmp test.img "$ORIGINAL"
	run -8 --separate-stderr lfstool undo test.img
	contains "$stderr" "nothing to undo"
}

@test "earlier journals are renamed, and undone in turn" {
	lfstool roll-forward test.img
	cp test.img.undo first
	for number in 1 2; do
		wipe test.img $((8192 + 508)) 4
		cp --sparse=always test.img "before-$number.img"
		run -0 --separate-stderr lfstool roll-forward test.img
		contains "$stderr" "kept as test.img.undo.$number"
	done
	cmp first test.img.undo.1
	lfstool undo test.img
	cmp test.img before-2.img
	run -8 --separate-stderr lfstool undo test.img
	contains "$stderr" "test.img.undo.2: the image has changed since"
}

@test "--undo names the journal, and --no-undo keeps none" {
	lfstool roll-forward --undo mine test.img
	[ "$(echo ./*)" = "./mine ./test.img" ]
	lfstool undo test.img mine
	cmp test.img "$ORIGINAL"
	run -8 --separate-stderr lfstool undo test.img mine
	contains "$stderr" "undone already"
	run -16 lfstool roll-forward --undo mine --no-undo test.img
	lfstool roll-forward --no-undo test.img
	[ "$(echo ./*)" = "./mine ./test.img" ]
}

@test "a journal takes the place of no other file" {
	echo precious >notes
	for name in notes test.img .; do
		run -8 --separate-stderr lfstool roll-forward --undo $name test.img
		contains "$stderr" "is not an undo journal"
	done
	[ "$(cat notes)" = precious ]
	run -8 --separate-stderr lfstool roll-forward --undo missing/journal test.img
	contains "$stderr" "cannot create missing/journal"
	cmp test.img "$ORIGINAL"
}

@test "undo refuses a changed image, another image, and a damaged journal" {
	lfstool roll-forward test.img
	cp --sparse=always test.img rolled.img
	poke test.img 30000000 x
	cp --sparse=always test.img changed.img
	run -8 --separate-stderr lfstool undo test.img
	contains "$stderr" "has changed since"
	cmp test.img changed.img
	for name in crash/lfs-be lfs/v2-8k; do
		fixture $name other.img
		run -8 --separate-stderr lfstool undo other.img test.img.undo
		contains "$stderr" "belongs to another image"
		cmp other.img "$FIXTURES/$name.img"
	done
	cp test.img.undo damaged
	poke damaged 20000 'damage'
	run -8 --separate-stderr lfstool undo rolled.img damaged
	contains "$stderr" "journal is damaged"
	poke damaged 8 '\3'
	run -8 --separate-stderr lfstool undo rolled.img damaged
	contains "$stderr" "has version 3"
	cp --sparse=never rolled.img moved.img
	lfstool undo moved.img test.img.undo
	cmp moved.img "$ORIGINAL"
}

@test "an interrupted change is noticed, and can be finished" {
	lfstool roll-forward test.img
	interrupt test.img.undo
	run -0 --separate-stderr lfstool ls test.img /after
	contains "$stderr" "was interrupted (journal test.img.undo)"
	run -4 lfstool info test.img
	contains "$output" "lfstool undo --finish test.img"
	run -8 --separate-stderr lfstool roll-forward --no-undo test.img
	contains "$stderr" "was interrupted"
	lfstool undo --finish test.img
	cmp test.img finished.img
	lfstool info test.img
	lfstool undo test.img
	cmp test.img "$ORIGINAL"
}

@test "an interrupted change is found through its pending link, and can be undone" {
	lfstool roll-forward --undo elsewhere test.img
	interrupt elsewhere
	ln -s "$PWD/elsewhere" test.img.undo.pending
	ln -s test.img link.img
	run -8 --separate-stderr lfstool roll-forward link.img
	contains "$stderr" "was interrupted"
	lfstool undo link.img
	cmp test.img "$ORIGINAL"
	[ "$(echo test.img*)" = test.img ]
}

@test "a write that fails leaves the image and the earlier journal as they were" {
	echo earlier >test.img.undo
	run -8 --separate-stderr limited 8 roll-forward test.img
	contains "$stderr" "the undo journal: cannot write"
	run -8 --separate-stderr limited 7130 roll-forward test.img
	contains "$stderr" "taken back"
	run -8 limited 1024 roll-forward test.img -o copy.img
	cmp test.img "$ORIGINAL"
	[ "$(echo ./*img*) $(cat test.img.undo)" = "./test.img ./test.img.undo earlier" ]
}

@test "-o changes a sparse copy, and replaces nothing" {
	cp --sparse=never "$ORIGINAL" full.img
	lfstool roll-forward full.img -o copy.img
	cmp full.img "$ORIGINAL"
	lfstool fsck -n copy.img
	[ "$(echo ./*)" = "./copy.img ./full.img ./test.img" ]
	lfstool roll-forward copy.img -o same.img
	cmp copy.img same.img
	for name in copy.img test.img; do
		run -8 --separate-stderr lfstool roll-forward test.img -o $name
		contains "$stderr" "$name already exists"
	done
	cmp copy.img same.img
	cp --reflink=always full.img clone.img 2>/dev/null || (($(du -k copy.img | cut -f1) < 10000))
}

@test "undo -o leaves the image and its journal alone" {
	lfstool roll-forward test.img
	sums=$(cksum test.img test.img.undo)
	lfstool undo test.img -o copy.img
	cmp copy.img "$ORIGINAL"
	[ "$(cksum test.img test.img.undo)" = "$sums" ]
}

@test "--stats counts the image's writes alone" {
	needs jq
	with=$(lfstool roll-forward --stats --json test.img | jq -c .stats)
	lfstool undo test.img
	[ "$(lfstool roll-forward --stats --json --no-undo test.img | jq -c .stats)" = "$with" ]
	jq -e '.writes == 3 and .seeks == 3 and .flushes == 3' <<<"$with"
	(($(cmp -l test.img "$ORIGINAL" | wc -l) <= $(jq .bytes <<<"$with")))
}

@test "a locked image is refused, but can be read" {
	needs flock
	for mode in -x -s; do
		run -8 --separate-stderr flock $mode test.img lfstool roll-forward test.img
		contains "$stderr" "is locked"
	done
	run -0 --separate-stderr flock -x test.img lfstool ls test.img
	contains "$stderr" "another program is changing it"
	cmp test.img "$ORIGINAL"
}

@test "a device needs a word on its journal, and the file behind it is refused" {
	needs losetup
	LOOP=$(losetup --find --show test.img 2>/dev/null) || skip "no loop device can be attached"
	run -8 --separate-stderr lfstool roll-forward test.img
	contains "$stderr" "attached to $LOOP"
	run -8 --separate-stderr lfstool roll-forward "$LOOP"
	contains "$stderr" "give --undo FILE"
	lfstool roll-forward --undo journal "$LOOP"
	lfstool fsck -n "$LOOP"
	lfstool undo "$LOOP" journal
	cmp "$LOOP" "$ORIGINAL"
}

@test "a mounted device is refused by every command that writes" {
	needs losetup mke2fs mount
	mke2fs -q -F ext.img 4M
	LOOP=$(losetup --find --show ext.img 2>/dev/null) || skip "no loop device can be attached"
	mkdir place
	mount -r "$LOOP" place 2>/dev/null || skip "ext2 cannot be mounted"
	MOUNTED=$PWD/place
	sum=$(cksum <ext.img)
	for command in roll-forward "fsck -y" clean defrag-clean edit undo "mkimage --force -s 4m"; do
		# shellcheck disable=SC2086 # it is to be split
		run -8 --separate-stderr lfstool $command "$LOOP" <<<"mkdir /new"
		contains "$stderr" "the device is mounted"
	done
	[ "$(cksum <ext.img)" = "$sum" ]
}

@test "a device with sectors of 4096 bytes is built on, read and changed" {
	needs losetup
	truncate -s 32M disk.img
	LOOP=$(losetup --find --show --sector-size 4096 disk.img 2>/dev/null) || skip "no loop device can be attached"
	for type in lfs ufs2; do
		lfstool mkimage --force -t $type "$LOOP" from "$FIXTURES/sample.tar"
		sum=$(cksum <"$LOOP")
		lfstool edit --undo $type.undo "$LOOP" mkdir /new
		lfstool fsck -n "$LOOP"
		lfstool undo "$LOOP" $type.undo
		[ "$(cksum <"$LOOP")" = "$sum" ]
		lfstool verify "$LOOP" --against "$FIXTURES/sample.tar"
	done
}

@test "a change that was made with a rescue map can be undone" {
	printf '0 + 1\n0 512 +\n512 512 -\n1024 0x40000000 +\n' >map
	for type in lfs ufs2; do
		lfstool mkimage --force -t $type -s 12m test.img
		poke test.img 0 'boot code, in the same page as the lost sector'
		cp test.img before.img
		for change in "resize test.img +1m" "edit test.img mkdir /d --undo test.img.undo"; do
			# shellcheck disable=SC2086 # several words
			lfstool $change --rescue-map map
			lfstool undo test.img
			cmp test.img before.img
		done
	done
}
