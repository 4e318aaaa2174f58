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

@test "restore does not follow a path that leads elsewhere now" {
	blank
	echo precious >precious
	script "mkdir /a /b" "put hello /a/f" "put precious /b/f" "ln -s a /soft" "ln -s /soft /far" | edit
	before=$(serial)
	edit ln -sf b /soft
	for path in /soft/f /soft/ /far/f /b/../far/./f; do
		edit_fails 8 "'soft', on the way" restore "$before" $path
	done
	script "rm -r /a /soft" "ln -s b /a" | edit
	edit_fails 8 "'a', on the way" restore "$before" /a/f
	edit_fails 8 "'a', on the way" restore "$before" /far/f
	edit rm /a
	edit restore "$before" far/f
	[ "$(lfstool cat test.img /a/f)" = hello ]
	run -1 lfstool diff test.img "$before"
	[ "$(awk 'NR > 2 { print $2 }' <<<"$output" | sort -u)" = inode ]
}

@test "a symlink is restored though its number and generation were given out twice" {
	blank
	edit ln -s first /link
	first=$(serial)
	script "rm /link" "ln -s second /link" | edit
	second=$(serial)
	lfstool rollback --no-undo test.img --to "$first"
	script "rm /link" "ln -s third /link" | edit
	edit restore "$second" /link
	contains "$(lfstool ls -l test.img /link)" second
}

@test "an older state does not stand in for one that is gone" {
	blank --segment-size 256k -T 1000
	noise large 1000000
	edit -T 2000 put hello /kept
	early=$(serial)
	edit -T 3000 put large /large
	edit -T 4000 put hello /wanted
	wanted=$(serial)
	script "rm /large /wanted" "put large /more" | edit -T 5000
	edit -T 6000 rm /more
	for state in $((early + 1)) @2500; do
		run -0 lfstool rollback -n test.img --to "$state"
		[[ $output =~ to\ serial\ +$early ]]
	done
	offset=$(grep -abo wanted test.img | head -n 1 | cut -d: -f1)
	wipe test.img $((offset / 262144 * 262144)) 524288
	for state in "$wanted" @4500 9999; do
		edit_fails 8 "not in the log" restore "$state" /
		run -8 lfstool rollback test.img --to "$state"
		cmp before.img test.img
	done
}

@test "a volume in a partition of a qcow2 goes back as a bare one does" {
	printf hello >hello
	lfstool mkimage -s 24m --label gpt --container qcow2 test.img >/dev/null
	edit put hello /a
	before=$(serial)
	edit rm /a
	edit restore "$before" /a
	[ "$(lfstool cat test.img /a)" = hello ]
	edit truncate 2 /a
	lfstool rollback test.img --to "$before"
	[ "$(lfstool cat test.img /a)" = hello ]
	lfstool undo test.img
	[ "$(lfstool cat test.img /a)" = he ]
}

@test "a file is not restored by way of a suspect directory" {
	blank --segment-size 256k
	echo marker >marker
	script "mkdir /d" "put marker /d/other" "touch /d/f" | edit
	edit put hello /d/f
	poke test.img "$(grep -abo marker test.img | cut -d: -f1)" XXXX
	edit_fails 4 "suspect" restore checkpoint /d/f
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
