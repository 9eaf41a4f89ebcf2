// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "observe.h"

#define REST_MS 100

int connect_to_daemon(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket",
		 getenv("MFHCA_FABRIC_DIR"));
	assert_int_equal(connect(fd, (void *)&address, sizeof(address)), 0);
	return fd;
}

pid_t daemon_pid(void)
{
	int fd = connect_to_daemon();
	struct ucred peer;
	socklen_t size = sizeof(peer);

	assert_int_equal(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size),
			 0);
	close(fd);
	return peer.pid;
}

json_t *show(void)
{
	json_t *dump;
	int ends[2], status;
	FILE *output;
	pid_t child;

	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	child = fork();
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		_exit(execl(MFHCA_COMMAND, "mfhca", "show", "--json", NULL));
	}
	close(ends[1]);
	assert_true(is_readable(ends[0], PATIENCE_MS));
	output = fdopen(ends[0], "r");
	dump = json_loadf(output, 0, NULL);
	fclose(output);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_non_null(dump);
	return dump;
}

int count_in_proc(pid_t pid, const char *directory)
{
	char pattern[64];
	glob_t entries;
	int count;

	snprintf(pattern, sizeof(pattern), "/proc/%d/%s/*", pid, directory);
	assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &entries), 0);
	count = entries.gl_pathc;
	globfree(&entries);
	return count;
}

static struct holdings read_holdings(void)
{
	static const char *const kinds[] = { "qps", "cqs", "srqs", "mrs" };
	const pid_t daemon = daemon_pid();
	json_t *dump = show(), *row, *table;
	struct holdings now = {};
	size_t i, j;

	json_array_foreach(json_object_get(dump, "owners"), i, row) {
		now.owners++;
		for (j = 0; j < ARRAY_SIZE(kinds); j++)
			now.objects +=
				json_array_size(json_object_get(row, kinds[j]));
	}
	json_array_foreach(json_object_get(dump, "cards"), i, row)
		json_array_foreach(json_object_get(row, "icm"), j, table)
			now.icm_bytes += json_integer_value(
				json_object_get(table, "mapped_bytes"));
	json_decref(dump);

	/* The connections just made take a moment to go. */
	usleep(REST_MS * 1000);
	now.descriptors = count_in_proc(daemon, "fd");
	now.threads = count_in_proc(daemon, "task");
	return now;
}

static bool are_equal(const struct holdings *one, const struct holdings *other)
{
	return !memcmp(one, other, sizeof(*one));
}

struct holdings settled_holdings(void)
{
	struct holdings last, now = read_holdings();

	do {
		last = now;
		now = read_holdings();
	} while (!are_equal(&now, &last));
	return now;
}

void expect_holdings(struct holdings before)
{
	const double deadline = now_ms() + PATIENCE_MS;
	struct holdings now;

	do
		now = read_holdings();
	while (!are_equal(&now, &before) && now_ms() < deadline);
	assert_int_equal(now.owners, before.owners);
	assert_int_equal(now.objects, before.objects);
	assert_int_equal(now.icm_bytes, before.icm_bytes);
	assert_int_equal(now.descriptors, before.descriptors);
	assert_int_equal(now.threads, before.threads);
}
