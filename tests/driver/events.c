// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Events, from the card to their handlers, and destroying under them. */
#include "../support/driver/harness.h"

static atomic_uint completions, counts[IB_EVENT_QP_LAST_WQE_REACHED + 1];
static struct ib_event latest[ARRAY_SIZE(counts)];
static atomic_bool stop, destroyed;

static void on_completion(struct ib_cq *cq, void *context)
{
	completions += context == cq;
}

static void on_event(struct ib_event *event, void *context)
{
	latest[event->event] = *event;
	counts[event->event]++;
}

static void on_device_event(struct ib_event_handler *handler,
			    struct ib_event *event)
{
	on_event(event, NULL);
}

static int set_up(void **state)
{
	completions = 0;
	memset(counts, 0, sizeof(counts));
	stop = destroyed = false;
	return set_up_device(state);
}

static struct ib_cq *watched_cq(unsigned int cqe)
{
	struct ib_cq *cq = made(create_cq(NULL, cqe, NULL));

	cq->cq_context = cq;
	cq->comp_handler = on_completion;
	cq->event_handler = on_event;
	return cq;
}

static struct ib_qp *watched_qp(struct ib_cq *cq, struct ib_srq *srq)
{
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	struct ib_qp *qp;

	init.srq = srq;
	qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	qp->event_handler = on_event;
	return qp;
}

static struct ib_srq *watched_srq(void)
{
	struct ib_srq_init_attr init = { .attr = { 7, 1, 0 } };
	struct ib_srq *srq = made(create_srq(NULL, &dev->pd.ib, &init, NULL));

	srq->event_handler = on_event;
	return srq;
}

static u32 number_of(struct ib_cq *cq)
{
	return to_mfhca_cq(cq)->queue.object.number;
}

static void inject(enum mfhca_event_type type, u32 number)
{
	struct mfhca_eqe eqe = {};

	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, type);
	MFHCA_SET(&eqe, MFHCA_EQE_NUMBER, number);
	mfhca_dispatch_event(dev, &eqe);
}

static void an_armed_cq_calls_its_handler(void **state)
{
	struct ib_cq *cq = watched_cq(7);
	struct ib_qp *qp = watched_qp(cq, NULL);

	chip->arm(to_mfhca_cq(cq));
	flush_receives(qp, 3);
	assert_soon(completions == 1);
	destroy_qp(qp);
	destroy_cq(cq);
}

static void every_vector_delivers(void **state)
{
	for (int vector = 0; vector < dev->ib.num_comp_vectors; vector++) {
		struct ib_cq_init_attr attr = { .cqe = 1,
						.comp_vector = vector };
		struct mfhca_eq *eq =
			&dev->eqs[dev->chip->completion_eq + vector];
		struct mfhca_cq cq = {
			.ib = { .device = &dev->ib,
				.comp_handler = on_completion,
				.cq_context = &cq },
		};
		struct ib_qp *qp;

		assert_int_equal(mfhca_cq_create(dev, &cq, &attr, NULL), 0);
		qp = watched_qp(&cq.ib, NULL);
		chip->arm(&cq);
		flush_receives(qp, 1);
		assert_soon(completions == vector + 1U);
		assert_int_equal(READ_ONCE(eq->consumer), 1);
		destroy_qp(qp);
		mfhca_cq_destroy(dev, &cq);
	}
}

static void an_overrun_is_a_cq_error(void **state)
{
	struct ib_cq *cq = watched_cq(3);
	struct ib_qp *qp = watched_qp(cq, NULL);

	flush_receives(qp, 4);
	assert_soon(counts[IB_EVENT_CQ_ERR] == 1);
	assert_ptr_equal(latest[IB_EVENT_CQ_ERR].element.cq, cq);
	destroy_qp(qp);
	destroy_cq(cq);
}

