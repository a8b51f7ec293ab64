/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An input is everything that a peer sends, and its first byte says who receives it. For the
 * decoder, the rest is raw bytes. For a client or a server, each line is a message: a letter for
 * its type and then its body, so that no mutation has to get a length right. A table has a letter
 * for each half of a byte. The client and the server are the real ones, on a socket pair and a
 * fake device. In perftest's protocol, each record follows a byte with its length.
 */
#ifndef RKP_TESTS_FUZZ_H
#define RKP_TESTS_FUZZ_H

#include <stdio.h>

#include "json/json.h"
#include "run/rank.h"

#define FOR_PARSER 'p'
#define FOR_CLIENT 'c'
#define FOR_SERVER 's'
#define FOR_PERFTEST_CLIENT 'C'
#define FOR_PERFTEST_SERVER 'S'
#define FIRST_TYPE 'A'
#define FIRST_NIBBLE 'a'

/* tests.mk makes the linker use these instead of the product's own. */
#define INSTEAD_OF(name) __asm__("__wrap_" #name)

int fake_ports_of(const struct rkp_backend *backend, const char *device, u16 pkey,
		  const struct rkp_port_filter *filter, struct rkp_ports *ports,
		  struct rkp_err *err) INSTEAD_OF(rkp_ports_query);
int fake_connect(struct rkp_group *group, const char *host, u16 port, u64 timeout_ns,
		 struct rkp_err *err) INSTEAD_OF(rkp_tcp_connect);
struct rkp_route fake_route_to(const u8 *ip) INSTEAD_OF(rkp_route_to);
extern const struct rkp_backend fake_kernel INSTEAD_OF(rkp_kernel_backend);
extern const struct rkp_backend fake_verbs INSTEAD_OF(rkp_verbs_backend);
extern const struct rkp_backend fake_hbldv INSTEAD_OF(rkp_hbldv_backend);

extern int fake_connection;
extern struct rkp_error fake_error; /* rank 1 stops with this, if it has a cause */

/* Each closes @fd, and returns the outcome. */
enum rkp_outcome run_client(int fd);
enum rkp_outcome run_server(int fd);

/* A length from this on stands for a longer record: 250 for 312 bytes, and 251 for 320. */
#define FIRST_LONG_RECORD 250
struct rkp_err run_perftest(bool server, const u8 *records, size_t length);
void write_perftest_seeds(const char *directory);
void check_document(struct json_object *document);

void write_seeds(const char *directory);

#endif /* RKP_TESTS_FUZZ_H */
