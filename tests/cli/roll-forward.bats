#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/tree

CRASHED="lfs-fsync lfs-be lfs-stale-superblocks lfs-orphan ffs-wapbl"

paths_at() {
	lfstool export --format mtree "$@" 2>/dev/null | sed -n 's|^\.\(/[^ ]*\) .*|\1|p' | sort
}

@test "each crashed volume ends with the kernel's tree, and undo takes that back" {
	for name in $CRASHED; do
		fixture "crash/$name"
		lfstool roll-forward test.img
		lfstool fsck -n test.img
		same_tree test.img "$FIXTURES/crash/$name.mtree" --at checkpoint
		lfstool undo test.img
		cmp test.img "$FIXTURES/crash/$name.img"
	done
}

@test "the second reader accepts each result" {
	needs_shared
	for name in $CRASHED; do
		fixture "crash/$name"
		lfstool roll-forward --no-undo test.img
		refcheck audit test.img
	done
}

@test "the paths listed are those that come and go, and -n writes nothing" {
	needs jq
	fixture crash/lfs-fsync
	lfstool roll-forward -n --json test.img >plan.json
	cmp test.img "$FIXTURES/crash/lfs-fsync.img"
	[ ! -e test.img.undo ]
	paths_at test.img --at checkpoint >before
	lfstool roll-forward --json test.img >done.json
	paths_at test.img --at checkpoint >after
	diff <(jq 'del(.outcome)' plan.json) <(jq 'del(.outcome)' done.json)
	diff <(comm -13 before after) <(jq -r '.paths[] | select(.change == "added").path' done.json | sort)
	diff <(comm -23 before after) <(jq -r '.paths[] | select(.change == "removed").path' done.json | sort)
	[ "$(jq -c '[.paths[] | select(.change == "changed").path]' done.json)" = '["/journal"]' ]
	contains "$(jq -r .log.end_reason done.json)" "no summary"
}

@test "--to stops early, and the rest of the log stays given up" {
	needs jq
	fixture crash/lfs-fsync
	run -8 --separate-stderr lfstool roll-forward --to 144 test.img
	contains "$stderr" "before the checkpoint"
	lfstool roll-forward --to 160 --json test.img >out.json
	jq -e '.log | .last_serial_replayed > 145 and .last_serial_replayed <= 160 and .partials_left_out == 187 - .last_serial_replayed' out.json
	contains "$(jq -r .log.end_reason out.json)" "goes on to serial 187"
	lfstool fsck -n test.img
	lfstool cat test.img /after/new-17 >/dev/null
	run -8 lfstool cat test.img /after/new-24
	run -0 lfstool roll-forward test.img
	contains "$output" "nothing to do"
}

# partial SERIAL FIELD
partial() {
	lfstool dump --json test.img log | jq "[.log[].partials[] | select(.serial == $1)][0]$2"
}

# reseal OFFSET: gives a little-endian summary of 1 KiB its checksum
reseal() {
	local sum=0 word
	for word in $(od -An -v -tu2 --endian=little -j $(($1 + 4)) -N 1020 test.img); do
		sum=$((sum ^ word))
	done
	poke test.img "$1" "$(printf '\\%o' $((sum & 255)) $((sum >> 8)))"
}

wipe() {
	dd if=/dev/zero of=test.img bs=512 seek="$1" count="${2:-1}" conv=notrunc status=none
}

@test "a torn last partial segment ends the log, and is named" {
	needs jq
	fixture crash/lfs-fsync
	poke test.img $((($(partial 187 .addr) + 1) * 1024)) '\125\252\1'
	lfstool roll-forward --json test.img >out.json
	jq -e '.log.last_serial_replayed < 187' out.json
	contains "$(jq -r .log.end_reason out.json)" "checksum"
	lfstool fsck -n test.img
}

@test "damage that sound commits follow is a gap, which only a repair passes" {
	needs jq
	for sector in 0 2; do
		fixture crash/lfs-fsync
		paths_at test.img >all
		poke test.img $(($(partial 170 .addr) * 1024 + sector * 512)) '\125\252\1'
		cp test.img damaged.img
		run -4 --separate-stderr lfstool ls test.img /
		contains "$stderr" "goes on behind it to serial 187"
		run ! lfstool roll-forward test.img
		run ! lfstool fsck -p test.img
		cmp test.img damaged.img
		lfstool roll-forward --no-undo --to 169 damaged.img
		lfstool fsck -n damaged.img
		run lfstool fsck -y --no-undo test.img
		contains "$output" lfs-log-gap
		lfstool verify test.img
		diff all <(paths_at test.img)
	done
}

