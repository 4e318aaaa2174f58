/* The operations of `edit`, from a script or a command line. Reading one touches no file. */
#ifndef EDIT_SCRIPT_H
#define EDIT_SCRIPT_H

#include <fsimg/rollback.h>

enum verb {
	VERB_PUT,
	VERB_UNTAR,
	VERB_RM,
	VERB_MV,
	VERB_MKDIR,
	VERB_LN,
	VERB_CHMOD,
	VERB_CHOWN,
	VERB_RESTORE,
	VERB_APPEND,
	VERB_TRUNCATE,
	VERB_TOUCH,
	VERB_CHFLAGS,
	VERB_MKNOD,
	VERB_SETATTR,
	VERB_RMATTR,
	VERB_APPLY,
	VERB_DROP_SNAPSHOTS,
	VERB_COUNT
};

/* As fsimg_edit_chmod and fsimg_edit_chflags take them. */
struct mode_bits {
	uint32_t clear, set, set_if_executable;
};

struct operation {
	uint64_t line; /* 0 on the command line */
	enum verb verb;
	bool recursive, force, symbolic, parents;
	char **args; /* without the verb and the flags */
	size_t arg_count;

	/* What the arguments that are not paths come to. Each verb has those that it needs. */
	struct mode_bits bits; /* of chmod and chflags */
	struct fsimg_past past;
	uint64_t size_bytes;
	bool has_time;
	struct fsimg_time time;
	enum fsimg_type type;
	uint64_t major, minor;
	struct fsimg_attribute attribute;
};

/* All zeros is an empty one. Free it after a failure too. */
struct script {
	struct operation *operations;
	size_t count;
};

/* Adds the operations in any bytes. An error names the line. */
bool script_parse(struct script *script, const char *text, size_t length, struct fsimg_error *err);

/* Adds one operation from its words, of which there is at least one. */
bool script_add(struct script *script, uint64_t line, char *const *words, size_t count,
    struct fsimg_error *err);

void script_free(struct script *script);

/* Puts the line and the verb before the error's message. Returns false. */
bool operation_failure(const struct operation *operation, struct fsimg_error *err);

/* Fills in the operation's values from its arguments, whose number is right. */
bool parse_values(struct operation *operation, struct fsimg_error *err);

/* Where the paths start, among arguments that end in PATH... */
size_t first_path(const struct operation *operation);

/* Whether the first argument names something on the host. */
bool reads_from_host(const struct operation *operation);

/* Octal, or as "u+x,go=rX". With no letter before the sign, only the owner gets to write. */
bool parse_mode(const char *text, struct mode_bits *mode);

#endif
