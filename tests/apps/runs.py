# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running applications on the fabric, with proof that they used the card."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import PATIENCE, is_listening, wait_until

TOP = Path(__file__).parents[2]
RUN = [os.environ["MFHCA"], "run"]
ADDRESS = os.environ["MFHCA_TEST_ADDRESS"]
ADDRESS6 = os.environ["MFHCA_TEST_ADDRESS6"]
CAPTURE = dict(text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
# How the clients say that nobody listens yet.
TOO_EARLY = re.compile("|".join((
    r"EVENT_REJECTED, error:? 8\b", r"EVENT_UNREACHABLE, error: 1\b",
    "Connection refused", "Unexpected CM event bl blka 8",
    "EVENT_REJECTED instead of")))
# Any program gets this on a machine that is slow enough.
SLOWNESS = "has waited for 2 seconds"


def run(command):
    """A command may start with options for mfhca."""
    return subprocess.run(RUN + command.split(), timeout=PATIENCE, **CAPTURE)


def run_both(server, client, tcp_port, must_stop_server):
    """Returns the server's status and output, and the client's result.

    Only a TCP listener can be seen from outside. For one of rdma_cm's, the
    client is started again for as long as it is refused.
    """
    def client_has_run():
        nonlocal second
        second = run(client)
        return (not second.returncode or first.poll() is not None
                or not TOO_EARLY.search(second.stdout))

    second = None
    with subprocess.Popen(RUN + server.split(), **CAPTURE) as first:
        try:
            wait_until(lambda: not tcp_port or is_listening(tcp_port)
                       or first.poll() is not None, "the server to listen")
            wait_until(client_has_run, "the server to accept")
            if must_stop_server(second):
                first.kill()
            output = first.communicate(timeout=PATIENCE)[0]
        finally:
            first.kill()
    return first.returncode, output, second


def without_remarks(output, deserved=()):
    for remark in re.findall("mfhca: .*", output):
        assert any(words in remark for words in (*deserved, SLOWNESS)), output
    return output


def requiring(traffic):
    return "" if traffic is None else f"--require-traffic={traffic}"


def output_of(command, traffic, deserved=()):
    """Fails unless `traffic` bytes, if given, cross the card meanwhile."""
    result = run(f"{requiring(traffic)} {command}")
    assert not result.returncode, result
    return without_remarks(result.stdout, deserved)


def pair(server, client, traffic, tcp_port=None, stays=False, deserved=()):
    """The same for two. Returns the output of both, the client's last."""
    status, output, second = run_both(
        server, f"{requiring(traffic)} {client}", tcp_port,
        lambda second: stays or second.returncode)
    output += second.stdout
    assert not second.returncode and (stays or not status), (
        f"{client}: statuses {status} and {second.returncode}\n{output}")
    return without_remarks(output, deserved)


def compiled(test, compiler, source, *options):
    program = test.enterContext(tempfile.TemporaryDirectory()) + "/program"
    subprocess.check_call([compiler, "-O", "-Wall", "-Wextra", "-Werror", "-o",
                           program, TOP / source, *options])
    return program