static void draining_is_announced_only_on_request(void **state)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_SQD };
	struct ib_cq *cq = watched_cq(1);
	struct ib_qp *qp = watched_qp(cq, NULL);

	bring_to(qp, IB_QPS_RTS);
	for (int notify = 0; notify < 2; notify++) {
		attr.en_sqd_async_notify = notify;
		assert_int_equal(
			dev->ib.ops.modify_qp(
				qp, &attr,
				IB_QP_STATE | IB_QP_EN_SQD_ASYNC_NOTIFY, NULL),
			0);
		assert_int_equal(!!(spy.last.modifier & MFHCA_INMOD_SQD_EVENT),
				 notify);
		assert_int_equal(set_state(qp, IB_QPS_RTS), 0);
	}
	assert_soon(counts[IB_EVENT_SQ_DRAINED] == 1);
	assert_ptr_equal(latest[IB_EVENT_SQ_DRAINED].element.qp, qp);
	destroy_qp(qp);
	destroy_cq(cq);
}

static const struct mfhca_chip *real_chip;

static void update_but_never_arm(struct mfhca_eq *eq, bool arm)
{
	real_chip->update_eq(eq, false);
}

static void more_events_than_the_queue_holds_all_arrive(void **state)
{
	static struct ib_qp *qps[700];
	static struct mfhca_chip muted;
	struct ib_srq *srq = watched_srq();
	struct ib_cq *cq = watched_cq(1);

	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = watched_qp(cq, srq);
		bring_to(qps[i], IB_QPS_RTR);
	}
	/* Without interrupts the queue fills up, and commands must poll. */
	mfhca_cmd_use_polling(dev);
	real_chip = dev->chip;
	muted = *real_chip;
	muted.update_eq = update_but_never_arm;
	WRITE_ONCE(dev->chip, &muted);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		assert_int_equal(set_state(qps[i], IB_QPS_ERR), 0);
	assert_true(counts[IB_EVENT_QP_LAST_WQE_REACHED] <
		    ARRAY_SIZE(qps) - dev->eqs[dev->chip->async_eq].entries);
	WRITE_ONCE(dev->chip, real_chip);
	for (u32 i = 0; i < dev->eq_count; i++)
		real_chip->update_eq(&dev->eqs[i], true);
	mfhca_cmd_use_events(dev);
	assert_soon(counts[IB_EVENT_QP_LAST_WQE_REACHED] == ARRAY_SIZE(qps));

	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		destroy_qp(qps[i]);
	destroy_cq(cq);
	destroy_srq(srq);
}

static void each_event_reaches_its_object_under_its_name(void **state)
{
	static const u8 qp_events[][2] = {
		{ MFHCA_EVENT_COMM_ESTABLISHED, IB_EVENT_COMM_EST },
		{ MFHCA_EVENT_QP_FATAL, IB_EVENT_QP_FATAL },
		{ MFHCA_EVENT_QP_INVALID_REQUEST, IB_EVENT_QP_REQ_ERR },
		{ MFHCA_EVENT_QP_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR },
		{ MFHCA_EVENT_PATH_MIGRATED, IB_EVENT_PATH_MIG },
		{ MFHCA_EVENT_MIGRATION_FAILED, IB_EVENT_PATH_MIG_ERR },
	}, srq_events[][2] = {
		{ MFHCA_EVENT_SRQ_LIMIT, IB_EVENT_SRQ_LIMIT_REACHED },
		{ MFHCA_EVENT_SRQ_FATAL, IB_EVENT_SRQ_ERR },
	};
	struct ib_srq *srq = watched_srq();
	struct ib_cq *cq = watched_cq(1);
	struct ib_qp *qp = watched_qp(cq, srq);

	for (size_t i = 0; i < ARRAY_SIZE(qp_events); i++) {
		inject(qp_events[i][0], qp->qp_num);
		assert_int_equal(counts[qp_events[i][1]], 1);
		assert_ptr_equal(latest[qp_events[i][1]].element.qp, qp);
	}
	for (size_t i = 0; i < ARRAY_SIZE(srq_events); i++) {
		inject(srq_events[i][0],
		       to_mfhca_srq(srq)->queue.object.number);
		assert_int_equal(counts[srq_events[i][1]], 1);
		assert_ptr_equal(latest[srq_events[i][1]].element.srq, srq);
	}
	destroy_qp(qp);
	destroy_cq(cq);
	destroy_srq(srq);
}

