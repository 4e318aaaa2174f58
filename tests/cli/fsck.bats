#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

@test "every LFS volume that was unmounted passes fsck -n and verify" {
	for image in "$FIXTURES"/lfs/*.img; do
		[[ $image != */v2-full.img ]] || continue
		run -0 lfstool fsck -n "$image"
		contains "${lines[-1]}" ": clean; "
		lfstool verify "$image"
	done
}

@test "a volume that was not unmounted is unclean, and -p is suggested" {
	fixture lfs/v2-full
	run -4 --separate-stderr lfstool fsck test.img
	contains "$output" "[volume-unclean]"
	contains "$output" "[inode-orphan]"
	contains "$stderr" "lfstool fsck -p test.img"
	cmp test.img "$FIXTURES/lfs/v2-full.img"
}

@test "fsck -n finds all that fsck_lfs does" {
	for name in lfs-miscount lfs-mangled-directory; do
		run -4 lfstool fsck -n "$FIXTURES/damaged/$name.img"
		sed -nE -e 's/^INCORRECT BLOCK COUNT I=([0-9]+) \(([0-9]+) SHOULD BE ([0-9]+)\)/(inode \1): its block count is \2, but it holds \3/p' \
			-e 's/^SEGMENT ([0-9]+) CLAIMS ([0-9]+) BYTES BUT HAS ([0-9]+).*/segment \1 is said to hold \2 live bytes, but holds \3/p' \
			"$FIXTURES/damaged/$name.fsck.txt" >expected
		[ "$(wc -l <expected)" = "$(grep -cE '^(CORRECT|FIX)\?' "$FIXTURES/damaged/$name.fsck.txt")" ]
		while read -r finding; do
			contains "$output" "$finding"
		done <expected
	done
	contains "$output" "damage: /work/d7 (inode 1121): at byte 80"
}

# We read on past the damage in a directory, so some files that fsck_ffs gives up keep their names.
@test "fsck -n finds all that fsck_ffs does" {
	needs jq
	for name in crash/ffs-dirty damaged/ffs-mangled-directory; do
		rm -f test.img*
		fixture "$name"
		run -4 --separate-stderr lfstool fsck -n --json test.img
		jq -r '.problems[] | "\(.id) \(.inode // "-")"' <<<"$output" >found
		run -1 lfstool fsck -y test.img
		if [[ $name == *mangled* ]]; then
			lfstool ls --json test.img /work/d6 | jq -r '.entries[] | "inode-unnamed \(.inode)"' >>found
		fi
		sed -nE -e 's/^UNREF FILE +I=([0-9]+) .*/inode-unnamed \1/p' \
			-e 's/^LINK COUNT FILE I=([0-9]+) .*/link-count-high \1/p' \
			-e 's/^DIRECTORY CORRUPTED +I=([0-9]+) .*/directory-mangled \1/p' \
			-e 's/^FREE BLK COUNT.*/ffs-totals -/p' \
			-e 's/^SUMMARY INFORMATION BAD/ffs-group-counts -/p' \
			-e 's/^BLK.S. MISSING IN BIT MAPS/ffs-fragment-map -/p' \
			"$FIXTURES/$name.fsck.txt" | sort >expected
		[ "$(wc -l <expected)" = "$(grep -cE '^(SALVAGE|RECONNECT|ADJUST)\?' "$FIXTURES/$name.fsck.txt")" ]
		diff /dev/null <(sort -u found | comm -13 - expected)
	done
}

@test "a wrong count costs no file anything" {
	run -1 lfstool fsck -y "$FIXTURES/damaged/lfs-miscount.img" -o test.img
	same_tree test.img "$FIXTURES/damaged/lfs-miscount.mtree"
}

@test "--json lists the problems and the outcome" {
	needs jq
	run -4 --separate-stderr lfstool fsck --json "$FIXTURES/damaged/lfs-mangled-directory.img"
	[ "$(jq -c '[.schema, .outcome]' <<<"$output")" = '[1,"damaged"]' ]
	[ "$(jq -c '.problems[] | select(.id == "directory-mangled") | [.severity, .path, .lost, .offset]' <<<"$output")" = '["damage","/work/d7",true,80]' ]
	run -0 lfstool verify --json "$FIXTURES/lfs/v2-8k.img"
	[ "$(jq -c '[[.problems[] | select(.severity != "note")], .outcome, .inodes]' <<<"$output")" = '[[],"clean",1110]' ]
}

