/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What every rank does. It has one job for each lane, and takes them through their states in step
 * with the other ranks:
 *
 *   OPEN   exchange addresses and QP numbers, and connect
 *   READY  exchange memory regions, and start
 *   SENT   exchange message counts, and finish
 *   DONE   report the result to rank 0
 */
#ifndef RKP_RUN_RANK_H
#define RKP_RUN_RANK_H

#include "run/collector.h"

/* machine.c */

void rkp_host_query(struct rkp_host *host);
void rkp_resources_query(struct rkp_resources *resources);
/* Returns the busy time of all CPUs, interrupts included. It advances in clock ticks. */
u64 rkp_machine_cpu_ns(void);

void rkp_port_counters_read(const struct rkp_place *place, struct rkp_port_counters *counters);
/* Adds to @delta the counters that have risen since @before, and by how much. */
void rkp_port_counters_since(const struct rkp_place *place, const struct rkp_port_counters *before,
			     struct rkp_port_counters *delta);

/* A device keeps the inode of its sysfs directory when it is renamed. Returns 0 for none. */
u64 rkp_device_inode(const char *name);
/* Fails if the device that had @inode has since been renamed or removed. */
int rkp_device_check(const char *name, u64 inode, struct rkp_err *err);

/* Fails if the port's MTU has fallen below that of the spec. @has_failed is about the run. */
int rkp_mtu_check(const struct rkp_job_args *args, bool has_failed, struct rkp_err *err);
/* Returns whether an interface of this network namespace has @ip, or true if that is unknown. */
bool rkp_ip_is_local(const u8 *ip);

/* This measures how long the process is suspended, as by Ctrl-Z or a frozen cgroup. */
struct rkp_suspend_timer {
	u64 last_tick_ns; /* 0 before the first tick */
	u64 long_delays_ns; /* the sum of the long delays between two ticks */
	u64 max_delay_ns;
	unsigned int sigcont_count; /* at the first tick */
};

/* A rank calls this several times a second while its jobs run. */
void rkp_suspend_timer_tick(struct rkp_suspend_timer *timer);
/* Returns the time to within a quarter of a second, or 0 if the process was not stopped. */
u64 rkp_suspend_timer_read(struct rkp_suspend_timer *timer, u64 timeout_ns);

struct rkp_route {
	u8 source[RKP_ADDRESS_SIZE];
	u32 ifindex; /* 0 if there is no route */
	bool direct; /* it has no gateway */
	bool local; /* it leads to this machine */
};

struct rkp_route rkp_route_to(const u8 *ip);

/* cpus.c */

/* Chooses @count CPUs near @device, after leaving the best @skip to other ranks. */
void rkp_cpus_choose(const char *device, u32 skip, u32 count, u32 *cpus);
/* Fails unless a thread can be bound to @cpus. Other rdmakperf processes then avoid them. */
int rkp_cpus_claim(const u32 *cpus, u32 count, struct rkp_err *err);

/* vectors.c */

struct rkp_irq {
	u32 number;
	u32 vector; /* RKP_ANY if the driver ignores the vector that a CQ asks for */
	u64 *counts; /* by CPU */
};

/* A snapshot of a device's completion interrupts. */
struct rkp_irqs {
	const char *root; /* "", except in tests */
	const char *device;
	struct rkp_irq *items;
	u32 count;
};

void rkp_irqs_read(struct rkp_irqs *irqs, const char *root, const char *device);
void rkp_irqs_release(struct rkp_irqs *irqs);
u32 rkp_irqs_choose_vector(const struct rkp_irqs *irqs, u32 cpu);
/* Fills in where the handler has run, for the job on @cpu whose @counters name its vector. */
void rkp_irqs_count_events(const struct rkp_irqs *before, u32 cpu, struct rkp_counters *counters);

/* rank.c */

struct rkp_rank;

/* Each job has its own thread, queues and memory, so the lanes share no cache line. */
struct rkp_rank_job {
	struct rkp_handle *handle;
	struct rkp_status status;
	struct rkp_conn_info local;
};

/* How a rank talks to the others during a run. A negative errno means that the run is over. */
struct rkp_exchange_ops {
	/* Calls rkp_rank_publish(), sends rank->local, and fills in rank->remote. */
	int (*exchange)(struct rkp_rank *rank);
	/* Handles a message, and may take over its memory. Fails if it is bad or unexpected. */
	int (*receive)(struct rkp_rank *rank, struct rkp_message *msg);
	/* Has the peer begin to collect, and waits. Only rank 0 with a collector needs it. */
	int (*warm)(struct rkp_rank *rank);
	/* Tells the others at once that the run has failed. It may be NULL. */
	void (*abort)(struct rkp_rank *rank);
	/* Delivers rank->result, and waits until no rank needs this one's QPs. */
	void (*finish)(struct rkp_rank *rank);
};

/* Follows a run on rank 0. progress() may be NULL. It returns when it wants the next call, or 0. */
struct rkp_watcher {
	u64 (*progress)(struct rkp_watcher *watcher, struct rkp_rank *rank);
	struct rkp_collector *collector; /* or NULL, for the host's costs */
};

struct rkp_rank {
	/* The caller sets these, and zeroes the rest. */
	const struct rkp_exchange_ops *ops;
	const struct rkp_job_args *args;
	struct rkp_group *group;
	struct rkp_rank_result *result; /* if it has an error already, no job is opened */
	struct rkp_histogram *histogram; /* or NULL */
	struct rkp_watcher *watcher; /* or NULL */
	struct rkp_collector *collector; /* or NULL */

