// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Gives a thread its kit for running the engine: scratch memory, and a number
 * for the locks that it holds. A thread that ends leaves its kit to the next,
 * which keeps the numbers small. Nothing here locks or calls malloc(), as a
 * thread's first verb may be in a signal handler.
 */
#include <errno.h>
#include <sys/mman.h>

#include "preload.h"

/*
 * Twice what the engine can use, for a handler. Little of it is ever touched.
 */
#define SCRATCH_SIZE (400 << 10)

struct kit {
	struct kit *next;
	unsigned int number;
	atomic_bool is_taken;
	char scratch[SCRATCH_SIZE]
		__attribute__((aligned(CARD_SCRATCH_ALIGNMENT)));
};

static struct kit *_Atomic kits;
static pthread_key_t key;

static void leave_kit(void *kit)
{
	card_thread = (struct card_thread){};
	((struct kit *)kit)->is_taken = false;
}

static __attribute__((constructor)) void create_thread_exit_key(void)
{
	pthread_key_create(&key, leave_kit);
}

static struct kit *take_kit(void)
{
	struct kit *kit;

	for (kit = kits; kit; kit = kit->next)
		if (!atomic_exchange(&kit->is_taken, true))
			return kit;

	kit = mmap(NULL, sizeof(*kit), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (kit == MAP_FAILED)
		return NULL;
	kit->is_taken = true;
	kit->next = kits;
	do
		kit->number = kit->next ? kit->next->number + 1 : 1;
	while (!atomic_compare_exchange_weak(&kits, &kit->next, kit));
	return kit;
}

void equip_thread(void)
{
	const int saved_errno = errno;
	struct kit *kit;

	hold_interruptions();
	kit = take_kit();
	if (kit) {
		pthread_setspecific(key, kit);
		card_thread = (struct card_thread){
			.scratch = kit->scratch,
			.scratch_end = kit->scratch + SCRATCH_SIZE,
			.holder = kit->number < CARD_THREADS ?
					  kit->number << CARD_THREAD_SHIFT :
					  0,
		};
	}
	allow_interruptions();
	errno = saved_errno;
}
