// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What `mfhca run` has left for this process. It is all taken up at the start,
 * as the program may clear its environment and close its descriptors.
 */
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/registration.h"
#include "preload.h"
#include "program/program.h"

static char directory[PATH_MAX / 2 + NAME_MAX];

const char *session_directory(void)
{
	/* Another library's constructor may call before ours has run. */
	if (!directory[0]) {
		const char *given = getenv(FABRIC_DIRECTORY_VARIABLE);

		if (given && strlen(given) < sizeof(directory))
			memcpy(directory, given, strlen(given) + 1);
	}
	return directory[0] ? directory : NULL;
}

const char *session_run(void)
{
	static char run[sizeof("4294967295")];

	if (!run[0])
		snprintf(run, sizeof(run), "%s", getenv(RUN_VARIABLE) ?: "0");
	return run;
}

bool wants_private_memory(void)
{
	static _Atomic enum {
		UNKNOWN,
		NO,
		YES
	} wanted;

	if (wanted == UNKNOWN) {
		const char *given = getenv(PRIVATE_MEMORY_VARIABLE);

		wanted = given && *given && strcmp(given, "0") != 0 ? YES : NO;
	}
	return wanted == YES;
}

const char *preload_path(void)
{
	static const char *_Atomic path;
	Dl_info library;

	if (!path && dladdr(directory, &library))
		path = library.dli_fname;
	return path;
}

static struct link_map *object_at(const void *address)
{
	struct link_map *object = NULL;
	Dl_info unused;

	dladdr1(address, &unused, (void **)&object, RTLD_DL_LINKMAP);
	return object;
}

/* libibverbs.a loads no provider, and a renamed copy is not the provider's. */
static void check_caller(const void *caller, void *verbs)
{
	static const struct link_map *_Atomic checked;
	struct link_map *object = object_at(caller), *shared = NULL;

	if (verbs)
		dlinfo(verbs, RTLD_DI_LINKMAP, &shared);
	if (!object || object == shared || object == object_at(directory) ||
	    object == checked)
		return;
	checked = object;
	if (*object->l_name)
		warn_if_own_verbs(object->l_name, object->l_name);
	else
		warn_if_own_verbs("/proc/self/exe", program_invocation_name);
}

void load_provider(const void *caller)
{
	void *verbs = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	const char *preload = preload_path();
	const char *slash = strrchr(preload, '/');
	char path[PATH_MAX];

	check_caller(caller, verbs);
	start_allocator_hooks();
	if (!verbs)
		return;
	snprintf(path, sizeof(path), "%.*s" MFHCA_PROVIDER_FILE,
		 slash ? (int)(slash + 1 - preload) : 0, preload);
	if (!dlopen(path, RTLD_NOW))
		dprintf(STDERR_FILENO, "mfhca: cannot load the provider: %s\n",
			dlerror());
	dlclose(verbs);
}

static int inherited_lease(void)
{
	char *text = getenv(LEASE_VARIABLE);
	int fd = text ? (int)strtol(text, &text, 10) : -1;
	struct stat status;

	if (fd < 0 || *text != ':' || fstat(fd, &status))
		return -1;
	return status.st_ino == strtoull(text + 1, NULL, 10) ? fd : -1;
}

/*
 * Holds the lease, which keeps the daemon, by mapping it. The mapping lasts
 * until exec, and forked children share it.
 */
static void hold(int lease)
{
	(void)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, lease, 0);
}

/* If this fails, opening a device will say why. */
static void take_new_lease(void)
{
	struct message message = { .type = REQUEST_LEASE,
				   .value = strtoul(session_run(), NULL, 10) };
	int socket = protocol_connect(directory);
	struct message_fds fds;

	if (socket < 0)
		return;
	if (!protocol_call(socket, &message, -1, &fds)) {
		hold(fds.fds[0]);
		close(fds.fds[0]);
	}
	close(socket);
}

static __attribute__((constructor)) void take_up_environment(void)
{
	int saved_errno = errno, lease;

	if (!session_directory())
		return;
	/* After vfork() it would be too late to ask the loader. */
	preload_path();
	session_run();
	wants_private_memory();
	lease = inherited_lease();
	if (lease >= 0)
		hold(lease);
	else
		take_new_lease();
	errno = saved_errno;
}
