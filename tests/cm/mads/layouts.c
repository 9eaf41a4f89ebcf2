// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each message, byte for byte, in both directions (IBA 12.6 to 12.11). */
#include <rdma/ib_cache.h>

#include "kverbs/kverbs.h"
#include "rig.h"

/* No two numbers are alike. */
static struct ib_cm_param own_param(u8 data_size)
{
	struct ib_cm_param param = {
		.qp_num = OWN_QPN,
		.responder_resources = 9,
		.initiator_depth = 11,
		.retry_count = 5,
		.rnr_retry_count = 6,
		.flow_control = true,
		.srq = true,
		.ece_vendor_id = 0x313233,
		.ece_attr_mod = 0x41424344,
		.private_data_len = data_size,
	};

	for (int i = 0; i < data_size; i++)
		param.private_data[i] = i + 1;
	return param;
}

/* Private data always reaches to the end of the message. */
static void put_data(struct ib_mad *mad, size_t offset)
{
	for (size_t i = offset; i < sizeof(mad->data); i++)
		mad->data[i] = i - offset + 1;
}

static void assert_data(const struct cma_event *event, u8 size)
{
	const struct ib_cm_param expected = own_param(size);

	assert_int_equal(event->param.private_data_len, size);
	assert_memory_equal(event->param.private_data, expected.private_data,
			    size);
}

static u64 own_guid(void)
{
	return be64_to_cpu(near->device->node_guid);
}

static void our_req(void **state)
{
	const struct ib_cm_param param = own_param(56);
	struct cma_id *id =
		route_to_peer(new_id(RDMA_PS_TCP, IB_QPT_RC), AF_INET);
	struct ib_mad req, expected;

	id->path.qosclass_sl = cpu_to_be16(3);
	id->path.tclass = 0x68;
	id->path.flowlabel_hoplimit |= cpu_to_be32(0xabcde << 8);
	id->path.mtu = IB_MTU_512;
	id->path.rate = IB_RATE_20_GBPS;
	assert_int_equal(cma_connect(id, &param), 0);
	req = expect_mad(REQ);
	assert_int_equal(peer_wc.src_qp, 1);
	peer_sends(peer_rep(&req));
	expect_event(CONNECT_RESPONSE);

	expected = message(REQ, tid_of(&req), get(&req, 0, 4), 0x313233);
	expected.mad_hdr.attr_mod = cpu_to_be32(0x41424344);
	put(&expected, 8, 8, TCP_SERVICE);
	put(&expected, 16, 8, own_guid());
	put(&expected, 32, 3, OWN_QPN);
	put(&expected, 35, 1, 9);
	put(&expected, 39, 1, 11);
	put(&expected, 43, 1, 20 << 3 | 1);
	put(&expected, 44, 3, qp_attr_for(id, IB_QPS_RTR).rq_psn);
	put(&expected, 47, 1, 20 << 3 | 5);
	put(&expected, 48, 2, 0xffff);
	put(&expected, 50, 1, IB_MTU_512 << 4 | 6);
	put(&expected, 51, 1, RETRIES << 4 | 0x08);
	put(&expected, 52, 2, ethernet ? 0xffff : near->lid);
	put(&expected, 54, 2, ethernet ? 0xffff : far->lid);
	memcpy(expected.data + 56, &near->gid, sizeof(near->gid));
	memcpy(expected.data + 72, &far->gid, sizeof(far->gid));
	put(&expected, 88, 3, 0xabcde0);
	put(&expected, 91, 1, IB_RATE_20_GBPS);
	put(&expected, 92, 1, 0x68);
	put(&expected, 93, 1, ethernet ? 64 : 0);
	put(&expected, 94, 1, 3 << 4 | (ethernet ? 0 : 0x08));
	put(&expected, 95, 1, 17 << 3);
	put(&expected, 141, 1, 0x40);
	put(&expected, 142, 2, address_port(&id->source));
	put(&expected, 156, 4, INADDR_LOOPBACK);
	put(&expected, 172, 4, INADDR_LOOPBACK);
	put_data(&expected, 176);
	assert_memory_equal(&req, &expected, sizeof(req));
}

