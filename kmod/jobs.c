// SPDX-License-Identifier: GPL-2.0
/*
 * The module's table of jobs.
 *
 * Netlink handlers must not wait, so closing a job only stops it and queues a work item,
 * which waits for its thread and frees it. Until then the job stays in the table, and it
 * counts against the limits for as long as it holds any resource.
 */
#include <linux/mm.h>
#include <linux/module.h>

#include "engine/null/backend.h"
#include "jobs.h"
#include "thread.h"

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "Memory for all jobs together, in MiB (0: a quarter of RAM)");

/* A job, with what only the module needs to know of it. */
struct rkp_kjob {
	struct rkp_ctx ctx;
	struct list_head node;
	struct rkp_owner owner;
	struct rkp_thread thread;
	struct work_struct free_work;
	void *selftest; /* a case's state, which holds its result after the job has ended */
	u64 memory;
	bool charged; /* it counts in nr_jobs and total_memory */
	bool closed;
};

/*
 * jobs_mutex protects the totals and each job's flags, and serializes the calls of the
 * jobs' owners. No job's thread takes it. Changing the list needs jobs_mutex and then
 * list_lock, and either is enough to read it.
 */
static DEFINE_MUTEX(jobs_mutex);
static DEFINE_SPINLOCK(list_lock);
static LIST_HEAD(jobs);
static unsigned int nr_jobs;
static u64 total_memory;
static u32 last_id;

static struct workqueue_struct *free_wq;

static struct rkp_kjob *to_kjob(struct rkp_job *job)
{
	return container_of(job, struct rkp_kjob, ctx.job);
}

static bool is_orphan(const struct rkp_kjob *kjob)
{
	return sock_flag(kjob->owner.sock, SOCK_DEAD);
}

static void notify_owner(struct rkp_job *job)
{
	struct rkp_kjob *kjob = to_kjob(job);

	if (!is_orphan(kjob))
		kjob->owner.notify(&kjob->owner, job->id);
}

static u64 memory_limit(void)
{
	u64 mb = READ_ONCE(max_memory_mb);

	return mb ? mb * SZ_1M : (u64)totalram_pages() * (PAGE_SIZE / 4);
}

static int kjob_charge(struct rkp_kjob *kjob)
{
	lockdep_assert_held(&jobs_mutex);
	if (nr_jobs == RKP_MAX_JOBS)
		return -EMFILE;
	if (total_memory + kjob->memory > memory_limit())
		return -EDQUOT;
	kjob->ctx.job.id = ++last_id;
	kjob->charged = true;
	nr_jobs++;
	total_memory += kjob->memory;
	return 0;
}

static void kjob_uncharge(struct rkp_kjob *kjob)
{
	lockdep_assert_held(&jobs_mutex);
	if (!kjob->charged)
		return;
	kjob->charged = false;
	nr_jobs--;
	total_memory -= kjob->memory;
}

static void kjob_free(struct rkp_kjob *kjob)
{
	/* The thread has dropped these, unless it never ran. */
	for (int i = RKP_SOURCE; i <= RKP_SINK; i++)
		rkp_umem_put(&kjob->ctx.buffers[i].umem);
	rkp_job_destroy(&kjob->ctx.job);
	rkp_free(kjob->selftest);
	sock_put(kjob->owner.sock);
	rkp_free(kjob);
}

static void kjob_free_work(struct work_struct *work)
{
	struct rkp_kjob *kjob = container_of(work, struct rkp_kjob, free_work);

	rkp_thread_join(&kjob->thread);
	rkp_thread_destroy(&kjob->thread);

	mutex_lock(&jobs_mutex);
	spin_lock(&list_lock);
	list_del(&kjob->node);
	spin_unlock(&list_lock);
	kjob_uncharge(kjob);
	mutex_unlock(&jobs_mutex);
	kjob_free(kjob);
}

/* Of the CPUs that the caller may use, returns the first one with the fewest jobs. */
static unsigned int choose_cpu(void)
{
	unsigned int best = raw_smp_processor_id(), fewest = UINT_MAX, cpu;

	lockdep_assert_held(&jobs_mutex);
	for_each_cpu_and(cpu, &current->cpus_mask, cpu_active_mask) {
		unsigned int count = 0;
		struct rkp_kjob *kjob;

		list_for_each_entry(kjob, &jobs, node)
			if (!kjob->closed && kjob->thread.cpu == cpu)
				count++;
		if (count < fewest) {
			fewest = count;
			best = cpu;
		}
	}
	return best;
}

