// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asks the kernel about this machine, its RDMA devices, its routes and this process. */
#include <dirent.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netlink/route/route.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "run/rank.h"

#define DEVICES "/sys/class/infiniband"
#define CLOCK_STEPS 5

/* This is twice the longest that a running rank waits between two ticks. */
#define LONG_DELAY_NS (NSEC_PER_SEC / 2)

/* The exact lab starts everything with this nice value, so there it is the default. */
#define EXACT_LAB_NICE 19

struct priority {
	int policy;
	int realtime; /* the priority under SCHED_FIFO or SCHED_RR, and otherwise 0 */
	int nice;
};

static unsigned int sigcont_count;

/* Returns the priority that a thread gets if this one starts it. */
static struct priority read_priority(void)
{
	struct priority priority = { .policy = sched_getscheduler(0),
				     .nice = getpriority(PRIO_PROCESS, 0) };
	struct sched_param param = {};

	sched_getparam(0, &param);
	priority.realtime = param.sched_priority;
	if (!(priority.policy & SCHED_RESET_ON_FORK))
		return priority;
	priority.policy &= ~SCHED_RESET_ON_FORK;
	if (priority.realtime || priority.policy == SCHED_DEADLINE)
		return (struct priority){ .policy = SCHED_OTHER };
	priority.nice = max(priority.nice, 0);
	return priority;
}

/* Nothing in a guest shows what its clock counts, so scripts/lab says it on the command line. */
static bool has_instruction_clock(void)
{
	char line[SZ_4K];

	return rkp_read_line(line, sizeof(line), "/proc/cmdline") &&
	       strstr(line, " lab.instruction_clock");
}

void rkp_host_query(struct rkp_host *host)
{
	const struct rkp_cgroup cgroup = rkp_cgroup_read("");
	const struct priority priority = read_priority();
	FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	char line[256], *text = host->scheduling;
	size_t size = sizeof(host->scheduling);
	cpu_set_t allowed = {};
	struct utsname system;

	uname(&system);
	*host = (struct rkp_host){ .version = RKP_VERSION, .clock_step_ns = U64_MAX };
	rkp_copy_printable(host->name, sizeof(host->name), system.nodename);
	rkp_copy_printable(host->kernel, sizeof(host->kernel), system.release);
	rkp_copy_printable(host->cpu, sizeof(host->cpu), system.machine);
	/* Some architectures name no model. */
	while (cpuinfo && fgets(line, sizeof(line), cpuinfo))
		if (sscanf(line, "model name : %63[^\n]", host->cpu) == 1)
			break;
	if (cpuinfo)
		fclose(cpuinfo);
	host->instruction_clock = has_instruction_clock();
	host->emulated_cpu = host->instruction_clock || strstr(host->cpu, "QEMU TCG");
	rkp_read_line(host->clock_source, sizeof(host->clock_source),
		      "/sys/devices/system/clocksource/clocksource0/current_clocksource");

	/*
	 * clock_getres() gives the resolution of timers, and not that of the clock source. This
	 * takes the smallest of several steps, because any one of them may be preempted.
	 */
	for (int i = 0; i < CLOCK_STEPS; i++) {
		u64 before = rkp_clock_ns(), after = before;

		while (after == before)
			after = rkp_clock_ns();
		host->clock_step_ns = min(host->clock_step_ns, after - before);
	}

	/* This finds the first governor that lets a CPU's speed vary, or else "performance". */
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) &&
		    rkp_read_line(host->governor, sizeof(host->governor),
				  "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu) &&
		    strcmp(host->governor, "performance") != 0)
			break;

	/* The text is empty for the defaults. A CPU quota does not apply to real-time policies. */
	if (priority.realtime)
		rkp_strcatf(text, size, "%s priority %d",
			    priority.policy == SCHED_RR ? "SCHED_RR" : "SCHED_FIFO",
			    priority.realtime);
	else if (priority.policy == SCHED_IDLE)
		rkp_strcatf(text, size, "SCHED_IDLE");
	else if (priority.policy == SCHED_BATCH)
		rkp_strcatf(text, size, "SCHED_BATCH, nice %d", priority.nice);
	else if (priority.nice != (host->instruction_clock ? EXACT_LAB_NICE : 0))
		rkp_strcatf(text, size, "nice %d", priority.nice);
	if (cgroup.cpu_quota && !priority.realtime)
		rkp_strcatf(text, size, "%sCPU quota %g%%", *text ? ", " : "",
			    100 * cgroup.cpu_quota);
}