static void an_ip_header_for_version_6(void **state)
{
	const struct ib_cm_param param = own_param(0);
	struct cma_id *id =
		route_to_peer(new_id(RDMA_PS_TCP, IB_QPT_RC), AF_INET6);
	u8 expected[36] = { 0, 0x60, [19] = 1, [35] = 1 };
	struct ib_mad req;

	memcpy(expected + 2, &id->source.ip6.sin6_port, 2);
	assert_int_equal(cma_connect(id, &param), 0);
	req = expect_mad(REQ);
	assert_memory_equal(req.data + 140, expected, sizeof(expected));
}

static void the_peers_req(void **state)
{
	struct ib_mad req = peer_req();
	struct ib_qp_attr rtr, rts;
	struct cma_event event;

	req.mad_hdr.attr_mod = cpu_to_be32(0x51525354);
	put(&req, 5, 3, 0x616263);
	put(&req, 35, 1, 2);
	put(&req, 39, 1, 4);
	req.data[43] |= 1;
	req.data[47] |= 3;
	req.data[50] |= 5;
	req.data[51] |= 0x08;
	put(&req, 88, 4, 0x54321000 | IB_RATE_10_GBPS);
	put(&req, 92, 2, 0x6840);
	req.data[94] |= 7 << 4;
	put(&req, 95, 1, 19 << 3);
	put_data(&req, 176);
	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	peer_sends(req);

	event = expect_event(CONNECT_REQUEST);
	assert_data(&event, 56);
	assert_int_equal(event.param.qp_num, PEER_QPN);
	assert_int_equal(event.param.initiator_depth, 2);
	assert_int_equal(event.param.responder_resources, 4);
	assert_true(event.param.flow_control && event.param.srq);
	assert_int_equal(event.param.ece_vendor_id, 0x616263);
	assert_int_equal(event.param.ece_attr_mod, 0x51525354);
	assert_int_equal(address_port(&event.request->source), PORT);
	assert_int_equal(address_port(&event.request->destination), PEER_PORT);
	assert_int_equal(event.request->destination.ip4.sin_addr.s_addr,
			 htonl(0xc0000209));

	rtr = qp_attr_for(event.request, IB_QPS_RTR);
	assert_int_equal(rtr.dest_qp_num, PEER_QPN);
	assert_int_equal(rtr.path_mtu, IB_MTU_1024);
	assert_int_equal(rtr.ah_attr.ib.dlid, far->lid);
	assert_int_equal(rtr.ah_attr.sl, 7);
	assert_int_equal(rtr.ah_attr.static_rate, IB_RATE_10_GBPS);
	assert_int_equal(rtr.ah_attr.grh.sgid_index, near->gid_index);
	assert_int_equal(rtr.ah_attr.grh.flow_label, 0x54321);
	assert_int_equal(rtr.ah_attr.grh.traffic_class, 0x68);
	assert_int_equal(rtr.ah_attr.grh.hop_limit, 0x40);
	assert_true(same_gid(&rtr.ah_attr.grh.dgid, &far->gid));
	rts = qp_attr_for(event.request, IB_QPS_RTS);
	assert_int_equal(rts.sq_psn, PEER_PSN);
	assert_int_equal(rts.timeout, 19);
	assert_int_equal(rts.retry_cnt, 3);
	assert_int_equal(rts.rnr_retry, 5);
}

