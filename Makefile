PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
BIN = $(VENV)/bin
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

.PHONY: demo docs test pytest lint test-bounds test-installs test-lowest test-newest test-rllib test-rllib-newest test-trainers soak benchmark

demo: $(VENV)/installed-train
	$(BIN)/gridworld-sensors train FoodCollector --sensors camera,grid,entities,state --seconds 55

# The manual, as a site in site/. A warning or a broken link fails it.
docs: $(VENV)/installed-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

test: lint pytest

pytest: $(VENV)/moviepy .venv-mlagents/installed
	$(PYTEST) $(TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled kernels do not check their indices unless asked.
test-bounds:
	NUMBA_BOUNDSCHECK=1 $(MAKE) pytest

test-installs: $(VENV)/installed-dev
	$(PYTEST) tests/installs

# PyPI's old torch brings gigabytes of CUDA, so the oldest that we allow comes from conda-forge.
test-lowest: .venv-mlagents/installed
	test -d .venv-lowest || micromamba create -q -y -p ./.venv-lowest -c conda-forge \
		python=3.11 pip pytorch-cpu=2.5.1 numpy=2.0.0
	$(MAKE) pytest PYTHON=true VENV=.venv-lowest CONSTRAINTS=constraints-lowest.txt

# pip warns that these pass our upper bounds, and installs them. Gymnasium comes last, as others hold it back.
test-newest:
	$(MAKE) VENV=.venv-newest .venv-newest/moviepy
	.venv-newest/bin/pip install -q --upgrade \
		minari numba numpy onnx onnxruntime pettingzoo pygame-ce pymunk sb3-contrib stable-baselines3 torch
	.venv-newest/bin/pip install -q --upgrade gymnasium
	$(MAKE) pytest VENV=.venv-newest

test-rllib-newest:
	$(MAKE) test-rllib RAY="--upgrade 'ray[rllib]'"

# Heavy libraries, some of which pin an older Gymnasium, have environments of their own.
test-rllib:
	$(MAKE) VENV=.venv-rllib .venv-rllib/installed-rllib
	.venv-rllib/bin/pip install -q -c $(CONSTRAINTS) -e ".[rllib,train]" pytest pymunk $(RAY)
	OMP_NUM_THREADS=1 .venv-rllib/bin/python -m pytest -q tests/rllib

test-trainers:
	$(MAKE) VENV=.venv-trainers .venv-trainers/installed-train
	.venv-trainers/bin/pip install -q -c $(CONSTRAINTS) pettingzoo pytest shapely supersuit torchrl
	OMP_NUM_THREADS=1 .venv-trainers/bin/python -m pytest -q tests/trainers

soak: $(VENV)/installed-dev
	SOAK_STEPS=10000000 $(PYTEST) tests/test_soak.py

# Rewrites the tables of docs/performance.md.
benchmark: $(VENV)/installed-benchmark .venv-benchmark/installed
	$(BIN)/python benchmarks/speed.py --write games peers start scale viewer wrapper queries
	.venv-benchmark/bin/python benchmarks/speed.py --write jax

$(VENV)/installed-%: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c $(CONSTRAINTS) -e ".[$*]"
	touch $@

# For the test of RecordVideo. Its own requirements would hold Pillow back, so they are left out.
$(VENV)/moviepy: $(VENV)/installed-dev
	$(BIN)/pip install -q --no-deps moviepy imageio imageio-ffmpeg decorator proglog python-dotenv
	touch $@

# The stock ML-Agents client pins old libraries, so it has an environment of its own. Its distutils is setuptools'.
.venv-mlagents/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q grpcio numpy pillow protobuf==3.20.3 setuptools
	$(@D)/bin/pip install -q --no-deps --ignore-requires-python mlagents-envs==1.1.0
	touch $@

# JaxMARL holds Gymnasium back, so the peers in JAX have one too.
.venv-benchmark/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -e . jax==0.10.2 jaxmarl==0.2.0 xminigrid==0.9.3
	touch $@
