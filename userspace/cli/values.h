/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Values as people type them. A failure's text is worded to follow the option's name. */
#ifndef RKP_CLI_VALUES_H
#define RKP_CLI_VALUES_H

#include "run/run.h"

typedef int rkp_item_fn(void *context, const char *item, struct rkp_err *err);

int rkp_parse_number(const char *text, u64 least, u64 most, u64 *value, struct rkp_err *err);
int rkp_parse_bytes(const char *text, u64 least, u64 most, u64 *value, struct rkp_err *err);
int rkp_parse_seconds(const char *text, u64 least_ns, u64 most_ns, u64 *ns, struct rkp_err *err);
int rkp_parse_choice(const char *text, const char *const *names, u64 count, u64 *index,
		     struct rkp_err *err);
int rkp_parse_field(const char *text, const struct rkp_field *field, void *object,
		    struct rkp_err *err);
int rkp_parse_list(const char *text, char separator, rkp_item_fn *take, void *context,
		   struct rkp_err *err);
/* The same for numbers with commas between, which must not be one number in groups of digits. */
int rkp_parse_numbers(const char *text, rkp_item_fn *take, void *context, struct rkp_err *err);
int rkp_check_commas(const char *text, struct rkp_err *err);
int rkp_check_length(const char *text, char separator, unsigned int most, struct rkp_err *err);
bool rkp_same_name(const char *a, const char *b);

#endif /* RKP_CLI_VALUES_H */
