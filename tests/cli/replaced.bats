#!/usr/bin/env bats
# What becomes of the volume that gives way to a former one.
load ../support/common

setup_file() {
	mkdir -p "$BATS_FILE_TMPDIR/old/data" "$BATS_FILE_TMPDIR/new/since"
	for i in $(seq 400); do
		seq -f "file $i line %g" $((i % 40 == 0 ? 30000 : 200)) >"$BATS_FILE_TMPDIR/old/data/f$i"
	done
	echo "written after the newfs" >"$BATS_FILE_TMPDIR/new/since/letter"
}

# made_over OLD NEW: v.img, with a volume of the second kind, and one file, over a full one.
made_over() {
	rm -f ./*.img*
	# shellcheck disable=SC2086 # each is a list of options
	lfstool mkimage -s 64m -T 1700000000 $1 v.img from "$BATS_FILE_TMPDIR/old" &&
		lfstool mkimage -s 64m -T 1700000100 $2 new.img from "$BATS_FILE_TMPDIR/new"
	dd if=new.img of=v.img bs=4k conv=notrunc,sparse status=none
}

@test "its files are named as lost, and it does not show through afterwards" {
	for pair in "-t ufs2/-t ufs2" "-t ufs2/-t ufs2 -b 32k -f 4k" "-t ufs2/-t lfs" "-t lfs/-t ufs2" \
		"-t lfs/-t lfs" "-t lfs/-t lfs --segment-size 256k"; do
		echo "$pair"
		made_over "${pair%/*}" "${pair#*/}"
		run -4 lfstool fsck -y --strict --former v.img
		contains "$output" "/since/letter: the repair drops the file"
		lfstool fsck -n v.img
		run -0 lfstool info v.img
		[[ $output != *former* ]]
	done
}

@test "its files are named when a superblock of the other is asked for" {
	needs jq
	made_over "-t ufs2" "-t ufs2 -b 32k -f 4k"
	sector=$(lfstool info --scan --json v.img | jq -r '.advice[].run' | sed -n 's/.* info .*--superblock //p')
	run -4 lfstool fsck -y --strict v.img --superblock "$sector"
	contains "$output" "/since/letter: the repair drops the file"
}
