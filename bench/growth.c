// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* How costs grow with SIZE: QPs, regions, bytes, threads or processes. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "endpoint.h"

#define MESSAGE 8

/* Lets the caller look at the fabric; that time is not counted. */
static double rest(void)
{
	double start = now();

	puts("resting");
	fflush(stdout);
	getchar();
	return now() - start;
}

static struct endpoint open_small_endpoint(struct ibv_pd *pd)
{
	return open_endpoint(pd, map_buffer(MESSAGE, false), MESSAGE);
}

static struct ibv_qp **add_idle_qps(const struct endpoint *end, size_t count)
{
	struct ibv_qp **qps = calloc(count + 1, sizeof(struct ibv_qp *));

	require(qps);
	for (size_t i = 0; i < count; i++) {
		qps[i] = create_qp(qp_attributes(end->pd, end->cq, 1));
		connect_qp(qps[i], qps[i]->qp_num);
	}
	return qps;
}

/* Prints microseconds for each QP. */
static void cycle_qps(size_t size, unsigned long count)
{
	struct endpoint end = open_small_endpoint(open_domain());
	struct ibv_qp **qps;
	double start;

	rest();
	start = now();
	qps = add_idle_qps(&end, size);
	start += rest();
	for (size_t i = 0; i < size; i++)
		require(!ibv_destroy_qp(qps[i]));
	start += rest();
	printf("%.3f\n", (now() - start) * 1e6 / size);
	free(qps);
}

static void send_to_self(const struct endpoint *end, unsigned long count)
{
	while (count--) {
		post_receive(end, MESSAGE);
		post_send(end, MESSAGE);
		await_completions(end->cq, 2);
	}
}

/* Prints microseconds for each message. */
static void send_among_idle(size_t size, unsigned long count)
{
	struct endpoint end = open_small_endpoint(open_domain());
	double start;

	connect_qp(end.qp, end.qp->qp_num);
	free(add_idle_qps(&end, size));
	start = now();
	send_to_self(&end, count);
	printf("%.4f\n", (now() - start) * 1e6 / count);
}

/*
 * Prints microseconds from a post to its completion event, while other QPs wait
 * for a receive. Each of those tries again every 655 ms, the longest RNR timer.
 */