	struct rkp_rank_job jobs[RDMAKPERF_MAX_LANES];
	u32 nr_jobs;
	u32 nr_peers; /* of each job */
	int epoll_fd; /* readable when a job's state may have changed */
	struct rkp_err err; /* why a call to the back end failed */

	struct rkp_status status; /* the jobs' earliest state, total counters and likeliest cause */
	bool any_stopped;
	bool opened_collector;
	bool collecting;
	bool keeps_jobs; /* an exchange sets this to start them again in the next run */
	bool ended; /* by another rank */
	enum rdmakperf_state exchange_state;
	struct rkp_wire_buf local, remote; /* the tables of the current exchange */
	struct rkp_suspend_timer suspend_timer;
	struct rkp_irqs irqs; /* as of the start, if the jobs wait for events */
};

#define rkp_for_each_job(job, rank) \
	for ((job) = (rank)->jobs; (job) < (rank)->jobs + (rank)->nr_jobs; (job)++)

/* Fills in rank->result, however far the run gets. */
void rkp_rank_run(struct rkp_rank *rank);
/* rkp_rank_run() ends with this, unless the rank keeps its jobs. */
void rkp_rank_close(struct rkp_rank *rank);
/* Waits for one tick at most, for a message or for @other_fd. */
void rkp_rank_receive(struct rkp_rank *rank, int other_fd);
/* Waits for any event, and follows the jobs. */
int rkp_rank_wait(struct rkp_rank *rank);
/* Waits until the jobs are in rank->exchange_state, and builds rank->local. */
int rkp_rank_publish(struct rkp_rank *rank);
/*
 * Waits until @job is in @state or has stopped. With a @group this sends heartbeats, and a signal
 * does not end a wait for STOPPED. It reads no message, as the next may belong to the next run.
 */
int rkp_job_wait(const struct rkp_job_args *args, struct rkp_rank_job *job,
		 enum rdmakperf_state state, struct rkp_group *group, u64 deadline_ns);
/* Does nothing if the rank has no collector, or has begun. */
void rkp_rank_begin_collecting(struct rkp_rank *rank);
int rkp_rank_read_histogram(struct rkp_rank *rank, struct rkp_histogram *sum);
/* Finds out what a back end can do on a port. @args is for a small test on one QP. */
int rkp_endpoint_query(const struct rkp_job_args *args, struct rkp_endpoint_attr *attr,
		       struct rkp_err *err);

/* exchange.c: runs any rank but 0. Returns whether rank 0 ended the run, and was not lost. */
bool rkp_nonroot_run(struct rkp_group *group, const struct rkp_job_args *args, bool collects,
		     struct rkp_rank_result *result);

/* pair_probe.c */

#define RKP_MAX_PROBE_ROUNDS 32

/* A pair has the higher of the states of its two ends. */
enum rkp_pair_state {
	RKP_PAIR_ALIVE,
	RKP_PAIR_DEAD,
	RKP_PAIR_UNTESTED, /* a job failed for a reason other than the path */
	RKP_PAIR_PORT_DOWN,
};

/* Returns whether a path that drops packets would cause @error. */
bool rkp_error_is_on_path(const struct rkp_error *error);
/* Runs the part of any rank but 0. @args has no back end if its port was down at the query. */
int rkp_nonroot_probe(struct rkp_group *group, const struct rkp_job_args *args, u32 rank,
		      const struct rkp_msg_probe *request);

/* tables.c: the tables of an exchange, for the rank's exchange_state */

int rkp_local_table_build(struct rkp_rank *rank, struct rkp_wire_buf *table);
int rkp_remote_table_apply(struct rkp_rank *rank, const struct rkp_wire_buf *table);
/* A local or a @remote table from a peer must pass this check before it is used. */
bool rkp_table_is_valid(const struct rkp_spec *spec, enum rdmakperf_state state, u32 rank,
			const struct rkp_wire_buf *table, bool remote);
/* Both take the @local tables of all ranks. The matrix needs those of the state SENT. */
void rkp_remote_table_build(const struct rkp_spec *spec, enum rdmakperf_state state, u32 rank,
			    const struct rkp_wire_buf *local, struct rkp_wire_buf *table);
void rkp_matrix_build(const struct rkp_spec *spec, const struct rkp_wire_buf *local,
		      struct rkp_cell *matrix);

/* agent.c: any rank but 0 */

/*
 * Answers rank 0 until the session ends, with @status. @server is NULL unless this is a server.
 * Returns whether the peer was an rdmakperf client at all.
 */
bool rkp_agent_run(struct rkp_group *group, const struct rkp_server_options *server, u64 server_id,
		   struct rkp_err *status);
/* Fails if the jobs need more memory or time than @server allows, which may be NULL. */
int rkp_server_check_limits(const struct rkp_server_options *server,
			    const struct rkp_job_args *args, struct rkp_err *err);
void *rkp_agent_thread(void *group);

/* errors.c */

/* When several jobs fail, the error with the highest priority is the likeliest cause. */
unsigned int rkp_error_priority(const struct rkp_error *error);
void rkp_error_describe(const struct rkp_job_args *args, const struct rkp_error *error,
			struct rkp_err *err);
/* Sets run->err and run->failed_rank from the ranks' results and connections. */
void rkp_run_find_cause(struct rkp_run *run, const struct rkp_group *group);
/* Does the same for an agent that has lost rank 0, or was interrupted. */
void rkp_agent_find_cause(const struct rkp_rank_result *own, const struct rkp_group *group,
			  struct rkp_err *err);

#endif /* RKP_RUN_RANK_H */
