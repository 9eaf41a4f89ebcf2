// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Keeps the devices for a child whose environment has been cleared or replaced,
 * and tells of one that cannot have them. The hooks may run after vfork(), so
 * they allocate on the stack alone.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"
#include "program/program.h"

#define NEEDS 5

/* A variable is fine if it has @sign; otherwise @value joins its list. */
struct need {
	const char *name;
	const char *sign;
	const char *value; /* NULL if this run does without the variable */
	const char *old; /* its whole entry, if it has one */
};

struct repair {
	size_t entries;
	unsigned int count;
	struct need needs[NEEDS];
};

static const char *find_entry(char *const *environment, const char *name)
{
	const size_t length = strlen(name);

	for (; environment && *environment; environment++)
		if (!strncmp(*environment, name, length) &&
		    (*environment)[length] == '=')
			return *environment;
	return NULL;
}

/* A child leaves the fabric by an empty FABRIC_DIRECTORY_VARIABLE. */
static bool stays_in_fabric(char *const *environment)
{
	const char *fabric = find_entry(environment, FABRIC_DIRECTORY_VARIABLE);

	return session_directory() && (!fabric || strchr(fabric, '=')[1]);
}

/* Returns the bytes that a repaired copy needs, or zero if all is well. */
static size_t plan(struct repair *repair, char *const *environment)
{
	const struct need needs[NEEDS] = {
		{ FABRIC_DIRECTORY_VARIABLE, "=", session_directory(), NULL },
		{ RUN_VARIABLE, "=", session_run(), NULL },
		{ PRIVATE_MEMORY_VARIABLE, "=",
		  wants_private_memory() ? "1" : NULL, NULL },
		{ "LD_PRELOAD", PRELOAD_FILE, preload_path(), NULL },
		{ "ASAN_OPTIONS", ASAN_OPTION, ASAN_OPTION, NULL },
	};
	size_t size = 0;

	*repair = (struct repair){};
	if (!stays_in_fabric(environment))
		return 0;
	for (unsigned int i = 0; i < NEEDS; i++) {
		struct need need = needs[i];

		need.old = find_entry(environment, need.name);
		if (!need.value || (need.old && strstr(need.old, need.sign)))
			continue;
		repair->needs[repair->count++] = need;
		size += strlen(need.old ?: need.name) + strlen(need.value) + 2;
	}
	while (size && environment && environment[repair->entries])
		repair->entries++;
	return size ? size + (repair->entries + NEEDS + 1) * sizeof(char *) : 0;
}

/* Returns the end of the text. */
static char *write_entry(char *text, const struct need *need)
{
	const char *old = need->old ? strchr(need->old, '=') + 1 : NULL;
	const bool is_first = !old || goes_first(need->name, old);

	text = stpcpy(stpcpy(text, need->name), "=");
	text = stpcpy(text, is_first ? need->value : old);
	return old ? stpcpy(stpcpy(text, ":"), is_first ? old : need->value) :
		     text;
}

static char *const *carry_out(const struct repair *repair,
			      char *const *environment, char **copy)
{
	char *text = (char *)(copy + repair->entries + NEEDS + 1);
	size_t entries = repair->entries;

	for (size_t i = 0; i < entries; i++)
		copy[i] = environment[i];
	for (unsigned int i = 0; i < repair->count; i++) {
		const struct need *need = &repair->needs[i];
		size_t at = 0;

		while (at < entries && copy[at] != need->old)
			at++;
		entries += at == entries;
		copy[at] = text;
		text = write_entry(text, need) + 1;
	}
	copy[entries] = NULL;
	return copy;
}

static void check_search(const char *name)
{
	char path[PATH_MAX];

	if (find_program(name, path))
		warn_if_not_preloaded(path, name);
}