static void ports_and_failure_are_reported_for_the_device(void **state)
{
	struct ib_event_handler handler;

	INIT_IB_EVENT_HANDLER(&handler, &dev->ib, on_device_event);
	ib_register_event_handler(&handler);
	mfhca_port_close(dev, 2);
	assert_int_equal(mfhca_port_open(dev, 2), 0);
	assert_soon(counts[IB_EVENT_PORT_ACTIVE] &&
		    latest[IB_EVENT_PORT_ACTIVE].element.port_num == 2);

	inject(MFHCA_EVENT_DEVICE_FATAL, 0);
	inject(MFHCA_EVENT_DEVICE_FATAL, 0);
	assert_int_equal(counts[IB_EVENT_DEVICE_FATAL], 1);
	assert_device_failed(state);
	ib_unregister_event_handler(&handler);
}

static void a_late_event_misses_the_slot_s_next_owner(void **state)
{
	struct ib_cq *cq = watched_cq(1);
	u32 stale = number_of(cq);

	destroy_cq(cq);
	cq = watched_cq(1);
	/* Numbers without generation bits go round robin. */
	assert_int_equal(number_of(cq) % profile.cqs,
			 stale % profile.cqs + !dev->chip->cqn_mask);
	inject(MFHCA_EVENT_COMPLETION, stale);
	assert_int_equal(completions, 0);
	inject(MFHCA_EVENT_COMPLETION, number_of(cq));
	assert_int_equal(completions, 1);
	destroy_cq(cq);
}

static void linger(struct ib_cq *cq, void *context)
{
	completions++;
	while (!stop)
		usleep_range(100, 100);
}

static void *complete_in_thread(void *cq)
{
	inject(MFHCA_EVENT_COMPLETION, number_of(cq));
	return NULL;
}

static void *destroy_in_thread(void *cq)
{
	destroy_cq(cq);
	destroyed = true;
	return NULL;
}

static bool is_published(u32 number)
{
	struct mfhca_object *object = mfhca_object_get(&dev->cqs, number);

	if (object)
		mfhca_object_put(object);
	return object;
}

static void destroy_unpublishes_then_waits_for_the_handler(void **state)
{
	struct ib_cq *cq = watched_cq(1);
	pthread_t handler, destroyer;
	u32 number = number_of(cq);

	cq->comp_handler = linger;
	pthread_create(&handler, NULL, complete_in_thread, cq);
	assert_soon(completions == 1);
	pthread_create(&destroyer, NULL, destroy_in_thread, cq);
	assert_soon(!is_published(number));
	usleep_range(10000, 10000);
	assert_false(destroyed);

	stop = true;
	pthread_join(handler, NULL);
	pthread_join(destroyer, NULL);
}

static atomic_uint target_cq, target_qp;

static void *storm(void *unused)
{
	while (!stop) {
		inject(MFHCA_EVENT_COMPLETION, target_cq);
		inject(MFHCA_EVENT_QP_FATAL, target_qp);
	}
	return NULL;
}

/* The sanitizer sees a handler that runs on a freed queue. */
static void queues_are_destroyed_safely_under_a_storm(void **state)
{
	pthread_t thread;

	pthread_create(&thread, NULL, storm, NULL);
	for (int i = 0; i < 300; i++) {
		struct ib_cq *cq = watched_cq(1);
		struct ib_qp *qp = watched_qp(cq, NULL);
		unsigned int seen = completions;

		target_qp = qp->qp_num;
		target_cq = number_of(cq);
		assert_soon(completions > seen);
		destroy_qp(qp);
		destroy_cq(cq);
	}
	stop = true;
	pthread_join(thread, NULL);
}

#define EVENT_TEST(name) \
	cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		EVENT_TEST(an_armed_cq_calls_its_handler),
		EVENT_TEST(every_vector_delivers),
		EVENT_TEST(an_overrun_is_a_cq_error),
		EVENT_TEST(draining_is_announced_only_on_request),
		EVENT_TEST(more_events_than_the_queue_holds_all_arrive),
		EVENT_TEST(each_event_reaches_its_object_under_its_name),
		EVENT_TEST(ports_and_failure_are_reported_for_the_device),
		EVENT_TEST(a_late_event_misses_the_slot_s_next_owner),
		EVENT_TEST(destroy_unpublishes_then_waits_for_the_handler),
		EVENT_TEST(queues_are_destroyed_safely_under_a_storm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
