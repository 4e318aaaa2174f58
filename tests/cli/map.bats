#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

@test "map draws a cell for each segment, with the head and the superblocks" {
	run -0 env LC_ALL=C lfstool map "$FIXTURES/lfs/v2-aged.img"
	contains "$output" "255 segments of 256 KiB, 15 clean"
	cells=$(sed -n '3,/^$/s/^ *[0-9]* //p' <<<"$output" | tr -s ' ' '\n')
	[ "$(wc -l <<<"$cells")" = 255 ]
	[ "$(grep -c H <<<"$cells")" = 1 ]
	[ "$(grep -c S <<<"$cells")" = 10 ]
	[ "$(grep -c '\.' <<<"$cells")" = 15 ]
	run -1 env LC_ALL=C grep -q '[^ -~]' <<<"$output"
}

@test "map agrees with the segment table" {
	image=$FIXTURES/lfs/v2-aged.img
	lfstool map --json "$image" >map.json
	[ "$(jq -c '[.regions[] | [.used, .time]]' map.json)" = "$(lfstool dump --json "$image" | jq -c '[.segments[] | [.nbytes, .lastmod]]')" ]
	[ "$(jq '.histogram | add' map.json)" = 240 ]
}

@test "an aged volume has more breaks in its files than a fresh one" {
	breaks() { lfstool map --json --by fragmentation "$FIXTURES/$1.img" | jq '[.regions[].breaks] | add'; }
	[ "$(breaks lfs/v2-empty)" = 0 ]
	[ "$(breaks lfs/v2-aged)" -gt "$(breaks lfs/v2-8k)" ]
}

@test "map draws the blocks of each FFS group as its map of free space has them" {
	image=$FIXTURES/snapshots/ufs2.img
	run -0 lfstool map "$image"
	contains "$output" "$(lfstool dump --json "$image" super | jq .super.ncg) groups of"
	contains "$output" "8 KiB to a cell"
	# A cell is 16 fragments, and a dot if one free run covers them all.
	drawn=$(LC_ALL=C lfstool map "$image" | sed -n '3,/^$/s/^..//p' | tr -d '\n' | tr -c . x)
	expected=$(lfstool dump --json "$image" super groups | jq -j '.super.fpg as $size | .groups[] |
		.free_fragments as $runs | range(0; $size; 16) as $at |
		if any($runs[]; .first <= $at and .last >= $at + 15) then "." else "x" end')
	[ "$drawn" = "$expected" ]
	[[ $drawn == *x.* && $drawn == *.x* ]]
	[ "$(lfstool map "$image" -o - | grep -c '<rect')" -gt 2048 ]
}

@test "the breaks in FFS files are drawn where they are, and a lost group as lost" {
	fixture ffs/ufs2-aged
	cells() { LC_ALL=C lfstool map test.img "$@" | sed -n '3,/^$/s/^..//p' | tr -d '\n'; }
	[ "$(cells --by fragmentation | tr -d '.i_' | wc -c)" -gt 10 ]
	[ "$(cells --by fragmentation | tr -c . x)" = "$(cells | tr -c . x)" ]
	wipe test.img $(($(lfstool dump --json test.img group=1 | jq '.. | .addr? // empty' | head -n1) * 1024)) 512
	[[ $(cells) =~ ^[^?]{256}\?{256}[^?]{512}$ ]]
}

@test "the picture is well formed, and a name stays text" {
	needs xmllint
	name=$'<b>&\033[1m\377.img'
	fixture lfs/v2-aged "$name"
	for by in use age fragmentation; do
		lfstool map "$name" --by $by -o map.svg
		[ "$(xmllint --xpath 'string(//*[@class="title"])' map.svg)" = '<b>&\033[1m\377.img' ]
		[ "$(xmllint --xpath 'count(//*[local-name()="rect"])' map.svg)" -gt 255 ]
	done
}

@test "map never writes over an image" {
	fixture lfs/v2-empty
	ln test.img test.svg
	run -8 lfstool map test.img -o test.svg
	run -16 lfstool map "$FIXTURES/lfs/v2-8k.img" -o test.img
	cmp test.img "$FIXTURES/lfs/v2-empty.img"
	run -8 lfstool map test.img -o missing/map.svg
}

@test "segments whose use is lost are marked, and the status is 4" {
	fixture lfs/v2-empty
	at=$(lfstool dump --json test.img inode=1 | jq '.inodes[0].addr * 1024')
	poke test.img $((at + 44)) '\xff\xff\xff\x7f'
	run -4 --separate-stderr lfstool map test.img
	contains "$output" "??? ???"
	contains "$stderr" "the use of 127 segments cannot be read"
}
