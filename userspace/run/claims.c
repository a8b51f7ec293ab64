// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A claim is a lock on one byte of the user namespace's inode. Every user may open that,
 * it is the same in all mount, PID and network namespaces, and nobody can write or replace
 * it. The kernel drops the locks however the process ends. Nothing ever waits for a lock,
 * so a stranger who takes them all only makes every CPU look equally busy.
 */
#include <fcntl.h>

#include "run/claims.h"

static int operate(int command, struct flock *lock, short type, u32 cpu, u32 level)
{
	static int fd = -1;

	if (fd < 0)
		fd = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
	*lock = (struct flock){ .l_type = type,
				.l_whence = SEEK_SET,
				.l_start = (off_t)level * CPU_SETSIZE + cpu,
				.l_len = 1 };
	return fcntl(fd, command, lock);
}

/* A read-only file takes only shared locks, so lock first, and then look for another's. */
bool rkp_try_claim_cpu(u32 cpu, u32 level)
{
	struct flock lock;

	if (operate(F_OFD_SETLK, &lock, F_RDLCK, cpu, level))
		return false;
	if (!operate(F_OFD_GETLK, &lock, F_WRLCK, cpu, level) && lock.l_type == F_UNLCK)
		return true;
	operate(F_OFD_SETLK, &lock, F_UNLCK, cpu, level);
	return false;
}

/* Whoever else has it. */
void rkp_claim_cpu(u32 cpu)
{
	struct flock lock;

	operate(F_OFD_SETLK, &lock, F_RDLCK, cpu, 0);
}