@test "one fsck -y repairs each damaged volume, and undo takes it back" {
	for image in "$FIXTURES"/damaged/*.img; do
		rm -f test.img*
		fixture "damaged/$(basename "$image" .img)"
		run -1 lfstool fsck -y test.img
		run -0 lfstool fsck -y test.img
		lfstool verify test.img
		lfstool undo test.img
		cmp test.img "$image"
	done
}

@test "fsck -p brings each crashed volume to the tree that the kernel had" {
	for name in lfs-fsync lfs-be lfs-stale-superblocks lfs-orphan ffs-wapbl; do
		run -1 lfstool fsck -p "$FIXTURES/crash/$name.img" -o "$name.img"
		lfstool fsck -n "$name.img"
		same_tree "$name.img" "$FIXTURES/crash/$name.mtree"
	done
}

@test "the second reader passes every repaired volume" {
	needs_shared
	for image in "$FIXTURES"/damaged/*.img "$FIXTURES"/crash/*.img "$FIXTURES/lfs/v2-full.img"; do
		rm -f test.img
		lfstool fsck -y "$image" -o test.img || [ $? = 1 ]
		refcheck audit test.img
	done
}

@test "-n shows the plan and writes nothing" {
	fixture damaged/lfs-mangled-directory
	run -4 lfstool fsck -y -n test.img
	contains "$output" "repair: put it in /lost+found"
	contains "$output" "test.img: repairable"
	cmp test.img "$FIXTURES/damaged/lfs-mangled-directory.img"
	[ ! -e test.img.undo ]
}

@test "-p writes nothing to a volume with real damage" {
	fixture damaged/lfs-mangled-directory
	run -4 --separate-stderr lfstool fsck -p test.img
	contains "$stderr" "nothing was written"
	contains "$stderr" "lfstool fsck -y test.img"
	cmp test.img "$FIXTURES/damaged/lfs-mangled-directory.img"
	[ ! -e test.img.undo ]
}

@test "a clean volume is left alone by -y" {
	fixture released/1.0-lfs
	run -0 lfstool fsck -y test.img
	cmp test.img "$FIXTURES/released/1.0-lfs.img"
	[ ! -e test.img.undo ]
}

@test "a truncated image names the files that it cuts, and points to salvage" {
	fixture lfs/v2-aged
	truncate -s -20m test.img
	run -4 --separate-stderr lfstool fsck test.img
	contains "$output" "[image-truncated]"
	contains "$stderr" "lfstool salvage test.img"
}

# wipe_ifile_inode FIXTURE. These volumes have fragments of 1 KiB.
wipe_ifile_inode() {
	fixture "$1"
	offset=$(lfstool dump --json test.img super | jq '[.. | .idaddr? // empty][0] * 1024')
	wipe test.img "$offset" 1024
}

@test "the repair of a zeroed Ifile inode leaves no data under the checksum that it broke" {
	for name in lfs/v2-8k lfs/v2-be lfs/lfs64-le; do
		wipe_ifile_inode "$name"
		run -1 lfstool fsck -y test.img
		lfstool verify test.img --against "$FIXTURES/$name.img"
	done
}

@test "that repair does not hide other damage under the same checksum" {
	wipe_ifile_inode lfs/v2-8k
	ino=$(lfstool stat --json "$FIXTURES/lfs/v2-8k.img" /wide/entry-0361-xxxxxxxx | jq .inode)
	addr=$(lfstool dump --json "$FIXTURES/lfs/v2-8k.img" "inode=$ino" | jq '.inodes[0].addr')
	poke test.img $((addr * 1024)) '\xff'
	run -1 lfstool fsck -y test.img
	run -4 lfstool verify test.img
	contains "$output" "[lfs-data-checksum]"
}

@test "version 1 is checked but not repaired" {
	fixture lfs/v1-le
	wipe test.img 8192 512
	run -4 --separate-stderr lfstool fsck test.img
	contains "$output" "[lfs-superblock-unusable]"
	contains "$stderr" "lfstool mkimage NEW from test.img"
	run -8 lfstool fsck -y test.img
	contains "$output" "read-only"
}

@test "-p and -y exclude each other" {
	run -16 lfstool fsck -p -y "$FIXTURES/lfs/v2-8k.img"
}

@test "with a rescue map, a file that was not all rescued is named, and keeps the rest" {
	for type in ufs2 lfs; do
		rm -rf in test.img* && mkdir in
		{ seq -f 'kept %g' 3000 && echo UNREAD && seq -f 'kept %g' 3000; } >in/a
		lfstool mkimage -t "$type" -s 16m test.img from in
		at=$(($(grep -abo -m1 UNREAD test.img | cut -d: -f1) / 512 * 512))
		printf '0 + 1\n0 %d +\n%d 512 -\n%d %d +\n' $at $at $((at + 512)) $(((16 << 20) - at - 512)) >map
		cp test.img before.img
		run -4 lfstool fsck --rescue-map map test.img
		contains "$output" "/a (inode"
		contains "$output" "fsck -y test.img --rescue-map map"
		run -4 lfstool fsck -y --strict --rescue-map map test.img
		lfstool fsck test.img
		dd if=test.img bs=512 skip=$((at / 512)) count=1 status=none | cmp -n 512 - /dev/zero
		[ "$(lfstool cat test.img /a | cmp -l - in/a | wc -l)" = 512 ]
		lfstool undo test.img
		cmp test.img before.img
	done
}

@test "a journal that is given up is a loss" {
	fixture small/ufs2-wapbl
	dd if=/dev/zero of=test.img bs=512 seek=4096 count=2 conv=notrunc status=none
	run -4 lfstool fsck -y --strict test.img
	contains "$output" "[ffs-journal-damaged]"
	lfstool fsck test.img
}

@test "nothing is appended to a log that would not lead to it, until fsck -y has mended the head" {
	# The last partial segment is at 307, ends at 316, and has serial 12.
	for fault in "super offset=317" "super serial=11" "partial=307 serial=900"; do
		rm -f test.img*
		fixture small/lfs
		# shellcheck disable=SC2086
		lfstool set test.img $fault
		run -4 lfstool fsck -n test.img
		contains "$output" "[lfs-log-head]"
		cp test.img before.img
		run -4 lfstool edit test.img mkdir /new
		cmp test.img before.img
		run -1 lfstool fsck -y test.img
		lfstool edit test.img mkdir /new
		lfstool verify test.img
	done
}

@test "a refusal to change names the inode that is in the way" {
	fixture small/lfs-crashed
	lfstool roll-forward test.img
	run -4 lfstool edit test.img mkdir /new
	contains "$output" "(inode 19: it is a regular file that no directory names)"
}
