// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * many_cqs DEVICE
 *
 * Empties the first page of Arbel's doorbell records while the second is in
 * use.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include <mfhca/hw/ih_queue.h>

int main(int argc, char **argv)
{
	static struct ibv_cq *cqs[ARBEL_RECORDS_PER_PAGE + 1];
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (; argc == 2 && devices && *devices; devices++)
		if (!strcmp((*devices)->name, argv[1]))
			context = ibv_open_device(*devices);
	if (!context)
		errx(EXIT_FAILURE, "cannot open the device");
	for (size_t i = 0; i < sizeof(cqs) / sizeof(*cqs); i++)
		if (!(cqs[i] = ibv_create_cq(context, 1, NULL, NULL, 0)))
			err(EXIT_FAILURE, "ibv_create_cq");
	for (size_t i = 0; i < sizeof(cqs) / sizeof(*cqs); i++)
		if (ibv_destroy_cq(cqs[i]))
			errx(EXIT_FAILURE, "cannot destroy CQ %zu", i);
	return ibv_close_device(context) ? EXIT_FAILURE : EXIT_SUCCESS;
}
