#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/tree

HISTORY=$FIXTURES/lfs/history.img

@test "export --at gives the tree that the kernel saw at each checkpoint" {
	for serial in 105 108 112 115; do
		same_tree "$HISTORY" "$FIXTURES/lfs/history.at-$serial.mtree" --at "$serial"
	done
}

@test "a serial that is no checkpoint gets the one before it, with a note" {
	run -0 --separate-stderr same_tree "$HISTORY" "$FIXTURES/lfs/history.at-108.mtree" --at 110
	contains "$stderr" "no checkpoint with serial 110; reading 108"
	run -0 --separate-stderr same_tree "$HISTORY" "$FIXTURES/lfs/history.mtree" --at 9999
	contains "$stderr" "reading 115"
	run -8 lfstool ls "$HISTORY" --at 0
	contains "$output" "no checkpoint that old"
}

@test "--at takes a date" {
	same_tree "$HISTORY" "$FIXTURES/lfs/history.at-108.mtree" --at @1798192141
	same_tree "$HISTORY" "$FIXTURES/lfs/history.mtree" --at 2030-01-01
}

@test "--at reaches into the log past the checkpoint" {
	image=$FIXTURES/crash/lfs-stale-superblocks.img
	last=$(lfstool checkpoints "$image" | awk 'END { print $1 }')
	same_tree "$image" "$FIXTURES/crash/lfs-stale-superblocks.mtree" --at "$last"
	run -1 lfstool diff "$image" checkpoint "$last"
	run -0 lfstool diff "$image" "$last" latest
}

@test "FFS and version 1 have no past, and say so" {
	for words in checkpoints "ls --at 3" "ls --at 2020-01-01"; do
		read -ra command <<<"$words"
		run -8 lfstool "${command[@]}" "$FIXTURES/ffs/ufs2-le.img"
		contains "$output" "keeps no past states"
		run -8 lfstool "${command[@]}" "$FIXTURES/lfs/v1-le.img"
		contains "$output" "version 1"
	done
	run -8 lfstool undelete "$FIXTURES/lfs/v1-le.img"
	contains "$output" "version 1"
}

@test "a volume with no past gets the error alone, and no empty table" {
	for name in ffs/ufs2-le lfs/v1-le; do
		for words in checkpoints undelete "history /" "checkpoints --json" "undelete --json" "history / --json"; do
			[[ $name == lfs/* || $words != undelete* ]] || continue
			read -ra command <<<"$words"
			run -8 --separate-stderr lfstool "${command[0]}" "$FIXTURES/$name.img" "${command[@]:1}"
			[ -z "$output" ]
			contains "$stderr" past
		done
	done
	lfstool mkimage -s 8m empty.img
	run -0 --separate-stderr lfstool undelete --json empty.img
	contains "$output" '"deleted":[]'
}

@test "checkpoints lists each state, and counts its files" {
	needs jq
	lfstool checkpoints --json "$HISTORY" >list.json
	for serial in 105 108 112 115; do
		want=$(lfstool export "$HISTORY" --at "$serial" --format bodyfile | cut -d '|' -f 3 | sort -u | wc -l)
		[ "$(jq -r ".checkpoints[] | select(.serial == $serial) | [.survival, .files, .whole_files] | @tsv" list.json)" = "whole	$want	$want" ]
	done
}

@test "each checkpoint of a wrapped log reads as its listing says" {
	image=$FIXTURES/lfs/v2-aged.img
	lfstool checkpoints "$image" | awk '$1 ~ /^[0-9]+$/ && (NR % 12 == 0 || $1 > 1995) { print $1, $4 }' >states
	grep -q whole states
	grep -q partial states
	while read -r serial survival; do
		run lfstool export "$image" --at "$serial" -o /dev/null
		[ "$status" -eq "$([ "$survival" = whole ] && echo 0 || echo 4)" ]
	done <states
}

@test "diff says what changed, and how" {
	run -1 lfstool diff "$HISTORY" 105 108
	[ "${#lines[@]}" -eq 4 ]
	[[ ${lines[2]} =~ changed\ +content,size,mtime\ +file\ +/report.txt ]]
	[[ ${lines[3]} =~ removed\ +file\ +/sizes/196609 ]]
	run -1 lfstool diff "$HISTORY" 112
	[[ ${lines[2]} =~ added\ +file\ +/later ]]
	run -0 lfstool diff "$HISTORY" 115 latest
	run -16 lfstool diff "$HISTORY" 105 yesterday
}

@test "diff does not call what was overwritten added" {
	fixture lfs/history
	wipe test.img $((2 * 131072)) 131072
	run -4 --separate-stderr lfstool diff test.img 105 108
	contains "$stderr" "lost"
	run -4 --separate-stderr lfstool diff test.img 105 105
	[[ $output != *added* && $output != *removed* ]]
}

@test "history lists the versions of a path" {
	needs jq
	run -0 lfstool history --json "$HISTORY" /report.txt
	[ "$(jq -c '[.versions[] | [.change, .size]]' <<<"$output")" = '[["added",30000],["changed",48000],["removed",null]]' ]
	run -8 lfstool history "$HISTORY" /never
}

@test "undelete returns the deleted files byte for byte, and no others" {
	{
		grep -E '^\./(report\.txt|src)[ /]' "$FIXTURES/lfs/history.at-108.mtree"
		grep '^\./sizes/196609 ' "$FIXTURES/lfs/history.at-105.mtree"
	} >want
	lfstool undelete "$HISTORY" --format mtree >got
	IGNORE_KEYS=nlink same_mtree want got

	lfstool undelete "$HISTORY" sizes/ -o found.tar
	[ "$(tar tf found.tar | sed 's|^\./||')" = sizes/196609 ]
	tar xOf found.tar | cmp - <(lfstool cat "$HISTORY" --at 105 /sizes/196609)
	run -8 lfstool undelete "$HISTORY" /size
}

@test "undelete says which files are not whole, and exits 4 if it writes them" {
	run -0 lfstool undelete "$FIXTURES/lfs/v2-aged.img"
	contains "$output" " whole "
	contains "$output" " gone "
	run -4 lfstool undelete "$FIXTURES/lfs/v2-aged.img" -o found.tar
	[ -z "$(tar tf found.tar | sort | uniq -d)" ]
}

@test "history finds a name in a directory of many blocks, whichever of them changes" {
	seq -f './d/file%04g type=link link=x' 3000 | sed '1i #mtree' >in.mtree
	lfstool mkimage -t lfs -s 32m test.img from in.mtree
	lfstool edit --commit each test.img <<-'EOF'
		mkdir /d/last
		rm /d/file0005
		mkdir /d/wanted
		rm -r /d/wanted
		mkdir /d/file0005
		mkdir /d/wanted
		chmod 700 /d/wanted
	EOF
	changes() { lfstool history --json test.img "$1" | jq -r '.versions[].change' | xargs; }
	[ "$(changes /d/wanted)" = "added removed added changed" ]
	[ "$(changes /d/file0005)" = "added removed added" ]
	[ "$(changes /d/last/../file2999)" = added ]
}