static void our_mra_and_rep(void **state)
{
	const struct ib_cm_param param = own_param(196);
	struct cma_id *id = req_received().id;
	struct ib_mad mra, expected;

	peer_sends(peer_req());
	mra = expect_mad(MRA);
	expected = message(MRA, PEER_TID, get(&mra, 0, 4), PEER_ID);
	put(&expected, 9, 1, 24 << 3);
	assert_memory_equal(&mra, &expected, sizeof(mra));

	assert_int_equal(cma_accept(id, &param), 0);
	expected = message(REP, PEER_TID, get(&mra, 0, 4), PEER_ID);
	expected.mad_hdr.attr_mod = cpu_to_be32(0x41424344);
	put(&expected, 12, 4, OWN_QPN << 8 | 0x31);
	put(&expected, 19, 1, 0x32);
	put(&expected, 20, 4, qp_attr_for(id, IB_QPS_RTR).rq_psn << 8 | 0x33);
	put(&expected, 24, 1, 9);
	put(&expected, 25, 1, 11);
	put(&expected, 26, 1, near->device->attrs.local_ca_ack_delay << 3 | 1);
	put(&expected, 27, 1, 6 << 5 | 0x10);
	put(&expected, 28, 8, own_guid());
	put_data(&expected, 36);
	expect_exactly(expected);
}

static void the_peers_rep_and_our_rtu(void **state)
{
	struct end end = req_sent();
	struct ib_mad rep = peer_rep(&end.sent);
	struct cma_event event;
	struct ib_qp_attr rts;

	rep.data[15] = 0x61, rep.data[19] = 0x62, rep.data[23] = 0x63;
	put(&rep, 24, 4,
	    2 << 24 | 4 << 16 | (21 << 3 | 1) << 8 | 3 << 5 | 0x10);
	put_data(&rep, 36);
	peer_sends(rep);
	event = expect_event(CONNECT_RESPONSE);
	assert_data(&event, 196);
	assert_int_equal(event.param.qp_num, PEER_QPN);
	assert_int_equal(event.param.responder_resources, 4);
	assert_true(event.param.flow_control && event.param.srq);
	assert_int_equal(event.param.ece_vendor_id, 0x616263);
	rts = qp_attr_for(end.id, IB_QPS_RTS);
	assert_int_equal(rts.sq_psn, PEER_PSN);
	assert_int_equal(rts.max_rd_atomic, 2);
	assert_int_equal(rts.rnr_retry, 3);
	assert_int_equal(rts.timeout, 21);

	assert_int_equal(cma_accept(end.id, NULL), 0);
	expect_exactly(message(RTU, tid_of(&end.sent), end.comm_id, PEER_ID));
}

static void our_dreq_starts_an_exchange_of_its_own(void **state)
{
	struct end end = connected();
	struct ib_mad dreq, expected;

	assert_int_equal(cma_disconnect(end.id), 0);
	dreq = expect_mad(DREQ);
	assert_int_not_equal(tid_of(&dreq), tid_of(&end.sent));
	expected = message(DREQ, tid_of(&dreq), end.comm_id, PEER_ID);
	put(&expected, 8, 3, PEER_QPN);
	assert_memory_equal(&dreq, &expected, sizeof(dreq));
	peer_sends(message(DREP, tid_of(&dreq), PEER_ID, end.comm_id));
	expect_event(DISCONNECTED);
}

static void our_drep(void **state)
{
	struct end end = accepted();

	peer_sends(peer_dreq(&end));
	expect_event(DISCONNECTED);
	assert_int_equal(cma_disconnect(end.id), 0);
	expect_exactly(message(DREP, PEER_TID + 1, end.comm_id, PEER_ID));
}

static void our_rej_of_a_rep(void **state)
{
	const struct ib_cm_param param = own_param(148);
	struct end end = rep_received();
	struct ib_mad expected =
		message(REJ, tid_of(&end.sent), end.comm_id, PEER_ID);

	assert_int_equal(cma_reject(end.id, 28, param.private_data, 148), 0);
	put(&expected, 8, 4, 1 << 30 | 28);
	put_data(&expected, 84);
	expect_exactly(expected);
}

static void a_withdrawn_req_is_named_by_its_guid(void **state)
{
	struct end end = req_sent();
	struct ib_mad expected =
		message(REJ, tid_of(&end.sent), end.comm_id, 0);

	destroy(end.id);
	put(&expected, 8, 4, 2U << 30 | 8 << 17 | 4);
	put(&expected, 12, 8, own_guid());
	expect_exactly(expected);
}

