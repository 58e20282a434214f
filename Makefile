PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BIN := .venv/bin
READY := .venv/.ready
WITH_MIDASPY := PETIL_MIDASPY=$(CURDIR)/.midaspy/bin/python
NEEDS_CONDA = @test -n "$(CONDA)" || { echo "This target needs micromamba, mamba or conda on the PATH."; exit 1; }

.PHONY: setup report test lint notebooks examples lab benchmark accuracy test-conda lock

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps -e .
	$(BIN)/python -m compileall -q petil_utils
	$(BIN)/python -m petil_utils.models
	touch $@

report: $(READY)
	$(BIN)/petil run demo-til demo-cystectomy

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The notebooks are tests too: nbval compares every output, starting from an empty cache.
test: lint
	$(BIN)/pytest -n 2 --dist loadfile --nbval --nbval-current-env --doctest-modules tests notebooks petil_utils/models

notebooks: $(READY)
	$(BIN)/python -m petil_utils.runner.refresh

examples: $(READY)
	$(BIN)/petil run moffitt moffitt-published stratos tcga-blca
	mkdir -p reports/examples
	for study in moffitt moffitt-published stratos tcga-blca; do \
		diff -q -I '"petil source"' reports/$$study/results.json reports/examples/$$study.json || { \
			cp reports/$$study/results.json reports/examples/$$study.json; \
			cp reports/$$study/supplement.html reports/examples/$$study.html; }; \
	done

lab: $(READY)
	$(BIN)/jupyter lab --MappingKernelManager.transport_encryption=required notebooks

benchmark: $(READY) .r/.ready .midaspy/.ready
	$(BIN)/python -m benchmarks.reports
	$(BIN)/python -m benchmarks.against_r .r/bin/Rscript
	$(BIN)/python -m benchmarks.growth
	$(WITH_MIDASPY) $(BIN)/python -m benchmarks.ratios

.r/.ready:
	$(NEEDS_CONDA)
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.r --channel conda-forge r-base r-rms r-riskregression
	touch $@

# The peers need libraries that PETIL does not, one of them under the GPL, so they get an environment of their own.
accuracy: .peers/.ready
	.peers/bin/python -m benchmarks.accuracy

.peers/.ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet -e . -r benchmarks/requirements.txt
	touch $@

.conda/.ready: environment.yml pyproject.toml
	$(NEEDS_CONDA)
	rm -rf .conda
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.conda --file environment.yml
	touch $@

.midaspy/.ready: environment-midaspy.yml
	$(NEEDS_CONDA)
	rm -rf .midaspy
	$(CONDA) env create --yes --quiet --prefix $(CURDIR)/.midaspy --file environment-midaspy.yml
	touch $@

test-conda: .conda/.ready .midaspy/.ready
	$(WITH_MIDASPY) .conda/bin/python -m pytest -n 2 tests/unit
	$(WITH_MIDASPY) .conda/bin/petil run demo-til --set protocol.imputer=midaspy --set protocol.preset=quick --out reports/demo-til-midaspy

lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.15 --upgrade --no-header --no-annotate -o requirements.lock
