#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/tree
load ../support/mkimage

@test "missing parents are made, with mode 0755 and owner 0:0" {
	make_tar in.tar "file a/b/f data=x uid=7 gid=8 mode=600"
	for type in $TEST_TYPES; do
		build from in.tar
		has a type=dir mode=0755 uid=0 gid=0
		has a/b type=dir mode=0755 uid=0 gid=0
		has a/b/f mode=0600 uid=7 gid=8
	done
}

@test "a directory may follow its child, and its last entry gives its metadata" {
	make_tar in.tar "file d/f data=x" "dir d mode=700 uid=1" "file d/g" "dir d/ mode=750 uid=2 mtime=5"
	for type in $TEST_TYPES; do
		build from in.tar
		has d mode=0750 uid=2 time=5.000000000
		[ "$(paths)" = "d d/f d/g" ]
		lfstool verify test.img --against in.tar
	done
}

@test "the last of one name wins, and a link made in between keeps the old content" {
	make_tar in.tar "file f data=old" "hard kept link=f" "file f data=new" \
		"file a data=x" "dir a" "file a/in" "dir b" "file b/gone" "link b link=f" \
		"dir c" "file c/gone" "fifo c" "dir c"
	for type in $TEST_TYPES; do
		build from in.tar
		holds f new
		holds kept old
		has kept nlink=1
		has b type=link link=f
		[ "$(paths)" = "a a/in b c f kept" ]
		lfstool verify test.img --against in.tar
	done
}

@test "hard links: before the target, to itself, to a symlink and to a device" {
	make_tar in.tar "hard early link=./f" "file f data=content" "hard f link=f" \
		"link s link=f" "hard s2 link=s" "char c device=3,4" "hard c2 link=/c"
	for type in $TEST_TYPES; do
		build from in.tar
		holds early content
		holds f content
		has f nlink=2
		has s2 type=link link=f nlink=2
		has c2 type=char device=netbsd,3,4 nlink=2
		lfstool verify test.img --against in.tar
	done
}

@test "link targets of 99, 100 and 101 bytes" {
	for TAR_FORMAT in pax gnu; do
		for n in 99 100 101; do
			name=$(repeat x $n)
			printf '%s\n' "file $name data=$n" "hard h$n link=$name" "link s$n link=$name"
		done | make_tar in.tar
		for type in $TEST_TYPES; do
			build from in.tar
			for n in 99 100 101; do
				holds h$n $n
				holds s$n $n
			done
		done
	done
}

@test "a hard link to nothing is an error that names both" {
	make_tar in.tar "hard some/link link=no/target"
	for type in $TEST_TYPES; do
		refused some/link from in.tar
		contains "$stderr" no/target
	done
}

@test "names are normalised, and a root entry sets the root's metadata" {
	for root in . /. ./ /; do
		make_tar in.tar "file ./a" "file /b" "file //c//d" "file c/./e" "dir $root mode=711 uid=9"
		for type in $TEST_TYPES; do
			build from in.tar
			[ "$(paths)" = "a b c c/d c/e" ]
			has "" mode=0711 uid=9
		done
	done
}

@test "'..' and a file used as a directory are errors that name the entry" {
	make_tar up.tar "file a/../b"
	make_tar through.tar "file f" "file f/inner"
	make_tar symlink.tar "link s link=/tmp" "file s/inner"
	for type in $TEST_TYPES; do
		refused a/../b from up.tar
		refused f/inner from through.tar
		refused s/inner from symlink.tar
	done
}

@test "names keep their bytes in every locale, with no warning" {
	for TAR_FORMAT in pax gnu; do
		make_tar in.tar "file %C3%A9" "file e%CC%81" "file %E9%FF" "hard h link=e%CC%81" "link s link=e%CC%81"
		for type in $TEST_TYPES; do
			for locale in C C.UTF-8; do
				LC_ALL=$locale build from in.tar
				[ "$(paths)" = 'e\314\201 h s \303\251 \351\377' ]
				has s 'link=e\314\201'
				has h nlink=2
			done
		done
	done
}

@test "a limit of the format is an error that names the entry and the limit" {
	make_tar name.tar "file d/$(repeat n 256)"
	{ echo "file f" && seq -f "hard l%g link=f" 32767; } | TAR_FORMAT=ustar make_tar links.tar
	seq -f "./wide/%g type=dir" 32766 >wide.mtree
	for type in $TEST_TYPES; do
		refused d/nnn from name.tar
		contains "$stderr" 255
		refused l32767 from links.tar
		contains "${stderr//l32767/}" 32767
		refused wide from wide.mtree
		contains "$stderr" 32765
	done
}

@test "a path of 6,000 bytes and 2,000 levels" {
	deep=$(repeat ab/ 2000)f
	make_tar in.tar "file $deep data=bottom"
	for type in $TEST_TYPES; do
		build from in.tar
		holds "$deep" bottom
	done
}

