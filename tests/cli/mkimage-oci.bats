#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2034,SC2030,SC2031 # bats sets stderr, and the helpers read type
load ../support/common
load ../support/mkimage

MERGED="etc etc/kept opaque opaque/sub opaque/sub/new opaque/z same same/new survivor"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_tar a.tar 'file etc/token data=secret' 'hard survivor link=etc/token' 'file etc/kept' \
		'file gone/deep/file data=x' 'dir opaque mode=711' 'file opaque/old' \
		'file opaque/sub/old' 'file same/old'
	make_tar b.tar 'file etc/.wh.token' 'file .wh.gone' 'file .wh.never' 'file opaque/sub/new' \
		'file opaque/.wh..wh..opq' 'file opaque/z' 'file same/new data=new' 'file .wh.same'
}

container() {
	"$TOP_SRCDIR/tests/support/make-container" "$@"
}

sorted_paths() {
	paths | tr ' ' '\n' | LC_ALL=C sort | xargs
}

@test "whiteouts remove what earlier layers brought, and nothing of their own layer" {
	for type in $TEST_TYPES; do
		build --oci from a.tar b.tar
		[ "$(sorted_paths)" = "$MERGED" ]
		holds survivor secret
		has opaque mode=0711
	done
	make_tar c.tar 'file gone/again' 'file etc/token data=new'
	build --oci from a.tar b.tar c.tar
	[ "$(lfstool ls test.img /gone)" = again ]
	holds etc/token new
	make_tar d.tar 'file only' 'file .wh..wh..opq'
	build --oci from a.tar d.tar
	[ "$(paths)" = only ]
	make_tar bad.tar 'file etc/.wh...'
	refused "names no file" --oci from a.tar bad.tar
}

@test "without --oci, whiteouts are files and get a warning" {
	run -0 --separate-stderr lfstool mkimage test.img from a.tar b.tar
	contains "$stderr" "b.tar: warning: whiteouts"
	contains "$stderr" "5, the first being etc/.wh.token; --oci"
	holds etc/token secret
}

@test "layouts and saved images, as folders, archives and pipes" {
	gzip -k a.tar
	zstd -q b.tar
	container oci layout latest=a.tar.gz,b.tar.zst
	container docker saved app:1=a.tar,b.tar,a.tar,b.tar
	tar -C layout -cf layout.tar .
	tar -C saved -cf saved.tar .
	gzip -k saved.tar
	for source in layout layout.tar saved saved.tar saved.tar.gz; do
		build --oci from "$source"
		[ "$(sorted_paths)" = "$MERGED" ]
	done
	build --oci from - < <(cat layout.tar)
	[ "$(sorted_paths)" = "$MERGED" ]
	
}

@test "a layer with a manifest.json of its own is still a layer" {
	make_tar web.tar 'file manifest.json data={}' 'file index.html data=page'
	gzip -k web.tar
	for source in web.tar web.tar.gz; do
		build --oci from "$source"
		holds index.html page
	done
}

@test "one of several container images must be chosen" {
	container oci layout one=a.tar two=a.tar,b.tar
	refused "several images: one, two" --oci from layout
	refused "no image 'three', only: one, two" --oci --source path=layout,image=three
	build --oci --source path=layout,image=one
	holds etc/token secret
	container oci multi freebsd/amd64=a.tar,b.tar linux/arm64=a.tar unknown/unknown=b.tar
	refused "images: freebsd/amd64, linux/arm64;" --oci from multi
	build --oci --source path=multi,image=freebsd/amd64
	[ "$(sorted_paths)" = "$MERGED" ]
}

@test "a layer that is damaged or missing makes no image" {
	container oci layout latest=a.tar,b.tar
	blob=layout/blobs/sha256/$(sha256sum a.tar | cut -d' ' -f1)
	LC_ALL=C sed -i s/secret/sekret/ "$blob"
	refused "its digest is not the one that was promised" --oci from layout
	rm "$blob"
	refused "the container image lacks it" --oci from layout
}

@test "the layers from docker save are tested against its configuration" {
	container docker saved app:1=a.tar,b.tar
	cp -r saved short
	LC_ALL=C sed -i s/secret/sekret/ saved/*/layer.tar
	refused "its digest is not the one that was promised" --oci from saved
	sed -i 's/, "[0-9a-f]*.layer.tar"//' short/manifest.json
	refused "its manifest has 1 layers, and its configuration 2" --oci from short
}

@test "verify compares with a container image" {
	container oci layout latest=a.tar,b.tar
	build --oci from layout
	run -0 lfstool verify test.img --oci --against layout
	build from a.tar
	run -4 lfstool verify test.img --oci --against layout
	contains "$output" etc/token
	run -16 lfstool verify test.img --oci
}
