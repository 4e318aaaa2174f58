/* libfuse, at the version that we are written for. */
#ifndef MOUNT_FUSE_H
#define MOUNT_FUSE_H
#ifdef HAVE_FUSE

#define FUSE_USE_VERSION 31

#include <fuse_lowlevel.h>

#endif
#endif