void rkp_resources_query(struct rkp_resources *resources)
{
	const struct rkp_cgroup cgroup = rkp_cgroup_read("");
	const struct priority priority = read_priority();
	u64 enabled = 0;
	char line[64];

	*resources = (struct rkp_resources){ rkp_ram_read(&cgroup), priority.realtime, false };
	/* A module cannot put its threads into an autogroup. A CPU cgroup overrides autogroups. */
	rkp_read_number("/proc/sys/kernel", "sched_autogroup_enabled", &enabled);
	if (enabled && !priority.realtime && !cgroup.cpu_controller &&
	    rkp_read_line(line, sizeof(line), "/proc/self/autogroup"))
		resources->autogroup = priority.nice || priority.policy == SCHED_IDLE ||
				       !strstr(line, " nice 0");
}

u64 rkp_machine_cpu_ns(void)
{
	/* The columns are user, nice, system, idle, iowait, irq and softirq. */
	static const bool busy[] = { true, true, true, false, false, true, true };
	char line[256] = "cpu", *at = line + strlen(line);
	u64 ticks = 0;

	rkp_read_line(line, sizeof(line), "/proc/stat");
	for (size_t column = 0; column < ARRAY_SIZE(busy); column++) {
		u64 value = strtoull(at, &at, 10);

		if (busy[column])
			ticks += value;
	}
	return ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

void rkp_port_counters_read(const struct rkp_place *place, struct rkp_port_counters *counters)
{
	static const char *const names[] = { "counters", "hw_counters" };
	const struct dirent *entry;
	char path[PATH_MAX];
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		DIR *dir;

		snprintf(path, sizeof(path), DEVICES "/%s/ports/%u/%s", place->device, place->port,
			 names[i]);
		dir = opendir(path);
		if (!dir)
			continue;
		while ((entry = readdir(dir)))
			if (entry->d_type == DT_REG && rkp_read_number(path, entry->d_name, &value))
				rkp_port_counters_add(counters, entry->d_name, value);
		closedir(dir);
	}
}

void rkp_port_counters_since(const struct rkp_place *place, const struct rkp_port_counters *before,
			     struct rkp_port_counters *delta)
{
	struct rkp_port_counters after = {};

	rkp_port_counters_read(place, &after);
	for (u32 i = 0; i < before->count; i++) {
		const struct rkp_port_counter *old = &before->items[i];
		u64 value = rkp_port_counters_get(&after, old->name);

		if (value > old->value)
			rkp_port_counters_add(delta, old->name, value - old->value);
	}
	rkp_port_counters_release(&after);
}

u64 rkp_device_inode(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), DEVICES "/%s", name);
	if (!*name || stat(path, &status))
		return 0;
	return status.st_ino;
}

int rkp_device_check(const char *name, u64 inode, struct rkp_err *err)
{
	const struct dirent *entry;
	DIR *dir;

	if (!inode || rkp_device_inode(name) == inode)
		return 0;

	rkp_err_set(err, RKP_ERROR, "the device %s was removed", name);
	dir = opendir(DEVICES);
	if (!dir)
		return -ENODEV;
	while ((entry = readdir(dir)))
		if (rkp_device_inode(entry->d_name) == inode)
			rkp_err_set(err, RKP_ERROR, "the device %s was renamed to %s", name,
				    entry->d_name);
	closedir(dir);
	return -ENODEV;
}

int rkp_mtu_check(const struct rkp_job_args *args, bool has_failed, struct rkp_err *err)
{
	const struct rkp_place *place = &args->place;
	const struct rkp_port *row;
	struct rkp_ports *ports;
	struct rkp_err unused;
	int ret = 0;

	/* A listing is slow, so a good run needs one only if the interface's MTU has changed. */
	if (args->backend->no_device ||
	    (!has_failed && rkp_netdev_mtu(place->ifindex) == args->netdev_mtu))
		return 0;
	ports = rkp_nofail(calloc(1, sizeof(*ports)));
	rkp_ports_query(args->backend, place->device, 0, NULL, ports, &unused);
	rkp_for_each_port(row, ports)
		if (!strcmp(row->device, place->device) && row->port == place->port &&
		    row->active && row->active_mtu < args->spec.conn.mtu)
			ret = rkp_err_set(err, RKP_ERROR,
					  "the MTU of %s port %u was lowered to %u, "
					  "and the run uses %u" RKP_HINT
					  "restore the MTU, or run again with the new one",
					  row->device, row->port, row->active_mtu,
					  args->spec.conn.mtu);
	free(ports);
	return ret;
}

