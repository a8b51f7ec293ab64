/* SPDX-License-Identifier: GPL-2.0 */
/* A kernel thread that is scheduled and charged like a thread of the calling task. */
#ifndef RKP_THREAD_H
#define RKP_THREAD_H

#include <linux/completion.h>
#include <linux/sched.h>

struct rkp_thread {
	struct task_struct *task;
	struct mem_cgroup *memcg;
	struct completion ended;
	void (*function)(struct rkp_thread *thread);
	unsigned int cpu;
	bool moved;
};

int rkp_thread_create(struct rkp_thread *thread, void (*function)(struct rkp_thread *thread),
		      int node, u32 id);
int rkp_thread_wake(struct rkp_thread *thread, unsigned int cpu);
bool rkp_thread_was_moved(struct rkp_thread *thread);
void rkp_thread_join(struct rkp_thread *thread);
void rkp_thread_destroy(struct rkp_thread *thread);

#endif /* RKP_THREAD_H */
