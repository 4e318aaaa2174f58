#!/usr/bin/env bats
# The deleted files of FFS, and the timelines, owners and unused space of both formats.
# shellcheck disable=SC2154 # bats sets stderr, and `cost` the peak
load ../support/common
load ../support/harm

REMOVED=$FIXTURES/past/removed.img

# sums <MTREE: each regular file's path and digest.
sums() {
	sed -n 's/^\([^ ]*\) .*sha256digest=\([0-9a-f]*\).*/\1 \2/p' | LC_ALL=C sort
}

# removed_from IMAGE BEFORE: the paths of that listing that the image no longer has.
removed_from() {
	lfstool export "$1" --format mtree | cut -d ' ' -f 1 | LC_ALL=C sort >present
	cut -d ' ' -f 1 "$2" | LC_ALL=C sort | LC_ALL=C comm -23 - present
}

# all_come_back IMAGE BEFORE
all_come_back() {
	removed_from "$1" "$2" >removed
	[ "$(wc -l <removed)" -gt 40 ]
	lfstool undelete "$1" --format mtree >back.mtree
	sed 1d back.mtree | cut -d ' ' -f 1 | LC_ALL=C sort | diff removed -
	sums <back.mtree | diff <(sums <"$2" | LC_ALL=C join - removed) -
}

# listed IMAGE FILTER: jq on the list.
listed() {
	lfstool undelete "$1" --json | jq -r ".deleted[] | $2"
}

@test "every file that the kernel removed comes back from its journal, byte for byte" {
	all_come_back "$REMOVED" "${REMOVED%.img}.before.mtree"
	grep -q '^./c/short .* link=file-1$' back.mtree
	grep -q '^./c/long .* link=\(far/\)\{50\}x$' back.mtree
	[ "$(lfstool undelete "$REMOVED" | grep -c ' whole  *sure ')" = "$(wc -l <removed)" ]
}

@test "so do those of the shared corpus, and without a journal their names do" {
	needs_shared
	past=$SHARED/corpus/netbsd/past
	for name in wapbl-deleted-ufs1 wapbl-deleted-ufs2 deleted; do
		zstd -q -d --sparse "$past/$name.img.zst" -o "$name.img"
		[ $name = deleted ] || all_come_back "$name.img" "$past/$name.before.mtree"
	done
	lfstool ls -R --deleted deleted.img | sed '/^.lost+found/d; s/^/./' | LC_ALL=C sort |
		diff <(removed_from deleted.img "$past/deleted.before.mtree") -
}

@test "an aged volume has every deleted name that fls finds, with its inode, mark and times" {
	needs fls
	image=$FIXTURES/ffs/ufs2-aged.img
	fls -rd -m / "$image" | cut -d '|' -f 2,3,5,6,8-10 |
		sed 's/^[^|]*OrphanFile-[0-9]*/nameless/' | LC_ALL=C sort >theirs
	lfstool undelete "$image" --format bodyfile | cut -d '|' -f 2,3,5,6,8-10 |
		sed 's/^.lost+found[^ ]*/nameless/' | LC_ALL=C sort >ours
	[ "$(wc -l <theirs)" = 119 ]
	diff theirs ours
	run -4 lfstool undelete "$image" /work/d0 -o back.tar
	contains "$output" "only its name is left"
	[ -z "$(tar tf back.tar)" ]
}

@test "a transaction that has lost its first sector still gives its files" {
	image=$FIXTURES/past/headless.img
	lfstool undelete "$image" /a /d --format mtree | sums >back
	[ "$(wc -l <back)" -gt 20 ]
	[ -z "$(sums <"${image%.img}.before.mtree" | LC_ALL=C comm -13 - back)" ]
}

@test "blocks that the kernel used again are lost, even if it freed them again" {
	needs jq
	image=$FIXTURES/past/reused.img
	run -4 lfstool undelete "$image" -o back.tar --report report.json
	contains "$output" "left out without --doubtful"
	tar xf back.tar
	[ "$(grep -rl LATER a c d)" = a/seen ]
	[ "$(listed "$image" 'select(.survival == "partial") | .path' | wc -l)" -ge 2 ]
	[ "$(listed "$image" 'select(.survival != "whole") | .archive_path' | LC_ALL=C sort -u)" = \
		"$(jq -r '.. | .path? // empty' report.json | grep '^/[abcd]/' | LC_ALL=C sort -u)" ]

	# One file came and went within a transaction, and its data is where the doubtful ones were.
	run -4 lfstool undelete "$image" /b --doubtful -o doubtful.tar
	grep -qa LATER2 doubtful.tar
}

@test "whatever is written after the removals, no file is called whole with wrong content" {
	needs python3
	python3 -B "$TOP_SRCDIR/tests/model/removals.py" "$REMOVED" "${REMOVED%.img}.before.mtree" \
		$((4 * ${MODEL_SCALE:-1}))
}

