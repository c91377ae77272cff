import subprocess
import sys

import pytest

from tests.parts import with_small_disk


@pytest.mark.heavy
def test_a_fit_takes_as_many_threads_as_the_container_has_cpus():
    """The quota is a stand-in, in the file where a container finds its own."""
    code = "from lowfold.compute import thread_count; print(thread_count(None))"
    script = f"echo 100000 100000 > /sys/fs/cgroup/cpu.max && '{sys.executable}' -c '{code}'"
    assert subprocess.check_output(with_small_disk("/sys/fs/cgroup", "1m", script), text=True) == "1\n"
