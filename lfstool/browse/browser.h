/* What the views of the browser share. There is one terminal, and so one of each. */
#ifndef BROWSE_BROWSER_H
#define BROWSE_BROWSER_H

#include "browse/keys.h"
#include "cli/image.h"

#include <fsimg/dump.h>

/* One state of the volume. */
struct state {
	struct fsimg_volume *volume; /* NULL if it cannot be opened */
	struct fsimg_dump *dump;
};

/* Each is defined in view_NAME.c. All but `draw`, `press` and `hints` may be NULL. */
struct view {
	const char *name;
	void (*enter)(void);
	void (*draw)(struct area area);
	void (*press)(int key);
	const char *(*hints)(void); /* "KEY:meaning" pairs, with a space between them */
	bool (*work)(void);         /* a little, between keys; false if there was none to do */
	bool (*find)(const char *wanted); /* moves to the next match */
	void (*close)(void);
};

extern const struct view files_view, map_view, structures_view, problems_view, time_view,
    deleted_view;
extern const struct view preview_view, help_view; /* these two cover another until they are left */

struct browser {
	struct image *image;
	struct state disk;   /* as it stands, for Map, Structures and Problems */
	struct state latest; /* replayed, or as --at chose */
	struct state past;   /* chosen in Time */
	const struct view *view, *covered;
	struct fsimg_losses losses;
	enum status status;
};

extern struct browser browser;

/* Takes an image that is prepared, and not yet open. */
enum status browse(struct image *image);

/* On the bottom line. Leaves out those that do not fit whole. */
void draw_hints(struct area area, const char *hints);

void show_view(const struct view *view);
void cover_view(const struct view *cover);
void uncover_view(void);

/* Says why if it fails. */
bool state_open(struct state *state, const struct fsimg_open_options *options);
void state_close(struct state *state);

/* The state that Files shows. */
static inline struct state *
shown_state(void)
{
	return browser.past.volume != NULL ? &browser.past : &browser.latest;
}

/* How one view leads to another. A caller that changes the state shown calls files_reset first. */
void files_reset(void);
void files_show(const char *path);
void files_mark_damaged(const char *path);           /* in the latest state */
struct fsimg_file *files_open_selected(char **path); /* or NULL; the caller frees both */
void map_show(uint64_t region);
void map_show_file(void);
void structures_show(const struct state *state, enum fsimg_section section, uint64_t number);
void structures_forget(const struct state *state);

#endif
