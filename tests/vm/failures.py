# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Makes a firmware command fail under the module, and looks at what is left.

A rule holds for every card, and each card counts for itself. So the chips go
through a failure together, which hides the second that a reset takes.
"""
import collections
import json
import subprocess

import built
import mailboxes
from checks import SLUB_DEBUG, Shared, check_kernel_log, check_slabs
from guest import build
from guest.machine import PATIENCE

DRIVER = "/sys/bus/pci/drivers/ib_mfhca"
ALLOCATIONS = ("awk '/^ *[0-9]+ .*ib_mfhca/' "
               "/sys/kernel/debug/slab/kmalloc-*/alloc_traces")
DEVICE_FAILED = 2
# The RDMA core asks this for a multicast attach, and does without an answer.
OPTIONAL = "QUERY_QP"
# How the RDMA core's SA client reports a refused MAD_IFC, naming no device.
SA_COMPLAINT = r"\] Couldn't (query port|find index for default PKey)$"
REFUSE = "status=internal"
HANG = "delay=3600s"


class Controlled(Shared):
    # ALLOCATIONS needs the callers of kmalloc().
    kernel_arguments = (f"{SLUB_DEBUG};FZPU,kmalloc-*",)
    logs_commands = True

    def control(self, command, *operands):
        return subprocess.check_output(
            [build.command(), command, "--server",
             self.guest.server.directory, *operands],
            text=True, timeout=PATIENCE)


class Sweep(Controlled):
    """Each test leaves every card bound, and working."""
    # The module names its function, and the RDMA core its device.
    expected_log = r"\] (ib_mfhca(: probe of)? 0000:|infiniband mfhca\d: )"

    @classmethod
    def cards(cls):
        return cls.guest.cards

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.program = built.program(cls.guest, "vm_lifecycle")

    @classmethod
    def leave(cls):
        """Also looks for memory that the module took, and has not freed."""
        guest = cls.guest
        held = guest.run(ALLOCATIONS)
        kept = guest.run(f"""
            for function in $(ls {DRIVER} | grep :); do
                echo $function >{DRIVER}/unbind
            done
            {ALLOCATIONS}""")
        super().leave()
        check_slabs(guest)
        assert held, "SLUB does not name the module's allocations"
        assert not kept, f"still allocated:\n{kept}"

    def tell_driver(self, verb, cards):
        """Gives what each card that was refused got for an error."""
        return self.guest.run("".join(
            f"echo {card.function} >{DRIVER}/{verb} &\n" for card in cards)
            + "wait").splitlines()

    def bound(self):
        functions = self.guest.run(f"echo {DRIVER}/*")
        return [card for card in self.guest.cards
                if card.function in functions]

    def rebind(self, cards):
        self.assertFalse(self.tell_driver("unbind", cards))
        self.assertFalse(self.tell_driver("bind", cards))

    def run_programs(self):
        jobs = [self.guest.start(
            f"cd {card.sysfs}/infiniband; exec {self.program} *")
            for card in self.guest.cards]
        for job in jobs:
            job.wait(PATIENCE)
        return dict(zip(self.guest.cards, jobs))

    def points_of(self, action):
        """Each (command, n) that an action sends, with its cards."""
        self.commands.read()
        action()
        lines = self.commands.read().splitlines()
        points = collections.defaultdict(list)
        for card in self.guest.cards:
            counts = collections.Counter()
            for name in mailboxes.names("\n".join(
                    line for line in lines
                    if line.startswith(f"card={card.number} "))):
                counts[name] += 1
                points[name, counts[name]].append(card)
        return list(points.items())

    def under_fault(self, point, struck, effect, action):
        """Gives the action's result, and the cards that have been given up."""
        rule = self.control("fault", "add",
                            "cmd={},nth={},{}".format(*point, effect)).strip()
        try:
            result = action()
            self.assertRegex(self.control("fault", "list"),
                             rf"\n{rule} +{len(struck)} ", point)
        finally:
            self.control("fault", "clear")
        expected = self.expected_log
        if point[0] == "MAD_IFC":
            expected += "|" + SA_COMPLAINT
        said = check_kernel_log(self.guest, expected)
        failed = [card for card in self.guest.cards
                  if f"{card.function}: device failed" in said]
        self.assertLessEqual(set(failed), set(struck), point)
        return result, failed

    def check_cards_are_empty(self, failed, point):
        """A card that has been cut off keeps what it had until its reset."""
        census = json.loads(self.control("show", "--json"))
        excused = {card.number for card in failed}
        for card in census["cards"]:
            if card["card"] not in excused:
                self.assertFalse(card["running"], (point, card))
                self.assertFalse([table for table in card.get("icm", ())
                                  if table["mapped_bytes"]], point)
        self.assertLessEqual({owner["card"] for owner in census["owners"]},
                             excused, point)

    def usage(self):
        """What every card's allocators and tables hold."""
        return self.guest.run("cat /sys/kernel/debug/ib_mfhca/*/*")

    def check_working(self):
        for job in self.run_programs().values():
            self.assertEqual((job.status, job.output), (0, ""))

    def fail_probe(self, point, struck, effect):
        """The RDMA core keeps a device whose MAD layer could not start."""
        errors, failed = self.under_fault(
            point, struck, effect,
            lambda: self.tell_driver("bind", self.guest.cards))
        bound = self.bound()
        self.assertLessEqual(set(self.guest.cards) - set(struck), set(bound))
        self.assertEqual(len(errors), len(self.guest.cards) - len(bound))
        for error in errors:
            self.assertIn("Input/output error", error, point)
        self.assertFalse(self.tell_driver("unbind", bound))
        self.check_cards_are_empty(failed if effect == REFUSE else (), point)
        return bound

    def fail_verb(self, point, struck, effect, idle):
        jobs, failed = self.under_fault(point, struck, effect,
                                        self.run_programs)
        for card, job in jobs.items():
            said = (point, card, job.output)
            if card in failed:
                self.assertIn(job.status, (0, DEVICE_FAILED), said)
            else:
                self.assertEqual(job.status, 0, said)
                self.assertEqual(job.output.count("refused"),
                                 card in struck and point[0] != OPTIONAL, said)
        self.assertEqual(self.usage(), idle, point)
        if failed:
            self.rebind(failed)
        return failed
