// SPDX-License-Identifier: GPL-2.0
/* A kernel thread that is scheduled and charged like a thread of the calling task. */
#include <linux/cgroup.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <uapi/linux/sched/types.h>

#include "compat.h"
#include "thread.h"

/* The inline function also serves interrupts, through a variable that is not always exported. */
#if defined(CONFIG_MEMCG) && !defined(HAVE_INT_ACTIVE_MEMCG)
#define set_active_memcg(memcg) xchg(&current->active_memcg, memcg)
#endif

static int thread_main(void *data)
{
	struct rkp_thread *thread = data;
	/* A kernel thread's allocations are not charged to the cgroup that it is in. */
	struct mem_cgroup *old = set_active_memcg(thread->memcg);

	/* From Linux 6.14, an unbound kthread resets its affinity when it first wakes. */
	set_cpus_allowed_ptr(current, cpumask_of(thread->cpu));
	thread->function(thread);
	set_active_memcg(old);
	complete(&thread->ended);
	return 0;
}

static int inherit_cgroups(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	/* Avoid a needless migration: it blocks every fork, and may wait for a grace period. */
	if (rcu_access_pointer(task->cgroups) == rcu_access_pointer(current->cgroups))
		return 0;
#endif
	return cgroup_attach_task_all(current, task);
}

/* This follows the rules of sched_fork(). A deadline task's bandwidth is not passed on. */
static int inherit_priority(struct task_struct *task)
{
	struct sched_attr attr = {
		.sched_policy = current->policy,
		.sched_priority = current->rt_priority,
		.sched_nice = task_nice(current),
	};
	bool reset = current->sched_reset_on_fork;

	if (attr.sched_policy == SCHED_DEADLINE || (reset && attr.sched_priority))
		attr = (struct sched_attr){ .sched_policy = SCHED_NORMAL };
	else if (reset)
		attr.sched_nice = max(attr.sched_nice, 0);
	if (__is_defined(HAVE_SCHED_SETATTR_NOCHECK))
		return sched_setattr_nocheck(task, &attr);

	/* Without that export, a module can set only the nice value. */
	if (attr.sched_policy != SCHED_NORMAL)
		return -ENOPROTOOPT;
	set_user_nice(task, attr.sched_nice);
	return 0;
}

/*
 * Creates a thread with the caller's cgroups, policy and priority, and its stack on @node.
 * It runs @function after rkp_thread_wake(), and needs rkp_thread_destroy() even if it never does.
 */
int rkp_thread_create(struct rkp_thread *thread, void (*function)(struct rkp_thread *thread),
		      int node, u32 id)
{
	struct task_struct *task;
	int ret;

	task = kthread_create_on_node(thread_main, thread, node, "rdmakperf/%u", id);
	if (IS_ERR(task))
		return PTR_ERR(task);
	thread->task = get_task_struct(task);
	thread->memcg = get_mem_cgroup_from_mm(current->mm);
	thread->function = function;
	init_completion(&thread->ended);

	ret = inherit_cgroups(task);
	if (ret)
		goto err_destroy;
	ret = inherit_priority(task);
	if (ret)
		goto err_destroy;
	return 0;

err_destroy:
	rkp_thread_destroy(thread);
	return ret;
}

/*
 * Starts the thread on @cpu, or returns -ENXIO if that is not online. kthread_bind() would
 * set PF_NO_SETAFFINITY, which fails every later move of the caller's cgroup to a cpuset.
 */
int rkp_thread_wake(struct rkp_thread *thread, unsigned int cpu)
{
	if (set_cpus_allowed_ptr(thread->task, cpumask_of(cpu)))
		return -ENXIO;
	thread->cpu = cpu;
	wake_up_process(thread->task);
	return 0;
}

/*
 * Returns whether the thread has ever been found off its CPU. Any change to a cpuset
 * widens the affinity of its kernel threads, so one that is still in place is pinned again.
 */
bool rkp_thread_was_moved(struct rkp_thread *thread)
{
	const struct cpumask *own = cpumask_of(thread->cpu);
	struct task_struct *task = thread->task;

	if (thread->moved || cpumask_equal(&task->cpus_mask, own))
		return thread->moved;
	thread->moved = task_cpu(task) != thread->cpu ||
			!cpumask_test_cpu(thread->cpu, &task->cpus_mask) ||
			set_cpus_allowed_ptr(task, own);
	return thread->moved;
}

/* Waits until a thread that was woken has returned from its function. */
void rkp_thread_join(struct rkp_thread *thread)
{
	wait_for_completion(&thread->ended);
}

/*
 * When this returns, the thread has left the module's code. A thread that was woken must
 * be joined first, or kthread_stop() would interrupt the waits in a driver's teardown.
 */
void rkp_thread_destroy(struct rkp_thread *thread)
{
	kthread_stop(thread->task);
	put_task_struct(thread->task);
	mem_cgroup_put(thread->memcg);
}
