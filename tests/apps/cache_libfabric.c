// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* libfabric for cache_loop.c: its verbs provider, and a region for each use. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "cache.h"

#define PORT "7471"

static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_eq *events;
static struct fid_cq *completions;
static struct fid_ep *endpoint;
static int peer_socket;
static bool has_userfaultfd;

/* libfabric asks for the kind of userfaultfd that only root may have. */
long syscall(long number, ...)
{
	static typeof(&syscall) next;
	long words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_userfaultfd) {
		words[0] |= UFFD_USER_MODE_ONLY;
		has_userfaultfd = true;
	}
	if (!next)
		next = dlsym(RTLD_NEXT, __func__);
	return next(number, words[0], words[1], words[2], words[3], words[4],
		    words[5]);
}

static struct fi_info *find_provider(const char *address, uint64_t flags)
{
	struct fi_info *hints = fi_allocinfo(), *info;

	hints->fabric_attr->prov_name = strdup("verbs");
	hints->ep_attr->type = FI_EP_MSG;
	hints->caps = FI_MSG;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR |
				      FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	NEED(!fi_getinfo(FI_VERSION(1, 17), address, PORT, flags, hints,
			 &info));
	fi_freeinfo(hints);
	return info;
}

static struct fi_info *await_event(uint32_t wanted)
{
	struct fi_eq_cm_entry entry;
	uint32_t event;
	ssize_t size;

	/* Its epoll_wait() fails if the process is paused meanwhile. */
	do
		size = fi_eq_sread(events, &event, &entry, sizeof(entry), -1,
				   0);
	while (size == -FI_EINTR);
	NEED(size > 0 && event == wanted);
	return entry.info;
}

static void open_endpoint(struct fi_info *info)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_CONTEXT };

	NEED(!fi_domain(fabric, info, &domain, NULL));
	NEED(!fi_cq_open(domain, &queue, &completions, NULL));
	NEED(!fi_endpoint(domain, info, &endpoint, NULL));
	NEED(!fi_ep_bind(endpoint, &events->fid, 0));
	NEED(!fi_ep_bind(endpoint, &completions->fid, FI_SEND | FI_RECV));
	NEED(!fi_enable(endpoint));
}

static void tell_peer(void)
{
	NEED(write(peer_socket, "", 1) == 1);
}

static void await_peer(void)
{
	NEED(read(peer_socket, &(char){ 0 }, 1) == 1);
}

void connect_to_peer(int peer, bool is_first, const char *address)
{
	struct fi_info *info = find_provider(address, is_first ? FI_SOURCE : 0);
	struct fi_eq_attr queue = { .wait_obj = FI_WAIT_UNSPEC };
	const char *monitor = getenv("FI_MR_CACHE_MONITOR");
	struct fid_pep *listener;

	peer_socket = peer;
	NEED(!fi_fabric(info->fabric_attr, &fabric, NULL));
	NEED(!fi_eq_open(fabric, &queue, &events, NULL));
	if (is_first) {
		NEED(!fi_passive_ep(fabric, info, &listener, NULL));
		NEED(!fi_pep_bind(listener, &events->fid, 0));
		NEED(!fi_listen(listener));
		tell_peer();
		open_endpoint(await_event(FI_CONNREQ));
		NEED(!fi_accept(endpoint, NULL, 0));
	} else {
		await_peer();
		open_endpoint(info);
		NEED(!fi_connect(endpoint, info->dest_addr, NULL, 0));
	}
	await_event(FI_CONNECTED);
	NEED(monitor && has_userfaultfd == !strcmp(monitor, "userfaultfd"));
}

void poll_library(void)
{
	fi_cq_read(completions, NULL, 0);
}

static struct fid_mr *open_region(void *buffer, size_t size)
{
	struct fid_mr *mr;

	NEED(!fi_mr_reg(domain, buffer, size, FI_SEND | FI_RECV, 0, 0, 0, &mr,
			NULL));
	return mr;
}

/*
 * A store to a discarded page can sleep for ever if it comes just as the
 * monitor stops watching, for libfabric 1.17 answers no fault. A registration
 * waits for the monitor's lock.
 */
void await_monitor(void)
{
	static char unrelated[64];

	NEED(!fi_close(&open_region(unrelated, sizeof(unrelated))->fid));
}

static void finish(struct fid_mr *mr)
{
	struct fi_cq_entry entry;
	ssize_t count;

	while ((count = fi_cq_read(completions, &entry, 1)) == -FI_EAGAIN)
		sched_yield();
	NEED(count == 1 && !fi_close(&mr->fid));
}

void send_buffer(void *buffer, size_t size)
{
	struct fid_mr *mr = open_region(buffer, size);

	await_peer();
	NEED(!fi_send(endpoint, buffer, size, fi_mr_desc(mr), 0, NULL));
	finish(mr);
}

void receive_buffer(void *buffer, size_t size)
{
	struct fid_mr *mr = open_region(buffer, size);

	NEED(!fi_recv(endpoint, buffer, size, fi_mr_desc(mr), 0, NULL));
	tell_peer();
	finish(mr);
}