static void await_events_among_waiting(size_t size, unsigned long count)
{
	struct endpoint waiter = open_small_endpoint(open_domain()),
			end = waiter;
	struct ibv_context *context = end.pd->context;
	struct ibv_comp_channel *channel = ibv_create_comp_channel(context);
	struct ibv_qp **qps = add_idle_qps(&waiter, size);
	struct ibv_qp_attr longest = { .min_rnr_timer = 0 };
	double start;

	require(channel);
	end.cq = ibv_create_cq(context, 2, NULL, channel, 0);
	require(end.cq);
	end.qp = create_qp(qp_attributes(end.pd, end.cq, 1));
	connect_qp(end.qp, end.qp->qp_num);
	for (size_t i = 0; i < size; i++) {
		waiter.qp = qps[i];
		require(!ibv_modify_qp(qps[i], &longest, IBV_QP_MIN_RNR_TIMER));
		post_send(&waiter, MESSAGE);
	}

	start = now();
	for (unsigned long i = 0; i < count; i++) {
		struct ibv_cq *cq;
		void *unused;

		require(!ibv_req_notify_cq(end.cq, 0));
		post_receive(&end, MESSAGE);
		post_send(&end, MESSAGE);
		require(!ibv_get_cq_event(channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
		await_completions(cq, 2);
	}
	printf("%.3f\n", (now() - start) * 1e6 / count);
	free(qps);
}

/* Prints milliseconds for each GiB, and the pages that became resident. */
static void register_memory(size_t size, unsigned long count)
{
	size_t pages = size / getpagesize(), touched = 0;
	unsigned char *resident = malloc(pages);
	struct ibv_pd *pd = open_domain();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	double start = now(), taken;

	require(resident && memory != MAP_FAILED);
	for (unsigned long i = 0; i < count; i++) {
		struct ibv_mr *mr = ibv_reg_mr(pd, memory, size, ACCESS);

		require(mr && !ibv_dereg_mr(mr));
	}
	taken = (now() - start) / count;
	require(!mincore(memory, size, resident));
	for (size_t i = 0; i < pages; i++)
		touched += resident[i] & 1;
	printf("%.4f %zu\n", taken * 1e3 * (1 << 30) / size, touched);
	free(resident);
}

#define REGION_USERS 8

/*
 * Prints microseconds to register and deregister a region that several QPs use,
 * among QPs of its PD that have all been busy once.
 */
static void register_among_qps(size_t size, unsigned long count)
{
	struct endpoint end = open_small_endpoint(open_domain());
	struct ibv_qp **qps = add_idle_qps(&end, size);
	void *buffer = end.mr->addr;
	double taken = 0;

	require(size >= REGION_USERS);
	for (size_t i = 0; i < size; i++) {
		end.qp = qps[i];
		send_to_self(&end, 1);
	}
	for (unsigned long i = 0; i < count; i++) {
		taken -= now();
		end.mr = ibv_reg_mr(end.pd, buffer, MESSAGE, ACCESS);
		taken += now();
		require(end.mr);
		for (size_t user = 0; user < REGION_USERS; user++) {
			end.qp = qps[user * size / REGION_USERS];
			send_to_self(&end, 1);
		}
		taken -= now();
		require(!ibv_dereg_mr(end.mr));
		taken += now();
	}
	printf("%.3f\n", taken * 1e6 / count);
	free(qps);
}

/* Prints the same for a region that has had a window, among other regions. */
static void register_among_regions(size_t size, unsigned long count)
{
	struct endpoint end = open_small_endpoint(open_domain());
	struct ibv_mw *window = ibv_alloc_mw(end.pd, IBV_MW_TYPE_1);
	void *buffer = end.mr->addr;
	double start;

	require(window);
	connect_qp(end.qp, end.qp->qp_num);
	for (size_t i = 0; i < size; i++)
		require(ibv_reg_mr(end.pd, buffer, MESSAGE, ACCESS));
	start = now();
	for (unsigned long i = 0; i < count; i++) {
		struct ibv_mr *mr = ibv_reg_mr(end.pd, buffer, MESSAGE,
					       ACCESS | IBV_ACCESS_MW_BIND);
		struct ibv_mw_bind bind = {
			.send_flags = IBV_SEND_SIGNALED,
			.bind_info = { mr, (uintptr_t)buffer, MESSAGE,
				       IBV_ACCESS_REMOTE_READ },
		};

		require(mr && !ibv_bind_mw(end.qp, window, &bind));
		await_completions(end.cq, 1);
		bind.bind_info.length = 0;
		require(!ibv_bind_mw(end.qp, window, &bind));
		await_completions(end.cq, 1);
		require(!ibv_dereg_mr(mr));
	}
	printf("%.3f\n", (now() - start) * 1e6 / count);
}

struct worker {
	pthread_t thread;
	struct endpoint end;
	unsigned int index;
	unsigned long count;
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	pin(worker->index);
	send_to_self(&worker->end, worker->count);
	return NULL;
}

/* Prints messages per second, of all threads together. */
static void send_in_threads(size_t size, unsigned long count)
{
	struct worker *workers = calloc(size, sizeof(*workers));
	struct ibv_pd *pd = open_domain();
	double start;

	require(workers);
	for (size_t i = 0; i < size; i++) {
		workers[i] = (struct worker){ .end = open_small_endpoint(pd),
					      .index = i,
					      .count = count };
		connect_qp(workers[i].end.qp, workers[i].end.qp->qp_num);
	}
	start = now();
	for (size_t i = 0; i < size; i++)
		require(!pthread_create(&workers[i].thread, NULL, work,
					&workers[i]));
	for (size_t i = 0; i < size; i++)
		pthread_join(workers[i].thread, NULL);
	printf("%.1f\n", size * count / (now() - start));
	free(workers);
}

/* A post that spun out a time slice would use milliseconds of processor. */
static void count_long_posts(const struct peer *hub, unsigned long count)
{
	struct endpoint end = open_small_endpoint(open_domain());
	unsigned long value = end.qp->qp_num, long_posts = 0;

	exchange(hub, &value, sizeof(value));
	connect_qp(end.qp, value);
	exchange(hub, &value, sizeof(value));
	while (count--) {
		double start = seconds(CLOCK_THREAD_CPUTIME_ID);

		post_send(&end, MESSAGE);
		long_posts += seconds(CLOCK_THREAD_CPUTIME_ID) - start > 1e-3;
		await_completions(end.cq, 1);
	}
	exchange(hub, &long_posts, sizeof(long_posts));
	exit(0);
}

#define CROWD_DEPTH 8192

/*
 * Processes that never sleep all send into one SRQ and one CQ. Prints how many
 * posts in a million used more than a millisecond of processor time.
 */
static void send_from_crowd(size_t size, unsigned long count)
{
	struct ibv_srq_init_attr srq = { .attr = { CROWD_DEPTH, 1, 0 } };
	struct peer *senders = calloc(size, sizeof(*senders));
	unsigned long value = 0, long_posts = 0;
	struct ibv_qp_init_attr_ex attr;
	struct endpoint hub;

	require(senders);
	for (size_t i = 0; i < size; i++) {
		senders[i] = split();
		pin(senders[i].is_child ? i + 1 : 0);
		if (senders[i].is_child)
			count_long_posts(&senders[i], count);
	}
	hub = open_small_endpoint(open_domain());
	require(!ibv_resize_cq(hub.cq, CROWD_DEPTH));
	attr = qp_attributes(hub.pd, hub.cq, 1);
	attr.srq = ibv_create_srq(hub.pd, &srq);
	require(attr.srq);
	for (size_t i = 0; i < size; i++) {
		hub.qp = create_qp(attr);
		value = hub.qp->qp_num;
		exchange(&senders[i], &value, sizeof(value));
		connect_qp(hub.qp, value);
	}
	for (int i = 0; i < CROWD_DEPTH; i++)
		post_receive(&hub, MESSAGE);
	for (size_t i = 0; i < size; i++)
		exchange(&senders[i], &value, sizeof(value));
	for (unsigned long i = 0; i < size * count; i++) {
		await_completions(hub.cq, 1);
		post_receive(&hub, MESSAGE);
	}
	for (size_t i = 0; i < size; i++) {
		exchange(&senders[i], &value, sizeof(value));
		long_posts += value;
	}
	printf("%.2f\n", long_posts * 1e6 / size / count);
	free(senders);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "qps", cycle_qps },
		{ "idle", send_among_idle },
		{ "waiting", await_events_among_waiting },
		{ "register", register_memory },
		{ "among-qps", register_among_qps },
		{ "among-regions", register_among_regions },
		{ "threads", send_in_threads },
		{ "crowd", send_from_crowd },
		{},
	};

	return run_mode(modes, argc, argv);
}
