#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/mkimage

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PATH=$PATH:/sbin:/usr/sbin
	command -v mke2fs >/dev/null || skip "needs mke2fs"
	mkdir -p src/dir src/lost+found
	chmod 700 src/lost+found
	seq 100000 >src/dir/long
	echo tiny >src/tiny
	seq 30 >src/small
	: >src/empty
	truncate -s 70m src/sparse && echo end >>src/sparse
	ln src/tiny src/dir/again
	ln -s tiny src/fast
	ln -s "$(repeat slow/ 20)" src/slow
	mkfifo src/fifo
	find src -exec touch -h -d @1000000000 {} +
	mke2fs -q -t ext4 -d src old.img 8m
	run lfstool mkimage probe.img from old.img
	[[ $output != *libext2fs-dev* ]] || skip "built without libext2fs"
	type=ufs2ea
}

change() {
	printf '%s\n' "$@" | debugfs -w -f - old.img >/dev/null 2>&1
}

@test "ext2, ext3 and ext4 give the tree that they were made from" {
	for options in '-t ext2' '-t ext3 -b 4096' '-t ext4' '-t ext4 -O inline_data'; do
		rm old.img
		# shellcheck disable=SC2086 # the options are split
		mke2fs -q $options -E "root_owner=$(id -u):$(id -g)" -d src old.img 16m
		change 'sif / mtime @1000000000' 'sif lost+found mtime @1000000000' \
			"sif lost+found uid $(id -u)" "sif lost+found gid $(id -g)"
		build from old.img
		run -0 lfstool verify test.img --against src
		run -0 lfstool verify test.img --against old.img
	done
	[ "$(stat -c %s test.img)" -lt 20000000 ]
	lfstool edit test.img rm /tiny
	run -4 lfstool verify test.img --against old.img
}

@test "devices, flags, attributes, late times, and room that was only set aside" {
	change 'mknod null c 300 4000' 'sif small flags 0x80010' 'ea_set small user.note hello' \
		'sif small mtime_extra 21' 'sif small uid 70000' 'rm dir/long' 'fallocate empty 0 99' \
		'sif empty size 102400'
	build from old.img
	has null type=char
	contains "$(lfstool ls -l test.img /null | tr -d ' ')" 300,4000
	has small flags=schg uid=70000 time=5294967296.000000005
	lfstool export test.img /small | grep -aq user.note=hello
	cmp <(lfstool cat test.img /empty) <(head -c 102400 /dev/zero)
}

@test "an ext4 in a partition is found" {
	lfstool mkdisk disk.img --scheme gpt -p swap::1m -p efi:=old.img
	for source in path=disk.img path=disk.img,partition=2; do
		build --source $source
		holds tiny tiny
	done
}

@test "an ext4 that is damaged, cut short or not replayed makes no image" {
	cp old.img good.img
	for damage in 'feature needs_recovery' 'ssv state 2' 'clri tiny' 'ln dir dir/loop'; do
		cp good.img old.img
		change "$damage"
		run -4 lfstool mkimage test.img from old.img
	done
	truncate -s 1500k good.img
	run -4 lfstool mkimage test.img from good.img
	[ ! -e test.img ]
}

@test "damage that only the counts give away makes no image either" {
	while IFS='|' read -r kind damage message; do
		rm old.img
		mke2fs -q -t "$kind" -b 1024 -d src old.img 8m
		IFS=, read -ra steps <<<"$damage"
		change "${steps[@]}"
		run -4 lfstool mkimage test.img from old.img
		contains "$output" "$message"
	done <<-'EOF'
		ext2|sif dir/long block[IND] 0|its map has only
		ext2|sif dir/long block[2] 0|its map has only
		ext4|sif dir/long block[0] 0xf30a|its map has only
		ext4|sif dir/long size 0|data beyond its size
		ext4|unlink small|is in no directory
		ext2|sif dir block[0] 0|is in no directory
		ext3|jo,jw -b 300 /dev/zero,jc,feature -needs_recovery|yet to be replayed
	EOF
}

@test "the counts allow for every feature, and for what is left out" {
	for n in {1..400}; do echo "$n" | dd of=src/gaps bs=8k seek="$n" conv=notrunc status=none; done
	head -c 900 src/dir/long >value
	for features in ^extent,^64bit bigalloc ea_inode quota,project inline_data; do
		rm old.img
		mke2fs -q -t ext4 -O $features -d src old.img 32m 2>/dev/null
		change 'ea_set -f value dir/long user.big'
		build from old.img
		lfstool cat test.img gaps | cmp - src/gaps
	done
	build --exclude dir from old.img
}
