/* The parser of mtree(5) files, in both forms: nested names, and full paths as in a METALOG. */
#ifndef ARCHIVE_MTREE_PARSER_H
#define ARCHIVE_MTREE_PARSER_H

#include <fsimg/source.h>

struct mtree_parser;

/* Paths are as written, or joined to those of the directories above. It may change the entry. */
typedef bool mtree_visitor(
    void *context, struct fsimg_source_entry *entry, struct fsimg_error *err);

/* Finds whether a file that starts with these bytes is meant as an mtree file. */
bool mtree_recognises(const uint8_t *bytes, size_t length, bool *found, struct fsimg_error *err);

struct mtree_parser *mtree_open(mtree_visitor *visit, void *context, struct fsimg_error *err);
void mtree_close(struct mtree_parser *parser);

/* Takes the text in pieces of any size, and then an empty one. An error names its line. */
bool mtree_parse(
    struct mtree_parser *parser, const void *text, size_t length, struct fsimg_error *err);

#endif
