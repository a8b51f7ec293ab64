// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads files up to a limit, and writes them so that a failure leaves the old content alone. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "report/document.h"

/* This is the kernel's MAXSYMLINKS. */
#define MAX_LINKS 40

static int check_size(const struct rkp_reader *reader, u64 size)
{
	if (size <= reader->limit)
		return 0;
	return rkp_err_set(reader->err, RKP_USAGE,
			   "'%s' has %llu bytes or more, over the limit of %zu MiB", reader->path,
			   size, reader->limit / SZ_1M);
}

/* The reader must be closed even if this fails. Its functions all report through @err. */
int rkp_reader_open(struct rkp_reader *reader, const char *path, size_t limit, struct rkp_err *err)
{
	struct stat st;

	*reader = (struct rkp_reader){ .path = path, .limit = limit, .err = err };
	reader->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (reader->fd < 0 || fstat(reader->fd, &st))
		return rkp_err_set(err, RKP_USAGE, "cannot read '%s': %m", path);
	return check_size(reader, st.st_size);
}

/* Replaces the data in the buffer with the next part of the file. */
int rkp_reader_fill(struct rkp_reader *reader)
{
	ssize_t len = read(reader->fd, reader->buf, sizeof(reader->buf));

	reader->offset += reader->len;
	reader->len = max(len, 0);
	if (len < 0)
		return rkp_err_set(reader->err, RKP_USAGE, "cannot read '%s': %m", reader->path);
	return check_size(reader, reader->offset + reader->len);
}

/* Fails if the buffer has a NUL byte. */
int rkp_reader_check_text(struct rkp_reader *reader)
{
	if (!memchr(reader->buf, '\0', reader->len))
		return 0;
	return rkp_err_set(
		reader->err, RKP_USAGE,
		"'%s' has NUL bytes: it is binary, or UTF-16 as PowerShell's > writes it; save it as UTF-8",
		reader->path);
}

void rkp_reader_close(struct rkp_reader *reader)
{
	if (reader->fd >= 0)
		close(reader->fd);
}

char *rkp_file_read_text(const char *path, size_t limit, struct rkp_err *err)
{
	char *text = rkp_nofail(calloc(1, limit + 1));
	struct rkp_reader reader;

	if (rkp_reader_open(&reader, path, limit, err))
		goto err_free;
	do {
		if (rkp_reader_fill(&reader) || rkp_reader_check_text(&reader))
			goto err_free;
		memcpy(text + reader.offset, reader.buf, reader.len);
	} while (reader.len);
	rkp_reader_close(&reader);
	return text;

err_free:
	rkp_reader_close(&reader);
	free(text);
	return NULL;
}

struct directory {
	char path[PATH_MAX];
};

static struct directory directory_of(const char *path)
{
	struct directory directory = { "." };
	int len = (int)(basename(path) - path);

	if (len)
		snprintf(directory.path, sizeof(directory.path), "%.*s", len, path);
	return directory;
}