@test "a lost summary costs no file its content, whichever it is" {
	needs jq
	fixture crash/lfs-fsync
	for addr in $(lfstool dump --json test.img log | jq '.log[].partials[] | select(.serial > 145 and .serial < 187 and .serial % 5 == 0).addr'); do
		fixture crash/lfs-fsync
		wipe $((addr * 2))
		run lfstool fsck -y --no-undo test.img
		same_tree test.img "$FIXTURES/crash/lfs-fsync.mtree"
	done
}

@test "a checkpoint behind whole lost segments is found" {
	needs jq
	fixture crash/lfs-stale-superblocks
	paths_at test.img >all
	wipe $(($(partial 53 .addr) * 2)) 1536
	run -4 lfstool ls test.img /
	run lfstool fsck -y --no-undo test.img
	lfstool fsck -n test.img
	diff <(grep ^/moved all) <(paths_at test.img | grep ^/moved)
}

@test "what the log did behind a gap is not laid at the repair's door" {
	fixture crash/lfs-stale-superblocks
	poke test.img $((12938 * 512)) '\125\252\1'
	run -1 lfstool fsck -y --no-undo test.img
	contains "$output" "6 with lost or suspect content"
	[ "$(grep -c '^damage: /work/.*checksum is wrong' <<<"$output")" = 6 ]
	lfstool ls test.img /moved
}

@test "a tail that was given up does not come back with a rebuilt Ifile" {
	fixture crash/lfs-fsync
	lfstool roll-forward --no-undo --to 150 test.img
	lfstool edit --no-undo test.img mkdir /since
	paths_at test.img >all
	wipe $(($(lfstool dump test.img super | sed -n 's/.*idaddr *\([0-9]*\).*/\1/p') * 2)) 2
	run -1 lfstool fsck -y --no-undo test.img
	contains "$output" lfs-ifile-lost
	diff <(grep -v ^/since all) <(paths_at test.img | grep -v ^/since)
}

@test "an inode whose summary and map entry are both lost is still found" {
	fixture lfs/v2-8k
	wipe 7168
	wipe 9839
	run lfstool fsck -y test.img
	same_tree test.img "$FIXTURES/lfs/v2-8k.mtree"
}

@test "an empty summary can close a batch of directory operations" {
	needs jq
	fixture crash/lfs-fsync
	batch=$(($(partial 186 .addr) * 1024))
	empty=$(($(partial 187 .addr) * 1024))
	poke test.img $((batch + 24)) '\3'
	reseal "$batch"
	dd if=/dev/zero of=test.img bs=16 seek=$((empty / 16 + 3)) count=61 conv=notrunc status=none
	poke test.img $((empty + 4)) '\0\0\0\0'
	poke test.img $((empty + 20)) '\0\0\0\0\1'
	run ! lfstool ls test.img /after/dir-24
	reseal "$empty"
	lfstool roll-forward test.img
	lfstool ls test.img /after/dir-24
}

@test "stale links of the free list are a note, and a repair clears them" {
	fixture lfs/v2-8k
	run -0 lfstool fsck -n test.img
	contains "$output" lfs-stale-nextfree
	run lfstool fsck -y test.img
	run -0 lfstool fsck -n test.img
	[[ $output != *lfs-stale-nextfree* ]]
	same_tree test.img "$FIXTURES/lfs/v2-8k.mtree"
}

@test "an orphan is freed" {
	fixture crash/lfs-orphan
	run -0 lfstool roll-forward test.img
	[[ $output =~ orphans\ freed\ +1 ]]
}

@test "a clean volume is not written to, and gets no journal" {
	for name in lfs/v2-8k ffs/ufs2-le; do
		fixture $name
		run -0 lfstool roll-forward --stats test.img
		[[ $output =~ writes\ +0.*flushes\ +0 ]]
		cmp test.img "$FIXTURES/$name.img"
		[ "$(echo test.img*)" = test.img ]
	done
}

@test "an unclean FFS volume with no journal is left to fsck" {
	fixture crash/ffs-dirty
	run -4 --separate-stderr lfstool roll-forward test.img
	contains "$stderr" "lfstool fsck -p"
	cmp test.img "$FIXTURES/crash/ffs-dirty.img"
}

@test "version 1, and an image cut short, are refused" {
	fixture lfs/v1-le
	run -8 --separate-stderr lfstool roll-forward test.img
	contains "$stderr" "read-only; to convert it, run 'lfstool mkimage"
	fixture crash/lfs-fsync
	truncate -s 30M test.img
	run -8 --separate-stderr lfstool roll-forward test.img
	contains "$stderr" "cut short"
	[ "$(echo test.img*)" = test.img ]
}
