// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A request that claims more than came with it, given to the daemon's side. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include <rdma/rdma_user_cm.h>

#include "cm/ucma/ucma.h"
#include "netns/netns.h"

static void ignore_events(void *cookie, bool readable)
{
}

static void an_option_is_read_only_as_far_as_it_came(void **state)
{
	struct ucma_file *file = ucma_open(&netns_own, ignore_events, NULL);
	struct rdma_ucm_create_id_resp created = {};
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_create_id body;
	} create = { { RDMA_USER_CM_CMD_CREATE_ID, sizeof(create.body),
		       sizeof(created) },
		     { .ps = RDMA_PS_TCP } };
	const int on = 1;
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_set_option body;
	} set = { { RDMA_USER_CM_CMD_SET_OPTION, sizeof(set.body), 0 },
		  { .optval = (uintptr_t)&on,
		    .level = RDMA_OPTION_ID,
		    .optname = RDMA_OPTION_ID_REUSEADDR,
		    .optlen = sizeof(on) } };
	struct ucma_call call = { .request = &create,
				  .request_size = sizeof(create),
				  .response = &created };

	assert_int_equal(ucma_write(file, &call), 0);
	set.body.id = created.id;
	call = (struct ucma_call){ .request = &set,
				   .request_size = sizeof(set),
				   .option = &on,
				   .option_size = sizeof(on) - 1 };
	assert_int_equal(ucma_write(file, &call), -EINVAL);
	call.option_size = sizeof(on);
	assert_int_equal(ucma_write(file, &call), 0);
	ucma_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_option_is_read_only_as_far_as_it_came),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
