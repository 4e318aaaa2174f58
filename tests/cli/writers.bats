#!/usr/bin/env bats
# What every command that changes an image has in common.
# shellcheck disable=SC2154,SC2086 # bats sets stderr, and a command is split into words
load ../support/common

# FIXTURE:COMMAND, each with something to write. The script of edit is on standard input.
CHANGES=(crash/lfs-fsync:roll-forward crash/ffs-wapbl:roll-forward "crash/lfs-orphan:fsck -p"
	"damaged/ffs-mangled-directory:fsck -y" lfs/v2-aged:clean lfs/v2-8k:defrag-clean
	ffs/ufs2-aged:defrag-clean lfs/v2-8k:edit ffs/ufs2-le:edit)
COMMANDS=(roll-forward "fsck -p" "fsck -y" clean defrag-clean edit)

change() {
	lfstool "$@" <<<"mkdir /new" || [ $? = 1 ]
}

@test "--stats counts the same with and without a journal, and undo counts too" {
	needs jq
	for pair in "${CHANGES[@]}"; do
		fixture "${pair%:*}"
		change ${pair#*:} --stats --json --undo journal test.img >with.json
		jq -e '.stats | .writes > 0 and .bytes >= 512 * .writes and .seeks <= .writes and .flushes > 0' with.json
		lfstool undo --stats --json test.img journal | jq -e --slurpfile made with.json '.stats.bytes | . > 0 and . <= $made[0].stats.bytes'
		cmp test.img "$FIXTURES/${pair%:*}.img"
		[[ $(change ${pair#*:} --stats --no-undo test.img) =~ writes\ +([0-9]+).*flushes\ +([0-9]+) ]]
		jq -e ".stats | .writes == ${BASH_REMATCH[1]} and .flushes == ${BASH_REMATCH[2]}" with.json
	done
}

@test "a locked image is refused" {
	needs flock
	fixture lfs/v2-8k
	for command in "${COMMANDS[@]}" undo; do
		run -8 --separate-stderr flock -s test.img lfstool $command test.img <<<"mkdir /new"
		contains "$stderr" "is locked"
	done
	cmp test.img "$FIXTURES/lfs/v2-8k.img"
}

@test "LFS version 1 is refused, and the conversion on offer works" {
	fixture lfs/v1-be
	for command in "${COMMANDS[@]}"; do
		run -8 --separate-stderr lfstool $command test.img <<<"mkdir /new"
		contains "$stderr" "read-only; to convert it, run 'lfstool mkimage NEW from IMAGE'"
	done
	cmp test.img "$FIXTURES/lfs/v1-be.img"
	lfstool mkimage new.img from test.img
	same_tree new.img "$FIXTURES/lfs/v1-be.mtree"
	lfstool edit new.img mkdir /new
}

@test "mkimage --force heeds the lock" {
	needs flock
	fixture lfs/v2-8k
	for mode in -x -s; do
		run -8 --separate-stderr flock $mode test.img lfstool mkimage --force -s 8m test.img
		contains "$stderr" "is locked"
	done
	cmp test.img "$FIXTURES/lfs/v2-8k.img"
	lfstool mkimage --force -s 8m test.img
}

# at_call CALL FILE INJECTION ARGUMENT...: lfstool, with strace stepping in at a call on that file.
at_call() {
	ASAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null -P "$PWD/$2" -e trace="$1" -e inject="$1:$3" lfstool "${@:4}"
}

needs_tracing() {
	needs strace
	strace -o /dev/null true || skip "no process can be traced"
}

# test.img, half way through a change; more options of edit may follow.
tear() {
	fixture ffs/ufs2-le
	run at_call pwrite64 test.img signal=KILL:when=3 edit "$@" test.img mkdir /new
	[ -e test.img.undo.pending ]
}

@test "a torn image reads as before with its journal, and owns up without" {
	needs_tracing
	tear
	same_tree test.img "$FIXTURES/ffs/ufs2-le.mtree"
	cp test.img copy.img
	run -4 --separate-stderr lfstool export copy.img -o out.tar
	contains "$stderr" "was cut off"
	run -4 lfstool mkimage new.img from copy.img
	run -4 --separate-stderr lfstool info --json copy.img
	[ "$(jq -c '[.volume.state, .advice[0].run]' <<<"$output")" = '["half written","lfstool undo copy.img JOURNAL"]' ]
	for option in -n -p; do
		run -4 lfstool fsck $option copy.img
		contains "$output" "[ffs-half-written]"
	done
	cmp copy.img test.img
	run -1 lfstool fsck -y copy.img
	run -0 lfstool info copy.img
	[[ $output != *"half written"* ]]
	poke test.img $((65536 + 1072)) mounted
	poke test.img $((8192 + 1072)) mounted
	run -8 --separate-stderr lfstool undo test.img
	contains "$stderr" "has changed since"
}

@test "a pending journal that cannot be read is an error, and stays" {
	needs_tracing
	tear
	poke test.img.undo.pending 0 spoilt
	sums=$(cksum test.img*)
	for command in "${COMMANDS[@]}" undo ls "info --scan"; do
		run -8 --separate-stderr lfstool $command test.img <<<"mkdir /new"
		contains "$stderr" "its journal cannot be used"
	done
	[ "$(cksum test.img*)" = "$sums" ]
	ln -sf gone test.img.undo.pending
	run -8 lfstool fsck -y test.img
}

@test "no output replaces a journal" {
	needs_tracing
	tear
	sums=$(cksum test.img*)
	ln -s test.img other
	for name in test.img.undo{,.1,.pending}; do
		run -8 lfstool export other -o $name
		contains "$output" "undo journal"
		run -8 lfstool ls test.img --report $name
	done
	run -8 lfstool fsck -y test.img -o copy.img --report copy.img.undo
	[ "$(cksum test.img*)" = "$sums" ]
	lfstool export test.img -o test.img.undo.tar
}

@test "a new image is not held up by the journal of the old one, which is kept" {
	needs_tracing
	for option in --no-undo --undo=test.img.undo; do
		tear $option
		sum=$(cksum <test.img.undo.pending)
		lfstool mkimage --force -t ufs2 -s 8m test.img
		lfstool edit test.img mkdir /new
		[ "$(cksum <test.img.undo.1)" = "$sum" ]
		rm test.img*
	done
}

@test "a command that a signal reaches says whether the change was made" {
	needs_tracing
	fixture lfs/v2-8k
	run -32 at_call pread64 test.img signal=INT:when=1 edit test.img mkdir /new
	contains "$output" "nothing was changed"
	cmp test.img "$FIXTURES/lfs/v2-8k.img"
	run -0 at_call pwrite64 test.img signal=INT:when=1 edit test.img mkdir /new
	contains "$output" "the change was made"
	run -32 at_call pwrite64 test.img signal=INT:when=1 edit --commit each test.img <<<$'mkdir /a\nmkdir /b'
	contains "$output" "part of the change was made"
}

@test "a source that is written while it is read is an error" {
	needs_tracing
	mkdir in
	seq 100000 >in/file
	tar cf in.tar in
	gzip -k in.tar
	lfstool mkimage -s 8m test.img
	for job in "in/file mkimage new.img from in" "in/file edit test.img put in/file /" \
		"in.tar mkimage new.img from in.tar" "in.tar.gz mkimage new.img from in.tar.gz" "in.tar edit test.img untar in.tar /"; do
		while sleep 0.02; do touch "${job%% *}"; done 3>&- &
		run at_call read,pread64 "${job%% *}" delay_exit=200000:when=1 ${job#* }
		kill $!
		[ "$status" = 8 ]
		contains "$output" "changed while it was being read"
	done
}

@test "a build that fails on a device says that the old content is gone" {
	needs losetup
	truncate -s 16m disk.img
	yes | head -c 20m >large
	tar cf large.tar large
	loop=$(losetup --find --show disk.img 2>/dev/null) || skip "no loop device can be attached"
	run lfstool mkimage --force -s 16m disk.img
	attached=$output
	run lfstool mkimage --force -t ufs2 "$loop" from large.tar
	losetup -d "$loop"
	contains "$attached" "attached to $loop"
	contains "$output" "what the device held before is gone"
}
