#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/mkimage

IMAGE=$FIXTURES/lfs/v2-8k.img

@test "bsdtar and GNU tar unpack the kernel's tree from a pax archive, holes and links too" {
	needs bsdtar
	needs_root
	lfstool export "$IMAGE" -o out.tar
	[ "$(stat -c %s out.tar)" -lt 10000000 ]
	for tar in bsdtar tar; do
		mkdir $tar
		$tar -xpf out.tar -C $tar
		touch -d "@$(sed -n 's/^\. .*time=//p' "${IMAGE%.img}.mtree")" $tar
		same_directory $tar "${IMAGE%.img}.mtree"
		[ $tar/links/original -ef $tar/src/third ]
		[ "$(du -k $tar/sparse/double-indirect | cut -f1)" -lt 1000 ]
	done
}

@test "cpio keeps content and links, and says what it lacks" {
	needs bsdtar
	run -0 --separate-stderr lfstool export "$IMAGE" /links /sizes /sparse/hole-at-end -o out.cpio
	contains "$stderr" "lacks fractions of a second"
	contains "$stderr" "holes, which became zeros: 1 file, /sparse/hole-at-end"
	[ "$(head -c 6 out.cpio)" = 070701 ]
	bsdtar -xf out.cpio
	[ links/original -ef links/second ]
	for path in links/second sizes/0 sizes/1500001 sparse/hole-at-end; do
		grep -q "^./$path .*=$(sha256sum <$path | cut -c-64)" "${IMAGE%.img}.mtree"
	done
}

@test "mactime reads a body file, and no name breaks its lines or fields" {
	needs mactime
	make_tar in.tar "file a|b%0Ac size=5 mtime=1000000000" "link l link=target"
	build from in.tar
	lfstool export test.img --format bodyfile >body
	[ "$(awk -F'|' '{ print NF }' body | xargs)" = "11 11 11" ]
	run -0 env TZ=UTC mactime -d -y -b body
	contains "$output" "2001-09-09T01:46:40Z,5,m"
	contains "$output" "/l -> target"
}

@test "the suffix chooses the compression and the format" {
	lfstool export "$IMAGE" /links >plain.tar
	for pair in gz:gzip tbz2:bzip2 xz:xz ZST:zstd; do
		needs "${pair#*:}"
		lfstool export "$IMAGE" /links -o "out.${pair%:*}"
		"${pair#*:}" -dc <"out.${pair%:*}" | cmp - plain.tar
	done
	lfstool export "$IMAGE" /links -o out.mtree.gz
	[ "$(gzip -dc out.mtree.gz | sed -n 1p)" = "#mtree" ]
}

@test "each chosen path comes once, however it is spelled" {
	run -0 bash -c "lfstool export '$IMAGE' dev/null //dev/ /sizes/./0 /dev/../sizes/0 | tar t"
	[ "${lines[*]}" = "dev/ dev/big-minor dev/fifo dev/null dev/wd0a sizes/0" ]
}

@test "names keep their bytes in every locale" {
	LC_ALL=C lfstool export "$IMAGE" /names >c.tar
	lfstool export "$IMAGE" /names | cmp - c.tar
	tar xf c.tar
	for name in $'latin1-\351\377' größe-日本 $'new\nline'; do
		lfstool cat "$IMAGE" "/names/$name" | cmp - "names/$name"
	done
}

@test "after a failure no file is left, and an older one stays" {
	mkdir out
	echo older >out/a.tar
	run -8 lfstool export "$IMAGE" /dev /nothing -o out/a.tar
	contains "$output" "/nothing: no such file"
	run -8 bash -c "trap '' XFSZ; ulimit -f 100; lfstool export '$IMAGE' -o out/a.tar"
	contains "$output" "File too large"
	[ "$(ls -A out) $(cat out/a.tar)" = "a.tar older" ]
}

@test "export writes neither over the image nor to a terminal" {
	fixture lfs/v2-8k
	ln -s test.img link.tar
	run -8 lfstool export test.img -o link.tar
	run -8 bash -c 'lfstool export test.img >>test.img'
	cmp test.img "$IMAGE"
	needs script
	run -16 script -qec "lfstool export test.img" /dev/null </dev/null
	contains "$output" "does not belong on a terminal"
}

