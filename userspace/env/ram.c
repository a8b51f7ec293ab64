// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "ram.h"
#include "cgroup.h"
#include "sysfs.h"

static u64 read_lockable(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit limit;

	syscall(SYS_capget, &header, sets);
	if ((sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK)) ||
	    getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return U64_MAX;
	return limit.rlim_cur;
}

struct rkp_ram rkp_read_ram(void)
{
	u64 total = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct rkp_cgroup cgroup = rkp_read_cgroup("");
	u64 available_kib = total / SZ_1K;

	rkp_read_keyed_number("/proc", "meminfo", "MemAvailable:", &available_kib);
	return (struct rkp_ram){
		.total = min(total, cgroup.memory),
		.available = min(available_kib * SZ_1K, cgroup.free_memory),
		.lockable = read_lockable(),
	};
}
