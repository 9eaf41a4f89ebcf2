// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <mfhca/hw/packet.h>
#include <rdma/ib_cache.h>

#include "format.h"

#define VENDOR_ID_MASK 0xffffff

void *cm_format(struct ib_mad *mad, enum cm_attribute attribute,
		struct cm_heading heading)
{
	struct cm_any *body = (void *)mad->data;

	*mad = (struct ib_mad){
		.mad_hdr = { .base_version = IB_MGMT_BASE_VERSION,
			     .mgmt_class = IB_MGMT_CLASS_CM,
			     .class_version = CM_CLASS_VERSION,
			     .method = IB_MGMT_METHOD_SEND,
			     .tid = cpu_to_be64(heading.tid),
			     .attr_id = cpu_to_be16(attribute) },
	};
	MFHCA_SET(body, CM_ANY_LOCAL_ID, heading.local_id);
	MFHCA_SET(body, CM_ANY_REMOTE_ID, heading.remote_id);
	return body;
}

static void put_private_data(void *to, const struct ib_cm_param *param)
{
	memcpy(to, param->private_data, param->private_data_len);
}

/* A message does not say how much of its room was used. */
static void get_private_data(struct ib_cm_param *param, const void *from,
			     enum ib_cm_private_data_size room)
{
	memcpy(param->private_data, from, room);
	param->private_data_len = room;
}

/* Beyond its own subnet, a sender cannot know the LIDs that the peer sees. */
static void put_path(struct cm_req *req, const struct path_record *path)
{
	bool local = path_hop_limit(path) <= 1;

	MFHCA_SET(req, CM_REQ_PKEY, be16_to_cpu(path->pkey));
	MFHCA_SET(req, CM_REQ_MTU, path->mtu & MFHCA_MAX(CM_REQ_MTU));
	MFHCA_SET(req, CM_REQ_LOCAL_LID,
		  local ? be16_to_cpu(path->slid) : MFHCA_PERMISSIVE_LID);
	MFHCA_SET(req, CM_REQ_REMOTE_LID,
		  local ? be16_to_cpu(path->dlid) : MFHCA_PERMISSIVE_LID);
	memcpy(MFHCA_AT(req, CM_REQ_LOCAL_GID), &path->sgid,
	       sizeof(path->sgid));
	memcpy(MFHCA_AT(req, CM_REQ_REMOTE_GID), &path->dgid,
	       sizeof(path->dgid));
	MFHCA_SET(req, CM_REQ_FLOW_LABEL, path_flow_label(path));
	MFHCA_SET(req, CM_REQ_RATE, path->rate & PATH_VALUE_MASK);
	MFHCA_SET(req, CM_REQ_TRAFFIC_CLASS, path->tclass);
	MFHCA_SET(req, CM_REQ_HOP_LIMIT, path_hop_limit(path));
	MFHCA_SET(req, CM_REQ_SL, path_sl(path));
	MFHCA_SET(req, CM_REQ_SUBNET_LOCAL, local);
}

