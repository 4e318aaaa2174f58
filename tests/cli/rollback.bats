#!/usr/bin/env bats
# rollback, and edit's restore.
# shellcheck disable=SC2034,SC2154 # blank reads type, and bats sets stderr
load ../support/common
load ../support/edit

HISTORY=$FIXTURES/lfs/history

serial() {
	lfstool checkpoints test.img | awk 'END { print $1 }'
}

sound() {
	lfstool verify test.img >/dev/null
	[ ! -d "$SHARED/corpus" ] || refcheck audit test.img
}

@test "a rollback to each checkpoint gives the tree that the kernel saw, and keeps the others" {
	fixture lfs/history
	for at in 105 112 108 115; do
		lfstool rollback test.img --to $at
		same_tree test.img "$HISTORY.at-$at.mtree"
		sound
	done
	same_tree test.img "$HISTORY.at-112.mtree" --at 112
}

@test "restoring the root gives the same trees" {
	for at in 105 108 112; do
		fixture lfs/history
		edit restore $at /
		same_tree test.img "$HISTORY.at-$at.mtree"
	done
}

@test "rollback has a plan, a copy, an undo and a report" {
	needs jq
	fixture lfs/history
	lfstool rollback -n --json test.img --to 105 >plan
	[ "$(jq -c '[.to_serial, .outcome]' plan)" = '[105,"planned, and not written"]' ]
	[ "$(jq -r '.paths[].path' plan)" = "$(lfstool diff --json test.img latest 105 | jq -r '.paths[].path')" ]
	lfstool rollback test.img --to 105 -o copy.img
	same_tree copy.img "$HISTORY.at-105.mtree"
	run -0 lfstool rollback test.img --to latest
	contains "$output" "nothing to do"
	cmp test.img "$HISTORY.img"
	lfstool rollback test.img --to 105
	lfstool undo test.img
	cmp test.img "$HISTORY.img"
}

@test "a rollback takes cleaned segments back into use, and copies no data" {
	needs jq
	for type in lfs lfs64; do
		blank --segment-size 256k
		noise large 14000000
		edit put large /large
		before=$(serial)
		edit rm /large
		lfstool clean test.img
		[ "$(lfstool rollback --no-undo --stats --json test.img --to "$before" | jq .stats.bytes)" -lt 100000 ]
		sound
		noise more 2000000
		edit put more /more
		lfstool cat test.img /large | cmp - large
	done
}

@test "what is not whole is named and refused, and the rest can be restored" {
	blank --segment-size 256k
	noise large 14000000
	edit put hello /hello
	edit put large /large
	before=$(serial)
	edit rm /large /hello
	offset=$(grep -abo -m 1000000 large test.img | tail -n 1 | cut -d: -f1)
	wipe test.img $((offset / 262144 * 262144)) 262144
	edit_fails 4 /large restore "$before" /
	run -4 --separate-stderr lfstool rollback test.img --to "$before"
	contains "$stderr" /large
	cmp before.img test.img
	edit restore "$before" /hello
	[ "$(lfstool cat test.img /hello)" = hello ]
}

@test "restore brings back one path, its parents and its links, and leaves the rest" {
	blank
	script "mkdir -p /a/b" "chmod 700 /a" "put hello /a/b/one" "ln /a/b/one /a/b/two" \
		"ln -s one /a/b/soft" "put hello /a/other" "put hello /kept" "ln /kept /alias" | edit
	before=$(serial)
	noise large 300000
	script "rm -r /a" "put large /kept" "put hello /new" | edit
	edit restore "$before" /a/b /kept
	run -1 lfstool diff test.img "$before"
	[ "$(awk '$2 != "inode" && NR > 2 {print $1, $NF }' <<<"$output" | xargs)" = "removed /a/other added /new" ]
	edit_fails 8 "/new: in that state: no such file" restore "$before" /new
	edit_fails 16 "a state is" restore yesterday /a
}

@test "restore does not clean away what it needs" {
	blank --segment-size 256k
	noise large 14000000
	edit put large /large
	before=$(serial)
	edit rm /large
	edit_fails 8 "no room without cleaning" restore "$before" /large
}

@test "a crashed volume goes back to its checkpoint, and keeps what was synced" {
	fixture crash/lfs-fsync
	lfstool export test.img --at checkpoint --format mtree >checkpoint.mtree
	lfstool rollback test.img --to checkpoint
	same_tree test.img checkpoint.mtree
	sound
	same_tree test.img "$FIXTURES/crash/lfs-fsync.mtree" --at $(($(serial) - 1))
}

@test "FFS has no past to go back to" {
	type=ufs2 blank
	edit_fails 8 "keeps no past states" restore checkpoint /
	run -8 lfstool rollback test.img --to 1
	contains "$output" "keeps no past states"
	run -16 lfstool rollback test.img
	cmp before.img test.img
}