static void check_at(int at, const char *name, char *const argv[])
{
	char path[PATH_MAX];

	if (at == AT_FDCWD || *name == '/')
		warn_if_not_preloaded(name, name);
	else if (snprintf(path, sizeof(path), "/proc/self/fd/%d%s%s", at,
			  *name ? "/" : "", name) < (int)sizeof(path))
		warn_if_not_preloaded(path, *name	  ? name :
					    argv && *argv ? *argv :
							    path);
}

#define CALL_REPAIRED(check, function, arguments)              \
	{                                                      \
		struct repair repair;                          \
		size_t size = plan(&repair, envp);             \
                                                               \
		if (stays_in_fabric(envp))                     \
			(check);                               \
		if (size) {                                    \
			char **copy = alloca(size);            \
                                                               \
			envp = carry_out(&repair, envp, copy); \
		}                                              \
		return function arguments;                     \
	}

#define HOOK(name, check, parameters, arguments) \
	EXPORT int name parameters CALL_REPAIRED(check, REAL(name), arguments)

#define VECTORS char *const argv[], char *const envp[]

#define SPAWN_HOOK(name, check)                                 \
	VERSIONED_HOOK(                                         \
		int, name,                                      \
		(pid_t * pid, const char *path,                 \
		 const posix_spawn_file_actions_t *actions,     \
		 const posix_spawnattr_t *attributes, VECTORS), \
		CALL_REPAIRED(check, real,                      \
			      (pid, path, actions, attributes, argv, envp)))

/* clang-format off */
HOOK(execve, warn_if_not_preloaded(path, path),
     (const char *path, VECTORS), (path, argv, envp))
HOOK(execvpe, check_search(path),
     (const char *path, VECTORS), (path, argv, envp))
HOOK(fexecve, check_at(fd, "", argv), (int fd, VECTORS), (fd, argv, envp))
HOOK(execveat, check_at(at, path, argv),
     (int at, const char *path, VECTORS, int flags), (at, path, argv, envp, flags))
SPAWN_HOOK(posix_spawn, warn_if_not_preloaded(path, path))
SPAWN_HOOK(posix_spawnp, check_search(path))

EXPORT int execv(const char *path, char *const argv[])
/* clang-format on */
{
	return execve(path, argv, environ);
}

EXPORT int execvp(const char *path, char *const argv[])
{
	return execvpe(path, argv, environ);
}

typedef int exec_fn(const char *path, char *const argv[], char *const envp[]);

static int exec_list(exec_fn *exec, const char *path, const char *first,
		     va_list rest, bool has_environment)
{
	size_t count = 1;
	va_list counted;
	char **argv;

	va_copy(counted, rest);
	while (va_arg(counted, char *))
		count++;
	va_end(counted);

	argv = alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv,
		    has_environment ? va_arg(rest, char **) : environ);
}

#define LIST_HOOK(name, exec, has_environment)                                \
	EXPORT int name(const char *path, const char *first, ...)             \
	{                                                                     \
		va_list rest;                                                 \
		int result;                                                   \
                                                                              \
		va_start(rest, first);                                        \
		result = exec_list(exec, path, first, rest, has_environment); \
		va_end(rest);                                                 \
		return result;                                                \
	}

/* clang-format off */
LIST_HOOK(execl, execve, false)
LIST_HOOK(execle, execve, true)
LIST_HOOK(execlp, execvpe, false)

/* system() and popen() take no environment, so the process's own is mended. */
static void repair_own_environment(void)
/* clang-format on */
{
	struct repair repair;

	plan(&repair, environ);
	for (unsigned int i = 0; i < repair.count; i++) {
		const struct need *need = &repair.needs[i];
		char *list;

		if (!need->old) {
			setenv(need->name, need->value, true);
		} else if (asprintf(&list, "%s:%s", strchr(need->old, '=') + 1,
				    need->value) >= 0) {
			setenv(need->name, list, true);
			free(list);
		}
	}
}

EXPORT int system(const char *command)
{
	repair_own_environment();
	return REAL(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode)
{
	repair_own_environment();
	return REAL(popen)(command, mode);
}
