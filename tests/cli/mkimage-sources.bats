#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/tree
load ../support/mkimage

# A small tree in src, with a file that takes several chunks of the ring.
make_tree() {
	mkdir -p src/d/e
	echo one >src/a
	seq 400000 >src/d/big
	ln src/a src/d/hard
	ln -s ../a src/d/soft
	chmod 640 src/a
}

is_the_tree() {
	[ "$(paths)" = "a d d/big d/e d/hard d/soft" ]
	lfstool cat test.img d/big | cmp - src/d/big
	holds d/hard one
	has d/soft type=link link=../a
	has d/hard mode=0640
}

@test "every archive format, from a file and from a pipe" {
	needs bsdtar
	make_tree
	for format in v7 ustar gnutar pax odc newc zip 7zip iso9660; do
		options=
		[ $format != iso9660 ] || options=rockridge=strict
		bsdtar -C src --format $format --options "$options" -cf in.$format .
		for type in $TEST_TYPES; do
			build from in.$format
			is_the_tree
			[[ $format == *zip ]] || has a nlink=2
			lfstool verify test.img --against in.$format
		done
		build from - < <(cat in.$format)
		is_the_tree
	done
}

@test "every compression, also in several members and padded" {
	needs gzip bzip2 xz zstd
	make_tree
	tar -C src -cf in.tar .
	for tool in gzip bzip2 xz zstd; do
		$tool -1 <in.tar >whole
		{ head -c 70001 in.tar | $tool -1 && tail -c +70002 in.tar | $tool -1; } >members
		{ cat whole && head -c 1000 /dev/zero; } >padded
		for input in whole members padded; do
			build from $input
			is_the_tree
		done
		build --threads 1 from - < <(cat members)
		is_the_tree
	done
}

@test "names in a zip archive are UTF-8 in any locale" {
	needs bsdtar
	touch größe
	bsdtar --format zip -cf in.zip größe
	LC_ALL=C build from in.zip
	[ "$(paths)" = 'gr\303\266\303\237e' ]
}

@test "an empty archive gives an empty volume, and an empty file an error" {
	tar -cf empty.tar -T /dev/null
	gzip -k empty.tar
	bzip2 -k empty.tar
	for type in $TEST_TYPES; do
		for input in empty.tar empty.tar.gz empty.tar.bz2; do
			build from $input
			[ -z "$(paths)" ]
		done
	done
	refused "standard input: it is empty" from - </dev/null
}

@test "a truncated archive is an error, also when cut between members" {
	TAR_FORMAT=ustar make_tar in.tar "file a size=1000" "file b size=1000"
	for type in $TEST_TYPES; do
		for length in 512 1000 1536 1700 3072; do
			head -c $length in.tar >cut.tar
			refused truncated from cut.tar
			refused truncated from - < <(gzip <cut.tar)
		done
	done
}

@test "a truncated cpio, zip or ISO archive is an error" {
	needs bsdtar
	make_tree
	for format in newc zip iso9660; do
		bsdtar -C src --format $format -cf whole .
		head -c $(($(wc -c <whole) / 2)) whole >part
		refused truncated from part
	done
	bsdtar -C src --format odc -cf whole a
	head -c 82 whole >part
	refused truncated from part
}

@test "a wrong checksum or a cut in the compression is an error, even after the end marker" {
	make_tar in.tar "file a data=x"
	head -c 3000000 /dev/zero >>in.tar
	for threads in 0 1; do
		for tool in gzip zstd xz; do
			$tool -1 <in.tar >whole
			size=$(wc -c <whole)
			head -c $((size - 1)) whole >part
			refused "the $tool data is truncated" --threads $threads from part
			back=4
			[ $tool != gzip ] || back=8
			poke whole $((size - back)) '\x12\x34\x56\x78'
			refused "the $tool data is damaged" --threads $threads from whole
		done
	done
}

@test "a damaged or zeroed header does not hide the members after it" {
	TAR_FORMAT=ustar make_tar in.tar "file a" "file b" "file c"
	cp in.tar zeroed.tar
	poke in.tar 520 junk
	wipe zeroed.tar 512 512
	refused "after a: the archive is truncated or damaged" from in.tar
	refused "members follow the archive's end marker" from zeroed.tar
}

