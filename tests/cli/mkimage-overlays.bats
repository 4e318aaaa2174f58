#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/mkimage

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_tar base.tar 'dir tmp mode=1777' 'dir usr/lib' 'link lib link=usr/lib'
}

inode() {
	lfstool ls -i test.img / | awk -v name="$1" '$2 == name { print $1 }'
}

@test "--source: owner, strip and into are for that source alone" {
	make_tar app.tar 'dir app-1' 'file app-1/bin/a data=a uid=5' 'hard app-1/b link=app-1/bin/a'
	cp app.tar x,y.tar
	build --owner 1:2 from base.tar --source path=x,,y.tar,strip=1,into=/opt/app,owner=7:8
	has opt/app/bin/a uid=7 gid=8 nlink=2
	holds opt/app/b a
	has tmp uid=1 gid=2
	make_tar top.tar 'file README' 'file x/kept'
	run -0 --separate-stderr lfstool mkimage --force test.img --source path=top.tar,strip=1
	contains "$stderr" "of README"
	[ "$(paths)" = kept ]
	refused stripped --strict --source path=top.tar,strip=1
	mkdir more && echo x >more/x
	build from base.tar --source path=more,into=lib
	holds usr/lib/x x
}

@test "--source: mistakes are named" {
	for case in 'path=a,size=1/no key' 'strip=1/needs path' 'path=a,strip=x/takes a number' \
		"path=a,into=../no '..'" 'path=a,path=b/twice' 'path=a,keep-dirs=no/no value' \
		'path=a,only-listed/needs a --spec' 'path=a,owner=root/two numbers'; do
		run -16 --separate-stderr lfstool mkimage test.img --source "${case%/*}"
		contains "$stderr" "${case##*/}"
	done
	refused "not an image" --source path=base.tar,partition=1
}

@test "an overlay that changes a directory gets a warning, unless it keeps them" {
	make_tar site.tar 'dir tmp' 'file tmp/x' 'dir lib' 'file lib/b data=2' 'dir new mode=700'
	run -0 --separate-stderr lfstool mkimage test.img from base.tar site.tar
	contains "$stderr" "2, the first being tmp, from mode 1777 to 0755"
	has tmp mode=0755
	build from base.tar --source path=site.tar,keep-dirs
	has tmp mode=01777
	has new mode=0700
	holds usr/lib/b 2
}

@test "paths lead through symlinks, never out of the image; verify agrees" {
	make_tar in.tar 'dir usr/lib' 'link lib link=usr/lib' 'link usr/up link=../../../lib/..' \
		'link usr/abs link=/lib' 'file lib/a data=1' 'file usr/up/b data=2' \
		'file usr/abs/c/d data=3' 'hard e link=lib/a'
	build from in.tar
	holds usr/lib/a 1
	holds usr/b 2
	holds usr/lib/c/d 3
	has e nlink=2
	run -0 lfstool verify test.img --against in.tar
	for target in "$PWD" loop; do
		make_tar out.tar "link loop link=$target" 'file loop/escaped'
		refused "leads to none in the image" from out.tar
	done
	[ ! -e escaped ]
}

@test "specs apply in order, and a later line completes an earlier one" {
	printf '%s\n' './tmp mode=0700 uid=3' './drum type=char mode=0640' './late mode=0711' \
		'./late/x type=file' >a
	printf '%s\n' './tmp mode=0750' './drum device=netbsd,4,0 gid=2' >b
	build --spec a --spec b from base.tar
	has tmp mode=0750 uid=3
	has drum type=char mode=0640 gid=2
	has late mode=0711
	refused "line 2: drum: it is not in the tree, and cannot be made without device=" \
		--spec a from base.tar
	echo './tmp mode=0750' >b
	refused "line 2 of spec number 1" --spec a --spec b from base.tar
}

@test "only-listed leaves out what no spec lists" {
	mkdir -p src/bin src/junk
	echo x >src/bin/a
	ln src/bin/a src/bin/b
	echo './bin/b mode=0555' >spec
	build --spec spec --source path=src,only-listed
	[ "$(paths)" = "bin bin/b" ]
	holds bin/b x
}

@test "an mtree source keeps hard links, and its lines add up; verify agrees" {
	echo program >a
	for name in b c d e; do ln a $name; done
	printf '%s\n' '#mtree' './a type=file mode=0555' './b type=file mode=0555' \
		'./a type=file mode=0555' './c type=file mode=0700 uid=4' './c type=file gid=5' \
		'./d type=file mode=0555 contents=a' './n type=char' './n device=netbsd,1,2' >list
	build from list
	[ "$(inode a)" = "$(inode b)" ]
	has a nlink=2
	has c mode=0700 uid=4 gid=5
	[ "$(inode d)" != "$(inode a)" ]
	holds c program
	run -0 lfstool verify test.img --against list
}