void cm_format_req(struct ib_mad *mad, const struct ib_cm_id *id,
		   const struct ib_cm_request *request)
{
	struct cm_req *req = cm_format(mad, CM_ATTR_REQ, cm_heading_of(id));
	const struct ib_cm_param *param = &request->param;

	mad->mad_hdr.attr_mod = cpu_to_be32(param->ece_attr_mod);
	MFHCA_SET(req, CM_REQ_VENDOR_ID, param->ece_vendor_id & VENDOR_ID_MASK);
	MFHCA_SET64(req, CM_REQ_SERVICE_ID, id->service_id);
	MFHCA_SET64(req, CM_REQ_CA_GUID,
		    be64_to_cpu(request->source.device->node_guid));
	MFHCA_SET(req, CM_REQ_QPN, id->local_qpn);
	MFHCA_SET(req, CM_REQ_INITIATOR_DEPTH, param->initiator_depth);
	MFHCA_SET(req, CM_REQ_FLOW_CONTROL, param->flow_control);
	MFHCA_SET(req, CM_REQ_STARTING_PSN, id->rq_psn);
	MFHCA_SET(req, CM_REQ_REMOTE_CM_TIMEOUT, CM_RESPONSE_TIMEOUT);
	MFHCA_SET(req, CM_REQ_LOCAL_CM_TIMEOUT, CM_RESPONSE_TIMEOUT);
	MFHCA_SET(req, CM_REQ_MAX_CM_RETRIES, CM_MAX_RETRIES);
	MFHCA_SET(req, CM_REQ_ACK_TIMEOUT, id->ack_timeout);
	put_path(req, &request->path);
	put_private_data(MFHCA_AT(req, CM_REQ_PRIVATE_DATA), param);

	/* An XRC initiator never responds, so its target never asks. */
	if (id->qp_type == IB_QPT_XRC_INI) {
		MFHCA_SET(req, CM_REQ_TRANSPORT, CM_TRANSPORT_EXTENDED);
		MFHCA_SET(req, CM_REQ_EXTENDED_TRANSPORT, CM_EXTENDED_XRC);
		return;
	}
	MFHCA_SET(req, CM_REQ_TRANSPORT,
		  id->qp_type == IB_QPT_UC ? CM_TRANSPORT_UC : CM_TRANSPORT_RC);
	MFHCA_SET(req, CM_REQ_RESPONDER_RESOURCES, param->responder_resources);
	MFHCA_SET(req, CM_REQ_RETRY_COUNT, id->retry_count);
	MFHCA_SET(req, CM_REQ_RNR_RETRY_COUNT,
		  min(param->rnr_retry_count, CM_MAX_QP_RETRIES));
	MFHCA_SET(req, CM_REQ_SRQ, param->srq);
}

/* What the packet itself tells of the way back to its sender. */
static void locate(const struct mad_address *from,
		   struct ib_cm_request *request)
{
	const struct rdma_ah_attr *ah = &from->ah;
	const struct ib_gid_attr *own = ib_get_cached_gid(
		from->device, ah->port_num, ah->grh.sgid_index);

	*request = (struct ib_cm_request){
		.source = { from->device, ah->port_num, ah->grh.sgid_index },
		.path = { .dlid = cpu_to_be16(ah->ib.dlid),
			  .qosclass_sl = cpu_to_be16(ah->sl),
			  .reversible_numpath = PATH_REVERSIBLE },
	};
	request->path.sgid = own->gid;
	request->path.dgid = ah->grh.dgid;
}

/* Adds to what locate() has found. The sender's "local" is our destination. */
static void get_path(const struct cm_req *req, bool roce,
		     struct path_record *path)
{
	u8 ack_timeout = MFHCA_GET(req, CM_REQ_ACK_TIMEOUT);

	if (!roce && MFHCA_GET(req, CM_REQ_LOCAL_LID) != MFHCA_PERMISSIVE_LID) {
		path->dlid = cpu_to_be16(MFHCA_GET(req, CM_REQ_LOCAL_LID));
		path->slid = cpu_to_be16(MFHCA_GET(req, CM_REQ_REMOTE_LID));
	}
	memcpy(&path->dgid, MFHCA_AT(req, CM_REQ_LOCAL_GID),
	       sizeof(path->dgid));
	path->service_id = cpu_to_be64(MFHCA_GET64(req, CM_REQ_SERVICE_ID));
	path->flowlabel_hoplimit = cpu_to_be32(
		MFHCA_GET(req, CM_REQ_FLOW_LABEL) << PATH_FLOW_SHIFT |
		MFHCA_GET(req, CM_REQ_HOP_LIMIT));
	path->tclass = MFHCA_GET(req, CM_REQ_TRAFFIC_CLASS);
	path->pkey = cpu_to_be16(MFHCA_GET(req, CM_REQ_PKEY));
	path->qosclass_sl = cpu_to_be16(MFHCA_GET(req, CM_REQ_SL));
	path->mtu = PATH_EXACTLY | MFHCA_GET(req, CM_REQ_MTU);
	path->rate = PATH_EXACTLY | MFHCA_GET(req, CM_REQ_RATE);
	/* A packet goes one way in half of that time. */
	path->packetlifetime = PATH_EXACTLY | max(ack_timeout - 1, 0);
}

