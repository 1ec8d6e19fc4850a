import os
import subprocess
import sys

from pes_models.system import OWN_GROUP, module_command


def test_a_module_gets_its_arguments_and_nothing_from_the_working_folder(tmp_path):
    for name in ("json", "runpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is no library.')")
    command = module_command("json.tool", "--compact")
    assert subprocess.check_output(command, input=b"[1, 2]", cwd=tmp_path) == b"[1,2]\n"


def test_a_child_leads_its_own_group_in_our_session():
    code = "import os; print(os.getpgrp() == os.getpid(), os.getsid(0))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, **OWN_GROUP)
    assert printed.split() == ["True", str(os.getsid(0))]
