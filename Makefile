# Every target does the set-up that it needs. PYTHON chooses the interpreter for a new .venv.
PYTHON ?= python3
BIN := .venv/bin

EXTRAS := sim,realsense,bags,lerobot,openpi,bench,rl,test,lint
# With a sourced ROS 2, its rclpy is used, and that needs the system's Python packages.
ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
else
EXTRAS := $(EXTRAS),ros
endif
READY := .venv/.ready-$(or $(ROS_DISTRO),wheels)

.PHONY: setup demo console test test-quick test-wheel check-install lint system-libraries browser

setup: $(READY) system-libraries

demo: setup
	$(BIN)/pes demo $(ARGS)

console: setup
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

$(READY): setup.py constraints.txt | system-libraries
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/python -m pip install -c constraints.txt -e '.[$(EXTRAS)]'
	rm -f .venv/.ready-*
	touch $@