@test "with --json, a failure is a document too" {
	make_tar big.tar "file big data=$(repeat x 3000000)"
	run -8 --separate-stderr lfstool mkimage --json -t ufs2 -s 1m test.img from big.tar
	[ "$(jq -r .error <<<"$output")" = too-small ]
	run -0 lfstool mkimage -t ufs2 -s "$(jq .size_needed <<<"$output")" test.img from big.tar
	run -8 --separate-stderr lfstool mkimage --json test.img from big.tar
	[ "$(jq -r .error <<<"$output")" = exists ]
	run -8 --separate-stderr lfstool mkimage --json new.img from absent
	[ "$(jq -r .path <<<"$output")" = absent ]
	run -16 --separate-stderr lfstool mkimage --json new.img --owner x from big.tar
	contains "$(jq -r .message <<<"$output")" "--owner takes"
}

@test "--source reads one partition of a disk" {
	make_tar one.tar 'file one'
	lfstool mkimage -t ufs2 one.img from one.tar
	lfstool mkimage two.img from base.tar
	lfstool mkdisk disk.img --scheme gpt -p ufs:=one.img -p lfs:=two.img
	build --source path=disk.img,partition=2 --source path=disk.img,partition=1,into=mnt
	has tmp mode=01777
	has mnt/one type=file
}

@test "a global pax header applies to later members, unless they say otherwise; verify agrees" {
	truncate -s 1m sparse && echo x >>sparse
	tar -S --format=posix --pax-option=uid=1234,mtime=77.5,SCHILY.xattr.user.a=b -cf first.tar sparse
	make_tar rest.tar 'file plain uid=1' "file $(repeat n 150) uid=1" 'file own uid=3000000 mtime=9.25'
	tar -A -f first.tar rest.tar
	bzip2 -k first.tar
	type=ufs2ea
	for source in first.tar first.tar.bz2; do
		build from $source
		has plain uid=1234 time=77.500000000
		has "$(repeat n 150)" uid=1234
		has own uid=3000000 time=9.250000000
		lfstool export test.img /plain | grep -aq xattr.user.a=
		run -0 lfstool verify test.img --against $source
	done
}

@test "a volume rebuilt from another of its kind keeps its identity, unless told otherwise" {
	lfstool mkimage -t ufs2 --os freebsd --volume-name rootfs --soft-updates old.img from base.tar
	printf BOOTCODE | dd of=old.img bs=1 seek=1024 conv=notrunc status=none
	type=ufs2
	build from old.img
	cmp -n 8192 old.img test.img
	run -0 lfstool dump test.img super
	contains "$output" rootfs
	contains "$output" soft-updates
	contains "$output" check-hashes
	build --volume-name other from old.img
	contains "$(lfstool dump test.img super)" other
	build --no-inherit from old.img
	cmp -n 8192 /dev/zero test.img
	run -1 grep -iE 'rootfs|soft-updates' < <(lfstool dump test.img super)
}

@test "what an overlay may not have meant is a warning, and with --strict an error" {
	make_tar base.tar 'dir tmp mode=1777' 'file etc/passwd'
	while IFS='|' read -r line message; do
		make_tar over.tar "$line"
		run -0 lfstool mkimage --force test.img from base.tar over.tar
		contains "$output" "warning: $message"
		refused "over.tar: $message" --strict from base.tar over.tar
	done <<-'EOF'
		dir tmp|directories of an earlier source were changed
		file etc|directories of an earlier source were replaced
		link etc link=tmp|directories of an earlier source were replaced
		hard tmp link=etc/passwd|directories of an earlier source were replaced
		file etc/.wh.passwd|whiteouts
	EOF
	: >empty
	run -0 lfstool mkimage --force test.img --spec empty from base.tar
	contains "$output" "warning: the spec lists nothing"
	refused "the spec lists nothing" --strict --spec empty from base.tar
	build --source path=base.tar --source $'path =base.tar, keep-dirs \r'
}

@test "an image does not take the place of its own spec" {
	echo './etc type=dir' >spec
	run -8 lfstool mkimage --force --spec spec spec
	[ "$(cat spec)" = './etc type=dir' ]
}

@test "with --json, a command line that cannot be parsed gives a document" {
	needs jq
	for words in 'mkimage -s huge --json' 'mkimage --json --nonsense' 'mkdisk --json' 'ls --json'; do
		# shellcheck disable=SC2086 # several words
		run -16 --separate-stderr lfstool $words
		jq -es 'length == 1 and .[0].error == "usage" and .[0].message != ""' <<<"$output"
	done
	run -16 --separate-stderr lfstool mkimage -s huge -- --json
	[ -z "$output" ]
}