/* Returns false if no QP here can answer the sender's. */
static bool get_qp_type(const struct cm_req *req, enum ib_qp_type *type)
{
	switch (MFHCA_GET(req, CM_REQ_TRANSPORT)) {
	case CM_TRANSPORT_RC:
		*type = IB_QPT_RC;
		return true;
	case CM_TRANSPORT_UC:
		*type = IB_QPT_UC;
		return true;
	case CM_TRANSPORT_EXTENDED:
		*type = IB_QPT_XRC_TGT;
		return MFHCA_GET(req, CM_REQ_EXTENDED_TRANSPORT) ==
		       CM_EXTENDED_XRC;
	default:
		return false;
	}
}

int cm_parse_req(const struct mad_receive *received,
		 struct ib_cm_request *request)
{
	const struct cm_req *req = (const void *)received->mad->data;
	u32 mtu = MFHCA_GET(req, CM_REQ_MTU);

	locate(&received->from, request);
	if (!get_qp_type(req, &request->qp_type))
		return IB_CM_REJ_INVALID_TRANSPORT;
	if (!same_gid(MFHCA_AT(req, CM_REQ_REMOTE_GID), &request->path.sgid))
		return IB_CM_REJ_INVALID_GID;
	/* Or else a stranger could aim our QP at a third host. */
	if (received->from.ah.type == RDMA_AH_ATTR_TYPE_ROCE &&
	    !same_gid(MFHCA_AT(req, CM_REQ_LOCAL_GID), &request->path.dgid))
		return IB_CM_REJ_INVALID_GID;
	if (mtu < IB_MTU_256 || mtu > IB_MTU_4096)
		return IB_CM_REJ_INVALID_MTU;

	get_path(req, received->from.ah.type == RDMA_AH_ATTR_TYPE_ROCE,
		 &request->path);
	request->service_id = MFHCA_GET64(req, CM_REQ_SERVICE_ID);
	request->param = (struct ib_cm_param){
		.qp_num = MFHCA_GET(req, CM_REQ_QPN),
		.responder_resources = MFHCA_GET(req, CM_REQ_INITIATOR_DEPTH),
		.initiator_depth = MFHCA_GET(req, CM_REQ_RESPONDER_RESOURCES),
		.retry_count = MFHCA_GET(req, CM_REQ_RETRY_COUNT),
		.rnr_retry_count = MFHCA_GET(req, CM_REQ_RNR_RETRY_COUNT),
		.flow_control = MFHCA_GET(req, CM_REQ_FLOW_CONTROL),
		.srq = MFHCA_GET(req, CM_REQ_SRQ),
		.ece_vendor_id = MFHCA_GET(req, CM_REQ_VENDOR_ID),
		.ece_attr_mod = be32_to_cpu(received->mad->mad_hdr.attr_mod),
	};
	get_private_data(&request->param, MFHCA_AT(req, CM_REQ_PRIVATE_DATA),
			 IB_CM_REQ_DATA);
	return 0;
}

