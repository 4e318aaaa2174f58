#!/usr/bin/env bats
# tune.
# shellcheck disable=SC2154 # bats sets output and stderr
load ../support/common
load ../support/systems

setting() {
	lfstool tune test.img --json "${@:2}" | jq -r ".settings.$1"
}

# new OS TYPE [OPTION...]
new() {
	lfstool mkimage --force --os "$1" -t "$2" -s 8m test.img "${@:3}" >/dev/null
}

# refused MESSAGE OPTION...: and nothing is written.
refused() {
	local before
	before=$(cksum <test.img)
	run -8 lfstool tune test.img "${@:2}"
	contains "$output" "$1"
	[ "$(cksum <test.img)" = "$before" ]
}

acl_tar() {
	needs python3
	python3 - <<-'END'
		import tarfile
		with tarfile.open('in.tar', 'w', format=tarfile.PAX_FORMAT) as tar:
		    member = tarfile.TarInfo('secret')
		    member.pax_headers = {
		        'SCHILY.acl.access': 'user::rw-,user:u:rw-:1001,group::---,mask::rw-,other::---'}
		    tar.addfile(member)
	END
}

@test "the settings reach the primary and the backups, and undo takes them back" {
	fixture small/ufs1-be
	cp test.img old.img
	run -0 lfstool tune test.img --volume-name data --id 0123456789abcdef --minfree $' 7%\r' \
		--optimization space --avgfilesize 1m --avgfpdir 9 --maxbpg 33 --soft-updates on
	backup=$(($(super sblkno) * $(super fsize) / 512))
	for sector in 16 "$backup"; do
		dd if=test.img of=super bs=512 skip="$sector" count=3 status=none
		[ "$(tail -c +681 super | head -c 5 | tr '\0' .)" = data. ]
		words=$(for at in 144 148 60 128 1196 1200 92 1312; do
			od -An -tx4 -j $at -N4 --endian=big super
		done | tr -d '\n')
		[ "$words" = " 01234567 89abcdef 00000007 00000001 00100000 00000009 00000021 00000002" ]
	done
	lfstool fsck -n test.img
	lfstool undo test.img
	cmp old.img test.img
}

@test "-n and -o leave the image alone, and so does a setting that it already has" {
	fixture small/ufs2-hashed
	cp test.img old.img
	run -0 lfstool tune -n test.img --volume-name root --json
	[ "$(jq -c '[.changes, .outcome]' <<<"$output")" = \
		'[[{"setting":"volume_name","old":"","new":"root"}],"planned, and not written"]' ]
	run -0 lfstool tune test.img --minfree "$(setting minfree)" --journal off --no-bootstrap
	contains "$output" "nothing to do"
	lfstool tune test.img -o new.img --id random
	cmp old.img test.img
	old=$(setting id)
	mv new.img test.img
	[ "$(setting id)" != "$old" ]
	lfstool fsck -n test.img
}

@test "a WAPBL journal comes and goes, and gives its room back" {
	for type in ufs1 "ufs2 --endian big"; do
		# shellcheck disable=SC2086 # several words
		new netbsd $type
		free=$(super cstotal)$(super nbfree)
		lfstool tune test.img --journal on
		[ "$(setting journal) $(setting journal_size)" = "wapbl 1048576" ]
		lfstool dump test.img journal
		passes_all netbsd "${type% *}"
		lfstool tune test.img --journal-size 1.5m
		[ "$(setting journal_size)" = 1572864 ]
		lfstool fsck -n test.img
		refused "in one run" --journal-size 6m
		refused "at least 1 MiB" --journal-size 64k
		lfstool tune test.img --journal off
		[ "$(super cstotal)$(super nbfree) $(super journallocs)" = "$free [0,0,0,0]" ]
		lfstool fsck -n test.img
	done
}

@test "a journal that awaits replay is replayed before it goes" {
	fixture crash/ffs-wapbl
	lfstool tune test.img --journal off
	same_tree test.img "$FIXTURES/crash/ffs-wapbl.mtree" --at checkpoint
	lfstool fsck -n test.img
}

@test "FreeBSD's journal is a file in the root, and needs soft updates" {
	new freebsd ufs2
	lfstool tune test.img --journal on --acls nfs4 --volume-name root_1
	[ "$(super flags)" = $((0x30a)) ]
	contains "$(lfstool export test.img --format mtree)" "size=4194304"
	passes_all freebsd ufs2
	refused "both must be switched off" --soft-updates off
	lfstool tune test.img --journal off --soft-updates off
	[ "$(super flags)" = $((0x300)) ]
	run ! lfstool stat test.img /.sujournal
	lfstool fsck -n test.img
}

@test "a volume that gets one of FreeBSD's flags shows from then on that it is FreeBSD's" {
	new netbsd ufs2
	lfstool tune test.img --os freebsd --acls nfs4
	[ "$(lfstool info --json test.img | jq -r .volume.os) $(setting acls)" = "freebsd nfs4" ]
}