/* Linux gives no ID of its own in refusing a REQ at once. */
static void the_peers_rej(void **state)
{
	struct end end = req_sent();
	struct ib_mad rej = message(REJ, tid_of(&end.sent), 0, end.comm_id);
	struct cma_event event;

	put(&rej, 10, 2, 0x1234);
	put_data(&rej, 84);
	peer_sends(rej);
	event = expect_status(CMA_EVENT_REJECTED, 0x1234);
	assert_data(&event, 148);
}

static void our_sidr_req_and_the_peers_answer(void **state)
{
	const struct ib_cm_param param = own_param(180);
	struct cma_id *id =
		route_to_peer(new_id(RDMA_PS_UDP, IB_QPT_UD), AF_INET);
	struct ib_mad req, mad;
	struct cma_event event;

	assert_int_equal(cma_connect(id, &param), 0);
	req = expect_mad(SIDR_REQ);
	mad = message(SIDR_REQ, tid_of(&req), get(&req, 0, 4), 0xffff0000);
	put(&mad, 8, 8, UDP_SERVICE);
	put(&mad, 16, 4, 0x400000 | address_port(&id->source));
	put(&mad, 32, 4, INADDR_LOOPBACK);
	put(&mad, 48, 4, INADDR_LOOPBACK);
	put_data(&mad, 52);
	assert_memory_equal(&req, &mad, sizeof(req));

	mad = message(SIDR_REP, tid_of(&req), get(&req, 0, 4), 0);
	put(&mad, 8, 3, PEER_QPN);
	put(&mad, 20, 4, 0x71727374);
	put_data(&mad, 96);
	peer_sends(mad);
	event = expect_event(ESTABLISHED);
	assert_data(&event, 136);
	assert_int_equal(event.param.qp_num, PEER_QPN);
	assert_int_equal(event.param.qkey, 0x71727374);
}

static void the_peers_sidr_req_and_our_answer(void **state)
{
	const struct ib_cm_param param = own_param(136);
	struct ib_mad mad = peer_sidr_req();
	struct cma_event event;

	listener_of(RDMA_PS_UDP, IB_QPT_UD);
	put_data(&mad, 52);
	peer_sends(mad);
	event = expect_event(CONNECT_REQUEST);
	assert_data(&event, 180);

	assert_int_equal(cma_accept(event.request, &param), 0);
	mad = message(SIDR_REP, PEER_TID, PEER_ID, 0);
	put(&mad, 8, 3, OWN_QPN);
	put(&mad, 12, 8, UDP_SERVICE);
	put(&mad, 20, 4, 0x01234567);
	put_data(&mad, 96);
	expect_exactly(mad);
}

static void uc_and_xrc_name_their_transports(void **state)
{
	const struct ib_cm_param param = own_param(0);
	struct cma_id *uc =
		route_to_peer(new_id(RDMA_PS_IB, IB_QPT_UC), AF_INET);
	struct cma_id *xrc =
		route_to_peer(new_id(RDMA_PS_IB, IB_QPT_XRC_INI), AF_INET);
	struct ib_mad req, rep;

	assert_int_equal(cma_connect(uc, &param), 0);
	req = expect_mad(REQ);
	assert_int_equal(req.data[43] & 0x06, 1 << 1);
	assert_int_equal(cma_connect(xrc, &param), 0);
	req = expect_mad(REQ);
	assert_int_equal(req.data[43] & 0x06, 3 << 1);
	assert_int_equal(req.data[51] & 0x0f, 1);
	assert_int_equal(req.data[35], 0);

	rep = peer_rep(&req);
	put(&rep, 12, 3, 0);
	put(&rep, 16, 3, PEER_QPN);
	peer_sends(rep);
	assert_int_equal(expect_event(CONNECT_RESPONSE).param.qp_num, PEER_QPN);
}