@test "200,000 entries in one directory" {
	seq -f "./d/%g type=fifo" 200000 >flat.mtree
	for type in $TEST_TYPES; do
		build from flat.mtree
		[ "$(lfstool ls test.img /d | wc -l)" -eq 200000 ]
	done
}

@test "sparse members stay sparse, and a file of mode 000 is stored" {
	truncate -s 8G holes
	poke holes 3000000000 middle
	echo secret >closed
	for format in gnu pax; do
		tar --format $format --sparse --mode 000 -cf in.tar holes closed
		for type in $TEST_TYPES; do
			run -0 lfstool mkimage --force -t "$type" test.img from in.tar
			[ "$(wc -c <test.img)" -lt 100000000 ]
			lfstool extract test.img "$format-$type" /holes
			chmod u+r "$format-$type/holes"
			[ "$(wc -c <"$format-$type/holes")" -eq 8589934592 ]
			[ "$(dd if="$format-$type/holes" bs=1 skip=3000000000 count=6 status=none)" = middle ]
			holds closed secret
			lfstool verify test.img --against in.tar
		done
	done
}

@test "times and ids are kept where the format can" {
	make_tar in.tar "file old mtime=-86400" "file fine mtime=12.000000345 uid=4000000000 gid=3000000000"
	make_tar late.tar "file late mtime=5000000000"
	for type in lfs lfs64 ufs1 ufs2; do
		build from in.tar
		has old time=-86400.000000000
		has fine time=12.000000345 uid=4000000000 gid=3000000000
	done
	for type in lfs64 ufs2; do
		build from late.tar
		has late time=5000000000.000000000
	done
}

@test "a time that the format cannot hold is clamped with a warning, or refused by --strict" {
	make_tar late.tar "file late mtime=5000000000"
	for type in lfs ufs1; do
		run -0 --separate-stderr lfstool mkimage --force -t $type test.img from late.tar
		contains "$stderr" late
		has late time=2147483647.000000000
		refused late --strict from late.tar
	done
}

@test "flags are kept" {
	make_tar in.tar "file f SCHILY.fflags=schg,uappend,nodump"
	for type in $TEST_TYPES; do
		build from in.tar
		has f flags=nodump,uappnd,schg
	done
}

@test "a flag that BSD lacks gives a warning, or an error with --strict" {
	make_tar in.tar "file f SCHILY.fflags=nodump,nocow"
	run -0 --separate-stderr lfstool mkimage test.img from in.tar
	contains "$stderr" "not kept: a flag that BSD does not have, of f"
	has f flags=nodump
	refused "f: cannot keep a flag" --strict from in.tar
}

make_attributed_tar() {
	make_tar in.tar "file f SCHILY.xattr.user.note=hello SCHILY.xattr.security.capability=%01%02" \
		"dir d mode=750 SCHILY.acl.access=user::rwx,group::r--,other::---,user:bob:r-x:77,mask::r-x" \
		"file n SCHILY.acl.ace=owner@:rwx:fd:allow,group:staff:w::deny:20"
}

@test "attributes and ACLs are kept on UFS2, in either byte order and through a conversion" {
	make_attributed_tar
	lfstool mkimage -t ufs2ea --endian big big.img from in.tar
	for source in in.tar big.img; do
		run -0 lfstool mkimage --force -t ufs2ea test.img from $source
		contains "$output" "a volume has only one kind"
		run -0 lfstool fsck -n test.img
		lfstool verify test.img --against in.tar
		run -0 bash -c 'lfstool export test.img | tr "\0" "\n"'
		contains "$output" "SCHILY.xattr.user.note=hello"
		contains "$output" "security.capability="
		contains "$output" "user:77:r-x"
		contains "$output" "owner@:rwx:fd:allow,group:20:w::deny"
	done
}

@test "attributes on plain ufs2 give one pointer to ufs2ea, which --strict lets pass" {
	make_attributed_tar
	run -0 --separate-stderr lfstool mkimage -t ufs2 --strict plain.img from in.tar
	[ "$(grep -c -e 'for NetBSD use -t ufs2ea' <<<"$stderr")" = 1 ]
	run -0 --separate-stderr lfstool mkimage -t ufs2ea ea.img from in.tar
	[[ $stderr != *"-t ufs2ea"* ]]

	# Nothing is stored of a file that a later one replaces.
	make_tar first.tar "file f SCHILY.xattr.user.note=hello"
	make_tar second.tar "file f"
	run -0 --separate-stderr lfstool mkimage -t ufs2 none.img from first.tar second.tar
	[ -z "$stderr" ]
}

@test "attributes and ACLs that the format lacks give one warning, or an error with --strict" {
	make_attributed_tar
	for type in lfs ufs1; do
		run -0 --separate-stderr lfstool mkimage --force -t $type test.img from in.tar
		[ "$(grep -vc "access may widen" <<<"$stderr")" = 1 ]
		contains "$stderr" attribute
		refused attribute --strict from in.tar
	done
}
