# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Programs that keep a guest's card busy while a test does things to it."""
from checks import start_pair, wait_until
from guest.machine import PATIENCE

FATAL = "IBV_EVENT_DEVICE_FATAL"
SLEEPING = "ibv_srq_pingpong -e"
POLLING = "ibv_rc_pingpong -s 65536"
ENDLESS = 2_000_000_000
# More than one message's worth.
SOME_PACKETS = 1000


class Traffic:
    """`events` is a job that prints the device's asynchronous events."""

    def __init__(self, guest, pingpongs=(SLEEPING, POLLING), device=None):
        self.guest = guest
        self.device = device or guest.devices[0]
        self.events = guest.start(f"exec ibv_asyncwatch -d {self.device}")
        self.jobs = [self.events]
        self.events.wait_for_output("async event FD", PATIENCE)
        for command in pingpongs:
            for job in start_pair(guest, f"stdbuf -oL {command} -n {ENDLESS}",
                                  devices=[self.device] * 2):
                job.wait_for_output("remote address", PATIENCE)
                self.jobs.append(job)
        self.check_flowing()

    def packets_sent(self):
        return int(self.guest.run(
            f"cat /sys/class/infiniband/{self.device}"
            "/ports/1/counters/port_xmit_packets"))

    def check_flowing(self):
        goal = self.packets_sent() + SOME_PACKETS
        wait_until(lambda: self.packets_sent() > goal, "traffic")
        for job in self.jobs:
            assert job.status is None, f"{job.script} ended:\n{job.output}"

    def stop(self):
        """Some may have ended by themselves, on seeing an error."""
        self.guest.start("kill -KILL "
                         + " ".join(str(job.pid) for job in self.jobs))
        for job in self.jobs:
            job.wait(PATIENCE)
