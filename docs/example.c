/*
 * Lists every file of an image with its size, and names what cannot be read.
 *
 *	cc example.c $(pkg-config --cflags --libs libfsimg) -o example && ./example disk.img
 */
#include <fsimg/file.h>
#include <inttypes.h>
#include <stdio.h>

/* A name is any bytes, so keep control characters away from the terminal. */
static void
put_line(const char *text, FILE *to)
{
	for (; *text != '\0'; text++)
		putc(*text >= ' ' && *text <= '~' ? *text : '?', to);
	putc('\n', to);
}

static bool
list(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	(void)context;
	(void)err;
	printf("%12" PRIu64 " ", fsimg_stat(entry->file)->size_bytes);
	put_line(entry->path, stdout);
	return true;
}

static void
note_loss(void *context, const struct fsimg_loss *loss)
{
	bool *whole = context;

	*whole = false;
	fputs("lost: ", stderr);
	put_line(loss->path, stderr);
}

int
main(int argc, char **argv)
{
	bool whole = true;
	struct fsimg_losses losses = {&whole, note_loss};
	struct fsimg_error err = {FSIMG_INVALID, "usage: example IMAGE"};
	struct fsimg_volume *volume = argc == 2 ? fsimg_open(argv[1], NULL, &err) : NULL;
	struct fsimg_file *root = volume == NULL ? NULL : fsimg_file_open(volume, "/", true, &err);
	bool ok = root != NULL && fsimg_walk(root, "/", list, NULL, &losses, &err);

	fsimg_file_close(root);
	if (ok)
		ok = fsimg_finish(volume, &err);
	else
		fsimg_close(volume);
	if (!ok)
		put_line(err.message, stderr);
	return ok && whole ? 0 : 1;
}
