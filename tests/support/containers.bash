# For the tests of containers.
# shellcheck disable=SC2154 # bats sets the BATS_ variables

needs_feature() {
	grep -q "define HAVE_$1 1" "$TOP_BUILDDIR/config.h" || skip "this build lacks $1"
}

needs_qemu() {
	needs qemu-img qemu-nbd
	needs_feature NBD
}

needs_ewf() {
	needs ewfacquire
	needs_feature EWF
}

# raw_image TYPE: raw.img, made from ./tree, and raw.tar, which is its export.
raw_image() {
	mkdir -p tree/sub
	seq 300000 >tree/numbers
	yes repeat! | head -c 400000 >tree/sub/repeats
	echo hello >tree/sub/small
	lfstool mkimage --force -t "$1" -s 12m --time 1700000000 raw.img from tree >/dev/null
	lfstool export raw.img >raw.tar
}

# exports_alike IMAGE [OPTION...]
exports_alike() {
	lfstool export "$@" >got.tar
	cmp got.tar raw.tar
}

# to_vm FORMAT FILE [OPTIONS]
to_vm() {
	qemu-img convert -f raw -O "$1" ${3:+-o "$3"} raw.img "$2"
}

# to_ewf NAME [OPTION...]
to_ewf() {
	ewfacquire -u -q -t "$1" "${@:2}" raw.img >/dev/null
}

# cut_short FILE: takes off its last third.
cut_short() {
	truncate -s $(($(stat -c %s "$1") * 2 / 3)) "$1"
}
