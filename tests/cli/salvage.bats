#!/usr/bin/env bats
# From a wreck to an archive, by the command line alone.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/harm

setup() {
	needs jq python3
	cd "$BATS_TEST_TMPDIR" || return
}

# Zeroes every superblock of test.img, and every block that its Ifile has or ever had.
behead_lfs() {
	lfstool dump --json test.img super log inode=1 | jq -r '.super as $s |
		(.superblocks[] | [.sector * 512, 8192]),
		(.inodes[0].extents[] | [.addr * $s.fsize, .size]),
		(.log[].partials[].finfos[] | select(.ino == 1) | [.addr * $s.fsize, (.nblocks - 1) * $s.bsize + .lastlength])
		| @tsv' >ranges
	python3 - <<-'EOF'
		with open("test.img", "r+b") as image:
		    for offset, length in (map(int, line.split()) for line in open("ranges")):
		        image.seek(offset)
		        image.write(bytes(length))
	EOF
}

# archive_holds ARCHIVE MTREE: but for sockets, which tar lacks.
archive_holds() {
	lfstool mkimage --force -t ufs2 saved.img from "$1" >/dev/null
	grep -v ' type=socket ' "$2" >expected.mtree
	same_tree saved.img expected.mtree
}

@test "LFS with no superblock and no Ifile gives back every file, with its path" {
	for name in v2-8k v2-aged v2-be lfs64-le; do
		fixture "lfs/$name"
		behead_lfs
		run ! lfstool ls test.img
		contains "$output" "salvage"
		before=$(cksum test.img)
		run -0 --separate-stderr lfstool salvage test.img -o saved.tar
		contains "$stderr" "no superblock is usable"
		archive_holds saved.tar "$FIXTURES/lfs/$name.mtree"
		[ "$(cksum test.img)" = "$before" ]
	done
}

@test "FFS without its first 128 KiB gives back every file that lay elsewhere" {
	# With its larger blocks, ufs2-be has no inode so near the start.
	for pair in ufs1-le:4 ufs2-le:4 ufs2-be:0; do
		fixture "ffs/${pair%:*}"
		lfstool export test.img --format bodyfile | awk -F '|' '$4 ~ /\/[r-]/ { print "inode=" $3 }' | sort -u >inodes
		xargs lfstool dump --json test.img <inodes | jq -r --argjson unit "$(geometry fragment_size)" '.inodes[] |
			select(.type == "file" and ([.addr, .extents[]?.addr] | min) * $unit >= 131072) | .ino' >elsewhere
		(($(wc -l <elsewhere) > 500))
		lfstool export test.img --format bodyfile | cut -d '|' -f 3 >numbers
		lfstool export test.img --format mtree | grep '^\.' | paste numbers - |
			awk 'NR == FNR { wanted[$1]; next } $1 in wanted' elsewhere - | grep -o 'sha256digest=\w*' | sort >expected
		(($(wc -l <expected) >= $(wc -l <elsewhere)))

		wipe test.img 0 131072
		run "-${pair#*:}" lfstool salvage test.img -o saved.mtree
		[ "$status" = 4 ] || same_mtree "$FIXTURES/ffs/${pair%:*}.mtree" saved.mtree
		grep -o 'sha256digest=\w*' saved.mtree | sort -u | comm -13 - <(uniq expected) | diff /dev/null -
	done
}

@test "a sound volume comes out as export gives it, on standard output too" {
	for name in $HARMED; do
		lfstool salvage "$FIXTURES/$name.img" >saved.tar
		lfstool export "$FIXTURES/$name.img" | cmp - saved.tar
	done
}

@test "a subtree that has lost its name keeps the names inside it" {
	fixture ffs/ufs2-le
	ino=$(inode_field /src/module0 ino)
	lfstool export test.img /src/module0 --format mtree | sed -n 's|^\./src/module0/||p' >expected
	wipe test.img "$(lfstool dump --json test.img super "inode=$(inode_field /src ino)" |
		jq '.super.fsize * .inodes[0].extents[0].addr')" 512
	zero_inode /src
	run -4 --separate-stderr lfstool salvage test.img -o saved.mtree
	contains "$stderr" "/src"
	sed -n "s|^\./lost+found/\\\\043$ino/||p" saved.mtree | diff expected -
	[ -s expected ]
}

@test "directories whose inodes are gone keep their names, in a repair and where none can be written" {
	fixture ffs/ufs2-le
	lfstool export test.img --format mtree | grep type=file >expected
	zero_inode /src/module0
	zero_inode /src
	zero_inode /
	run -4 lfstool salvage test.img -o saved.mtree
	run -1 lfstool fsck test.img -o repaired.img
	lfstool export repaired.img -o repaired.mtree
	truncate -s -512 test.img
	run -4 lfstool salvage test.img -o cut.mtree
	for listing in saved repaired cut; do
		grep type=file "$listing.mtree" | diff expected -
	done
}