/* /dev/stdout and /dev/fd/N lead into /proc. Their reader would not see a renamed file. */
static bool is_descriptor(const char *path)
{
	struct statfs fs;

	return !statfs(directory_of(path).path, &fs) && fs.f_type == PROC_SUPER_MAGIC;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static int follow_links(const char *path, char *target)
{
	int len = snprintf(target, PATH_MAX, "%s", path);
	char link[PATH_MAX];

	for (int links = 0; len < PATH_MAX && links <= MAX_LINKS; links++) {
		ssize_t link_len = readlink(target, link, sizeof(link) - 1);

		if (link_len < 0 || is_descriptor(target))
			return 0;
		link[link_len] = '\0';
		if (*link == '/')
			len = snprintf(target, PATH_MAX, "%s", link);
		else
			len = snprintf(target, PATH_MAX, "%s/%s", directory_of(target).path, link);
	}
	return len < PATH_MAX ? -ELOOP : -ENAMETOOLONG;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int find_target(struct rkp_file *file)
{
	struct stat st, stdout_st;
	int ret;

	ret = follow_links(file->path, file->target);
	if (ret)
		return ret;
	if (stat(file->path, &st)) {
		if (errno != ENOENT || !*basename(file->target))
			return -errno;
		return eaccess(directory_of(file->target).path, W_OK | X_OK) ? -errno : 0;
	}
	if (S_ISREG(st.st_mode) && !is_descriptor(file->target))
		return eaccess(file->target, W_OK) ? -errno : 0;

	if (is_descriptor(file->target) && !fstat(STDOUT_FILENO, &stdout_st) &&
	    same_inode(&st, &stdout_st))
		file->stream = stdout;
	else
		file->stream = fopen(file->path, "ae");
	return file->stream ? 0 : -errno;
}

int rkp_file_open(struct rkp_file *file, const char *option, const char *path, struct rkp_err *err)
{
	int ret;

	*file = (struct rkp_file){ .path = path };
	if (!path)
		return 0;
	if (!strcmp(path, "-")) {
		file->stream = stdout;
		return 0;
	}
	ret = find_target(file);
	if (ret)
		rkp_err_set(err, RKP_USAGE, "%s%scannot write '%s': %s", option ?: "",
			    option ? ": " : "", path, strerror(-ret));
	return ret;
}

bool rkp_file_has_content(const struct rkp_file *file)
{
	struct stat st;

	return file->path && !file->stream && !stat(file->target, &st) && st.st_size;
}

/* Returns whether writing @file would replace the file at @path, which need not exist yet. */
bool rkp_file_is_same(const struct rkp_file *file, const char *path)
{
	char other[PATH_MAX];
	struct stat a, b;

	if (!file->path || file->stream || !path || follow_links(path, other))
		return false;
	if (!stat(file->target, &a) && !stat(other, &b))
		return same_inode(&a, &b);
	return !stat(directory_of(file->target).path, &a) && !stat(directory_of(other).path, &b) &&
	       same_inode(&a, &b) && !strcmp(basename(file->target), basename(other));
}

/* Makes the name @path survive a crash. Not every file system can, so errors are ignored. */
void rkp_sync_directory(const char *path)
{
	int fd = open(directory_of(path).path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

static int print_and_flush(FILE *out, rkp_print_fn *print, struct json_object *content)
{
	print(content, out);
	return fflush(out) || ferror(out) ? rkp_errno() : 0;
}

/* Printing exits if it runs out of memory, and must not leave this file behind. */
static char temp_path[PATH_MAX + 32];

static void remove_temp_file(void)
{
	if (*temp_path)
		unlink(temp_path);
	*temp_path = '\0';
}

/* Writes a temporary file beside @target, with the same owner and mode, and renames it. */
static int replace_file(const char *target, rkp_print_fn *print, struct json_object *content)
{
	static bool registered;
	struct stat old;
	FILE *out;
	int ret;

	if (!registered)
		registered = !atexit(remove_temp_file);
	snprintf(temp_path, sizeof(temp_path), "%s/.rdmakperf-%08x", directory_of(target).path,
		 (u32)rkp_random());
	out = fopen(temp_path, "wxe");
	if (!out) {
		*temp_path = '\0';
		return -errno;
	}
	if (!stat(target, &old)) {
		/* Only root can give a file away, but a member of its group can keep the group. */
		if (fchown(fileno(out), old.st_uid, old.st_gid) &&
		    fchown(fileno(out), -1, old.st_gid))
			old.st_mode &= ~0020;
		fchmod(fileno(out), old.st_mode & ACCESSPERMS);
	}

	ret = print_and_flush(out, print, content);
	if (!ret && fsync(fileno(out)))
		ret = -errno;
	if (fclose(out) && !ret)
		ret = -errno;
	if (!ret && rename(temp_path, target))
		ret = -errno;
	if (ret) {
		remove_temp_file();
		return ret;
	}
	*temp_path = '\0';
	rkp_sync_directory(target);
	return 0;
}

static int copy_file(int to, int from, off_t size)
{
	off_t done = 0;

	/* The client and the server of a test on one machine may write the same file. */
	flock(to, LOCK_EX);
	/* The space is reserved first, so that a full disk leaves the old content alone. */
	if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP)
		return -errno;
	while (done < size)
		if (sendfile(to, from, &done, size - done) <= 0)
			return rkp_errno();
	return ftruncate(to, size) || fsync(to) ? -errno : 0;
}

/* A mount point, or a file in a read-only directory, can be written but not replaced. */
static int overwrite_file(const char *target, rkp_print_fn *print, struct json_object *content)
{
	FILE *copy = fdopen(memfd_create("rdmakperf-output", MFD_CLOEXEC), "w");
	int ret, fd;

	if (!copy)
		return -errno;
	ret = print_and_flush(copy, print, content);
	if (ret)
		goto out_close;
	fd = open(target, O_WRONLY | O_CLOEXEC);
	if (fd < 0) {
		ret = -errno;
		goto out_close;
	}
	ret = copy_file(fd, fileno(copy), ftello(copy));
	close(fd);
out_close:
	fclose(copy);
	return ret;
}

int rkp_file_write(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content)
{
	int ret;

	if (!file->path)
		return 0;
	if (file->stream) {
		ret = print_and_flush(file->stream, print, content);
	} else {
		ret = replace_file(file->target, print, content);
		if ((ret == -EACCES || ret == -EPERM || ret == -EROFS || ret == -EBUSY) &&
		    !eaccess(file->target, W_OK))
			ret = overwrite_file(file->target, print, content);
	}
	if (ret)
		rkp_log("cannot write '%s': %s", file->path, strerror(-ret));
	return ret;
}

int rkp_file_save(const struct rkp_file *file, rkp_print_fn *print, struct json_object *content,
		  bool has_data)
{
	if (has_data || !rkp_file_has_content(file))
		return rkp_file_write(file, print, content);
	rkp_log("'%s' is left as it was, because nothing was measured", file->path);
	return 0;
}