static void kjob_thread(struct rkp_thread *thread)
{
	rkp_job_main(&container_of(thread, struct rkp_kjob, thread)->ctx.job);
}

/* Once this succeeds, another thread of the owner may close and free @kjob at any time. */
static int kjob_start(struct rkp_kjob *kjob)
{
	struct rkp_place *place = &kjob->ctx.job.place;
	int node = NUMA_NO_NODE;
	int ret;

	if (place->cpu != RKP_ANY_CPU) {
		if (place->cpu >= nr_cpu_ids || !cpu_online(place->cpu))
			return -ENXIO;
		node = cpu_to_node(place->cpu);
	}
	ret = rkp_thread_create(&kjob->thread, kjob_thread, node, kjob->ctx.job.id);
	if (ret)
		return ret;

	mutex_lock(&jobs_mutex);
	if (place->cpu == RKP_ANY_CPU)
		place->cpu = choose_cpu();
	ret = rkp_thread_wake(&kjob->thread, place->cpu);
	if (ret) {
		mutex_unlock(&jobs_mutex);
		rkp_thread_destroy(&kjob->thread);
		return ret;
	}
	spin_lock(&list_lock);
	list_add(&kjob->node, &jobs);
	spin_unlock(&list_lock);
	mutex_unlock(&jobs_mutex);
	return 0;
}

static struct rkp_kjob *kjob_alloc(const struct rkp_owner *owner)
{
	struct rkp_kjob *kjob = rkp_calloc(1, sizeof(*kjob));

	if (!kjob)
		return NULL;
	sock_hold(owner->sock);
	kjob->owner = *owner;
	kjob->ctx.net = sock_net(owner->sock);
	kjob->ctx.job.notify = notify_owner;
	INIT_WORK(&kjob->free_work, kjob_free_work);
	return kjob;
}

/* Charges @kjob and starts it, or else frees it. */
static int kjob_admit(struct rkp_kjob *kjob, u32 *id, struct rkp_spec_error *err)
{
	struct rkp_job *job = &kjob->ctx.job;
	int ret;

	/* The limits are checked before anything large is pinned or allocated. */
	mutex_lock(&jobs_mutex);
	ret = kjob_charge(kjob);
	mutex_unlock(&jobs_mutex);
	if (ret)
		goto err_free;

	for (int i = RKP_SOURCE; i <= RKP_SINK; i++) {
		ret = rkp_umem_get(&kjob->ctx.buffers[i].umem, job, i, err);
		if (ret)
			goto err_uncharge;
	}
	*id = job->id;
	ret = kjob_start(kjob);
	if (ret)
		goto err_uncharge;
	return 0;

err_uncharge:
	mutex_lock(&jobs_mutex);
	kjob_uncharge(kjob);
	mutex_unlock(&jobs_mutex);
err_free:
	kjob_free(kjob);
	return ret;
}

/* Fills in what the device of @place offers, and the module's limits. Returns 0 or -ENODEV. */
int rkp_jobs_query_caps(const struct rkp_place *place, const struct net *net, struct rkp_caps *caps)
{
	int ret = 0;

	if (place->null_path)
		*caps = rkp_null_caps;
	else
		ret = rkp_device_caps(place, net, caps);
	caps->max_jobs = RKP_MAX_JOBS;
	caps->max_memory = memory_limit();
	return ret;
}

/**
 * rkp_jobs_open() - create a job and start its thread
 * @owner: copied; its socket, and so its namespace, is held for the job's life
 * @spec: the test
 * @place: where to run it, perhaps on RKP_ANY_CPU, and any of the caller's memory to use
 * @id: returns the new job's id
 * @err: filled in if the spec is at fault
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP with @err, -ENODEV, -ENXIO for a CPU that is not
 * online, -EMFILE for too many jobs, -EDQUOT for too much memory, or another errno.
 */
int rkp_jobs_open(const struct rkp_owner *owner, const struct rkp_spec *spec,
		  const struct rkp_place *place, u32 *id, struct rkp_spec_error *err)
{
	struct rkp_kjob *kjob;
	struct rkp_caps caps;
	struct rkp_job *job;
	int ret;

	ret = rkp_jobs_query_caps(place, sock_net(owner->sock), &caps);
	if (ret)
		return ret;
	kjob = kjob_alloc(owner);
	if (!kjob)
		return -ENOMEM;

	job = &kjob->ctx.job;
	job->ops = place->null_path ? &rkp_null_job_ops : &rkp_verbs_job_ops;
	ret = rkp_job_init(job, spec, place, &caps, err);
	if (ret)
		goto err_free;
	kjob->memory = rkp_setup_memory(&job->setup);
	return kjob_admit(kjob, id, err);

err_free:
	kjob_free(kjob);
	return ret;
}