@test "what is no source is named as such, and a compressed image is no empty archive" {
	seq 1000 >text
	refused "text: not an archive" from text
	refused "nothing: cannot open" from nothing
	bzip2 -1 <"$FIXTURES/ffs/ufs1-olddir.img" >packed
	refused "decompress it first" from packed
}

@test "a directory: links, holes, special files and any depth" {
	make_tree
	mkfifo src/fifo
	truncate -s 4G src/holes
	poke src/holes 1000000000 data
	(cd src && for _ in 1 2 3; do mkdir -p "$(repeat ab/ 700)" && cd "$(repeat ab/ 700)"; done && echo bottom >f)
	for type in $TEST_TYPES; do
		run -0 bash -c "ulimit -n 40 && lfstool mkimage --force -t $type test.img from src"
		[ "$(wc -c <test.img)" -lt 100000000 ]
		holds "$(repeat ab/ 2100)f" bottom
		holds d/hard one
		contains "$(lfstool ls -l test.img /fifo)" prw
		lfstool verify test.img --against src
	done
}

@test "a directory's attributes and ACLs" {
	needs setfattr setfacl
	mkdir src
	touch src/f
	setfattr -n user.note -v hello src/f || skip "this file system has no attributes"
	setfacl -m u:77:r-x src/f || skip "this file system has no ACLs"
	type=ufs2ea build from src
	run -0 bash -c 'lfstool export test.img | tr "\0" "\n"'
	contains "$output" "SCHILY.xattr.user.note=hello"
	contains "$output" "user:77:r-x"
}

@test "the image is never put into itself" {
	touch f
	for _ in first again; do
		lfstool mkimage --force test.img from .
		[ "$(paths)" = f ]
	done
}

@test "later sources overlay earlier ones" {
	make_tar base.tar "file etc/rc data=base" "file etc/only data=base"
	mkdir -p over/etc
	printf over >over/etc/rc
	for type in $TEST_TYPES; do
		build from base.tar - --from over < <(make_tar /dev/stdout "hard piped link=etc/only")
		holds etc/rc over
		holds piped base
	done
}

@test "an mtree file names its files' content, and owners from the tree" {
	mkdir etc
	echo 'bob:*:77:7::0:0::/:' >etc/master.passwd
	printf moved >elsewhere
	printf '%s\n' './a contents=elsewhere uname=bob' './etc/master.passwd type=file' \
		'./absent type=file optional' >list
	build from list
	holds a moved
	has a uid=77
	[ "$(paths)" = "a etc etc/master.passwd" ]
	echo './absent type=file' >>list
	refused "line 4: cannot open ./absent" from list
}

@test "an image converts through every format and byte order" {
	previous=$FIXTURES/lfs/v1-be.img
	for step in ufs1:little lfs64:big ufs2:big lfs:little ufs2ea:little ufs1:big lfs:big; do
		lfstool mkimage -t "${step%:*}" --endian "${step#*:}" "$step.img" from "$previous"
		lfstool verify "$step.img" --against "$previous"
		same_tree "$step.img" "$FIXTURES/lfs/v1-be.mtree"
		previous=$step.img
	done
}

@test "a crashed image converts as it would be after roll-forward" {
	lfstool mkimage test.img from "$FIXTURES/crash/lfs-fsync.img"
	same_tree test.img "$FIXTURES/crash/lfs-fsync.mtree"
}

@test "a loss in an image ends the conversion" {
	run -4 --separate-stderr lfstool mkimage new.img from "$FIXTURES/damaged/lfs-mangled-directory.img"
	contains "$stderr" "lfs-mangled-directory.img: "
	contains "$stderr" "repair it with 'lfstool fsck'"
	[ ! -e new.img ]
}

@test "a tarball with no magic number is not taken for the image in it" {
	lfstool mkimage -t ufs2 -s 2m inner.img
	tar --format=v7 -cf old.tar inner.img
	run -8 lfstool ls old.tar
	contains "$output" "a tar archive"
	build from old.tar
	lfstool cat test.img inner.img | cmp - inner.img
	run -0 lfstool verify test.img --against old.tar
}
