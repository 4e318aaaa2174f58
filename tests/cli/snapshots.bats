#!/usr/bin/env bats
# FFS snapshots, which a NetBSD kernel made: /monday, and then /var/backups/deep/tuesday.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/edit
load ../support/harm

IMAGE=$FIXTURES/snapshots/ufs2.img
SECOND=/var/backups/deep/tuesday

# map_offset BYTE: where /monday, in test.img, has its pointer for that byte of the volume.
map_offset() {
	local index=$(($1 / 4096 - 12 - 512)) table
	((index >= 0)) || return # beneath the double indirect block
	table=$(od -An -tu8 --endian=little -N8 -j $(($(offset_of /monday 'ib[1]') + (index >> 9) * 8)) test.img)
	echo $((table * 512 + index % 512 * 8))
}

@test "each snapshot is the tree that the kernel read through it, after a crash too" {
	for name in ufs2 ufs1-be-wapbl; do
		base=$FIXTURES/snapshots/$name
		for pair in /monday:at-1. 1:at-1. $SECOND:at-2. 2:at-2. /var/../monday:at-1. 3: latest:; do
			same_tree "$base.img" "$base.${pair#*:}mtree" --at "${pair%:*}"
		done
	done
}

@test "each snapshot of the corpus equals its manifest" {
	needs_shared
	base=$SHARED/corpus/netbsd/past/snapshots
	zstd -q -d --long=27 --sparse "$base.img.zst" -o test.img
	same_tree test.img "$base.at-1.mtree" --at /birch.snap1
	same_tree test.img "$base.at-2.mtree" --at /cedar.snap2
	same_tree test.img "$base.mtree"
}

@test "info and checkpoints list the snapshots, up to the one that is read" {
	[ "$(lfstool info --json "$IMAGE" | jq -c '[.snapshots[] | [.serial, .path, .usable]]')" = \
		"[[1,\"/monday\",true],[2,\"$SECOND\",true]]" ]
	[ "$(lfstool info --json "$IMAGE" --at 1 | jq -c '[.volume.state, .snapshots[].path, .advice[]]')" = \
		'["snapshot","/monday"]' ]
	[ "$(lfstool checkpoints --json "$IMAGE" | jq -c '[.checkpoints[] | [.snapshot, .survival, .files]]')" = \
		"[[\"/monday\",\"whole\",14],[\"$SECOND\",\"whole\",13]]" ]
	[ "$(lfstool checkpoints --json "$IMAGE" --at /monday | jq '.checkpoints | length')" = 1 ]
}

@test "a date reads the newest snapshot up to then" {
	read -r first second < <(lfstool checkpoints --json "$IMAGE" | jq '.checkpoints[].time' | xargs)
	same_tree "$IMAGE" "${IMAGE%img}at-1.mtree" --at "@$((second - 1))"
	same_tree "$IMAGE" "${IMAGE%img}at-2.mtree" --at "@$second"
	same_tree "$IMAGE" "${IMAGE%img}mtree" --at 2100-01-01
	run -8 lfstool ls "$IMAGE" --at "@$((first - 1))"
	contains "$output" "no snapshot that old"
}

@test "what is no snapshot is refused by name" {
	for pair in "/home/last:is not a snapshot" "/sunday:no such file" "4:no snapshot with serial 4" \
		"0:no snapshot with serial 0"; do
		run -8 lfstool ls "$IMAGE" --at "${pair%%:*}"
		contains "$output" "${pair#*:}"
	done
	run -16 lfstool ls "$IMAGE" --at monday
	contains "$output" "snapshot's path from the root"
	run -8 lfstool ls "$FIXTURES/lfs/history.img" --at /monday
	contains "$output" "LFS has no snapshots"
	run -8 lfstool diff "$IMAGE" /no/such.img
	contains "$output" "no file has that name"
}

@test "diff and history see a block that was overwritten in place" {
	changes() { lfstool diff --json "$IMAGE" "$@" | jq -r '.paths[] | [.change, .path, .how // empty] | join(" ")' | tr , " " | sed 's/ $//'; }
	diff - <(changes /monday $SECOND) <<-EOF
		changed /home/ann/report content size mtime
		changed /home/ann/same mode
		changed /home/database content mtime
		added /home/new
		removed /home/old
		removed /home/old/letter
		removed /home/old/note
		changed /home/twin mode
		added $SECOND
	EOF
	contains "$(changes $SECOND)" "changed /home/database content mtime"
	run -0 lfstool diff "$IMAGE" 1 /monday
	versions() { lfstool history --json "$IMAGE" "$@" | jq -r '.versions[] | "\(.serial):\(.change):\(.snapshot)"' | xargs; }
	[ "$(versions /home/ann/report)" = "1:added:/monday 2:changed:$SECOND 3:removed:" ]
	[ "$(versions /home/ann/report --at /monday)" = "1:added:/monday" ]
	[ "$(versions /home/link)" = "1:added:/monday" ]
}

