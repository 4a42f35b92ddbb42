import subprocess
import sys

SCRIPT = """
import sys
from sweepjob.sidecar.imports import spare_memory

spare_memory(needs_tls=True)
import email.utils, http.server, sweepjob.api.names
print({"_datetime", "_hashlib", "_random", "html.entities"} & set(sys.modules))

from html.parser import HTMLParser
from random import Random
print(email.utils.formatdate(0, usegmt=True), sweepjob.api.names.fingerprint(""), "bücher".encode("idna").decode())
"""


def test_a_deferred_module_costs_nothing_until_it_is_used():
    output = subprocess.check_output([sys.executable, "-I", "-c", SCRIPT], text=True)

    assert output.splitlines() == ["set()", "Thu, 01 Jan 1970 00:00:00 GMT e3b0c4 xn--bcher-kva"]
