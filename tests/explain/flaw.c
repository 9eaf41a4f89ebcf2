// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "flaw.h"

union attributes good_ah(void)
{
	return (union attributes){ .ah = { .port_num = 1, .is_global = 1 } };
}

int create_ah(union attributes *attr)
{
	struct ibv_ah *ah = ibv_create_ah(a->pd, &attr->ah);

	return ah ? ibv_destroy_ah(ah) : errno;
}

union attributes good_cq(void)
{
	return (union attributes){
		.cq = { .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS }
	};
}

int create_cq(union attributes *attr)
{
	struct ibv_cq_ex *cq = ibv_create_cq_ex(a->context, &attr->cq);

	return cq ? ibv_destroy_cq(ibv_cq_ex_to_cq(cq)) : errno;
}

union attributes good_srq(void)
{
	return (union attributes){ .srq = { .attr.max_wr = 1,
					    .comp_mask =
						    IBV_SRQ_INIT_ATTR_TYPE |
						    IBV_SRQ_INIT_ATTR_PD,
					    .pd = a->pd } };
}

int create_srq(union attributes *attr)
{
	struct ibv_srq *srq = ibv_create_srq_ex(a->context, &attr->srq);

	return srq ? ibv_destroy_srq(srq) : errno;
}

union attributes good_qp(void)
{
	return (union attributes){ .qp = {
					   .qp_type = IBV_QPT_RC,
					   .send_cq = a->send_cq,
					   .recv_cq = a->recv_cq,
					   .comp_mask =
						   IBV_QP_INIT_ATTR_PD |
						   IBV_QP_INIT_ATTR_CREATE_FLAGS |
						   IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
					   .pd = a->pd,
				   } };
}

int create_qp(union attributes *attr)
{
	struct ibv_qp *qp = ibv_create_qp_ex(a->context, &attr->qp);

	return qp ? ibv_destroy_qp(qp) : errno;
}

union attributes good_parent(void)
{
	return (union attributes){ .parent.pd = a->pd };
}

int create_parent(union attributes *attr)
{
	struct ibv_pd *pd = ibv_alloc_parent_domain(a->context, &attr->parent);

	return pd ? ibv_dealloc_pd(pd) : errno;
}

static void plant(union attributes *attr, const struct flaw *flaw)
{
	const char *value = (const char *)&flaw->value;

	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		value += sizeof(flaw->value) - flaw->size;
	memcpy((char *)attr + flaw->offset, value, flaw->size);
}

void expect_flaws(verb_fn *verb, union attributes good, struct verdict verdict,
		  const struct flaw *flaws, size_t count)
{
	for (; count--; flaws++) {
		union attributes attr = good;
		int err;

		plant(&attr, flaws);
		err = verb(&attr);
		if (verdict.is_remark)
			expect_remark(a, "%s: %s", verdict.subject,
				      flaws->words);
		else
			expect_line(a, "%s: %s", verdict.subject, flaws->words);
		assert_int_equal(err, verdict.err);
	}
	assert_int_equal(verb(&good), 0);
}
