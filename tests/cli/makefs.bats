#!/usr/bin/env bats
# lfstool as makefs and mkimg, with the command lines of the BSDs' release scripts.
load ../support/common
load ../support/manual
load ../support/containers

setup() {
	needs jq
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p bin tree/etc db
	for name in makefs nbmakefs mkimg; do ln -s "$(command -v lfstool)" "bin/$name"; done
	PATH=$PWD/bin:$PATH
	echo hello >tree/etc/motd
	echo stray >tree/stray
	touch -d @500 tree/etc/motd
	echo 'games:*:7:13::0:0::/:' >db/master.passwd
	echo 'operator:*:5:root' >db/group
	printf '%s\n' '. type=dir' './etc type=dir mode=0755' \
		'./etc/motd type=file uname=games gname=operator mode=0440' >spec
}

size() {
	stat -c %s "$1"
}

# listed IMAGE PATH: its line in an mtree.
listed() {
	lfstool export --format mtree "$1" | grep "^\.$2 "
}

parts() {
	lfstool info --json "$1" | jq -r '[.partitions[] | "\(.name):\(.offset / 512)+\(.size / 512)"] | join(" ")'
}

@test "the page names every flag" {
	options_in_page <"$TOP_SRCDIR/man/lfstool-makefs.8" >named
	for name in makefs mkimg; do
		"$name" --help | options_in_help | grep '^-.$' >flags
		run -1 grep -vxFf named flags
	done
}

@test "NetBSD's ramdisk: a spec, only what it lists, names from elsewhere, and one time" {
	nbmakefs -t ffs -B be -s 2x1024b -F spec -N db -xx -T 1000 -o optimization=space,minfree=0 \
		-o bsize=4096,fsize=512 -f 15 r.img tree
	[ "$(size r.img)" = 1048576 ]
	run -0 lfstool info r.img
	[[ $output =~ format\ +ufs1.*order\ +big.*block\ size\ +4\ KiB ]]
	[ "$(lfstool ls r.img /)" = etc ]
	line=$(listed r.img /etc/motd)
	for word in uid=7 gid=5 time=1000; do contains "$line" $word; done
	lfstool fsck -n r.img
}

@test "FreeBSD's root: a manifest with duplicates" {
	echo './etc/motd type=file uname=games gname=operator mode=0400' >>spec
	(cd tree && makefs -D -N ../db -B little -o label=Install -o version=2 -o softupdates=1 -Z ../r.img ../spec)
	[ "$(lfstool cat r.img /etc/motd)" = hello ]
	[[ $(listed r.img /etc/motd) =~ mode=0?400 ]]
	[[ $(lfstool info r.img) =~ format\ +ufs2.*name\ +Install ]]
}

@test "sizes are bounds" {
	head -c 3000000 /dev/urandom >tree/large
	makefs fit.img tree
	makefs -M 1m -m 100m r.img tree
	[ "$(size r.img)" = "$(size fit.img)" ]
	makefs -M 20m r.img tree
	[ "$(size r.img)" = $((20 << 20)) ]
	makefs -R 7m r.img tree
	[ "$(size r.img)" = $((7 << 20)) ]
	makefs -b 8m -f 50% r.img tree
	[ "$(size r.img)" -gt 11000000 ]
	cp r.img before.img
	for flag in -m -s; do
		run -1 makefs $flag 2m r.img tree
		contains "$output" "too small"
	done
	cmp before.img r.img
}

@test "an offset keeps the rest of the file" {
	yes | head -c 5M >d.img
	cp d.img before.img
	makefs -O 1m -s 2m d.img tree
	cmp -n 1048576 before.img d.img
	cmp -i $((3 << 20)) before.img d.img
	[ "$(lfstool cat --offset 1m d.img /etc/motd)" = hello ]
	makefs -O 1m -s 2m new.img tree
	[ "$(size new.img)" = $((3 << 20)) ]
	[ "$(lfstool cat --offset 1m new.img /etc/motd)" = hello ]
}

