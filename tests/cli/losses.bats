#!/usr/bin/env bats
# The commands that read files go on past damage, name each loss, and exit with 4.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/harm

BIG=/sizes/1500001

# loses_bytes FIRST LENGTH [OPTION...]: of $BIG, which comes out with zeros there and no other harm.
loses_bytes() {
	local message="test.img: $BIG: lost bytes $1-$(($1 + $2 - 1)): "
	lfstool cat "$FIXTURES/$name.img" $BIG >expected
	wipe expected "$1" "$2"
	rm -rf out
	run -4 bash -c 'lfstool cat test.img "$@" >got' - $BIG "${@:3}"
	contains "$output" "$message"
	cmp got expected
	run -4 lfstool export test.img /sizes -o out.tar "${@:3}"
	contains "$output" "$message"
	[ "$(grep -c ": lost" <<<"$output")" = 1 ]
	contains "$output" "in all, 1 path with losses"
	tar xOf out.tar "${BIG#/}" | cmp - expected
	run -4 lfstool extract test.img out /sizes "${@:3}"
	contains "$output" "$message"
	cmp "out$BIG" expected
	only_loses "$BIG" "${@:3}"
}

# only_loses PATTERN [OPTION...]: each path that does not start so is exported as the kernel saw it.
only_loses() {
	run -4 lfstool export test.img -o all.mtree "${@:2}"
	same_mtree <(grep -vE "^\.$1" "$FIXTURES/$name.mtree") <(grep -vE "^\.$1" all.mtree)
}

# all_say PART: each command that goes through the whole tree.
all_say() {
	rm -rf out
	for words in "ls -lR test.img" "export test.img -o out.tar" "extract test.img out"; do
		# shellcheck disable=SC2086 # a command line
		run -4 --separate-stderr lfstool $words
		contains "$stderr" "$1"
	done
}

@test "one bad pointer loses one block" {
	for name in $HARMED; do
		fixture "$name"
		set_pointer $BIG 'db[3]'
		block=$(geometry block_size)
		loses_bytes $((3 * block)) "$block"
		run -1 grep "^.$BIG .*digest" all.mtree
	done
}

@test "a sector that ddrescue could not read loses only its own bytes" {
	for name in $HARMED; do
		fixture "$name"
		rescue_map_without $(($(offset_of $BIG 'db[2]') + 1024)) 512 >map
		loses_bytes $((2 * $(geometry block_size) + 1024)) 512 --rescue-map map
	done
}

@test "a block claimed twice is named in both files" {
	for name in $HARMED; do
		fixture "$name"
		block=$(geometry block_size)
		set_pointer $BIG 'db[3]' "$(inode_field /sizes/196609 'db[1]')"
		for words in "export test.img -o out.tar" "extract test.img out-${name#*/}"; do
			# shellcheck disable=SC2086 # a command line
			run -4 lfstool $words
			contains "$output" "$BIG: suspect bytes $((3 * block))-$((4 * block - 1)): /sizes/196609 claims"
			contains "$output" "/sizes/196609: suspect bytes $block-$((2 * block - 1)): $BIG claims"
		done
		only_loses $BIG
	done
}

@test "a zeroed inode loses one file, or one directory and what is in it" {
	for name in $HARMED; do
		fixture "$name"
		zero_inode /sizes/513
		zero_inode /names
		all_say "test.img: /sizes/513: lost: "
		all_say "test.img: /names: lost: "
		only_loses '(/sizes/513 |/names)'
		run -4 lfstool cat test.img /sizes/513 /sizes/1
		run -4 lfstool stat test.img /names/case
	done
}