static void an_xrc_target_is_named_as_an_ee_context(void **state)
{
	const struct ib_cm_param param = own_param(0);
	struct ib_mad mad = peer_req();

	listener_of(RDMA_PS_IB, IB_QPT_XRC_TGT);
	put(&mad, 8, 8, 0x013f0000 + PORT);
	mad.data[43] |= 3 << 1;
	mad.data[51] |= 1;
	peer_sends(mad);
	assert_int_equal(
		cma_accept(expect_event(CONNECT_REQUEST).request, &param), 0);
	mad = expect_mad(REP);
	assert_int_equal(get(&mad, 12, 3), 0);
	assert_int_equal(get(&mad, 16, 3), OWN_QPN);
}

/* On Ethernet, indexes 0 to 3 are IPv6 and IPv4, each with RoCE v1 and v2. */
static void an_answer_goes_back_between_the_same_gids(void **state)
{
	struct ib_global_route *route = &peer_route.ah.grh;

	peer_route.ah.ah_flags = IB_AH_GRH;
	for (int i = 0; i < (ethernet ? 4 : 1); i++) {
		route->sgid_attr = ib_get_cached_gid(far->device, 1, i);
		route->sgid_index = i;
		route->dgid = ib_get_cached_gid(near->device, 1, i)->gid;
		route->traffic_class = 0x20 + i;
		peer_sends(message(DREQ, PEER_TID, PEER_ID, 1));
		expect_mad(DREP);
		assert_true(peer_wc.wc_flags & IB_WC_GRH);
		assert_int_equal(peer_way_back.grh.sgid_index, i);
		assert_int_equal(peer_way_back.grh.traffic_class, 0x20 + i);
		assert_true(same_gid(&peer_way_back.grh.dgid, &route->dgid));
	}
}

/* The card reads only some of what the driver puts before a MAD. */
static void the_packets_headers(void **state)
{
	static const u8 lrh[] = { 0, 0x02, 0, 1, 0, 72, 0, 0 };
	static const u8 ip_and_udp[] = {
		0x08, 0x00, 0x45, 0,	0x01, 0x34, 0,	  0,	0x40, 0,
		64,   17,   0x3a, 0xb6, 127,  1,    1,	  1,	127,  0,
		0,    1,    0xc0, 0,	0x12, 0xb7, 0x01, 0x20, 0,    0,
	};
	u8 transport[] = { 0x64, 0, 0xff, 0xff, 0, 0, 0, 1, 0, 0,
			   0,	 0, 0x80, 0x01, 0, 0, 0, 0, 0, 1 };
	const size_t macs = 12;
	struct mfhca_kernel_qp *qp;
	const u8 *bytes;
	u32 psn;

	peer_sends(message(DREQ, PEER_TID, PEER_ID, 1));
	expect_mad(DREP);
	qp = to_kernel_qp(peer_wc.qp);
	psn = qp->sq.wq.head - 1;
	transport[10] = psn >> 8, transport[11] = psn;
	bytes = mfhca_buf_at(&qp->headers, mfhca_wq_slot(&qp->sq.wq, psn) *
						   MFHCA_HEADER_ROOM);
	if (ethernet)
		assert_memory_equal(bytes + macs, ip_and_udp,
				    sizeof(ip_and_udp));
	else
		assert_memory_equal(bytes, lrh, sizeof(lrh));
	bytes += ethernet ? macs + sizeof(ip_and_udp) : sizeof(lrh);
	assert_memory_equal(bytes, transport, sizeof(transport));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(our_req),
		TEST(an_ip_header_for_version_6),
		TEST(the_peers_req),
		TEST(our_mra_and_rep),
		TEST(the_peers_rep_and_our_rtu),
		TEST(our_dreq_starts_an_exchange_of_its_own),
		TEST(our_drep),
		TEST(our_rej_of_a_rep),
		TEST(a_withdrawn_req_is_named_by_its_guid),
		TEST(the_peers_rej),
		TEST(our_sidr_req_and_the_peers_answer),
		TEST(the_peers_sidr_req_and_our_answer),
		TEST(uc_and_xrc_name_their_transports),
		TEST(an_xrc_target_is_named_as_an_ee_context),
		TEST(an_answer_goes_back_between_the_same_gids),
		TEST(the_packets_headers),
	};

	return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