@test "mkimg lays out a GPT, to a file or a pipe" {
	makefs -s 2m r.img tree
	words=(-s gpt -f raw -y -p freebsd-boot/bootfs:=spec -p - -p freebsd-swap/swapfs::1M -p freebsd-ufs/rootfs:=r.img)
	mkimg "${words[@]}" -o d.img
	[ "$(parts d.img)" = "1:34+1 3:35+2048 4:2083+4096" ]
	mkimg "${words[@]}" | cmp - d.img
	mkimg "${words[@]}" -P 4096 -c 10m -o d.img
	[ "$(parts d.img) $(size d.img)" = "1:40+1 3:48+2048 4:2096+4096 $((10 << 20))" ]
	run -74 mkimg "${words[@]}" -C 2m -o d.img
}

@test "mkimg nests a disklabel in an MBR" {
	makefs -s 2m r.img tree
	mkimg -s mbr -H 255 -T 63 -p efi::1k -p freebsd:-"mkimg -s bsd -p freebsd-ufs:=r.img" -a 2 -o d.img
	[ "$(parts d.img)" = "1:63+2 2:126+4112 2a:142+4096 2c:126+4112" ]
	[ "$(od -An -tx1 -j 462 -N 1 d.img)" = " 80" ]
	[ "$(lfstool cat d.img /etc/motd)" = hello ]
}

@test "what they cannot do is refused by name" {
	for words in "-t msdos" "-o maxbpg=9" "-o optimization=space" "-L" "-s 12q" "-N nowhere"; do
		# shellcheck disable=SC2086 # two words
		run -1 makefs $words r.img tree
		word=${words##* }
		contains "$output" "${word%=*}"
	done
	run -64 mkimg -s apm -p efi::1m -o r.img
	contains "$output" apm
	run -64 mkimg -s gpt -f qcow -p efi::1m -o r.img
	contains "$output" qcow
	[ ! -e r.img ]
	[ "$(mkimg --schemes)" = "gpt mbr bsd" ]
}

@test "makefs spares its inputs, a locked file and the next partition" {
	needs flock
	cp spec before
	run -1 makefs -F spec spec tree
	(cd tree && run -1 makefs -N ../db ../spec ../spec)
	cmp before spec
	mkimg -s gpt -P 1m -p freebsd-ufs::2m -p freebsd-swap::4m -o d.img
	cp d.img before
	run -1 flock d.img makefs -O 1m -s 2m d.img tree
	contains "$output" locked
	run -1 makefs -O 1m -s 3m d.img tree
	contains "$output" "past the end of partition 1"
	echo spoilt >d.img.undo.pending
	run -1 makefs -O 1m -s 2m d.img tree
	contains "$output" d.img.undo.pending
	rm d.img.undo.pending
	cmp before d.img
	makefs -O 1m -s 2m d.img tree
	contains "$(makefs -x r.img tree 2>&1)" "-x has no effect"
}

@test "mkimg -f chooses the format, and a name never does" {
	needs_qemu
	makefs -s 2m r.gz tree
	[ "$(size r.gz)" = $((2 << 20)) ]
	words=(-s gpt -y -P 1m -p freebsd-ufs:=r.gz)
	mkimg "${words[@]}" -o raw.vmdk
	[ "$(size raw.vmdk)" = $((4 << 20)) ]
	for format in qcow2 vhd vhdx vmdk; do
		mkimg "${words[@]}" -f $format -o disk
		qemu-img compare -f raw -F "${format/%vhd/vpc}" raw.vmdk disk
	done
	mkimg "${words[@]}" -f qcow2 | cat >piped
	qemu-img compare -f raw -F qcow2 raw.vmdk piped
	[ "$(mkimg --formats)" = "raw qcow2 vhd vhdx vmdk" ]
}
