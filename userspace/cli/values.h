/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Parsers for the values of options. Each returns 0, or -EINVAL with a message that is worded to
 * follow the option's name.
 */
#ifndef RKP_CLI_VALUES_H
#define RKP_CLI_VALUES_H

#include "report/report.h"
#include "run/run.h"
#include "strv.h"

#define RKP_YEAR_NS (366ULL * 24 * 3600 * NSEC_PER_SEC)

#define rkp_usage_error(err, ...) rkp_err_set(err, RKP_USAGE, __VA_ARGS__)

/* values.c: single values, and the syntax of lists */

/* Case is ignored, and '-' equals '_'. */
bool rkp_same_name(const char *a, const char *b);

int rkp_parse_number(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err);
int rkp_parse_u32(const char *text, u32 min, u32 max, u32 *value, struct rkp_err *err);
int rkp_parse_u16(const char *text, u16 min, u16 *value, struct rkp_err *err);
int rkp_parse_bytes(const char *text, u64 min, u64 max, u64 *value, struct rkp_err *err);
int rkp_parse_seconds(const char *text, u64 min_ns, u64 max_ns, u64 *ns, struct rkp_err *err);
/* Returns the index of @text among @names. */
int rkp_parse_choice(const char *text, const char *const *names, unsigned int count,
		     struct rkp_err *err);
/* Sets @field of @object. A flag ignores @text. */
int rkp_parse_field(const char *text, const struct rkp_field *field, void *object,
		    struct rkp_err *err);

/* Works as strsep() does, and also trims the spaces around the item. */
char *rkp_next_item(char **rest, char separator);
/* Splits "A" or "A:B" in place. Returns how many items there are, which may be more than two. */
unsigned int rkp_split_pair(char *text, char separator, char **first, char **second);
int rkp_check_count(unsigned int count, unsigned int max, struct rkp_err *err);
int rkp_check_list_length(const char *text, unsigned int max, struct rkp_err *err);

/* A comma separates numbers. The first refuses "1,000", and the second remarks on "65,536". */
int rkp_check_commas(const char *text, struct rkp_err *err);
void rkp_note_commas(const char *text, struct rkp_strv *notes);

/* lists.c: each parser appends to its list in @config */

#define RKP_MAX_GROUPS (RKP_NR_TESTS + 1)

/* Fills in the @names of the groups of tests, and returns their number. */
unsigned int rkp_list_groups(const char **names);
bool rkp_group_has_test(const char *group, u32 test);

/* Returns an index into rkp_backends. */
int rkp_parse_backend(const char *name, struct rkp_err *err);
int rkp_parse_variants(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_tests(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_sizes(struct rkp_config *config, const char *text, struct rkp_err *err);
int rkp_parse_cpus(struct rkp_config *config, const char *text, struct rkp_err *err);
/* @hosts ends with NULL. Its strings may be changed, and must outlive @config. */
int rkp_parse_hosts(struct rkp_config *config, char **hosts, struct rkp_err *err);

/* selectors.c: -d, -i and -x, which take "[BACKEND=]CLIENT[:SERVER],..." */

enum rkp_selector_field {
	RKP_SELECT_DEVICE,
	RKP_SELECT_PORT,
	RKP_SELECT_GID,
	RKP_NR_SELECTOR_FIELDS,
};

/* What those options say for one back end. */
struct rkp_selector_pair {
	struct rkp_port_selector ends[2];
	unsigned int nr_ends[RKP_NR_SELECTOR_FIELDS]; /* for how many ends each field was given */
};

/* There is a pair for each back end, and the last is for values that name no back end. */
struct rkp_selectors {
	struct rkp_selector_pair pairs[RKP_NR_BACKENDS + 1];
};

int rkp_parse_selector(struct rkp_selectors *selectors, enum rkp_selector_field field,
		       const char *text, struct rkp_err *err);
/* A single value is for both ends in @loopback, and otherwise for the client alone. */
void rkp_selectors_apply(const struct rkp_selectors *selectors, bool loopback,
			 struct rkp_variant *variant);

/* datatypes.c: the options of the sendrecv test. A list replaces an earlier one. */

#define RKP_DEFAULT_TYPES "MPI_INT,MPI_INT:4+MPI_DOUBLE:8"
#define RKP_DEFAULT_COUNTS "1,17,50,100,512,65530"
#define RKP_DEFAULT_LAYOUTS "8,100"

enum rkp_sendrecv_option {
	RKP_SENDRECV_TYPES,
	RKP_SENDRECV_COUNTS,
	RKP_SENDRECV_RECV_COUNT,
	RKP_SENDRECV_LAYOUTS,
	RKP_SENDRECV_REPEAT,
};

int rkp_parse_sendrecv(struct rkp_sendrecv *sendrecv, enum rkp_sendrecv_option option,
		       const char *text, struct rkp_err *err);
/* Checks those options against the tests and sizes of @config, and fills in the defaults. */
int rkp_sendrecv_finish(struct rkp_config *config, struct rkp_err *err);

/* gate.c: --require. @text must outlive @gate. */
int rkp_parse_gate(const char *text, struct rkp_gate *gate, struct rkp_err *err);

#endif /* RKP_CLI_VALUES_H */
