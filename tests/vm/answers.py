# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Where embedded mode answers the observer otherwise than Linux, and why.

Each pattern is for lines of "question: Linux's answer | ours", and must match
at least one.
"""
EVERY_CHIP = [
    # The sizes of the card's tables are each driver's choice.
    r"query_device, max_(mr_size|qp|mr|pd|ah|res_rd_atom|mcast_grp"
    r"|total_mcast_qp_attach): .*",
    # No port announces its connection manager.
    r"query_port, port_cap_flags: 0x2010800 \| 0x2000800",
    r"sysfs adapter, ports/./cap_mask: 0x02010800\$ \| 0x02000800\$",
    # Only our provider has thread domains, and our card no raw packet QPs.
    r"context, alloc_td: NULL, errno EOPNOTSUPP \| ok",
    r"QP of type 8, create: NULL, errno EPERM \| NULL, errno EOPNOTSUPP",
    # Linux lets these spill into other fields, or ignores them.
    r"RC to RTS, (min_rnr_timer 32|timeout 32|(retry_cnt|rnr_retry) 8"
    r"|ah_attr.sl 16): ok \| EINVAL",
    r"path from past the GID table, create_ah: ok \| NULL, errno EINVAL",
    r"SRQ, modify with unknown mask: ok \| EINVAL",
    # ibv_create_qp(3) says that these are ignored with an SRQ.
    r"SRQ, QP with absurd receive sizes: NULL, errno \w+ \| ok",
    # Linux forgets READ and atomic access while a QP can serve neither.
    r"(\w+ in INIT|(UC|XRC_SEND) in \w+), qp_access_flags: 0x2 \| 0xe",
    # The stock providers give ENOMEM or -1 for a request that can never fit,
    # and -1 for a full queue. We keep ENOMEM for what a retry can cure.
    r"(SRQ, post too many SGEs|full queues, too many scatters"
    r"|request with .*(= 100|= 99|= PAGE\)), post): "
    r"(ENOMEM|-1), errno unset \| EINVAL",
    r"(SRQ, post when full|full queues, \w+): -1, errno unset \| ENOMEM",

    # Our CM counts no messages, and a plain file cannot fail to be read.
    r"sysfs adapter, ports/./cm_[rt]x_\w+/.* \| none",
    r"sysfs adapter, ports/./gid_attrs/ndevs/\d+: EINVAL \| none",
    # There is no bus, and so no power management, interrupt or BAR.
    r"sysfs \w+, power(/\w+)?: .* \| none",
    r"sysfs function, (d3cold_allowed|firmware_node|link|msi_irqs|pools"
    r"|remove|rescan|resource\d\w*): .* \| none",
    r"sysfs function, (config|irq|resource): .*",
    # We give no origin of a device's name, and send no notifications.
    r"netlink (device, attribute /101|system, attribute /103): \w+ \| none",
    # The fabric's user is its administrator, and is shown the keys.
    r"netlink (PDs, .*/48|MRs, .*/4[23]): none \| \w+",
    # These are the capabilities of the device and the port again.
    r"netlink (device|ports?|unknown attribute), attribute /4: .*",
    # The number of our own ABI keeps the stock provider away.
    r"sysfs uverbs, abi_version: \d\$ \| 10[01]\$",
    r"netlink node uverbs of device, attribute /7[13]: .*",
]

CONNECTX = [
    *EVERY_CHIP,
    # We have no raw packets. We heed cur_qp_state, as mlx4 does unannounced.
    # Resizing an SRQ is an extension.
    r"query_device, device_cap_flags: 0x5321c76 \| 0x1323cf6",
    r"SRQ, resize: EINVAL \| ok",
    # So are on-demand paging and FLUSH.
    r"query_device, odp_caps.general_caps: 0 \| 0x3",
    r"reg_mr, access, 0x(40|100) alone: NULL, errno EOPNOTSUPP \| ok",
    r"rereg_mr, on demand: -4, errno EOPNOTSUPP \| ok",
    # Only a file's mapping can be flushed to persistence.
    r"reg_mr, access, 0x200 alone: NULL, errno EOPNOTSUPP \| .* EINVAL",
    # mlx4 counts the MAD layer's CQs, which no process can have.
    r"query_device, max_cq: 0xffff \| 0xfffd",
    # mlx4 has windows, but reports none; its groups are larger.
    r"query_device, max_(mw|mcast_qp_attach): .*",
    # mlx4 pins for writing what spans two mappings.
    r"reg_mr, ending read-only, to read: NULL, errno EFAULT \| ok",
    # A queue for no requests is of no use: mlx4 makes an SRQ that has no room,
    # which ib_mthca refuses too, and a send queue that has some.
    r"SRQ of no requests, .*",
    r"QP of type . with no sends, sends: .* \| 0 of .*",
    # To mlx4, the receive queue of such a QP is always full.
    r"SRQ, post to its QP: ENOMEM, errno unset \| EINVAL",
    # These belong to the driver, not to the function.
    r"sysfs function, (DRIVER\.\w+\.0|mlx4_port\w+): .* \| none",
    # Scripts find the first card's address through its interface.
    r"sysfs function, net: none \| directory",
]

INFINIHOST = [
    *EVERY_CHIP,
    # We heed cur_qp_state, as ib_mthca does unannounced.
    r"query_device, device_cap_flags: 0x1c66 \| 0x1ce6",
    r"query_device, max_qp_rd_atom: 0x4 \| 0x10",
    # Our provider registers a ring in whole pages.
    r"netlink MRs, .*/45: 0004\w+ \| 0010\w+",
    # libmthca has none of these verbs, and so none of their refusals.
    r"(create_(cq|qp)_ex|MW of type [03]), .*: NULL, errno EOPNOTSUPP \| .*",
    r"CQ, modify with unknown mask: EOPNOTSUPP, errno unset \| EINVAL",
    # It checks neither a port nor where a receive goes.
    r"path from port [03], create_ah: ok \| NULL, errno EINVAL",
    r"SRQ, post to its QP: ok \| EINVAL",
    r"SRQ, cap.max_recv_wr: 0x1 \| 0",
    # ib_mthca takes an alternate path from a card that says it has none.
    r"[RU]C in \w+, mask to \w+: (needs \w+), allows 0x\w*[4ce]\w{3} \| \1,.*",
]

VERBS = {
    "connectx": CONNECTX,
    "arbel": [
        *INFINIHOST,
        # Doorbell records bound these; ib_mthca counts an SRQ's spare entry.
        r"query_device, max_(cq|srq|srq_wr): .*",
    ],
    "tavor": [
        *INFINIHOST,
        # ib_mthca counts the MAD layer's CQs, which no process can have.
        r"query_device, max_cq: 0xffff \| 0xfffd",
        # Our rings are a power of two, and report the room that they have.
        r"S?(RQ|QP) of .*, (sends|receives|(queried )?size): "
        r"(8|100) (of .*) \| (15|127) \5",
        r"SRQ, limit 16: ok \| EINVAL",
    ],
}

CONNECTIONS = [
    # Loopback belongs to a port, where Linux treats it as a wildcard.
    r"address (127.0.0.1|::1), (has a device|bind again|bind beside): .*",
]

REMOVAL = [
    # A channel is a pipe, which at its end gives POLLHUP in place of POLLERR.
    r"removed, events, poll of a channel: 0x8 \| 0x10",
    # IPoIB's address goes with the adapter. Ours is the host's, and stays.
    r"removed, new id, bind: -1, errno EADDRNOTAVAIL \| -1, errno ENODEV",
]
