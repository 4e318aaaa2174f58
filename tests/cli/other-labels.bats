#!/usr/bin/env bats
# The labels of Sun, NeXT and DragonFly.
load ../support/common

# disk KIND: d.img, with the volume at 1 MiB as partition "e".
disk() {
	python3 - "$1" <<-'EOF'
		import functools, operator, struct, sys, zlib
		volume = open("v.img", "rb").read()
		disk = bytearray(1 << 20) + volume
		sectors = len(volume) // 512
		def put(at, layout, *values): struct.pack_into(layout, disk, at, *values)
		def seal_sun(at, order):
		    put(at + 508, order + "H", 0xdabe)
		    words = struct.unpack_from(order + "256H", disk, at)
		    put(at + 510, order + "H", functools.reduce(operator.xor, words))
		def sun():
		    put(436, ">HH", 16, 64)
		    put(444 + 8 * 2, ">II", 0, len(disk) // 512)
		    put(444 + 8 * 4, ">II", 2, sectors)
		    seal_sun(0, ">")
		def solaris():
		    put(446, "<B3xB3xII", 0x80, 0xbf, 1024, 1024 + sectors)
		    put(510, "<H", 0xaa55)
		    put(1025 * 512 + 12, "<I", 0x600ddeee)
		    put(1025 * 512 + 72 + 12 * 4, "<HHII", 2, 0, 1024, sectors)
		    seal_sun(1025 * 512, "<")
		def next_():
		    at = 15 * 512
		    put(at, "4s", b"dlV3")
		    put(at + 92, ">I", 1024)
		    put(at + 112, ">H", 160)
		    for i in range(8):
		        put(at + 190 + 46 * i, ">ii", *((864, sectors // 2) if i == 4 else (-1, -1)))
		    put(at + 558, ">H", sum(struct.unpack_from(">279H", disk, at)) % 0xffff)
		    put(at + 4, ">I", 15)
		def dragonfly():
		    put(512, "<I8xI", 0xc4464c59, 16)
		    put(712 + 64 * 4, "<QQB", 1 << 20, len(volume), 7)
		    put(516, "<I", zlib.crc32(disk[512:712 + 64 * 16]))
		{"sun": sun, "solaris": solaris, "next": next_, "dragonfly": dragonfly}[sys.argv[1]]()
		open("d.img", "wb").write(disk)
	EOF
}

@test "each leads to its volume, is never built in, and counts only with its checksum" {
	mkdir tree
	echo found >tree/file
	lfstool mkimage -t ufs1 -s 2m v.img from tree
	for case in sun:100 solaris:$((1025 * 512 + 300)) next:7700 dragonfly:560; do
		disk "${case%:*}"
		[ "$(lfstool cat d.img /file)" = found ]
		[ "$(lfstool cat --partition e d.img /file)" = found ]
		run -8 lfstool mkimage -t ufs1 --force --partition e d.img
		contains "$output" "is only read"
		poke d.img "${case#*:}" x
		run -8 lfstool cat --partition e d.img /file
	done
}

@test "a NeXT label whose checksum was never filled in is read" {
	lfstool mkimage -t ufs1 -s 2m v.img
	disk next
	poke d.img $((15 * 512 + 558)) '\0\0'
	lfstool fsck -n --partition e d.img
}