void cm_format_rep(struct ib_mad *mad, const struct ib_cm_id *id,
		   const struct ib_cm_param *param)
{
	struct cm_rep *rep = cm_format(mad, CM_ATTR_REP, cm_heading_of(id));
	const struct ib_device *device = id->last.to.device;

	mad->mad_hdr.attr_mod = cpu_to_be32(param->ece_attr_mod);
	MFHCA_SET(rep, CM_REP_VENDOR_ID_HIGH, (u8)(param->ece_vendor_id >> 16));
	MFHCA_SET(rep, CM_REP_VENDOR_ID_MIDDLE,
		  (u8)(param->ece_vendor_id >> 8));
	MFHCA_SET(rep, CM_REP_VENDOR_ID_LOW, (u8)param->ece_vendor_id);
	MFHCA_SET(rep, CM_REP_STARTING_PSN, id->rq_psn);
	MFHCA_SET(rep, CM_REP_RESPONDER_RESOURCES, param->responder_resources);
	MFHCA_SET(rep, CM_REP_TARGET_ACK_DELAY,
		  device->attrs.local_ca_ack_delay);
	MFHCA_SET(rep, CM_REP_RNR_RETRY_COUNT,
		  min(param->rnr_retry_count, CM_MAX_QP_RETRIES));
	MFHCA_SET64(rep, CM_REP_CA_GUID, be64_to_cpu(device->node_guid));
	put_private_data(MFHCA_AT(rep, CM_REP_PRIVATE_DATA), param);

	if (id->qp_type == IB_QPT_XRC_TGT) {
		MFHCA_SET(rep, CM_REP_EECN, id->local_qpn);
		MFHCA_SET(rep, CM_REP_SRQ, 1);
		return;
	}
	MFHCA_SET(rep, CM_REP_QPN, id->local_qpn);
	MFHCA_SET(rep, CM_REP_SRQ, param->srq);
	MFHCA_SET(rep, CM_REP_INITIATOR_DEPTH, param->initiator_depth);
	MFHCA_SET(rep, CM_REP_FLOW_CONTROL, param->flow_control);
}

struct ib_cm_event cm_parse_rep(const struct ib_mad *mad,
				enum ib_qp_type qp_type)
{
	const struct cm_rep *rep = (const void *)mad->data;
	struct ib_cm_event event = { .type = IB_CM_REP_RECEIVED };

	event.param = (struct ib_cm_param){
		.qp_num = qp_type == IB_QPT_XRC_INI ?
				  MFHCA_GET(rep, CM_REP_EECN) :
				  MFHCA_GET(rep, CM_REP_QPN),
		.responder_resources = MFHCA_GET(rep, CM_REP_INITIATOR_DEPTH),
		.initiator_depth = MFHCA_GET(rep, CM_REP_RESPONDER_RESOURCES),
		.rnr_retry_count = MFHCA_GET(rep, CM_REP_RNR_RETRY_COUNT),
		.flow_control = MFHCA_GET(rep, CM_REP_FLOW_CONTROL),
		.srq = MFHCA_GET(rep, CM_REP_SRQ),
		.ece_vendor_id = MFHCA_GET(rep, CM_REP_VENDOR_ID_HIGH) << 16 |
				 MFHCA_GET(rep, CM_REP_VENDOR_ID_MIDDLE) << 8 |
				 MFHCA_GET(rep, CM_REP_VENDOR_ID_LOW),
		.ece_attr_mod = be32_to_cpu(mad->mad_hdr.attr_mod),
	};
	get_private_data(&event.param, MFHCA_AT(rep, CM_REP_PRIVATE_DATA),
			 IB_CM_REP_DATA);
	return event;
}

void cm_format_mra(struct ib_mad *mad, const struct ib_cm_id *id,
		   enum cm_subject subject)
{
	struct cm_mra *mra = cm_format(mad, CM_ATTR_MRA, cm_heading_of(id));

	MFHCA_SET(mra, CM_MRA_SUBJECT, subject);
	MFHCA_SET(mra, CM_MRA_SERVICE_TIMEOUT, CM_SERVICE_TIMEOUT);
}

struct cm_rej *cm_format_rej(struct ib_mad *mad, struct cm_heading heading,
			     enum cm_subject subject,
			     enum ib_cm_rej_reason reason)
{
	struct cm_rej *rej = cm_format(mad, CM_ATTR_REJ, heading);

