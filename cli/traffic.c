// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* --require-traffic: whether enough has crossed the cards. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

struct card_totals read_traffic(int socket)
{
	struct message message = { .type = REQUEST_TRAFFIC };
	int error = protocol_call(socket, &message, -1, NULL);

	if (error) {
		complain("cannot read the cards' counters: %s",
			 strerror(-error));
		exit(EXIT_TROUBLE);
	}
	return message.traffic;
}

int judge_traffic(int socket, const struct options *options,
		  const char *program, struct card_totals before)
{
	struct card_totals after = read_traffic(socket);

	if (after.packets == before.packets)
		complain(
			"nothing crossed the cards while '%s' ran; it may have fallen back to TCP or shared memory",
			program);
	else if (after.bytes - before.bytes < options->fewest_bytes)
		complain(
			"only %llu of the %llu bytes required crossed the cards while '%s' ran",
			after.bytes - before.bytes, options->fewest_bytes,
			program);
	else
		return EXIT_SUCCESS;
	return EXIT_TROUBLE;
}
