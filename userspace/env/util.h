/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Errors, text, signals, IP addresses and the host's limits, for all of user space. */
#ifndef RKP_ENV_UTIL_H
#define RKP_ENV_UTIL_H

#include <arpa/inet.h>

#include "env.h"

/* How an operation ended. All but RKP_USAGE can be the status of a result. */
enum rkp_outcome {
	RKP_OK,
	RKP_FAILED,
	RKP_UNSUPPORTED,
	RKP_ERROR,
	RKP_INTERRUPTED,
	RKP_USAGE,
};

#define RKP_NR_STATUSES (RKP_INTERRUPTED + 1)
#define RKP_TEXT_SIZE 2048

extern const char *const rkp_status_names[RKP_NR_STATUSES];

/* Separates a cause from its evidence and hints. rkp_log() gives each an indented line. */
#define RKP_DETAIL " | "
#define RKP_HINT RKP_DETAIL "hint: "

/* The message that goes with a negative errno, as a netlink extended ack does. */
struct rkp_err {
	enum rkp_outcome outcome;
	char text[RKP_TEXT_SIZE];
};

/*
 * These two return the errno for the outcome: -EINVAL for RKP_USAGE, -EOPNOTSUPP for
 * RKP_UNSUPPORTED, -EINTR for RKP_INTERRUPTED, and otherwise -EIO.
 */
__printf(3, 4) int rkp_err_set(struct rkp_err *err, enum rkp_outcome outcome, const char *fmt, ...);
__printf(2, 3) int rkp_err_append(struct rkp_err *err, const char *fmt, ...);

/* Sets RKP_ERROR, ends the text with strerror() of the negative errno @ret, and returns @ret. */
__printf(3, 4) int rkp_err_errno(struct rkp_err *err, int ret, const char *fmt, ...);

/* Returns -errno after a library call has failed, or -EINVAL if the call did not set errno. */
static inline int rkp_errno(void)
{
	return errno > 0 ? -errno : -EINVAL;
}

int rkp_exit_status(enum rkp_outcome outcome);

/*
 * Text may come from a peer or a file, so these and the functions above replace each
 * unprintable character with a question mark. They truncate what does not fit.
 */
void rkp_copy_printable(char *dst, size_t size, const char *src);
__printf(3, 4) void rkp_strcatf(char *buf, size_t size, const char *fmt, ...);
__printf(1, 2) void rkp_log(const char *fmt, ...); /* one line on stderr */

/* A remark is a line that reports no failure. A quiet command leaves those out. */
extern bool rkp_quiet;
#define rkp_remark(...) (rkp_quiet ? (void)0 : rkp_log(__VA_ARGS__))

/* Exits if @ptr is NULL. It is for small allocations, without which nothing can be reported. */
void *rkp_nofail(void *ptr);

/* A growing array of strings that it owns. A zeroed one is empty. */
struct rkp_strv {
	char **items; /* ends with NULL, as argv does; itself NULL while there is no string */
	unsigned int count;
};

/* Returns the new string, which does not move when others are added. */
__printf(2, 3) char *rkp_strv_add(struct rkp_strv *strv, const char *fmt, ...);
void rkp_strv_clear(struct rkp_strv *strv);

/* SIGINT, SIGTERM or SIGHUP then requests an orderly shutdown, and a second one kills. */
void rkp_signals_init(void);
int rkp_interrupted(void); /* the signal's number, or 0 */
void rkp_signal_reraise(void);

/* Starts a thread with all signals blocked, pinned to @cpu unless that is negative. */
int rkp_pthread_create(pthread_t *thread, int cpu, void *(*fn)(void *), void *arg);

/* An IP address has the form of a RoCE v2 GID: 16 bytes, with IPv4 mapped into IPv6. */
#define RKP_IP_BITS 128
#define RKP_MAPPED_BITS 96

struct rkp_ip_text {
	char text[INET6_ADDRSTRLEN];
};

bool rkp_ip_is_v4(const u8 *ip);
bool rkp_ip_is_link_local(const u8 *ip);
bool rkp_ip_is_unset(const u8 *ip);
unsigned int rkp_ip_common_bits(const u8 *a, const u8 *b);
bool rkp_ip_parse(const char *text, u8 *ip);
struct rkp_ip_text rkp_ip_format(const u8 *ip);
bool rkp_ip_from_sockaddr(const struct sockaddr *address, u8 *ip);
struct sockaddr *rkp_ip_to_sockaddr(struct sockaddr_storage *storage, const u8 *ip, u16 port,
				    u32 ifindex);

/* The limits of cgroups v1 or v2. Each is the lowest among the group and its ancestors. */
struct rkp_cgroup {
	u64 memory; /* U64_MAX without a limit */
	u64 free_memory; /* what is left of the limit, counting the page cache as free */
	u64 pids; /* U64_MAX without a limit */
	double cpu_quota; /* in CPUs; 0 without a limit */
	bool cpu_controller; /* the process is below the root of the CPU controller */
};

struct rkp_ram {
	u64 total; /* the host's RAM, or the cgroup's limit if that is lower */
	u64 available;
	u64 lockable; /* RLIMIT_MEMLOCK, or U64_MAX where it does not apply */
};

/* If the file or the value is missing, these return false and do not change their result. */
__printf(3, 4) bool rkp_read_line(char *line, size_t size, const char *path_fmt, ...);
bool rkp_read_number(const char *dir, const char *name, u64 *value);

u64 rkp_device_numa_node(const char *device); /* U64_MAX if unknown */
struct rkp_cgroup rkp_cgroup_read(const char *root); /* @root is "", except in tests */
struct rkp_ram rkp_ram_read(const struct rkp_cgroup *cgroup);

/* As rkp_err_errno(), for a failure to start a thread or a process. It names the limits. */
__printf(3, 4) int rkp_err_no_task(struct rkp_err *err, int ret, const char *fmt, ...);

#endif /* RKP_ENV_UTIL_H */