@test "what a system would not take is refused, with all that came with it" {
	new openbsd ufs2
	refused "OpenBSD has no journal" --minfree 1 --journal on
	refused "OpenBSD has no ACLs" --acls posix
	refused "OpenBSD keeps no setting" --soft-updates on
	refused "OpenBSD does not mount ufs2ea" -t ufs2ea
	lfstool tune test.img --minfree 1 --volume-name puffy
	passes_all openbsd ufs2
	new freebsd ufs1
	refused "needs UFS2" --journal on
	refused "no room for ACLs" --acls posix
	refused "cannot become UFS2" -t ufs2
	refused "only letters" --volume-name a/b
	new netbsd ufs2
	refused "must be ufs2ea" --acls posix
	refused "at most 31 bytes" --volume-name "$(printf %032d 0)"
	refused "line's end" --volume-name $'data\r'
	refused "less than 2 GiB" --avgfilesize 1g
	fixture ffs/ufs1-olddir
	refused "no room for a name" --volume-name old
	refused "no room for a journal" --journal on
	for words in "--minfree 100" "--id 12" "--maxbpg 0" "--journal off --journal-size 2m" "-o x"; do
		# shellcheck disable=SC2086 # several words
		run -16 lfstool tune test.img $words
	done
}

@test "ACLs and attributes that files have are not dropped silently" {
	acl_tar
	new netbsd ufs2 from in.tar
	run -0 lfstool tune test.img -t ufs2ea --acls posix
	contains "$output" "now decide who may use 1 path, /secret"
	[ "$(super magic) $(super flags)" = "$((0x19012038)) 16" ]
	refused "ACLs of 1 path, /secret; --force" --acls off
	refused "access may widen" --acls nfs4
	run -0 lfstool tune test.img --acls off --force
	contains "$output" "access may widen"
	refused "would discard the extended attributes of 1 path, /secret" -t ufs2
	lfstool edit test.img rm /secret
	lfstool tune test.img -t ufs2
	lfstool fsck -n test.img
}

@test "a damaged volume is refused" {
	fixture damaged/ffs-mangled-directory
	run -4 lfstool tune test.img --minfree 1
	contains "$output" "fsck -y"
	cmp test.img "$FIXTURES/damaged/ffs-mangled-directory.img"
}

@test "LFS takes minfree and boot code, and writes no log for them" {
	fixture small/lfs
	serial=$(super serial)
	printf 'boot' >code
	lfstool tune test.img --minfree 3 --bootstrap code
	[ "$(super minfree) $(super serial) $(head -c 4 test.img)" = "3 $serial boot" ]
	lfstool fsck -n test.img
	refused "LFS has no volume name" --volume-name x
	refused "every summary" --id random
}

@test "boot code goes around a disklabel" {
	lfstool mkimage -t ufs2 -s 4m v.img
	lfstool mkdisk test.img --scheme mbr+bsd -p ufs:=v.img
	cp test.img old.img
	head -c 8193 /dev/zero | tr '\0' x >code
	refused "holds 8192" --bootstrap code
	truncate -s 8192 code
	refused "no room for the disklabel" --bootstrap code
	wipe code 512 512
	lfstool tune test.img --bootstrap code
	start=1048576
	cmp -n 512 -i 0:$start code test.img
	cmp -n 512 -i $((start + 512)) old.img test.img
	cmp -n 7168 -i 1024:$((start + 1024)) code test.img
	lfstool tune test.img --no-bootstrap
	cmp old.img test.img
}

@test "boot code goes around a Sun label" {
	lfstool mkimage -t ufs1 -s 4m test.img
	python3 - <<-'EOF'
		import functools, operator, struct
		label = struct.pack(">436xHH4xII56xH", 16, 64, 0, 8192, 0xdabe)
		label += struct.pack(">H", functools.reduce(operator.xor, struct.unpack(">255H", label)))
		open("test.img", "r+b").write(label)
	EOF
	cp test.img old.img
	head -c 8192 /dev/zero | tr '\0' x >code
	refused "no room for the Sun label" --bootstrap code
	wipe code 0 512
	lfstool tune test.img --bootstrap code
	cmp -n 512 old.img test.img
	cmp -n 7680 -i 512 code test.img
	lfstool tune test.img --no-bootstrap
	cmp old.img test.img
}

@test "inside a partition and a qcow2, only the volume changes" {
	lfstool mkimage -t ufs2 -s 8m --label gpt disk.qcow2
	lfstool tune disk.qcow2 --volume-name inner --journal on
	[ "$(lfstool tune disk.qcow2 --partition inner --json | jq -r .settings.journal)" = wapbl ]
	lfstool fsck -n disk.qcow2
}

@test "the volumes of the corpus stay sound, and snapshots allow all but a journal" {
	needs_shared
	public_image freebsd-ufs2-be
	lfstool tune test.img --volume-name be --id random --acls posix --soft-updates off
	passes_all freebsd ufs2
	zstd -q -d -f --long=27 "$SHARED/corpus/netbsd/past/snapshots.img.zst" -o test.img
	chmod u+w test.img
	refused snapshots --journal on
	lfstool tune test.img --minfree 1
	lfstool fsck -n test.img
}
