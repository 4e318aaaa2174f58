#!/usr/bin/env bats
# All or nothing, and the volumes that edit refuses.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/edit

@test "a failure takes back the whole script, or with --commit each only its own line" {
	for type in $TEST_TYPES; do
		blank
		script 'mkdir /a' 'mkdir /b /a' 'mkdir /c' >lines
		edit_fails 8 "no file was changed" <lines
		run -8 --separate-stderr lfstool edit --commit each test.img <lines
		contains "$stderr" "the operations before line 2 stand"
		[ "$(paths)" = a ]
		lfstool fsck -n test.img
		[ ! -e test.img.undo ]
	done
}

@test "a script that fills the volume changes not one byte, even where cleaning would" {
	noise large 70M
	for name in lfs/v2-aged ffs/ufs2-aged; do
		fixture "$name"
		edit_fails 8 "the volume is full" < <(script 'mkdir /a' 'put large /a')
	done
}

@test "LFS cleans when it must, but not for a script that fails later" {
	noise large 12M
	fixture lfs/v2-aged
	edit_fails 8 "line 2: rm" < <(script 'put large /' 'rm /missing')
	run -0 --separate-stderr lfstool edit test.img put - /large < <(cat large)
	contains "$stderr" "cleaning to make room"
	lfstool cat test.img /large | cmp - large
	lfstool verify test.img
	edit rm /large
	IGNORE_KEYS="time" same_tree test.img "$FIXTURES/lfs/v2-aged.mtree"
}

@test "a volume that has been filled to the brim can be emptied and filled again" {
	noise piece 200k
	for type in $TEST_TYPES; do
		blank -s 16m
		for round in 1 2; do
			run -8 lfstool edit --commit each test.img < <(seq -f 'put piece /%g' 200)
			contains "$output" "the volume is full"
			contains "$output" "'lfstool resize IMAGE +SIZE' makes a larger volume"
			count[round]=$(paths | wc -w)
			lfstool edit test.img < <(seq -f 'rm /%g' "${count[round]}")
			lfstool fsck -n test.img
		done
		[ "${count[1]}" -ge 40 ]
		[ "${count[2]}" -ge $((count[1] * 9 / 10)) ]
	done
}

@test "-n lists the changes, -o makes them in a copy, and --undo takes them back" {
	for type in $TEST_TYPES; do
		blank
		edit mkdir /old
		cp test.img original.img
		script 'rm -r /old' 'put hello /' >lines
		lfstool edit -n --json test.img <lines >plan.json
		jq -e '[.paths[] | select(.path != "/") | .change + .path] | sort ==
		    ["added/hello", "removed/old"]' plan.json
		lfstool edit -o "$type.img" test.img <lines
		cmp test.img original.img
		[ "$(lfstool cat "$type.img" /hello)" = hello ]
		lfstool edit --commit each --undo "$type.journal" test.img <lines
		[ "$(paths)" = hello ]
		lfstool undo test.img "$type.journal"
		cmp test.img original.img
	done
}

@test "only the chosen partition is written" {
	for type in $TEST_TYPES; do
		blank --label gpt
		cp test.img original.img
		edit put hello /
		holds /hello hello
		cmp -n 1048576 test.img original.img
		cmp <(tail -c 65536 test.img) <(tail -c 65536 original.img)
	done
}

@test "a damaged, unclean or read-only volume is refused" {
	for name in lfs-mangled-directory lfs-miscount ffs-mangled-directory; do
		fixture "damaged/$name"
		edit_fails 4 "run 'lfstool fsck" mkdir /new
	done
	fixture crash/ffs-dirty
	edit_fails 4 "run 'lfstool fsck" mkdir /new
	fixture lfs/v1-le
	edit_fails 8 "version 1 is read-only" mkdir /new
}

@test "what a crash had synced is rolled forward with the change, and not without it" {
	for name in lfs-fsync lfs-be lfs-orphan lfs-stale-superblocks ffs-wapbl; do
		fixture "crash/$name"
		edit_fails 8 "no such file" rm /missing
		run -0 --separate-stderr lfstool edit test.img mkdir /new
		contains "$stderr" "rolled forward"
		edit rm -r /new
		IGNORE_KEYS="time" same_tree test.img "$FIXTURES/crash/$name.mtree"
	done
}

@test "--stats counts what reaches the image, and not the journal" {
	needs strace
	strace -o /dev/null true || skip "strace may not trace here"
	for type in $TEST_TYPES; do
		blank
		script 'mkdir /a' 'put hello /a' | ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -s 0 \
			-P "$PWD/test.img" lfstool edit --commit each --stats --json test.img >stats.json
		traced=$(awk -F '[,)]' '
			/ pwrite64\(/ { writes++; bytes += $3; seeks += $4 != head; head = $3 + $4 }
			/ f(data)?sync\(/ { flushes++ }
			END { print writes, bytes, seeks, flushes }' trace)
		[ "$(jq -r '.stats | "\(.writes) \(.bytes) \(.seeks) \(.flushes)"' stats.json)" = "$traced" ]
	done
}

@test "one small put writes little, however many files there are" {
	seq 40000 | awk '{ print "./d" $1 % 200 "/f" $1, "type=fifo" }' | sed '1i #mtree' >many.mtree
	printf hello >hello
	for type in $TEST_TYPES; do
		lfstool mkimage --force -t "$type" --free 16m test.img from many.mtree
		lfstool edit --stats --json test.img put hello /d7 | jq -e '.stats.bytes < 128 * 1024'
	done
}
