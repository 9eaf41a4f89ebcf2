// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A port's P_Keys and GID. The MAD layer reads them again after a change. */
#include <rdma/ib_cache.h>

int ib_cache_update(struct ib_device *device, u32 port)
{
	struct ib_port_cache *cache = &device->port_caches[port - 1];
	int count =
		min_t(int, device->attrs.max_pkeys, ARRAY_SIZE(cache->pkeys));
	int err = 0;

	for (int i = 0; i < count && !err; i++)
		err = device->ops.query_pkey(device, port, i, &cache->pkeys[i]);
	if (!err && !rdma_protocol_roce(device, port))
		err = device->ops.query_gid(device, port, 0, &cache->gid.gid);
	cache->pkey_count = err ? 0 : count;
	return err;
}

int ib_get_cached_pkey(struct ib_device *device, u32 port, int index, u16 *pkey)
{
	const struct ib_port_cache *cache = &device->port_caches[port - 1];

	if (index < 0 || index >= cache->pkey_count)
		return -EINVAL;
	*pkey = cache->pkeys[index];
	return 0;
}

const struct ib_gid_attr *ib_get_cached_gid(struct ib_device *device, u32 port,
					    int index)
{
	const struct ib_gid_attr *entry;

	if (!rdma_protocol_roce(device, port))
		return index ? NULL : &device->port_caches[port - 1].gid;
	entry = rdma_get_gid_attr(device, port, index);
	return IS_ERR(entry) ? NULL : entry;
}

const struct ib_gid_attr *ib_find_cached_gid(struct ib_device *device, u32 port,
					     const union ib_gid *gid,
					     enum ib_gid_type type)
{
	const int count = device->gid_tables[port - 1].used ?: 1;

	for (int i = 0; i < count; i++) {
		const struct ib_gid_attr *entry =
			ib_get_cached_gid(device, port, i);

		if (entry && entry->gid_type == type &&
		    !memcmp(&entry->gid, gid, sizeof(*gid)))
			return entry;
	}
	return NULL;
}
