// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/module.h>

#include "jobs.h"
#include "thread.h"

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "Memory for all jobs together, in MiB (0: a quarter of RAM)");

/*
 * Closing a job only stops it and hands it to the reaper, as netlink handlers
 * must not wait. It stays in the list until its thread has gone, and counts
 * against the limits while it holds anything.
 */
struct entry {
	struct rkp_ctx path;
	struct list_head node;
	struct rkp_owner owner;
	struct rkp_thread thread;
	struct work_struct reap;
	u64 memory;
	u32 id;
	bool closed;
	bool refunded;
};

/* The lock guards the list, the two flags and these totals. No job's thread takes it. */
static DEFINE_MUTEX(jobs_lock);
static LIST_HEAD(jobs);
static unsigned int nr_jobs;
static u64 total_memory;
static u32 last_id;

static struct workqueue_struct *reaper;

static void notify_owner(struct rkp_job *job)
{
	struct entry *entry = container_of(job, struct entry, path.job);

	if (!sock_flag(entry->owner.sock, SOCK_DEAD))
		entry->owner.notify(&entry->owner, entry->id);
}

static void job_thread(struct rkp_thread *thread)
{
	rkp_job_main(&container_of(thread, struct entry, thread)->path.job);
}

static void free_entry(struct entry *entry)
{
	/* If its thread never ran. */
	for (int i = RKP_SOURCE; i <= RKP_SINK; i++)
		rkp_umem_put(&entry->path.buffers[i].umem);
	rkp_job_destroy(&entry->path.job);
	sock_put(entry->owner.sock);
	rkp_free(entry);
}

static void refund(struct entry *entry)
{
	lockdep_assert_held(&jobs_lock);
	if (entry->refunded)
		return;
	entry->refunded = true;
	nr_jobs--;
	total_memory -= entry->memory;
}

static void reap(struct work_struct *work)
{
	struct entry *entry = container_of(work, struct entry, reap);

	rkp_thread_join(&entry->thread);
	rkp_thread_destroy(&entry->thread);

	mutex_lock(&jobs_lock);
	list_del(&entry->node);
	refund(entry);
	mutex_unlock(&jobs_lock);
	free_entry(entry);
}

static void close_entry(struct entry *entry)
{
	struct rkp_status status;

	lockdep_assert_held(&jobs_lock);
	if (entry->closed)
		return;
	entry->closed = true;
	rkp_job_stop(&entry->path.job, RDMAKPERF_CAUSE_STOPPED);
	/* So that the next round's jobs need not race the reaper for room. */
	rkp_job_get_status(&entry->path.job, &status);
	if (status.state == RDMAKPERF_STATE_STOPPED)
		refund(entry);
	queue_work(reaper, &entry->reap);
}

static u64 memory_limit(void)
{
	return (u64)READ_ONCE(max_memory_mb) * SZ_1M ?: (u64)totalram_pages() * (PAGE_SIZE / 4);
}

/* Of the CPUs that the caller may use, the first with the fewest jobs. */
static unsigned int choose_cpu(void)
{
	unsigned int best = raw_smp_processor_id(), fewest = UINT_MAX, cpu;

	lockdep_assert_held(&jobs_lock);
	for_each_cpu_and(cpu, &current->cpus_mask, cpu_active_mask) {
		unsigned int count = 0;
		struct entry *entry;

		list_for_each_entry(entry, &jobs, node)
			if (!entry->closed && entry->thread.cpu == cpu)
				count++;
		if (count < fewest) {
			fewest = count;
			best = cpu;
		}
	}
	return best;
}

/* Counts the job against the limits, before anything large is pinned or allocated. */
static int reserve(struct entry *entry)
{
	int ret = 0;

	entry->memory = rkp_setup_memory(&entry->path.job.setup);
	mutex_lock(&jobs_lock);
	if (nr_jobs == RKP_MAX_JOBS) {
		ret = -EMFILE;
	} else if (total_memory + entry->memory > memory_limit()) {
		ret = -EDQUOT;
	} else {
		entry->id = ++last_id;
		entry->path.job.id = entry->id;
		nr_jobs++;
		total_memory += entry->memory;
	}
	mutex_unlock(&jobs_lock);
	return ret;
}