@test "a sparse file of 512 GiB, with holes at every level, costs only its data" {
	mkdir tree
	truncate -s 512G tree/f || skip "the host cannot hold so large a file"
	offsets="20000 3000000 $((40 << 20)) $((300 << 30)) $(((512 << 30) - 4))"
	for offset in $offsets; do
		poke tree/f "$offset" data
	done
	for type in $TEST_TYPES; do
		build from tree
		lfstool export test.img -o out.tar
		[ "$(stat -c %s out.tar)" -lt 1000000 ]
		mkdir "$type"
		tar xf out.tar -C "$type"
		lfstool extract test.img "$type/extracted"
		for copy in "$type/f" "$type/extracted/f"; do
			[ "$(stat -c %s "$copy")" = $((512 << 30)) ]
			[ "$(du -k "$copy" | cut -f1)" -lt 1000 ]
			for offset in $offsets; do
				cmp -i $((offset - 70000 > 0 ? offset - 70000 : 0)) -n 140000 tree/f "$copy"
			done
		done
		run -4 lfstool export test.img -o out.cpio
		contains "$output" "/f: left out: cpio cannot hold a file of 4 GiB"
	done
}

@test "a tree of 2,500 levels, and times before 1970, come out complete and right" {
	deep=$(repeat dd/ 2500)f
	make_tar in.tar "file $deep data=bottom" "file old mtime=-1000000000"
	for type in $TEST_TYPES; do
		build from in.tar
		[ "$(lfstool ls -R test.img | tail -n 1)" = f ]
		contains "$(lfstool ls -l test.img /old)" "1938-04-24 22:13:20"
		[ "$(lfstool export test.img | tar xO "$deep")" = bottom ]
		contains "$(lfstool export test.img /old | tar tv --utc --full-time)" "1938-04-24 22:13:20"
		(ulimit -n 32 && lfstool extract test.img out)
		[ "$(find out -name f -printf '%d %s')" = "2501 6" ]
		[ "$(stat -c %Y out/old)" = -1000000000 ]
		rm -r out
	done
}

@test "files that were wiped with the start of a log are named, and all others are right" {
	lfstool mkimage test.img from "$TOP_SRCDIR/tests/fixtures/sample.tar.zst"
	lfstool export test.img --format mtree >whole.mtree
	wipe test.img 0 16384
	same_tree test.img whole.mtree

	wipe test.img 0 65536
	run -4 --separate-stderr lfstool export test.img -o saved.tar
	contains "$stderr" "/sizes/1025: lost bytes 0-1024: it was wiped"
	named=$(grep -oE '.*: (lost|suspect) bytes' <<<"$stderr" | sed -E 's/: [a-z]+ bytes$//' | sort -u | wc -l)
	lfstool mkimage saved.img from saved.tar
	run -4 lfstool verify saved.img --against whole.mtree
	[ "$named" -gt 20 ]
	[ "$(grep -c different-content <<<"$output")" -eq "$named" ]
}

@test "files that are lost from end to end, or at their end, leave an archive that unpacks" {
	needs bsdtar jq
	mkdir in
	seq 1000 >in/all
	seq 100000 >in/end
	seq 2000 >in/whole
	lfstool mkimage test.img from in
	for name in all end; do
		ino=$(lfstool stat --json test.img "/$name" | jq .inode)
		lfstool dump --json test.img "inode=$ino" |
			jq -r '[.inodes[0].extents[] | select(.kind == "data")][-1] | "\(.addr * 1024) \(.size)"'
	done | sort -n | awk -v size="$(stat -c %s test.img)" '
		BEGIN { print "0 +" }
		{ if ($1 > at) print at + 0, $1 - at, "+"; print $1, $2, "-"; at = $1 + $2 }
		END { print at, size - at, "+" }' >rescue.map
	run -4 lfstool export test.img --rescue-map rescue.map -o saved.tar
	for tar in tar bsdtar; do
		mkdir "$tar"
		"$tar" xf saved.tar -C "$tar"
		cmp "$tar/whole" in/whole
		head -c "$(stat -c %s in/all)" /dev/zero | cmp - "$tar/all"
		[ "$(stat -c %s "$tar/end")" -eq "$(stat -c %s in/end)" ]
	done
}
