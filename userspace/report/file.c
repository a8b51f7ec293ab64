// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "report/file.h"
#include "report/read.h"

/* The kernel's limit. */
#define MAX_LINKS 40

struct directory {
	char path[PATH_MAX];
};

/* The file that is being written, which exit() must not leave behind. */
static char temporary[PATH_MAX + 32];

static void remove_temporary(void)
{
	int saved = errno;

	if (*temporary)
		unlink(temporary);
	*temporary = '\0';
	errno = saved;
}

static struct directory directory_of(const char *path)
{
	struct directory directory = { "." };
	int length = (int)(basename(path) - path);

	if (length)
		snprintf(directory.path, sizeof(directory.path), "%.*s", length, path);
	return directory;
}

/* /dev/stdout and /dev/fd/N lead here. Their owner would not see a file that replaced theirs. */
static bool is_descriptor(const char *path)
{
	struct statfs about;

	return !statfs(directory_of(path).path, &about) && about.f_type == PROC_SUPER_MAGIC;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static int follow_links(const char *path, char *target)
{
	int length = snprintf(target, PATH_MAX, "%s", path);
	char link[PATH_MAX];

	for (int links = 0; length < PATH_MAX && links <= MAX_LINKS; links++) {
		ssize_t got = readlink(target, link, sizeof(link) - 1);

		if (got < 0 || is_descriptor(target))
			return 0;
		link[got] = '\0';
		if (*link == '/')
			length = snprintf(target, PATH_MAX, "%s", link);
		else
			length = snprintf(target, PATH_MAX, "%s/%s", directory_of(target).path,
					  link);
	}
	errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
	return -1;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int find_target(struct rkp_file *file)
{
	struct stat about, output;

	if (follow_links(file->path, file->target))
		return -1;
	if (stat(file->path, &about)) {
		if (errno != ENOENT || !*basename(file->target))
			return -1;
		return eaccess(directory_of(file->target).path, W_OK | X_OK);
	}
	if (S_ISREG(about.st_mode) && !is_descriptor(file->target))
		return eaccess(file->target, W_OK);
	if (is_descriptor(file->target) && !fstat(STDOUT_FILENO, &output) &&
	    same_inode(&about, &output))
		file->stream = stdout;
	else
		file->stream = fopen(file->path, "ae");
	return file->stream ? 0 : -1;
}

int rkp_file_open(struct rkp_file *file, const char *path, struct rkp_err *err)
{
	*file = (struct rkp_file){ .path = path };
	if (path && !strcmp(path, "-"))
		file->stream = stdout;
	else if (path && find_target(file))
		return rkp_err_set(err, RKP_USAGE, "cannot write '%s': %m", path);
	return 0;
}

bool rkp_file_has_content(const struct rkp_file *file)
{
	struct stat about;

	return !file->stream && !stat(file->target, &about) && about.st_size;
}

/* Whether writing @file would replace the file at @path, which need not exist yet. */
bool rkp_file_is_same(const struct rkp_file *file, const char *path)
{
	struct stat ours, theirs;
	char other[PATH_MAX];

	if (!file->path || file->stream || !path || follow_links(path, other))
		return false;
	if (!stat(file->target, &ours) && !stat(other, &theirs))
		return same_inode(&ours, &theirs);
	return !stat(directory_of(file->target).path, &ours) &&
	       !stat(directory_of(other).path, &theirs) && same_inode(&ours, &theirs) &&
	       !strcmp(basename(file->target), basename(other));
}

/* So that the name @path outlasts a crash. Not every file system can do it. */
void rkp_sync_directory(const char *path)
{
	int fd = open(directory_of(path).path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

static int print_all(FILE *out, rkp_print_fn *print, struct json_object *content)
{
	print(content, out);
	return fflush(out) || ferror(out) ? -1 : 0;
}

/* Keeps errno. */
static void discard(FILE *file)
{
	int saved = errno;

	fclose(file);
	errno = saved;
}

/* Beside @target, and with its owner and mode. */
static FILE *create_temporary(const char *target)
{
	static bool registered;
	struct stat old;
	FILE *out;

	if (!registered)
		registered = !atexit(remove_temporary);
	snprintf(temporary, sizeof(temporary), "%s/.rdmakperf-%08x", directory_of(target).path,
		 (u32)rkp_random());
	out = fopen(temporary, "wxe");
	if (!out)
		*temporary = '\0';
	if (!out || stat(target, &old))
		return out;
	/* Only root can give a file away, but a member of its group can keep the group. */
	if (fchown(fileno(out), old.st_uid, old.st_gid) && fchown(fileno(out), -1, old.st_gid))
		old.st_mode &= ~0020;
	fchmod(fileno(out), old.st_mode & ACCESSPERMS);
	return out;
}

static int replace(const char *target, rkp_print_fn *print, struct json_object *content)
{
	FILE *out = create_temporary(target);

	if (!out)
		return -1;
	if (print_all(out, print, content) || fsync(fileno(out))) {
		discard(out);
		goto err_remove;
	}
	if (fclose(out) || rename(temporary, target))
		goto err_remove;
	*temporary = '\0';
	rkp_sync_directory(target);
	return 0;

err_remove:
	remove_temporary();
	return -1;
}

/* The space is reserved first, so that a full disk leaves the old content alone. */
static int copy_over(int to, int from, off_t size)
{
	off_t done = 0;

	/* Two ends of a test on one machine may have the same file. */
	flock(to, LOCK_EX);
	if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP)
		return -1;
	while (done < size)
		if (sendfile(to, from, &done, size - done) <= 0)
			return -1;
	return ftruncate(to, size) || fsync(to) ? -1 : 0;
}

/* For a file that may be written but not replaced: a mount point, or in a read-only directory. */
static int overwrite(const char *target, rkp_print_fn *print, struct json_object *content)
{
	FILE *copy = fdopen(memfd_create("rdmakperf-output", MFD_CLOEXEC), "w"), *out;
	int ret = -1;

	if (!copy)
		return -1;
	out = print_all(copy, print, content) ? NULL :
						fdopen(open(target, O_WRONLY | O_CLOEXEC), "w");
	if (out) {
		ret = copy_over(fileno(out), fileno(copy), ftello(copy));
		discard(out);
	}
	discard(copy);
	return ret;
}

static int write_file(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content)
{
	if (file->stream)
		return print_all(file->stream, print, content);
	if (!replace(file->target, print, content))
		return 0;
	if ((errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY) &&
	    !eaccess(file->target, W_OK))
		return overwrite(file->target, print, content);
	return -1;
}

int rkp_file_write(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content)
{
	if (!file->path || !write_file(file, print, content))
		return 0;
	rkp_log("cannot write '%s': %m", file->path);
	return -1;
}

bool rkp_file_spare(const struct rkp_file *file)
{
	if (!file->path || !rkp_file_has_content(file))
		return false;
	rkp_log("'%s' is left as it was, because nothing was measured", file->path);
	return true;
}

int rkp_file_save(const struct rkp_file *file, rkp_print_fn *print, struct json_object *document)
{
	if (!rkp_has_findings(document) && rkp_file_spare(file))
		return 0;
	return rkp_file_write(file, print, document);
}
