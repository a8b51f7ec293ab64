// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A temporary directory, for tests that read a fake /sys or /proc. */
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "unit.h"

char fake_root[64];

int make_root(void **state)
{
	snprintf(fake_root, sizeof(fake_root), "/tmp/rdmakperf-unit.XXXXXX");
	return mkdtemp(fake_root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int remove_root(void **state)
{
	return nftw(fake_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void put_file(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s%s", fake_root, name);
	for (char *slash = path + strlen(fake_root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}
