// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Runs the host's jobs in a guest, as its process 1. All jobs share one virtio
 * port, on which each write arrives whole. channel.py is the other end.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_SCRIPT    131072 /* Linux's limit for one argument */
#define MAX_CHUNK     16384 /* well within one write to the port */
#define SIGNAL_STATUS 128

enum kind {
	/* From the host. Only the latest START_WITH_INPUT gets the INPUT. */
	START,
	START_WITH_INPUT,
	INPUT,
	/* To the host. */
	ALIVE,
	STARTED,
	OUTPUT,
	ERRORS,
	ENDED,
};

struct header {
	uint32_t job, kind, length;
};

static int port;

static void send_frame(uint32_t job, enum kind kind, const void *data,
		       uint32_t length)
{
	struct {
		struct header header;
		char data[MAX_CHUNK];
	} frame = { { job, kind, length } };

	memcpy(frame.data, data, length);
	/* Nothing is written if another job has just filled the queue. */
	while (!write(port, &frame, sizeof(frame.header) + length))
		;
}

static void receive(void *data, size_t length)
{
	while (length) {
		ssize_t count = read(port, data, length);

		if (count <= 0)
			err(1, "cannot read from the host");
		data += count;
		length -= count;
	}
}

/* Passes on what is in the pipe now. */
static void relay(uint32_t job, enum kind kind, int pipe)
{
	char chunk[MAX_CHUNK];
	int left = 0;

	ioctl(pipe, FIONREAD, &left);
	for (int count; left > 0; left -= count) {
		count = read(pipe, chunk, sizeof(chunk));
		if (count <= 0)
			break;
		send_frame(job, kind, chunk, count);
	}
}

static pid_t start_shell(const char *script, int input, int output, int errors)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	if (pid)
		return pid;
	setsid();
	signal(SIGPIPE, SIG_DFL);
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	execl("/bin/bash", "bash", "-c", script, NULL);
	err(1, "cannot run bash");
}

/* A job ends with its shell, even if a child keeps the pipes open. */
static void supervise(uint32_t job, const char *script, int input)
{
	int output[2], errors[2], status;
	struct pollfd events[3];
	pid_t pid;

	signal(SIGCHLD, SIG_DFL);
	if (pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC))
		err(1, "cannot make a pipe");
	pid = start_shell(script, input, output[1], errors[1]);
	close(input);
	send_frame(job, STARTED, &pid, sizeof(pid));

	events[0] = (struct pollfd){ syscall(SYS_pidfd_open, pid, 0), POLLIN };
	events[1] = (struct pollfd){ output[0], POLLIN };
	events[2] = (struct pollfd){ errors[0], POLLIN };
	do {
		poll(events, 3, -1);
		relay(job, OUTPUT, output[0]);
		relay(job, ERRORS, errors[0]);
	} while (!events[0].revents);

	waitpid(pid, &status, 0);
	status = WIFEXITED(status) ? WEXITSTATUS(status) :
				     SIGNAL_STATUS + WTERMSIG(status);
	send_frame(job, ENDED, &status, sizeof(status));
}

/* Returns the pipe to the job's standard input. */
static int start(uint32_t job, const char *script, int other_input)
{
	int input[2];
	pid_t pid;

	if (pipe2(input, O_CLOEXEC) || (pid = fork()) < 0)
		err(1, "cannot start a job");
	if (!pid) {
		close(input[1]);
		close(other_input);
		supervise(job, script, input[0]);
		exit(0);
	}
	close(input[0]);
	return input[1];
}

/* The first has the number zero, by which the host knows of a new kernel. */
static void beat(void)
{
	for (uint32_t count = 0;; count++) {
		send_frame(count, ALIVE, "", 0);
		sleep(1);
	}
}

int main(int argc, char **argv)
{
	static char data[MAX_SCRIPT];
	struct header header;
	int input = -1;

	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(1, "cannot open %s", argv[1]);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	if (!fork())
		beat();

	for (;;) {
		receive(&header, sizeof(header));
		if (header.length >= sizeof(data))
			errx(1, "the command is too long");
		receive(data, header.length);
		data[header.length] = '\0';

		if (header.kind == START) {
			close(start(header.job, data, input));
		} else if (header.kind == START_WITH_INPUT) {
			close(input);
			input = start(header.job, data, -1);
		} else if (write(input, data, header.length) <= 0) {
			close(input);
			input = -1;
		}
	}
}