@test "deleted files stay out, unless --deleted asks for them" {
	mkdir tree
	echo kept >tree/kept
	echo doomed >tree/doomed
	lfstool mkimage -s 24m test.img from tree
	ino=$(inode_field /doomed ino)
	lfstool edit test.img rm /doomed
	behead_lfs
	run -0 --separate-stderr lfstool salvage test.img -o saved.tar
	contains "$stderr" "--deleted keeps them"
	[ "$(tar tf saved.tar | xargs)" = "./ kept" ]
	run -4 lfstool salvage test.img --deleted -o all.tar
	[ "$(tar xOf all.tar "lost+found/#$ino")" = doomed ]
}

@test "info --scan finds a volume on a disk that has lost its table, and salvage takes its offset" {
	for pair in lfs:16384 ufs2:73728; do # up to the end of the first superblock
		type=${pair%:*}
		lfstool mkimage --force -t "$type" --label gpt -s 64m test.img from "$FIXTURES/ffs/ufs1-olddir.img"
		lfstool export test.img --format mtree >expected
		offset=$(lfstool info --json test.img | jq .volume.offset)
		wipe test.img 0 $((offset + ${pair#*:}))
		wipe test.img $((63 << 20)) $((1 << 20))
		run -8 lfstool info test.img
		contains "$output" "--scan"
		[ "$(lfstool info --scan --json test.img | jq -c '[.volumes[] | [.offset, .format]]')" = "[[$offset,\"$type\"]]" ]
		lfstool salvage test.img --offset "$offset" -o saved.mtree
		same_mtree expected saved.mtree
	done
}

@test "where there is nothing to find it says so, and leaves no archive" {
	yes | head -c 4m >test.img
	run -8 lfstool salvage test.img -o saved.tar
	contains "$output" "--offset"
	[ ! -e saved.tar ]
}

@test "it never writes over the wreck" {
	fixture lfs/v2-empty
	run ! lfstool salvage test.img -o test.img
	cmp test.img "$FIXTURES/lfs/v2-empty.img"
}

# Sixty files of different content, in `in` and in an LFS test.img.
numbered_files() {
	mkdir in
	for n in $(seq 100 159); do
		seq -f "$n %g" 3000 >"in/$n"
	done
	lfstool mkimage -s 32m test.img from in
}

# scribble OFFSET LENGTH: overwrites part of test.img with bytes that are not zeros.
scribble() {
	seq 1000000 | head -c "$2" | dd of=test.img bs=64k seek="$1" oflag=seek_bytes conv=notrunc status=none
}

# wrong_files_are_named DIR: some differ from those in `in`, and $stderr names each, but few others.
wrong_files_are_named() {
	local wrong=0 named
	for n in $(seq 100 159); do
		if ! cmp -s "in/$n" "$1/$n"; then
			grep -qE "/$n: (lost|suspect)" <<<"$stderr"
			wrong=$((wrong + 1))
		fi
	done
	named=$(grep -oE '/1..: (lost|suspect)' <<<"$stderr" | cut -d: -f1 | sort -u | wc -l)
	[ "$wrong" -gt 0 ]
	[ "$named" -le $((wrong + 3)) ]
}

@test "files that other bytes went over, with the start of a log, are named" {
	numbered_files
	scribble 0 50000
	run -4 --separate-stderr lfstool extract test.img extracted
	wrong_files_are_named extracted
	run -4 --separate-stderr lfstool salvage test.img -o saved.tar
	mkdir saved && tar xf saved.tar -C saved
	wrong_files_are_named saved

	# As a CD image begins.
	wipe test.img 0 32768
	run -4 --separate-stderr lfstool extract test.img extracted
	wrong_files_are_named extracted
}

@test "only a repair changes a log whose start was overwritten" {
	numbered_files
	scribble 0 100000
	cp test.img before.img
	for command in roll-forward clean defrag-clean; do
		run -4 lfstool "$command" test.img
		contains "$output" "lfstool fsck -y"
		cmp test.img before.img
	done
	run -1 lfstool fsck -y test.img
	contains "$output" "/100 "
	lfstool defrag-clean test.img
}

@test "other bytes over the superblock alone cost no file" {
	numbered_files
	scribble 0 16384
	lfstool extract test.img out
	diff -r in out
	lfstool salvage test.img -o saved.tar
}

@test "salvage names what was overwritten in the middle of a log, and keeps the bytes" {
	numbered_files
	scribble 500000 50000
	run -4 --separate-stderr lfstool salvage test.img -o saved.tar
	mkdir saved && tar xf saved.tar -C saved
	wrong_files_are_named saved
	grep -qx 1000 saved/*
}

@test "salvage names a wiped stretch once, not block by block" {
	numbered_files
	wipe test.img 0 100000
	run -4 --separate-stderr lfstool salvage test.img -o saved.tar
	[ "$(grep -cE '/100: (lost|suspect)' <<<"$stderr")" -eq 1 ]
}

@test "a log that is cut off before its inodes gives up the data of every file" {
	numbered_files
	last=$(lfstool stat --json test.img /159 | jq .inode)
	truncate -s "$(lfstool dump --json test.img super "inode=$last" |
		jq '.super.fsize as $unit | [.inodes[0].extents[] | .addr * $unit + .size] | max')" test.img
	run -4 lfstool salvage test.img -o saved.tar
	[ "$(tar xOf saved.tar | tr -d '\0' | grep -c '^1.. 3000$')" -eq 60 ]
}