@test "space that was erased does not pass for content" {
	needs jq
	fixture past/removed
	lfstool export test.img --unused -o unused.bin
	sed 1d unused.bin.offsets | while read -r _ offset length; do
		wipe test.img "$offset" "$length"
	done
	lfstool fsck -n test.img
	[ "$(listed test.img 'select(.type == "file" and .size > 0 and (.still_linked | not)) |
		.survival' | grep -c whole)" = 0 ]
	fixture past/removed
	lfstool trim test.img
	[ -z "$(lfstool ls -R --deleted test.img)" ]
}

@test "ls --deleted lists a directory, a deleted one, or a tree, on both formats" {
	[ "$(lfstool ls --deleted "$REMOVED" a | xargs)" = "file-0 file-3 file-6 file-9 sub" ]
	[ "$(lfstool ls --deleted "$REMOVED" /a/sub/ | wc -l)" = 12 ]
	[ "$(lfstool ls -R --deleted "$REMOVED" ./a | sed -n '5,6p' | xargs)" = "/a/sub /a/sub/file-0" ]
	[[ $(lfstool ls -l --deleted "$REMOVED" /c/short) == "whole   l"*" short -> file-1" ]]
	[ -z "$(lfstool ls --deleted "$REMOVED")" ]
	run -8 lfstool ls --deleted "$REMOVED" /nowhere
	for type in lfs ufs2; do
		lfstool mkimage --force -t $type -s 8m test.img
		lfstool edit test.img mkdir /kept
		lfstool edit test.img ln -s target /kept/link
		lfstool edit test.img rm /kept/link
		[ "$(lfstool ls --deleted test.img /kept)" = link ]
	done
}

@test "a timeline has the deleted files, with a prefix, digests and readable names" {
	needs mactime
	lfstool export "$REMOVED" --format bodyfile --deleted --prefix /mnt/ --md5 >body
	[ "$(grep -c ' (deleted' body)" = "$(lfstool ls -R --deleted "$REMOVED" | wc -l)" ]
	grep -q "|/mnt/d/second (deleted-realloc)|" body
	sum=$(lfstool undelete "$REMOVED" /c/größe -o - | tar xO | md5sum | cut -c-32)
	grep -q "^$sum|/mnt/c/größe (deleted)|[0-9]*|r/rrw-r--r--|0|0|700|" body
	grep -q "^$(lfstool cat "$REMOVED" /a/file-1 | md5sum | cut -c-32)|/mnt/a/file-1|" body
	run -0 mactime -d -b body
	contains "$output" '"/mnt/c/größe (deleted)"'

	image=$FIXTURES/lfs/v2-aged.img
	lfstool undelete "$image" --format bodyfile --md5 >body
	[ "$(grep -c '(deleted' body)" = "$(lfstool ls -R --deleted "$image" | wc -l)" ]
	[ "$(grep -vc '^0|' body)" = "$(lfstool ls -lR --deleted "$image" | grep -c '^whole   -')" ]
	run -16 lfstool export "$image" --md5 -o out.tar
	run -16 lfstool export "$image" --deleted -o out.tar
}

@test "mactime does not decode a name, and no name acts on a terminal" {
	needs mactime
	mkdir tree
	touch tree/a%41 tree/$'b\e\xff\xc2\x9b\xe2\x80\xae'
	lfstool mkimage test.img from tree
	run -0 mactime -d -b <(lfstool export test.img --format bodyfile)
	contains "$output" '"/a%41"'
	contains "$output" '"/b\033\377\302\233\342\200\256"'
}

# place IMAGE SECTION FILTER
place() {
	lfstool dump --json "$1" "$2" | jq -r ".places[0] | $3"
}

# found IMAGE TEXT: its first offset.
found() {
	grep -abo -m 1 "$2" "$1" | sed 's/:.*//; q'
}

@test "dump says who owns a byte or a sector of a partitioned image, and who last did" {
	needs jq
	mkdir tree
	{ head -c 70000 /dev/zero | tr '\0' x && echo NEEDLE; } >tree/file
	owner='"\(.path) \(.kind) \(.file_offset)"'
	for type in ufs2 lfs; do
		lfstool mkimage --force -t $type -s 16m --label gpt test.img from tree
		at=$(found test.img NEEDLE)
		[ "$(place test.img "offset=$at" ".owners[] | $owner")" = "/file data 70000" ]
		[ "$(place test.img "sector=$((at / 512))" ".owners[] | $owner")" = "/file data 69632" ]
		run -8 lfstool dump test.img offset=0
		contains "$output" "not in the volume"
	done
	lfstool edit test.img put /dev/null /other
	lfstool edit test.img truncate 0 /file
	[ "$(place test.img "offset=$at" ".owners[], .former_owners[] | $owner")" = "/file data 70000" ]
	lfstool edit test.img rm /file
	[ "$(place test.img "offset=$at" ".former_owners[] | $owner")" = "/file data 70000" ]
	at=$(found "$REMOVED" 'asub3 block 500 ')
	[ "$(place "$REMOVED" "offset=$at" ".former_owners[] | $owner")" = "/a/sub/file-3 data 256000" ]
	run -16 lfstool dump test.img sector=0x80000000000000
}

@test "dump shows a freed inode, and the files that had it" {
	needs jq
	run -0 lfstool dump "$FIXTURES/ffs/ufs2-aged.img" inode=11820
	contains "$output" "2026-12-25 09:50:19"
	contains "$output" /work/d0/file-752
	for image in "$REMOVED" "$FIXTURES/lfs/history.img"; do
		read -r ino size path < <(listed "$image" \
			'select(.type == "file" and (.still_linked | not)) | "\(.inode) \(.size) \(.path)"')
		lfstool dump --json "$image" "inode=$ino" |
			jq -r '.inodes[0].deleted[] | "\(.size) \(.path)"' | grep -qxF "$size $path"
	done
}

@test "export --unused has what was removed and nothing that lives, and its map leads back" {
	mkdir tree
	yes ALIVE | head -c 300000 >tree/kept
	yes REMOVED | head -c 300000 >tree/gone
	for type in lfs ufs1; do
		lfstool mkimage --force -t $type -s 16m --label gpt test.img from tree
		lfstool edit test.img rm /gone
		lfstool export test.img --unused -o unused.bin
		run -1 grep -qa ALIVE unused.bin
		[ "$(grep -ac REMOVED unused.bin)" = 37500 ]
		sed 1d unused.bin.offsets | while read -r _ offset length; do
			dd if=test.img iflag=skip_bytes,count_bytes skip="$offset" count="$length" bs=1M status=none
		done | cmp - unused.bin
		[ "$(awk 'END { print $1 + $3 }' unused.bin.offsets)" = "$(wc -c <unused.bin)" ]
	done
	lfstool export test.img --unused --map map -o unused.gz
	gzip -dc unused.gz | cmp - unused.bin
	cmp map unused.bin.offsets
	run -16 lfstool export test.img --unused -o same --map ./same
	run -8 lfstool export test.img --unused -o new --map test.img
	[ ! -e new ]
	lfstool fsck -n test.img
}

@test "the unused space of a crashed LFS lacks the files that its log still has to give" {
	fixture crash/lfs-fsync
	lfstool export test.img --unused --map map >/dev/null
	lfstool export test.img --at checkpoint --unused --map checkpoint.map >/dev/null
	[ "$(awk 'END { print $1 + $3 }' map)" != "$(awk 'END { print $1 + $3 }' checkpoint.map)" ]
}

@test "undelete of a deep tree keeps one path in memory" {
	needs python3
	! is_sanitized || skip "the program is built with a sanitizer"
	{ echo '#mtree' && yes "$(printf 'd%.0s' {1..20}) type=dir" | head -n 2200; } >deep.mtree
	for type in lfs ufs2; do
		lfstool mkimage --force -t $type -s 64m test.img from deep.mtree
		lfstool edit test.img rm -r /dddddddddddddddddddd
		options=()
		[ $type = lfs ] || options=(-o back.tar)
		"$TOP_SRCDIR/tests/support/cost" cost lfstool undelete test.img "${options[@]}" |
			wc -l >"$type.lines"
		# shellcheck source=/dev/null
		. ./cost
		[ "$peak_bytes" -lt $((40 << 20)) ]
	done
	[ "$(cat lfs.lines)" = 2202 ]
	[ -f back.tar ]
}

@test "a numbered copy does not take the name of another deleted file" {
	lfstool mkimage -t lfs -s 8m test.img
	for pair in older:/f newer:/f backup:/f.~1~; do
		echo "${pair%:*}" >content
		lfstool edit test.img put content "${pair#*:}"
		lfstool edit test.img rm "${pair#*:}"
	done
	lfstool undelete test.img -o - | tar x
	[ "$(cat f f.~1~ f.~2~ | xargs)" = "newer backup older" ]
}

@test "a deleted file is not whole if a sector of it was never rescued, in a partition too" {
	needs jq
	{ head -c 1048576 /dev/zero && cat "$REMOVED"; } >test.img
	rescued_but_for test.img "$(found test.img 'asub3 block 500 ')" >map
	run -4 --separate-stderr lfstool undelete test.img --offset 1m --rescue-map map --json
	contains "$stderr" "some deleted files may not be found"
	[ "$(jq -c '[.deleted[] | select(.survival != "whole") | .path, .survival, .size - .surviving]' \
		<<<"$output")" = '["/a/sub/file-3","partial",512]' ]
}

@test "an image that is cut short has lost unused space, and its files are not called overwritten" {
	head -c "$(($(found "$REMOVED" 'asub3 block 500 ') / 4096 * 4096))" "$REMOVED" >test.img
	run -4 lfstool export test.img --unused -o unused.bin
	contains "$output" "the image lacks the last"
	[ -s unused.bin ]
	run -4 lfstool undelete test.img /a/sub/file-4 -o back.tar
	contains "$output" "missing from the image"
}
