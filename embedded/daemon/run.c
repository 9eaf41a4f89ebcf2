// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Runs, and where their processes' lines go. A run is one `mfhca run` with all
 * that it starts, and lasts as long as any of their leases.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture.h"
#include "internal.h"

/* A line's writer may hold locks, so it waits only this long for a reader. */
#define PATIENCE_MS 1000

struct run {
	LIST_ENTRY(run) link;
	struct card_switch *sw;
	__u32 id;
	unsigned int leases;
	unsigned int debug_flags;
	struct host *host; /* or NULL, for the daemon's own */
	int log; /* or -1, for each process's standard error */
	int starter; /* the standard error of `mfhca run --fault`, or -1 */
};

struct listener {
	bool is_open;
	bool is_stuck;
	bool is_path; /* @fd only names a pipe, and does not keep it open */
	int fd;
	pid_t pid; /* to show, if the file is shared; or zero */
};

static pthread_mutex_t runs_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, run) runs;
static __u32 last_id;
static struct listener listeners[BUS_SPACES];

static struct run *find(__u64 id)
{
	struct run *run;

	LIST_FOREACH(run, &runs, link)
		if (run->id == id)
			break;
	return run;
}

static void report_idle_rules(const struct run *run)
{
	struct pollfd room = { .fd = run->log >= 0 ? run->log : run->starter,
			       .events = POLLOUT };
	struct card_rule rules[CARD_RULES];
	const unsigned int count = card_switch_list_rules(run->sw, rules);
	char line[CARD_LINE_SIZE];

	if (room.fd < 0 || !(run->debug_flags & CARD_EXPLAIN))
		return;
	for (unsigned int i = 0; i < count; i++) {
		if (rules[i].run != run->id || rules[i].fired)
			continue;
		if (poll(&room, 1, PATIENCE_MS) <= 0)
			return;
		card_rule_format_idle(&rules[i], line);
		dprintf(room.fd, "mfhca: %s\n", line);
	}
}

/* The caller holds the mutex. */
static void end_rules(struct run *run)
{
	report_idle_rules(run);
	card_switch_clear_rules(run->sw, 0, run->id);
}

void runs_end_rules(void)
{
	struct run *run;

	pthread_mutex_lock(&runs_mutex);
	LIST_FOREACH(run, &runs, link)
		end_rules(run);
	pthread_mutex_unlock(&runs_mutex);
}

void run_watch_rules(u32 id, struct message_fds *given)
{
	struct run *run;

	pthread_mutex_lock(&runs_mutex);
	run = find(id);
	if (run && run->log < 0 && run->starter < 0 && given->count &&
	    run->debug_flags & CARD_EXPLAIN)
		run->starter = given->fds[--given->count];
	pthread_mutex_unlock(&runs_mutex);
}

static void end_lease(void *argument)
{
	struct run *run = argument;
	bool last;

	pthread_mutex_lock(&runs_mutex);
	last = !--run->leases;
	if (last) {
		LIST_REMOVE(run, link);
		end_rules(run);
	}
	pthread_mutex_unlock(&runs_mutex);
	if (!last)
		return;
	capture_end(run->id);
	if (run->starter >= 0)
		close(run->starter);
	if (run->log >= 0)
		close(run->log);
	host_leave(run->host);
	free(run);
}

static struct run *start(struct card_switch *sw, unsigned int debug_flags,
			 struct message_fds *log)
{
	struct run *run = malloc(sizeof(*run));

	if (!run)
		return NULL;
	*run = (struct run){
		.sw = sw,
		.id = ++last_id,
		.debug_flags = debug_flags,
		.log = log->count ? log->fds[--log->count] : -1,
		.starter = -1,
	};
	LIST_INSERT_HEAD(&runs, run, link);
	return run;
}

int run_lease(struct card_switch *sw, struct request *request)
{
	struct message *message = &request->message;
	struct run *run;
	int lock;

	pthread_mutex_lock(&runs_mutex);
	if (message->size)
		run = start(sw, message->value, &request->given);
	else
		run = find(message->value) ?:
			      start(sw, CARD_EXPLAIN, &request->given);
	if (run)
		run->leases++;
	pthread_mutex_unlock(&runs_mutex);
	if (!run)
		return -ENOMEM;

	message->value = run->id;
	lock = liveness_lock_create(end_lease, run);
	if (lock < 0)
		end_lease(run);
	return lock;
}

