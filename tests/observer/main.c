// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* observer DEVICE TOPIC... */
#include <poll.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "observer.h"

struct ibv_context *context;
struct ibv_device_attr device;
struct ibv_port_attr port;
struct ibv_pd *pd;
struct ibv_cq *cq;

static const struct topic {
	const char *name;
	void (*observe)(void);
} topics[] = {
	{ "device", observe_device },
	{ "memory", observe_memory },
	{ "cq", observe_cqs },
	{ "srq", observe_srqs },
	{ "qp", observe_qps },
	{ "xrc", observe_xrc },
	{ "transitions", observe_transitions },
	{ "work", observe_work },
	{ "addresses", observe_addresses },
	{ "cm", observe_cm },
	{ "removal", observe_removal },
	{ "sysfs", observe_sysfs },
	{ "counters", observe_counters },
	{ "netlink", observe_netlink },
	{ "ioctl", observe_ioctl },
};

static char subject[128];

short await_fd(int fd, int timeout_ms)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	poll(&ready, 1, timeout_ms);
	return ready.revents;
}

void about(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(subject, sizeof(subject), format, arguments);
	va_end(arguments);
}

void answer(const char *question, const char *format, ...)
{
	va_list arguments;

	printf("%s, %s: ", subject, question);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

const char *error_name(int error)
{
	return error ? strerrorname_np(error) ?: "unknown" : "ok";
}

void answer_status(const char *question, int status)
{
	if (!status || status == errno)
		answer(question, "%s", error_name(status));
	else if (status > 0)
		answer(question, "%s, errno %s", error_name(status),
		       errno ? error_name(errno) : "unset");
	else
		answer(question, "%d, errno %s", status,
		       errno ? error_name(errno) : "unset");
}

void answer_object(const char *question, const void *object)
{
	if (object)
		answer(question, "ok");
	else
		answer(question, "NULL, errno %s",
		       errno ? error_name(errno) : "unset");
}

void give_up(const char *what)
{
	fprintf(stderr, "observer: %s: no %s: %m\n", subject, what);
	exit(EXIT_FAILURE);
}

static void open_device(const char *name)
{
	struct ibv_device **list = NEED(ibv_get_device_list(NULL));

	for (struct ibv_device **each = list; *each; each++)
		if (!strcmp(ibv_get_device_name(*each), name))
			context = ibv_open_device(*each);
	ibv_free_device_list(list);
	pd = NEED(ibv_alloc_pd(NEED(context)));
	cq = NEED(ibv_create_cq(context, 255, NULL, NULL, 0));
	NEED(!ibv_query_device(context, &device));
	NEED(!ibv_query_port(context, 1, &port));
}

/* The objects that a topic leaves go with its process. */
static bool observe(const char *name, const char *wanted)
{
	int status = -1;

	EACH(topic, topics) {
		if (strcmp(topic->name, wanted))
			continue;
		if (!fork()) {
			open_device(name);
			topic->observe();
			_exit(EXIT_SUCCESS);
		}
		wait(&status);
	}
	if (status)
		fprintf(stderr, "observer: %s ended with status %#x\n", wanted,
			status);
	return !status;
}

int main(int argc, char **argv)
{
	bool complete = argc > 2;

	setlinebuf(stdout);
	for (int i = 2; i < argc; i++)
		complete &= observe(argv[1], argv[i]);
	return !complete;
}
