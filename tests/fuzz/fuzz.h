/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An input is all that a peer says, and its first byte is who hears it. For the
 * frame parser the rest is raw. For a client or a server each line is a message,
 * a letter for its type and then its body, so that no mutation has to get a
 * length right; a table has a letter for each half of a byte. Both are the real
 * ones, on a socket pair and a made-up device.
 */
#ifndef RKP_TESTS_FUZZ_H
#define RKP_TESTS_FUZZ_H

#include <stdio.h>

#include "backends/backend.h"
#include "group/group.h"
#include "run/choose.h"

#define FOR_PARSER 'p'
#define FOR_CLIENT 'c'
#define FOR_SERVER 's'
#define FIRST_TYPE 'A'
#define FIRST_NIBBLE 'a'

/* tests.mk has the linker put these in the place of the product's own. */
#define INSTEAD_OF(name) __asm__("__wrap_" #name)

int fake_ports_of(const struct rkp_backend *backend, const char *device, u16 pkey,
		  const struct rkp_port_filter *filter, struct rkp_ports *ports,
		  struct rkp_err *err) INSTEAD_OF(rkp_ports_of);
int fake_connect(struct rkp_group *group, const char *host, u16 port, u64 patience_ns,
		 struct rkp_err *err) INSTEAD_OF(rkp_tcp_connect);
struct rkp_route fake_route_to(const u8 *ip) INSTEAD_OF(rkp_route_to);
extern const struct rkp_backend fake_kernel INSTEAD_OF(rkp_kernel_backend);
extern const struct rkp_backend fake_verbs INSTEAD_OF(rkp_verbs_backend);
extern const struct rkp_backend fake_hbldv INSTEAD_OF(rkp_hbldv_backend);

extern int fake_connection;
extern struct rkp_error fake_error; /* with which rank 1 stops, if it has a cause */

/* Each closes @fd, and returns how it ended. */
enum rkp_outcome run_client(int fd);
enum rkp_outcome run_server(int fd);

void write_seeds(const char *directory);

#endif /* RKP_TESTS_FUZZ_H */
