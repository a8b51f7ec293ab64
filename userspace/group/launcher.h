/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What mpirun or srun tells a process through PMIx, and one text that it passes on. */
#ifndef RKP_GROUP_LAUNCHER_H
#define RKP_GROUP_LAUNCHER_H

#include "group/group.h"

struct rkp_launcher {
	u32 rank;
	u32 ranks; /* 0 unless it started this process as one of several */
	bool one_host;

	/* Rank 0's. It outlasts the tests: a launcher ends every rank once one has failed. */
	struct rkp_group group;
};

/* @launcher is zeroed. */
int rkp_launcher_enter(struct rkp_launcher *launcher, struct rkp_err *err);
void rkp_launcher_leave(void);

/* For rank 0, and for the others, who free the text. Each waits for all the ranks. */
int rkp_launcher_publish(const char *text, u64 patience_ns, struct rkp_err *err);
char *rkp_launcher_fetch(u64 patience_ns, struct rkp_err *err);

#endif /* RKP_GROUP_LAUNCHER_H */
