import os
import signal
import subprocess
import sys
import threading

import pytest

from real_r import require_r
from stratomics import InputError
from stratomics.r._engine import call, start
from toy_chains import wait_until


def test_ctrl_c_stops_r_and_leaves_it_usable(r, tmp_path):
    start()["spin"] = r("""function(began, ended) {
      file.create(began)
      for (turn in 1:20000) sort(runif(1e4))
      file.create(ended)
    }""")
    began, ended = tmp_path / "began", tmp_path / "ended"
    threading.Thread(target=lambda: (wait_until(began.exists), os.kill(os.getpid(), signal.SIGINT))).start()
    with pytest.raises(KeyboardInterrupt):
        call("spin", str(began), str(ended))
    assert not ended.exists()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert r("sink.number()")[0] == 0


def test_r_s_errors_are_one_line_its_warnings_are_logged_and_its_chatter_is_dropped(r, caplog, capfd):
    start()["noisy"] = r(
        "function(fail) { print(1); message(2); warning('odd'); if (fail) stop('a\\nb'); 7 }"
    )
    assert call("noisy", False).numbers() == 7
    assert caplog.messages == ["R: odd."]
    with pytest.raises(InputError, match=r"^R failed: a b\.$"):
        call("noisy", True)
    assert capfd.readouterr().out == ""


def run_python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_starting_r_leaves_child_processes_their_libraries():
    require_r(rpy2=True)
    done = run_python("""
import os
from stratomics.r._engine import start
before = os.environ.get("LD_LIBRARY_PATH")
start()
assert os.environ.get("LD_LIBRARY_PATH") == before
""")
    assert done.returncode == 0, done.stderr


def test_without_rpy2_the_message_says_what_to_install():
    done = run_python(
        "import sys; sys.modules['rpy2'] = None; from stratomics.r._engine import start; start()"
    )
    assert "InputError: This function runs R: install" in done.stderr.splitlines()[-1]
