/* What the library and the views have to say. It goes to the status line, never straight out. */
#ifndef BROWSE_NOTES_H
#define BROWSE_NOTES_H

#include "browse/screen.h"

#include <fsimg/file.h>

/* Shown until the next key. May quote names from an image. */
__attribute__((format(printf, 2, 3))) void tell(enum ink ink, const char *format, ...);

/* The same for a failure. A loss is also kept, and earns STATUS_DAMAGED. */
void tell_failure(const struct fsimg_error *err);

/* For the library to call. Notes and losses are kept. */
void hear_note(void *unused, const char *text);
void hear_loss(void *unused, const struct fsimg_loss *loss); /* enters it for --report too */
bool hear_progress(void *unused, const struct fsimg_progress *progress);

/* Draws the message, if there is one. */
bool draw_message(struct area area);
void clear_message(void);

/* What was kept, oldest first, then NULL. */
const char *kept_note(size_t index);

/* Keeps what was told last, for when there will be no screen to show it on. */
void keep_message(void);

/* Once the terminal is given back: prints what was kept, and forgets it. */
void print_notes(void);

#endif