@test "the children of a zeroed root or parent come back through fsck" {
	for name in $HARMED; do
		for lost in / /sizes; do
			fixture "$name"
			zero_inode $lost
			run -4 lfstool export test.img -o out.tar
			run -1 lfstool fsck -y --no-undo test.img
			# What shares a data checksum with the zeroed inode stays suspect.
			lfstool export test.img -o all.tar --report report.json || [ "$(jq .totals.lost_paths report.json)" = 0 ]
			lfstool mkimage --force copy.img from all.tar
			lfstool export copy.img -o all.mtree
			[ -z "$(comm -23 <(grep -o 'sha256digest=[0-9a-f]*' "$FIXTURES/$name.mtree" | sort) \
				<(grep -o 'sha256digest=[0-9a-f]*' all.mtree | sort))" ]
		done
	done
}

@test "a lost block of a directory loses only the names in it" {
	for name in $HARMED; do
		fixture "$name"
		set_pointer /wide 'db[0]'
		all_say "test.img: /wide: lost bytes 0-$(($(geometry block_size) - 1)): "
		only_loses /wide/
		run -4 --separate-stderr lfstool ls test.img /wide
		last=${lines[-1]}
		lfstool cat test.img "/wide/$last" | cmp - "out/wide/$last"
		run -4 lfstool stat test.img /wide/perhaps-it-was-here
	done
}

@test "a directory that holds its own ancestor is entered once" {
	for name in $HARMED; do
		fixture "$name"
		redirect /modes sticky 2
		all_say "test.img: /modes/sticky: lost: "
		only_loses /modes/sticky
	done
}

@test "of an image cut short, every file is either right or named" {
	for pair in "lfs/v2-aged 63M" "ffs/ufs2-le 40M"; do
		name=${pair% *}
		fixture "$name"
		truncate -s "${pair#* }" test.img
		run -4 --separate-stderr lfstool export test.img -o all.mtree
		contains "$stderr" "cut short"
		sed -n 's/^lfstool: test.img: \(.*\): lost[: ].*/\1/p' <<<"$stderr" | sed 's/^/./' >named
		comm -23 <(mtree_values <"$FIXTURES/$name.mtree") <(mtree_values <all.mtree) >missing
		[ -s missing ]
		run -1 grep -vFf named missing
		[ "$(grep -c sha256 all.mtree)" -gt 100 ]
	done
}

@test "a cut that takes the Ifile points to salvage" {
	fixture lfs/v2-8k
	truncate -s 2M test.img
	run -4 lfstool ls test.img
	contains "$output" "past the end of the image"
	contains "$output" "lfstool salvage test.img"
}

@test "without its primary superblock, an LFS volume opens from the other, and says so" {
	for name in v2-8k v1-be lfs64-le; do
		fixture lfs/$name
		wipe test.img 0 16384
		run -0 --separate-stderr lfstool export test.img -o all.mtree
		contains "$stderr" "superblock"
		same_mtree "$FIXTURES/lfs/$name.mtree" all.mtree
	done
}

@test "no reading command changes a byte of a damaged image" {
	for image in "$FIXTURES"/damaged/*.img "$FIXTURES"/crash/{lfs-fsync,ffs-wapbl}.img; do
		cp --sparse=always "$image" test.img
		chmod u+w test.img
		for words in "fsck -n" verify "ls -lR" "export -o out.tar" info dump map; do
			# shellcheck disable=SC2086 # a command line
			lfstool $words test.img >/dev/null 2>&1 || [ $? = 4 ]
		done
		cmp test.img "$image"
	done
}

@test "zero or huge geometry, all zeros and an empty file are errors that say so" {
	for pair in "lfs/v2-empty $((8192 + 20))" "ffs/ufs1-olddir $((8192 + 48))"; do
		for block_bytes in 0 0x40000000; do
			fixture "${pair% *}"
			poke32 "${pair#* }" $block_bytes
			truncate -s 16k test.img
			run lfstool ls test.img
			[ "$status" -ge 4 ]
			contains "$output" "is impossible"
		done
	done
	truncate -s 1G zeros.img
	run -8 lfstool ls zeros.img
	contains "$output" "zeros"
	touch empty.img
	run -8 lfstool export empty.img -o out.tar
	contains "$output" "is empty"
	[ ! -e out.tar ]
}
