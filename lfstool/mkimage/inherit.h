/* A volume that is rebuilt from another of its kind stays the same volume to its users. */
#ifndef MKIMAGE_INHERIT_H
#define MKIMAGE_INHERIT_H

#include <fsimg/build.h>

/*
 * Takes the name, dialect, flags and boot area of `old`, where `build` says nothing of them. The
 * name stays the volume's, and the caller frees `bootstrap`. `path` is for notes.
 */
bool inherit(struct fsimg_build_options *build, struct fsimg_volume *old, const char *path,
    struct fsimg_error *err);

#endif