/* After a success, another thread of the owner may close and free @entry at any time. */
static int launch(struct entry *entry)
{
	struct rkp_place *place = &entry->path.job.place;
	int node = NUMA_NO_NODE;
	int ret;

	if (place->cpu != RKP_ANY_CPU) {
		if (place->cpu >= nr_cpu_ids || !cpu_online(place->cpu))
			return -ENXIO;
		node = cpu_to_node(place->cpu);
	}
	ret = rkp_thread_create(&entry->thread, job_thread, node, entry->id);
	if (ret)
		return ret;

	mutex_lock(&jobs_lock);
	if (place->cpu == RKP_ANY_CPU)
		place->cpu = choose_cpu();
	ret = rkp_thread_wake(&entry->thread, place->cpu);
	if (!ret)
		list_add(&entry->node, &jobs);
	mutex_unlock(&jobs_lock);
	if (ret)
		rkp_thread_destroy(&entry->thread);
	return ret;
}

int rkp_jobs_caps(const struct rkp_place *place, const struct net *net, struct rkp_caps *caps)
{
	int ret;

	*caps = rkp_null_caps;
	ret = place->null_path ? 0 : rkp_device_caps(place->device, net, caps);
	caps->max_jobs = RKP_MAX_JOBS;
	caps->max_memory = memory_limit();
	return ret;
}

/**
 * rkp_jobs_open() - create a job and start its thread
 * @owner: copied; its socket, and so its namespace, is held for the job's life
 * @spec: the test
 * @place: where to run it, perhaps on RKP_ANY_CPU, and any of the caller's memory to use
 * @id: the new job
 * @why: set with -EINVAL and -EOPNOTSUPP
 *
 * Return: 0, one of those, -ENODEV, -ENXIO for a CPU that is not online, -EMFILE
 * for too many jobs, -EDQUOT for too much memory, or another error.
 */
int rkp_jobs_open(const struct rkp_owner *owner, const struct rkp_spec *spec,
		  const struct rkp_place *place, u32 *id, struct rkp_spec_error *why)
{
	struct rkp_caps caps;
	struct entry *entry;
	struct rkp_job *job;
	int ret;

	ret = rkp_jobs_caps(place, sock_net(owner->sock), &caps);
	if (ret)
		return ret;
	entry = rkp_calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	sock_hold(owner->sock);
	entry->owner = *owner;
	entry->path.net = sock_net(owner->sock);
	INIT_WORK(&entry->reap, reap);

	job = &entry->path.job;
	job->ops = place->null_path ? &rkp_null_job_ops : &rkp_verbs_job_ops;
	job->notify = notify_owner;
	ret = rkp_job_init(job, spec, place, &caps, why);
	if (ret)
		goto free;
	ret = reserve(entry);
	if (ret)
		goto free;
	for (int i = RKP_SOURCE; i <= RKP_SINK; i++) {
		ret = rkp_umem_get(&entry->path.buffers[i].umem, job, i, why);
		if (ret)
			goto refund;
	}
	*id = entry->id;
	ret = launch(entry);
	if (ret)
		goto refund;
	return 0;

refund:
	mutex_lock(&jobs_lock);
	refund(entry);
	mutex_unlock(&jobs_lock);
free:
	free_entry(entry);
	return ret;
}

/* Another socket's job is not refused, but simply not found. */
struct rkp_job *rkp_jobs_get(const struct sock *owner, u32 id)
{
	struct entry *entry;

	mutex_lock(&jobs_lock);
	list_for_each_entry(entry, &jobs, node)
		if (entry->id == id && entry->owner.sock == owner && !entry->closed)
			return &entry->path.job;
	mutex_unlock(&jobs_lock);
	return NULL;
}

void rkp_jobs_put(struct rkp_job *job)
{
	mutex_unlock(&jobs_lock);
}

bool rkp_jobs_was_moved(struct rkp_job *job)
{
	return rkp_thread_was_moved(&container_of(job, struct entry, path.job)->thread);
}

int rkp_jobs_close(const struct sock *owner, u32 id)
{
	struct rkp_job *job = rkp_jobs_get(owner, id);

	if (!job)
		return -ESRCH;
	close_entry(container_of(job, struct entry, path.job));
	rkp_jobs_put(job);
	return 0;
}

static void close_entries(bool all)
{
	struct entry *entry;

	mutex_lock(&jobs_lock);
	list_for_each_entry(entry, &jobs, node)
		if (all || sock_flag(entry->owner.sock, SOCK_DEAD))
			close_entry(entry);
	mutex_unlock(&jobs_lock);
}

void rkp_jobs_close_orphans(void)
{
	close_entries(false);
}

int rkp_jobs_init(void)
{
	reaper = alloc_workqueue("rdmakperf_reap", WQ_UNBOUND, 0);
	return reaper ? 0 : -ENOMEM;
}

/* Once nothing can open a job. Returns when every job's thread has gone. */
void rkp_jobs_exit(void)
{
	close_entries(true);
	destroy_workqueue(reaper);
}
