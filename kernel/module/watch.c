// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Notices that the device has failed, as it may be unable to say so. */
#include "module/module.h"

#define INTERVAL HZ

static void announce_flushes(struct mfhca_kverbs *kverbs)
{
	struct mfhca_kernel_cq *cq;

	mutex_lock(&kverbs->cqs_lock);
	list_for_each_entry(cq, &kverbs->cqs, link) {
		if (!mfhca_cq_is_owed_event(cq))
			continue;
		/* Handlers raise soft interrupts, and expect them to run. */
		local_bh_disable();
		mfhca_cq_notify(&cq->cq);
		local_bh_enable();
	}
	mutex_unlock(&kverbs->cqs_lock);
}

static void watch(struct work_struct *work)
{
	struct mfhca_adapter *adapter =
		container_of(work, struct mfhca_adapter, watch.work);

	mfhca_device_tick(&adapter->kverbs.dev);
	/* From here on, each post and each arm asks for another run. */
	if (mfhca_has_failed(&adapter->kverbs.dev))
		announce_flushes(&adapter->kverbs);
	schedule_delayed_work(&adapter->watch,
			      round_jiffies_relative(INTERVAL));
}

static void watch_now(struct ib_device *device)
{
	mod_delayed_work(system_percpu_wq, &to_adapter(device)->watch, 0);
}

void mfhca_watch_start(struct mfhca_adapter *adapter)
{
	adapter->kverbs.schedule_flush = watch_now;
	INIT_DELAYED_WORK(&adapter->watch, watch);
	schedule_delayed_work(&adapter->watch, INTERVAL);
}

void mfhca_watch_stop(struct mfhca_adapter *adapter)
{
	cancel_delayed_work_sync(&adapter->watch);
}
