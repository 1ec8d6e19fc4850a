# Every target does the set-up that it needs. PYTHON chooses the interpreter for a new .venv.
PYTHON ?= python3
# Where the demo looks for PyTorch's CPU build. Empty, it takes the usual one.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -c constraints.txt
# The demo imports few of the installed modules, so Python compiles them as it goes, if it may.
UNCOMPILED := $(if $(PYTHONDONTWRITEBYTECODE),,--no-compile)

# With a sourced ROS 2, its rclpy is used, and that needs the system's Python packages.
ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
DEMO_EXTRAS := sim
else
DEMO_EXTRAS := sim,ros
endif
EXTRAS := $(DEMO_EXTRAS),realsense,bags,lerobot,openpi,bench,rl,test,lint
READY := .venv/.ready-$(or $(ROS_DISTRO),wheels)
DEMO_READY := $(READY)-demo

.NOTPARALLEL:
.PHONY: setup setup-demo demo console test test-quick test-wheel check-install lint
.PHONY: system-libraries browser

setup: $(READY) system-libraries

setup-demo: $(DEMO_READY) system-libraries

demo: setup-demo
	$(BIN)/pes demo $(ARGS)

console: setup-demo
	$(BIN)/pes console runs --sim $(ARGS)

test: setup browser
	$(BIN)/python -m pytest $(ARGS)

test-quick: setup
	$(BIN)/python -m pytest -m "not slow" -n auto --dist loadfile $(ARGS)

test-wheel: setup
	$(BIN)/python -m pytest tests/install/wheel_smoke.py $(ARGS)

# FROM is wheel or git. ARGS go to the demo.
check-install: system-libraries
	PYTHON=$(PYTHON) sh tools/check_install.sh $(or $(FROM),wheel) $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

system-libraries:
	@PYTHON=$(PYTHON) sh tools/system_libraries.sh

# The console's tests drive it.
browser:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		PYTHON=$(PYTHON) sh tools/system_libraries.sh chromium

# Ubuntu 22.04's pip would build with the system's setuptools, which is too old.
define make_venv
$(PYTHON) -m venv $(VENV_FLAGS) .venv
touch .venv/COLCON_IGNORE
rm -f .venv/.ready-*
$(INSTALL) --quiet 'pip>=23'
endef

$(DEMO_READY): setup.py constraints.txt | system-libraries
	$(make_venv)
	@sh tools/cpu_torch.sh '$(TORCH_INDEX)' $(INSTALL) $(UNCOMPILED)
	$(INSTALL) $(UNCOMPILED) -e '.[$(DEMO_EXTRAS)]'
	touch $@

$(READY): setup.py constraints.txt | system-libraries
	$(make_venv)
	$(INSTALL) -e '.[$(EXTRAS)]'
	touch $@ $(DEMO_READY)
