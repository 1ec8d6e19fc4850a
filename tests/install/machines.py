"""Virtual environments that hold the wheel and only what its chosen extras require.

The dependencies are links into the present environment, so nothing is downloaded or unpacked.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_INHERITED_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
_RUN_COMMANDS = """
import contextlib, io, json, sys
from perception_stitching.cli.main import main
for command in sys.argv[1:]:
    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            main(command.split())
        except SystemExit as stop:
            print(json.dumps([stop.code, said.getvalue()]), file=sys.__stdout__)
"""


def dependencies(package, extras):
    """The installed distributions that `package[extras]` requires, directly or not, by name."""
    found, seen = {}, set()
    waiting = [(package, extra) for extra in ("", *extras)]
    while waiting:
        needy, extra = waiting.pop()
        for one in map(Requirement, needy.requires or ()):
            if one.marker is None or one.marker.evaluate({"extra": extra}):
                name = canonicalize_name(one.name)
                found[name] = found.get(name) or distribution(name)
                waiting += [(found[name], e) for e in ("", *one.extras) if (name, e) not in seen]
                seen |= {(name, e) for e in ("", *one.extras)}
    return found


def _top_entries(package):
    """Relative to site-packages. The ROS wheels also put libraries in the environment's `lib`."""
    paths = [line.partition(",")[0] for line in package.read_text("RECORD").splitlines()]
    libraries = {path for path in paths if re.fullmatch(r"(\.\./)+(lib/)?[^/]+\.so[.\d]*", path)}
    return libraries | {path.partition("/")[0] for path in paths} - {"..", "__pycache__"}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


class Machine:
    def __init__(self, folder, wheel, *extras):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin" / "python"
        self.packages = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": folder}))
        # pip would take a copy on PYTHONPATH for this environment's own.
        options = ("--ignore-installed", "--no-deps", "--no-index", "--no-compile")
        pip("--python", self.python, "install", *options, wheel)
        self.package = Distribution.at(next(self.packages.glob("*.dist-info")))
        # A plain venv has pip.
        for one in [*dependencies(self.package, extras).values(), distribution("pip")]:
            for name in _top_entries(one):
                if not (self.packages / name).exists():
                    (self.packages / name).symlink_to(one.locate_file(name))

    def start(self, *command, **options):
        """As in a new shell, with this environment activated."""
        variables = {name: os.environ[name] for name in os.environ.keys() - {*_INHERITED_PATHS}}
        variables["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(command, env=variables, text=True, **options)

    def output(self, *command):
        with self.start(*command, stdout=subprocess.PIPE) as process:
            printed = process.communicate()[0]
        assert process.returncode == 0, command
        return printed

    def pes(self, *commands):
        """The exit status and the text of each command. They share a process, to save its start."""
        lines = self.output("python", "-c", _RUN_COMMANDS, *commands).splitlines()
        return dict(zip(commands, map(json.loads, lines), strict=True))
