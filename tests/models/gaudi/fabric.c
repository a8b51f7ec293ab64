// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The file through which cards reach each other, and the ownership of cards. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model.h"

struct fabric *fabric;
static int fabric_file;

int violation(int error, const char *format, ...)
{
	va_list arguments;
	char line[256];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "gaudi model: %s\n", line);
	errno = error;
	return error;
}

/* Aborts after a failure of the host, which has no counterpart on a card. */
void check_host(bool success, const char *what)
{
	if (success)
		return;
	violation(errno, "cannot %s: %s", what, strerror(errno));
	abort();
}

static int open_file(void)
{
	char path[PATH_MAX];
	int file;

	snprintf(path, sizeof(path), "%s/fabric", config_directory());
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	check_host(file >= 0, "open the fabric");
	return file;
}

static void attach(void)
{
	pthread_mutexattr_t kind;
	bool first;

	fabric_file = open_file();
	check_host(!flock(fabric_file, LOCK_EX), "lock the fabric");
	first = !lseek(fabric_file, 0, SEEK_END);
	check_host(!ftruncate(fabric_file, sizeof(*fabric)), "size the fabric");
	fabric = mmap(NULL, sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED, fabric_file, 0);
	check_host(fabric != MAP_FAILED, "map the fabric");
	if (first) {
		/* Robust, as tests kill processes in the middle of a write. */
		pthread_mutexattr_init(&kind);
		pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
		pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
		pthread_mutex_init(&fabric->lock, &kind);
	}
	flock(fabric_file, LOCK_UN);
}

int fabric_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	if (pthread_mutex_lock(&fabric->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&fabric->lock);
	return 0;
}

void fabric_unlock(const int *unused)
{
	pthread_mutex_unlock(&fabric->lock);
}

/* A card's user locks one byte of the file, so the kernel frees the card of one that dies. */
static struct flock byte_of(unsigned int card)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = card, .l_len = 1 };
}

/* Claims the card and clears its shared state. Returns a descriptor that holds it, or -1. */
int fabric_claim(unsigned int card)
{
	struct flock byte = byte_of(card);
	int file = open_file();

	if (fcntl(file, F_OFD_SETLK, &byte)) {
		close(file);
		errno = EBUSY;
		return -1;
	}
	check_host(!fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      (char *)&fabric->cards[card] - (char *)fabric,
			      sizeof(struct shared_card)),
		   "clear a card");
	fabric->unmaps++;
	return file;
}

void fabric_find_dead(void)
{
	for (unsigned int i = 0; i < MAX_CARDS; i++) {
		struct flock byte = byte_of(i);

		if (fabric->cards[i].alive && !cards[i] &&
		    !fcntl(fabric_file, F_OFD_GETLK, &byte) && byte.l_type == F_UNLCK)
			fabric->cards[i].alive = false;
	}
}
