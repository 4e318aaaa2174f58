#!/usr/bin/env bats
# Replays the inputs that the fuzzers start from, most of which once showed a fault.
load ../support/common

# replay_all TARGET [OPTION]
replay_all() {
	local input
	needs "$TOP_BUILDDIR/tests/fuzz/replay"
	for input in "$TOP_SRCDIR/tests/fuzz/cases/$1"/*; do
		"$TOP_BUILDDIR/tests/fuzz/replay" "${@:2}" <"$input" >/dev/null 2>errors || {
			echo "$input"
			tail -n 40 errors
			return 1
		}
	done
}

@test "damaged LFS volumes" {
	replay_all lfs
}

@test "damaged FFS volumes" {
	replay_all ffs
}

@test "damaged FFS journals" {
	replay_all wapbl
}

@test "damaged undo journals" {
	replay_all undo
}

@test "damaged partition tables" {
	replay_all disk
}

@test "mangled text" {
	replay_all text --text
}

@test "mangled containers" {
	replay_all container --container
}

@test "mangled archives" {
	replay_all archive --archive
}