	MFHCA_SET(rej, CM_REJ_SUBJECT, subject);
	MFHCA_SET(rej, CM_REJ_REASON, reason);
	return rej;
}

struct ib_cm_event cm_parse_rej(const struct ib_mad *mad)
{
	const struct cm_rej *rej = (const void *)mad->data;
	struct ib_cm_event event = { .type = IB_CM_REJ_RECEIVED,
				     .status = MFHCA_GET(rej, CM_REJ_REASON) };

	get_private_data(&event.param, MFHCA_AT(rej, CM_REJ_PRIVATE_DATA),
			 IB_CM_REJ_DATA);
	return event;
}

void cm_format_dreq(struct ib_mad *mad, const struct ib_cm_id *id)
{
	struct cm_dreq *dreq = cm_format(mad, CM_ATTR_DREQ, cm_heading_of(id));

	MFHCA_SET(dreq, CM_DREQ_REMOTE_QPN, id->remote_qpn);
}

void cm_format_sidr_req(struct ib_mad *mad, const struct ib_cm_id *id,
			const struct ib_cm_request *request)
{
	struct cm_sidr_req *req =
		cm_format(mad, CM_ATTR_SIDR_REQ, cm_heading_of(id));

	MFHCA_SET(req, CM_SIDR_REQ_PKEY, be16_to_cpu(request->path.pkey));
	MFHCA_SET64(req, CM_SIDR_REQ_SERVICE_ID, id->service_id);
	put_private_data(MFHCA_AT(req, CM_SIDR_REQ_PRIVATE_DATA),
			 &request->param);
}

void cm_parse_sidr_req(const struct mad_receive *received,
		       struct ib_cm_request *request)
{
	const struct cm_sidr_req *req = (const void *)received->mad->data;

	locate(&received->from, request);
	request->qp_type = IB_QPT_UD;
	request->path.pkey = cpu_to_be16(MFHCA_GET(req, CM_SIDR_REQ_PKEY));
	request->service_id = MFHCA_GET64(req, CM_SIDR_REQ_SERVICE_ID);
	get_private_data(&request->param,
			 MFHCA_AT(req, CM_SIDR_REQ_PRIVATE_DATA),
			 IB_CM_SIDR_REQ_DATA);
}

void cm_format_sidr_rep(struct ib_mad *mad, const struct ib_cm_id *id,
			enum ib_cm_sidr_status status,
			const struct ib_cm_param *param)
{
	struct cm_sidr_rep *rep =
		cm_format(mad, CM_ATTR_SIDR_REP,
			  (struct cm_heading){ .tid = id->tid,
					       .local_id = id->remote_id });

	MFHCA_SET(rep, CM_SIDR_REP_STATUS, status);
	MFHCA_SET(rep, CM_SIDR_REP_QPN, param->qp_num & CM_QPN_MASK);
	MFHCA_SET64(rep, CM_SIDR_REP_SERVICE_ID, id->service_id);
	MFHCA_SET(rep, CM_SIDR_REP_QKEY, param->qkey);
	put_private_data(MFHCA_AT(rep, CM_SIDR_REP_PRIVATE_DATA), param);
}

struct ib_cm_event cm_parse_sidr_rep(const struct ib_mad *mad)
{
	const struct cm_sidr_rep *rep = (const void *)mad->data;
	struct ib_cm_event event = {
		.type = IB_CM_SIDR_REP_RECEIVED,
		.status = MFHCA_GET(rep, CM_SIDR_REP_STATUS),
		.param.qp_num = MFHCA_GET(rep, CM_SIDR_REP_QPN),
		.param.qkey = MFHCA_GET(rep, CM_SIDR_REP_QKEY),
	};

	get_private_data(&event.param, MFHCA_AT(rep, CM_SIDR_REP_PRIVATE_DATA),
			 IB_CM_SIDR_REP_DATA);
	return event;
}