bool rkp_ip_is_local(const u8 *ip)
{
	struct ifaddrs *interfaces;
	u8 own[RKP_ADDRESS_SIZE];
	bool found = false;

	if (getifaddrs(&interfaces))
		return true;
	for (const struct ifaddrs *at = interfaces; at && !found; at = at->ifa_next)
		found = rkp_ip_from_sockaddr(at->ifa_addr, own) && !memcmp(own, ip, sizeof(own));
	freeifaddrs(interfaces);
	return found;
}

static void count_sigcont(int number)
{
	__atomic_fetch_add(&sigcont_count, 1, __ATOMIC_RELAXED);
}

void rkp_suspend_timer_tick(struct rkp_suspend_timer *timer)
{
	const struct sigaction action = { .sa_handler = count_sigcont, .sa_flags = SA_RESTART };
	u64 now = rkp_clock_ns(), delay = now - timer->last_tick_ns;

	if (!timer->last_tick_ns) {
		sigaction(SIGCONT, &action, NULL);
		timer->sigcont_count = READ_ONCE(sigcont_count);
		delay = 0;
	}
	if (delay >= LONG_DELAY_NS)
		timer->long_delays_ns += delay;
	timer->max_delay_ns = max(timer->max_delay_ns, delay);
	timer->last_tick_ns = now;
}

u64 rkp_suspend_timer_read(struct rkp_suspend_timer *timer, u64 timeout_ns)
{
	sigset_t pending;

	rkp_suspend_timer_tick(timer);
	/* Only the main thread handles signals, and this thread may have resumed before it. */
	sigpending(&pending);
	if (sigismember(&pending, SIGCONT) || READ_ONCE(sigcont_count) != timer->sigcont_count)
		return timer->long_delays_ns ?: timer->max_delay_ns;
	/* A cgroup thaws with no signal. A shorter delay may only mean that the machine is busy. */
	return timer->max_delay_ns >= timeout_ns ? timer->long_delays_ns : 0;
}

static int parse_route(struct nl_msg *message, void *data)
{
	struct rkp_route *found = data;
	struct sockaddr_storage storage;
	socklen_t size = sizeof(storage);
	struct rtnl_route *route;
	struct nl_addr *source;

	if (rtnl_route_parse(nlmsg_hdr(message), &route))
		return NL_SKIP;
	if (rtnl_route_get_nnexthops(route)) {
		struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, 0);

		found->ifindex = rtnl_route_nh_get_ifindex(hop);
		found->direct = !rtnl_route_nh_get_gateway(hop);
	}
	found->local = rtnl_route_get_type(route) == RTN_LOCAL;
	source = rtnl_route_get_pref_src(route);
	if (source && !nl_addr_fill_sockaddr(source, (struct sockaddr *)&storage, &size))
		rkp_ip_from_sockaddr((struct sockaddr *)&storage, found->source);
	rtnl_route_put(route);
	return NL_OK;
}

/* This is the request of "ip route get", so policy rules apply too. */
struct rkp_route rkp_route_to(const u8 *ip)
{
	int skipped = rkp_ip_is_v4(ip) ? RKP_MAPPED_BITS : 0;
	struct rtmsg header = { .rtm_family = skipped ? AF_INET : AF_INET6,
				.rtm_dst_len = RKP_IP_BITS - skipped };
	struct nl_msg *request = rkp_nofail(nlmsg_alloc_simple(RTM_GETROUTE, 0));
	struct nl_sock *socket = rkp_nofail(nl_socket_alloc());
	struct rkp_route route = {};

	nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put(request, RTA_DST, header.rtm_dst_len / 8, ip + skipped / 8);
	nl_socket_disable_auto_ack(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, parse_route, &route);
	if (!nl_connect(socket, NETLINK_ROUTE) && nl_send_auto(socket, request) >= 0)
		nl_recvmsgs_default(socket);
	nl_socket_free(socket);
	nlmsg_free(request);
	return route;
}
