// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Programs that clear their own environment, or a child's. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>

#include "hosting.h"

#define SHELL "/bin/sh"
/* It must get the devices, and keep what it was given. */
#define SCRIPT \
	"[ \"$KEPT\" = yes ] && /usr/bin/ibv_devinfo -d mfhca1 >/dev/null"
#define ARGUMENTS "sh", "-c", SCRIPT, NULL

static char *const script[] = { ARGUMENTS };
static char *const bare[] = { "KEPT=yes", NULL };

enum way {
	EXECV,
	EXECVP,
	EXECVE,
	EXECVPE,
	EXECL,
	EXECLP,
	EXECLE,
	FEXECVE,
	EXECVEAT,
	SPAWN,
	SPAWNP,
	SYSTEM,
	POPEN,
	WAYS,
};

static int status_of(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return status;
}

static int run_script(enum way way)
{
	pid_t child;

	switch (way) {
	case EXECV:
		return execv(SHELL, script);
	case EXECVP:
		return execvp("sh", script);
	case EXECVE:
		return execve(SHELL, script, bare);
	case EXECVPE:
		return execvpe("sh", script, bare);
	case EXECL:
		return execl(SHELL, ARGUMENTS);
	case EXECLP:
		return execlp("sh", ARGUMENTS);
	case EXECLE:
		return execle(SHELL, ARGUMENTS, bare);
	case FEXECVE:
		return fexecve(open(SHELL, O_RDONLY), script, bare);
	case EXECVEAT:
		return execveat(AT_FDCWD, SHELL, script, bare, 0);
	case SPAWN:
		return posix_spawn(&child, SHELL, NULL, NULL, script, bare) ?:
			       status_of(child);
	case SPAWNP:
		return posix_spawnp(&child, "sh", NULL, NULL, script, bare) ?:
			       status_of(child);
	case SYSTEM:
		return system(SCRIPT); /* NOLINT(cert-env33-c) */
	default:
		return pclose(popen(SCRIPT, "r")); /* NOLINT(cert-env33-c) */
	}
}

static void a_child_gets_the_devices_however_it_is_started(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		pid_t child = fork();

		if (!child) {
			clearenv();
			setenv("KEPT", "yes", true);
			closefrom(STDERR_FILENO + 1);
			_exit(!!run_script(way));
		}
		if (status_of(child))
			fail_msg("way %d has failed", way);
	}
}

static void expect_in_child(char *const *environment, char *command)
{
	pid_t child;

	assert_int_equal(posix_spawn(&child, SHELL, NULL, NULL,
				     (char *[]){ "sh", "-c", command, NULL },
				     environment),
			 0);
	expect_clean_exit(child);
}

static void lists_of_the_childs_own_are_added_to(void **state)
{
	expect_in_child(
		(char *[]){ "LD_PRELOAD=libm.so.6", "ASAN_OPTIONS=a=1", NULL },
		"case $LD_PRELOAD,$ASAN_OPTIONS in /*:libm.so.6,a=1:*) test -c /dev/infiniband/uverbs1;; *) false; esac");
}

static void no_environment_at_all_will_do(void **state)
{
	expect_in_child(NULL, "test -c /dev/infiniband/uverbs1");
}

static void an_empty_directory_lets_a_child_out(void **state)
{
	expect_in_child(
		(char *[]){ "MFHCA_FABRIC_DIR=", NULL },
		"[ -z \"$LD_PRELOAD\" ] && [ ! -e /sys/class/infiniband/mfhca1 ]");
}

/* This process has not asked for the devices before. */
static void a_program_may_clear_its_own_environment(void **state)
{
	clearenv();
	pair();
	expect_traffic(a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_child_gets_the_devices_however_it_is_started),
		cmocka_unit_test(lists_of_the_childs_own_are_added_to),
		cmocka_unit_test(no_environment_at_all_will_do),
		cmocka_unit_test(an_empty_directory_lets_a_child_out),
		TEST(a_program_may_clear_its_own_environment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
