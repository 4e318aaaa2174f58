# Damaging one thing in test.img, which is little-endian. $HARMED has a volume of each back end.
# shellcheck disable=SC2034 # the tests use it
HARMED="lfs/v2-8k ffs/ufs2-le"

# geometry KEY: block_size or fragment_size.
geometry() {
	lfstool info --json test.img | jq ".volume.$1"
}

# inode_field PATH FIELD: as dump names it, such as db[0].
inode_field() {
	local ino
	ino=$(lfstool stat --json test.img "$1" | jq .inode)
	lfstool dump --json test.img "inode=$ino" | jq ".inodes[0].$2"
}

# offset_of PATH FIELD: the byte of the image to which that address points.
offset_of() {
	echo $(($(inode_field "$1" "$2") * $(geometry fragment_size)))
}

# pointer_offset PATH FIELD: where that address itself is stored, found by its value.
pointer_offset() {
	od -An -v -w4 -tu4 --endian=little -j "$(offset_of "$1" addr)" -N "$(geometry block_size)" test.img |
		awk -v start="$(offset_of "$1" addr)" -v wanted="$(inode_field "$1" "$2")" \
			'$1 == wanted && !found++ { print start + 4 * (NR - 1) } END { exit !found }'
}

# poke32 OFFSET NUMBER
poke32() {
	poke test.img "$1" "$(printf '\\x%02x' $(($2 & 255)) $(($2 >> 8 & 255)) $(($2 >> 16 & 255)) $(($2 >> 24)))"
}

# set_pointer PATH FIELD [ADDRESS]: without one, it points past the volume.
set_pointer() {
	poke32 "$(pointer_offset "$1" "$2")" "${3:-0x7ffffff0}"
}

# The first 128 bytes of an inode hold its mode and its first pointer in every format.
zero_inode() {
	wipe test.img $(($(pointer_offset "$1" 'db[0]') / 128 * 128)) 128
}

# name_offset DIRECTORY NAME: where that name is, in the directory's first 512 bytes.
name_offset() {
	local start within
	start=$(offset_of "$1" 'db[0]')
	within=$(dd if=test.img bs=512 skip=$((start / 512)) count=1 status=none | LC_ALL=C grep -aboF -m1 -- "$2")
	echo $((start + ${within%%:*}))
}

# rename_raw DIRECTORY OLD NEW: to anything of the same length, as printf's %b takes it.
rename_raw() {
	poke test.img "$(name_offset "$1" "$2")" "$3"
}

# redirect DIRECTORY NAME INODE
redirect() {
	poke32 $(($(name_offset "$1" "$2") - 8)) "$3"
}

# rescue_map_without OFFSET LENGTH: a ddrescue mapfile for all the rest of test.img.
rescue_map_without() {
	printf '0 + 1\n0 %d +\n%d %d -\n%d %d +\n' "$1" "$1" "$2" $(($1 + $2)) $(($(stat -c %s test.img) - $1 - $2))
}

# rescued_but_for IMAGE BYTE: a ddrescue map that lacks the sector with that byte.
rescued_but_for() {
	local at=$(($2 / 512 * 512))
	printf '0 + 1\n0 %d +\n%d 512 -\n%d %d +\n' $at $at $((at + 512)) $(($(wc -c <"$1") - at - 512))
}