int run_enter_host(struct request *request)
{
	struct host *host = host_enter(request);
	struct run *run;

	if (!host)
		return -ENOMEM;
	pthread_mutex_lock(&runs_mutex);
	run = find(request->message.value);
	if (run && !run->host) {
		run->host = host;
		host = NULL;
	}
	pthread_mutex_unlock(&runs_mutex);
	host_leave(host);
	return run ? 0 : -ENOENT;
}

static void close_listener(struct listener *listener)
{
	if (listener->is_open)
		close(listener->fd);
	listener->is_open = false;
}

/* With flags of its own, as others may take the room that poll() has seen. */
static int reopen_pipe(int fd)
{
	return reopen(fd, O_WRONLY | O_NONBLOCK);
}

/*
 * A pipe's reader waits for its last writer, so we are one only for the time of
 * a line. But leaks show after the process's end, and are worth the wait.
 */
static struct listener listen_to(int fd, unsigned int debug_flags)
{
	struct listener listener = { .fd = -1 };
	struct stat status;

	if (!fstat(fd, &status) && S_ISFIFO(status.st_mode) &&
	    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		listener.fd = reopen_pipe(fd);
	if (listener.fd < 0) {
		listener.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	} else if (!(debug_flags & CARD_LEAKS)) {
		close(listener.fd);
		listener.fd = reopen(fd, O_PATH);
		listener.is_path = true;
	}
	listener.is_open = listener.fd >= 0;
	return listener;
}

/* Tells a file from all others, or is zero. */
static __u64 identify(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 :
				    (__u64)status.st_dev << 32 ^ status.st_ino;
}

void run_listen(struct request *request)
{
	struct process *process = request->process;
	struct listener *listener = &listeners[process->space];
	int fd = request->given.count ? request->given.fds[0] : -1;
	const struct run *run;
	bool shared;

	pthread_mutex_lock(&runs_mutex);
	run = find(request->message.value);
	shared = run && run->log >= 0;
	close_listener(listener);
	process->debug_flags = run ? run->debug_flags : CARD_EXPLAIN;
	*listener = listen_to(shared ? run->log : fd, process->debug_flags);
	if (shared)
		listener->pid = fabric_header(process->fabric)
					->processes[process->space]
					.identity.pid;
	card_switch_set_client(fabric_switch(process->fabric), process->space,
			       process->debug_flags, run ? run->id : 0);
	/* A log is read by pid, so there each process has all its lines. */
	card_switch_set_terminal(fabric_switch(process->fabric), process->space,
				 shared ? 0 : identify(fd));
	audience_add(process);
	pthread_mutex_unlock(&runs_mutex);
}

void run_stop_listening(struct process *process)
{
	audience_remove(process);
	card_switch_set_client(fabric_switch(process->fabric), process->space,
			       0, 0);
	pthread_mutex_lock(&runs_mutex);
	close_listener(&listeners[process->space]);
	pthread_mutex_unlock(&runs_mutex);
}

void run_write_line(struct card_host *host, __u32 client, const char *line)
{
	struct listener *shared = &listeners[client % BUS_SPACES], listener;
	struct pollfd room = { .fd = -1, .events = POLLOUT };
	bool has_room;

	pthread_mutex_lock(&runs_mutex);
	listener = *shared;
	if (listener.is_open)
		room.fd = listener.is_path ?
				  reopen_pipe(listener.fd) :
				  fcntl(listener.fd, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&runs_mutex);
	if (room.fd < 0)
		return;

	has_room = poll(&room, 1, listener.is_stuck ? 0 : PATIENCE_MS) > 0;
	if (has_room && listener.pid)
		dprintf(room.fd, "mfhca: pid %d: %s\n", listener.pid, line);
	else if (has_room)
		dprintf(room.fd, "mfhca: %s\n", line);
	close(room.fd);

	pthread_mutex_lock(&runs_mutex);
	shared->is_stuck = !has_room;
	pthread_mutex_unlock(&runs_mutex);
}
