#!/usr/bin/env bats
# --at, in every command for which lfstool(1) promises it, on both formats.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/manual

# The commands that the manual names for --at.
promised() {
	sed -n '/^\.It Fl -at /,/^Those that/s/^\.Cm //p' "$TOP_SRCDIR/man/lfstool.1" | tr -d ',.' | xargs -n1 | sort
}

# Each of these fails unless its command has read $state of $image, which $manifest describes.
# $file has a size there that it has in no later state.
at() { lfstool "$1" "$image" --at "$state" "${@:2}"; }
key() { grep "^\.$file " "$manifest" | grep -oE " $1=\w+" | cut -d= -f2; }
last_serial() { jq ".$1[-1].serial"; }

try_cat() { [ "$(at cat "$file" | sha256sum)" = "$(key sha256digest)  -" ]; }
try_checkpoints() { [ "$(at checkpoints --json | last_serial checkpoints)" = "$serial" ]; }
try_export() { same_tree "$image" "$manifest" --at "$state"; }
try_extract() { at extract "out$serial" && [ "$(stat -c %s "out$serial$file")" = "$(key size)" ]; }
try_history() { [ "$(at history "$file" --json | jq '.versions[-1].size')" = "$(key size)" ]; }
try_ls() { contains "$(at ls -l "$file")" " $(key size) "; }
try_stat() { [ "$(at stat --json "$file" | jq .size)" = "$(key size)" ]; }

try_diff() {
	at diff "$manifest"
	run -1 lfstool diff "$image" "$manifest"
}

try_dump() {
	[ "$(at dump --json "inode=$(at stat --json "$file" | jq .inode)" | jq '.inodes[0].size')" = "$(key size)" ]
}

try_info() {
	[ "$(at info --json | jq '.volume.serial // .snapshots[-1].serial')" = "$serial" ]
}

try_map() {
	used() { jq '[.regions[].used] | add'; }
	past=$(at map --json | used)
	[ "$past" -gt 0 ] && [ "$past" != "$(lfstool map "$image" --json | used)" ]
}

try_undelete() {
	at undelete >listed
	run -1 grep -F "$removed_later" listed
}

try_verify() {
	at verify --against "$manifest"
	run -4 lfstool verify "$image" --against "$manifest"
}

# browse needs a terminal, and mount needs FUSE: browse.bats and mount.bats try those.
try_all() {
	for command in $(promised | grep -vxE 'browse|mount'); do
		echo "$command --at $state"
		"try_$command"
	done
	lfstool mkimage --force -t ufs2 new.img --source "path=$image,at=$state" >/dev/null
	[ "$(lfstool cat new.img "$file" | sha256sum)" = "$(key sha256digest)  -" ]
}

@test "the commands that take --at are those that the manual names" {
	[ "$(promised | wc -l)" -gt 10 ]
	for command in $(commands); do
		! lfstool "$command" --help | grep -q -- '^ *--at ' || echo "$command"
	done | sort | diff - <(promised)
}

@test "each of them reads a checkpoint of LFS" {
	image=$FIXTURES/lfs/history.img manifest=$FIXTURES/lfs/history.at-105.mtree
	file=/report.txt serial=105 state=105
	removed_later=$(lfstool undelete --json "$image" | jq -r '[.deleted[] | select(.serial >= 105)][0].path')
	try_all
}

@test "each of them reads a snapshot of FFS" {
	image=$FIXTURES/snapshots/ufs2.img manifest=$FIXTURES/snapshots/ufs2.at-1.mtree
	file=/home/ann/report serial=1 state=/monday removed_later=/home/old
	try_all
}
