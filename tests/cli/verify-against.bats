#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/tree
load ../support/mkimage

@test "volumes that a kernel wrote agree with its manifests, and with each other" {
	for name in lfs/v2-8k lfs/v1-be ffs/ufs2-le; do
		lfstool verify "$FIXTURES/$name.img" --against "$FIXTURES/$name.mtree"
		lfstool verify "$FIXTURES/$name.img" --against "$FIXTURES/$name.img"
	done
}

@test "against its tarball, a kernel's volume differs only in what the kernel changed" {
	needs jq
	run -4 --separate-stderr lfstool verify --json "$FIXTURES/lfs/v2-8k.img" --against "$TOP_SRCDIR/tests/fixtures/sample.tar.zst"
	jq -e '[.problems[] | select(.severity != "note" and .id != "different-time") | [.id, .path]] ==
		[["different-mode", "/modes/sticky"]]' <<<"$output"
}

@test "each kind of difference is named, against an archive, an image and an mtree file" {
	needs jq
	make_tar mine.tar "dir ." "file content data=aaa" "file size data=a" "file mode" "file owner" "file time" \
		"file type" "link target link=a" "char device device=1,2" "file flags" "file extra/f" \
		"file links" "file links2" "file same data=x"
	make_tar theirs.tar "dir ." "file content data=aab" "file size data=aa" "file mode mode=600" "file owner gid=1" \
		"file time mtime=7" "fifo type" "link target link=b" "char device device=1,3" \
		"file flags SCHILY.fflags=schg" "file missing/f" "file links" "hard links2 link=links" "file same data=x"
	lfstool mkimage test.img from mine.tar
	lfstool mkimage theirs.img from theirs.tar
	lfstool export theirs.img --format mtree >theirs.mtree
	for source in theirs.tar theirs.img theirs.mtree; do
		run -4 --separate-stderr lfstool verify --json test.img --against $source
		diff - <(jq -r '.problems[] | "\(.id) \(.path)"' <<<"$output") <<-'EOF'
			different-content /content
			different-device /device
			extra-path /extra
			extra-path /extra/f
			different-flags /flags
			different-links /links
			different-links /links2
			different-mode /mode
			different-owner /owner
			different-size /size
			different-target /target
			different-time /time
			different-type /type
			missing-path /missing
			missing-path /missing/f
		EOF
	done
	run -4 lfstool verify test.img --against theirs.tar
	contains "$output" "/mode: mode is 0644, but 0600 in the source"
}

@test "against a directory, zeros equal a hole, but not a byte that has moved" {
	mkdir src
	truncate -s 100000 src/f
	poke src/f 50000 x
	lfstool mkimage test.img from src
	cp --sparse=never -p src/f full
	cp --sparse=never -p full src/f
	lfstool verify test.img --against src
	poke src/f 50000 '\0'
	poke src/f 54096 x
	run -4 lfstool verify test.img --against src
	contains "$output" "/f: has other content"
}

@test "an mtree file is compared on the keys it has" {
	make_tar in.tar "file f data=hello" "file skipped/any" "file loose mode=600"
	lfstool mkimage test.img from in.tar
	for key in md5 sha1 sha256 sha384 sha512 ck; do
		value=$(printf hello | ${key}sum)
		other=$(printf jello | ${key}sum)
		key=${key/ck/cksum}
		printf '%s\n' "./f $key=${value%% *}" './skipped ignore' './loose mode=644 nochange' \
			'./absent type=dir optional' './absent/f' >spec
		lfstool verify test.img --against spec
		echo "./f $key=${other%% *}" >>spec
		run -4 lfstool verify test.img --against spec
		contains "$output" "/f: $key is ${value%% *}"
	done
}

@test "lost attributes are a difference, and times that -T capped are a note" {
	make_tar in.tar "file f mtime=2000000000" "file g SCHILY.xattr.user.a=b"
	lfstool mkimage -T 1500000000 test.img from in.tar
	run -4 --separate-stderr lfstool verify test.img --against in.tar
	contains "$output" "/g: lacks the source's extended attributes"
	[[ $output != */f:* ]]
	contains "$stderr" "as mkimage -T leaves them: 1"
}

@test "a source that cannot be read whole is a failure, not a match" {
	TAR_FORMAT=ustar make_tar in.tar "file f"
	lfstool mkimage test.img from in.tar
	head -c 512 in.tar >cut.tar
	run -8 lfstool verify test.img --against cut.tar
	contains "$output" "cut.tar: after f: the archive is truncated"
}

@test "a difference is found wherever it lies: late, in a hole of either side, or at the end" {
	mkdir src
	{ head -c 600000 /dev/urandom && printf a; } >src/f
	truncate -s 900000 src/f
	poke src/f 800000 b
	lfstool mkimage test.img from src
	cp -p --sparse=always src/f original
	for change in "600000 A" "700000 x" "899999 x" '800000 \0'; do
		cp original dense
		poke dense "${change% *}" "${change#* }"
		for sparse in always never; do
			cp --sparse=$sparse dense src/f
			touch -r original src/f
			run -4 lfstool verify test.img --against src
			contains "$output" "/f: has other content"
		done
	done
}

@test "each copy of a file that the source links is compared with the source, not with the other" {
	mkdir src
	head -c 600000 /dev/urandom >src/a
	poke src/a 599999 x
	cp src/a changed
	poke changed 599999 y
	ln src/a src/b
	tar cf linked.tar -C src a b
	for pair in "src/a src/a:" "changed src/a:/a" "src/a changed:/b" "changed changed:/a /b"; do
		read -r a b <<<"${pair%:*}"
		lfstool mkimage --force -s 8m test.img
		printf 'put %s /a\nput %s /b\n' "$a" "$b" | lfstool edit test.img
		run -4 lfstool verify test.img --against linked.tar
		[ "$(sed -n 's/.* \(\/[ab]\): has other content.*/\1/p' <<<"$output" | xargs)" = "${pair#*:}" ]
	done
}

@test "of a name that the source has twice, only the later content counts" {
	echo one >f && tar cf twice.tar f && tar cf first.tar f
	echo two >f && tar rf twice.tar f
	lfstool mkimage first.img from first.tar
	lfstool mkimage twice.img from twice.tar
	lfstool verify twice.img --against twice.tar
	run -4 lfstool verify first.img --against twice.tar
	contains "$output" "/f: has other content"
}

@test "what cannot be compared is in the report, and is blamed on the image and not on the source" {
	needs jq
	zstd -dq "$TOP_SRCDIR/tests/fixtures/damaged/lfs-miscount.img.zst" -o test.img
	run -4 lfstool export test.img -o out.tar
	run -4 lfstool verify test.img --against out.tar --report report
	[ "$(jq .totals.suspect_paths report)" = 3 ]
	for order in "test.img out.tar" "out.tar test.img"; do
		# shellcheck disable=SC2086
		run -4 lfstool diff $order
		contains "$output" "test.img: in all, 0 paths with losses, and 3 suspect"
		contains "$output" "lfstool verify test.img"
	done
}

@test "a file whose checksum fails is suspect in a comparison too, and not lost" {
	needs jq
	mkdir tree
	printf 'needle%20000s' '' >tree/file
	lfstool mkimage test.img from tree
	poke test.img "$(grep -abom1 needle test.img | cut -d: -f1)" X
	for line in "diff test.img tree" "verify test.img --against tree"; do
		# shellcheck disable=SC2086
		run -4 lfstool $line --report report
		jq -e '.totals.lost_paths == 0 and any(.losses[]; .path == "/file")' report
	done
}