/* As rkp_jobs_open(), for a case of the selftest. */
int rkp_jobs_open_case(const struct rkp_owner *owner, const struct rkp_st_case *c,
		       const struct rkp_place *place, u64 timeout_ns, u32 *id)
{
	struct rkp_spec_error err;
	struct rkp_kjob *kjob;
	struct rkp_caps caps;
	int ret;

	if (!RKP_HAS_SELFTEST)
		return -EOPNOTSUPP;
	ret = rkp_device_caps(place, sock_net(owner->sock), &caps);
	if (ret)
		return ret;
	kjob = kjob_alloc(owner);
	if (!kjob)
		return -ENOMEM;
	ret = rkp_st_job_init(&kjob->ctx.job, c, &rkp_st_kernel_verbs, place, timeout_ns);
	if (ret) {
		kjob_free(kjob);
		return ret;
	}
	kjob->selftest = kjob->ctx.job.priv;
	kjob->memory = rkp_st_case_memory(c, &caps);
	return kjob_admit(kjob, id, &err);
}

/* clang-format off */
void rkp_jobs_lock(void)
	__acquires(&jobs_mutex)
{
	mutex_lock(&jobs_mutex);
	__acquire(&jobs_mutex);
}

void rkp_jobs_unlock(void)
	__releases(&jobs_mutex)
{
	__release(&jobs_mutex);
	mutex_unlock(&jobs_mutex);
}

/* clang-format on */

/* Returns NULL for a job that is closed, and also for one that another socket owns. */
struct rkp_job *rkp_jobs_find(const struct sock *owner, u32 id)
{
	struct rkp_kjob *kjob;

	lockdep_assert_held(&jobs_mutex);
	list_for_each_entry(kjob, &jobs, node)
		if (kjob->ctx.job.id == id && kjob->owner.sock == owner && !kjob->closed)
			return &kjob->ctx.job;
	return NULL;
}

bool rkp_jobs_was_moved(struct rkp_job *job)
{
	lockdep_assert_held(&jobs_mutex);
	return rkp_thread_was_moved(&to_kjob(job)->thread);
}

void rkp_jobs_close_locked(struct rkp_job *job)
{
	struct rkp_kjob *kjob = to_kjob(job);
	struct rkp_status status;

	lockdep_assert_held(&jobs_mutex);
	if (kjob->closed)
		return;
	kjob->closed = true;
	rkp_job_stop(job, RDMAKPERF_CAUSE_STOPPED);
	/* The next round's jobs should not have to race the work item for room. */
	rkp_job_get_status(job, &status);
	if (status.state == RDMAKPERF_STATE_STOPPED)
		kjob_uncharge(kjob);
	queue_work(free_wq, &kjob->free_work);
}

int rkp_jobs_close(const struct sock *owner, u32 id)
{
	struct rkp_job *job;

	mutex_lock(&jobs_mutex);
	job = rkp_jobs_find(owner, id);
	if (job)
		rkp_jobs_close_locked(job);
	mutex_unlock(&jobs_mutex);
	return job ? 0 : -ESRCH;
}

/*
 * Closes the jobs whose sockets have been closed. This runs whenever any generic netlink
 * socket on the host closes, so it takes the mutex only if there is such a job.
 */
void rkp_jobs_close_orphans(void)
{
	struct rkp_kjob *kjob;
	bool found = false;

	spin_lock(&list_lock);
	list_for_each_entry(kjob, &jobs, node)
		if (is_orphan(kjob))
			found = true;
	spin_unlock(&list_lock);
	if (!found)
		return;

	mutex_lock(&jobs_mutex);
	list_for_each_entry(kjob, &jobs, node)
		if (is_orphan(kjob))
			rkp_jobs_close_locked(&kjob->ctx.job);
	mutex_unlock(&jobs_mutex);
}

int rkp_jobs_init(void)
{
	free_wq = alloc_workqueue("rdmakperf_free", WQ_UNBOUND, 0);
	return free_wq ? 0 : -ENOMEM;
}

/* Nothing may open a job any more. This returns when every job's thread has gone. */
void rkp_jobs_exit(void)
{
	struct rkp_kjob *kjob;

	mutex_lock(&jobs_mutex);
	list_for_each_entry(kjob, &jobs, node)
		rkp_jobs_close_locked(&kjob->ctx.job);
	mutex_unlock(&jobs_mutex);
	destroy_workqueue(free_wq);
}
