/* A volume's tree as text: a line of an mtree file for each path, with a digest of its content. */
#ifndef SUPPORT_TREE_H
#define SUPPORT_TREE_H

#include "io/device/device.h"

#include <fsimg/volume.h>

/* Spelled as the fixtures are; attributes add a digest. Any loss fails the test. Free the text. */
char *tree_of_volume(struct fsimg_volume *volume);

/* The same for the latest state of the volume in an image. */
char *tree_of_device(struct device *image);

/* Reads a fixture such as "lfs/v2-8k.mtree". */
char *tree_of_fixture(const char *name);

/* Takes one key, such as "time", out of every line. Returns `tree`. */
char *tree_without(char *tree, const char *key);

/* Fails the test with the first line that differs. */
#define assert_same_tree(expected, actual) compare_trees((expected), (actual), __FILE__, __LINE__)
void compare_trees(const char *expected, const char *actual, const char *file, int line);

#endif
