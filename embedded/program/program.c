// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Looks into an ELF file for what keeps it from the devices: static linking,
 * privilege, or a libibverbs of its own.
 */
#include <ctype.h>
#include <fcntl.h>
#include <link.h>
#include <paths.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "program.h"

/* Every copy of libibverbs has this among its messages, stripped or not. */
#define VERBS_MARK "libibverbs: Warning: "

#define NATIVE_CLASS (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32)
#define LINK_SHARED  "link it with the shared libibverbs.so.1"

/* A file that is mapped, and whose table of segments lies within it. */
struct image {
	const ElfW(Ehdr) * header;
	size_t size;
	const ElfW(Phdr) * segments;
};

static bool is_runnable(const char *path, struct stat *status)
{
	return !stat(path, status) && S_ISREG(status->st_mode) &&
	       !access(path, X_OK);
}

bool find_program(const char *name, char path[PATH_MAX])
{
	const char *list = strchr(name, '/') ? "" :
			   getenv("PATH")    ?:
					       _PATH_DEFPATH;
	struct stat status;

	do {
		const int length = strcspn(list, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s%s", length, list,
			     length ? "/" : "", name) < PATH_MAX &&
		    is_runnable(path, &status))
			return true;
		list += length;
	} while (*list++);
	return false;
}

static void *map_file(const char *path, size_t *size)
{
	void *bytes = MAP_FAILED;
	struct stat status;
	int fd, state;

	/* The caller may be one that is not a cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		*size = fstat(fd, &status) ? 0 : status.st_size;
		bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
		close(fd);
	}
	pthread_setcancelstate(state, NULL);
	return bytes;
}

static bool is_inside(const struct image *image, size_t offset, size_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

static void close_image(const struct image *image)
{
	munmap((void *)image->header, image->size);
}

static bool open_image(struct image *image, const char *path)
{
	const ElfW(Ehdr) *header = map_file(path, &image->size);

	if (header == MAP_FAILED)
		return false;
	image->header = header;
	if (is_inside(image, 0, sizeof(*header)) &&
	    !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
	    header->e_ident[EI_CLASS] == NATIVE_CLASS &&
	    !(header->e_phoff % sizeof(long)) &&
	    is_inside(image, header->e_phoff,
		      header->e_phnum * sizeof(*image->segments))) {
		image->segments = (const void *)header + header->e_phoff;
		return true;
	}
	close_image(image);
	return false;
}

static bool is_static(const struct image *image)
{
	for (unsigned int i = 0; i < image->header->e_phnum; i++)
		if (image->segments[i].p_type == PT_INTERP)
			return false;
	return true;
}

/* Looks where constants and the names of libraries are. */
static bool has_text(const struct image *image, const char *text)
{
	for (unsigned int i = 0; i < image->header->e_phnum; i++) {
		const ElfW(Phdr) *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
		    is_inside(image, segment->p_offset, segment->p_filesz) &&
		    memmem((const void *)image->header + segment->p_offset,
			   segment->p_filesz, text, strlen(text)))
			return true;
	}
	return false;
}

static bool uses_verbs(const struct image *image)
{
	static const char *const signs[] = {
		"libibverbs.so", "librdmacm.so", "libfabric.so", "libucp.so",
		"libuct.so",	 "libmpi.so",	 "libmpich.so",	 VERBS_MARK,
	};

	for (size_t i = 0; i < sizeof(signs) / sizeof(*signs); i++)
		if (has_text(image, signs[i]))
			return true;
	return false;
}

/* Says what would have Linux start the program in secure mode, or NULL. */
static const char *find_privilege(const char *path, const struct stat *status)
{
	const bool sets_user = status->st_mode & S_ISUID &&
			       status->st_uid != getuid();
	const bool sets_group = status->st_mode & S_ISGID &&
				status->st_mode & S_IXGRP &&
				status->st_gid != getgid();
	const bool has_capabilities =
		getuid() && getxattr(path, "security.capability", NULL, 0) > 0;
	struct statvfs mount;

	if (!(sets_user || sets_group || has_capabilities) ||
	    statvfs(path, &mount) || mount.f_flag & ST_NOSUID)
		return NULL;
	if (has_capabilities)
		return "has file capabilities";
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return NULL;
	return sets_user ? "is setuid" : "is setgid";
}

static void warn(const char *name, const char *fact, const char *advice)
{
	char line[512];
	const int length = snprintf(
		line, sizeof(line),
		"mfhca: '%.300s' will find none of the fabric's devices: it %s, %s\n",
		name, fact, advice);
	int state;

	for (int i = 0; i < length - 1; i++)
		if (iscntrl((unsigned char)line[i]))
			line[i] = '?';
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	(void)!write(STDERR_FILENO, line, length);
	pthread_setcancelstate(state, NULL);
}

void warn_if_not_preloaded(const char *path, const char *name)
{
	const char *privilege;
	struct image image;
	struct stat status;

	if (!is_runnable(path, &status) || !open_image(&image, path))
		return;
	if (is_static(&image)) {
		if (has_text(&image, VERBS_MARK))
			warn(name, "is static",
			     "so LD_PRELOAD cannot reach it; " LINK_SHARED);
	} else {
		privilege = find_privilege(path, &status);
		if (privilege && uses_verbs(&image))
			warn(name, privilege,
			     "so it ignores LD_PRELOAD; run a plain copy, as the devices need no privilege");
	}
	close_image(&image);
}

void warn_if_own_verbs(const char *path, const char *name)
{
	struct image image;

	if (!open_image(&image, path))
		return;
	if (has_text(&image, VERBS_MARK))
		warn(name, "has a libibverbs of its own",
		     "which cannot load our provider; " LINK_SHARED);
	close_image(&image);
}
