/*
 * Builds a UFS2 image from a tarball, or from any other source.
 *
 *	cc example-build.c $(pkg-config --cflags --libs libfsimg-archive) -o example-build
 *	./example-build src.tar.gz src.img
 */
#include <fsimg/load.h>
#include <stdio.h>

int
main(int argc, char **argv)
{
	/* Being strict turns whatever the volume could not keep into an error. */
	struct fsimg_source_options reading = {.size = sizeof(reading), .strict = true};
	struct fsimg_build_options building = {
	    .size = sizeof(building), .format = FSIMG_UFS2, .strict = true};
	struct fsimg_error err = {FSIMG_INVALID, "usage: example-build SOURCE IMAGE"};
	struct fsimg_source *source = argc == 3 ? fsimg_source_open(argv[1], &reading, &err) : NULL;
	struct fsimg_builder *builder = source ? fsimg_build_open(argv[2], &building, &err) : NULL;
	struct fsimg_loader *loader = builder ? fsimg_loader_open(builder, NULL, &err) : NULL;
	bool ok = loader != NULL && fsimg_load_source(loader, source, &err) &&
	    fsimg_build_finish(builder, &err) != NULL;

	/* A message may quote any bytes, so keep control characters away from the terminal. */
	for (const char *c = err.message; !ok && *c != '\0'; c++)
		putc(*c >= ' ' && *c <= '~' ? *c : '?', stderr);
	fputs(ok ? "" : "\n", stderr);
	fsimg_loader_close(loader);
	fsimg_build_close(builder);
	fsimg_source_close(source);
	return ok ? 0 : 1;
}