@test "export, extract and conversion leave the snapshots out, and say so" {
	for words in "export -o out.tar" "export -o out.cpio" "salvage -o saved.tar" "extract out"; do
		read -ra command <<<"$words"
		run -0 --separate-stderr lfstool "${command[0]}" "$IMAGE" "${command[@]:1}"
		contains "$stderr" "/monday: left out: it is a snapshot"
		contains "$stderr" "$SECOND: left out"
		[ "$(du -sb "${command[-1]}" | cut -f1)" -lt 300000 ]
	done
	[ -f out/home/last ]
	[ ! -e out/monday ]
	run -0 --separate-stderr lfstool mkimage -t ufs2 new.img from "$IMAGE"
	contains "$stderr" "not kept: the snapshot, of /monday, and 1 more"
	run -8 lfstool stat new.img /monday
	contains "$(lfstool cat "$IMAGE" /monday 2>&1 >/dev/null)" "holds only the blocks that have changed"
}

@test "an ordinary file with a stray snapshot flag is still exported" {
	fixture snapshots/ufs2
	poke32 $(($(pointer_offset /home/last 'db[0]') / 256 * 256 + 88)) 0x200000
	[ "$(inode_field /home/last flags)" = $((0x200000)) ]
	lfstool extract test.img out
	lfstool cat "$IMAGE" /home/last | cmp - out/home/last
}

@test "a block that a snapshot's map has lost is never read from the present" {
	fixture snapshots/ufs2
	at=$(map_offset "$(offset_of /home/database 'db[1]')")
	for case in "1:has not kept it" "0x7ffffff0:impossible address" "0:lost some of its pointers"; do
		poke32 "$at" "${case%%:*}"
		run -4 lfstool verify test.img --at /monday
		contains "$output" /home/database
		contains "$output" "${case#*:}"
		[ "$(lfstool checkpoints --json test.img | jq -r '.checkpoints[].survival' | xargs)" = "partial whole" ]
	done
}

@test "a snapshot that has lost a pointer does not pass for unchanged" {
	fixture snapshots/ufs2
	poke32 "$(map_offset "$(offset_of /home/database 'db[1]')")" 0
	run -4 lfstool diff test.img /monday
	contains "$output" "lost some of its pointers"
	contains "$(lfstool ls test.img --at /monday 2>&1)" "lost some of its pointers"
}

@test "a block that was never rescued spoils only the states that read it" {
	fixture snapshots/ufs2
	copy=$(od -An -tu8 --endian=little -N8 -j "$(map_offset "$(offset_of /home/database 'db[1]')")" test.img)
	rescued_but_for test.img $((copy * 512)) >map
	[ "$(lfstool checkpoints --json test.img --rescue-map map | jq -r '.checkpoints[].survival' | xargs)" = \
		"partial whole" ]
}

@test "what a snapshot has not kept is refused, and not shown as zeros" {
	run -8 lfstool export "$IMAGE" --at /monday --unused -o unused.bin
	contains "$output" "keeps nothing of the unused space"
	[ ! -e unused.bin ]
	[ ! -e unused.bin.offsets ]
	run -8 lfstool dump "$IMAGE" --at /monday sector=16000
	contains "$output" "cannot be asked of a snapshot"
	run -8 lfstool dump "$IMAGE" --at /monday block=16000
	contains "$output" "has not kept address 16000"
	lfstool dump "$IMAGE" --at /monday "block=$(lfstool dump --json "$IMAGE" --at /monday inode=2 | jq '.inodes[0].db[0]')"
}

@test "the extents of a snapshot are the blocks that it holds, without its marks" {
	lfstool dump --json "$IMAGE" "inode=$(lfstool stat --json "$IMAGE" /monday | jq .inode)" |
		jq -e '.inodes[0] | ([.extents[].size] | add) == .blocks * 512'
}

@test "undelete points to the snapshots, which have what it calls gone" {
	contains "$(lfstool undelete "$IMAGE" 2>&1 >/dev/null)" "snapshots, which may still hold"
}

@test "a manifest may spell the flag as NetBSD does" {
	lfstool export "$IMAGE" --format mtree | sed 's/flags=snapshot/flags=snap/' >netbsd.mtree
	grep -qw flags=snap netbsd.mtree
	lfstool verify "$IMAGE" --against netbsd.mtree
}

@test "a snapshot that the superblock has lost, or wrongly lists, is not read" {
	fixture snapshots/ufs2
	super=$(($(lfstool dump --json test.img super | jq .super.sector) * 512))
	poke32 $((super + 1116)) 2
	run -4 lfstool ls test.img --at /monday
	contains "$output" "does not list the snapshot"
	run -4 lfstool ls test.img --at 1
	contains "$output" "which it is not"
	[ "$(lfstool checkpoints --json test.img | jq -r '.checkpoints[].survival' | xargs)" = "gone whole" ]
	run -0 lfstool history test.img /home/database
	contains "$output" "cannot be looked up in 1 of the states"
}

@test "edit offers to drop the snapshots, and does so with the rest of its script or not at all" {
	fixture snapshots/ufs2
	edit_fails 8 "'lfstool edit IMAGE drop-snapshots' removes them" mkdir /new
	edit_fails 8 "no such file" < <(script drop-snapshots "rm /missing")
	edit_fails 16 "use 'drop-snapshots'" drop-snapshots /monday
	contains "$(lfstool edit -n test.img drop-snapshots)" "removed  $SECOND"
	edit < <(script drop-snapshots "mkdir /new")
	[ "$(lfstool diff --json --ignore-times "$IMAGE" test.img | jq -r '.paths[].path' | xargs)" = \
		"/monday /new $SECOND" ]
	[ "$(lfstool dump --json test.img super | jq '.super.snapinum | add')" = 0 ]
	edit drop-snapshots
}
