# Every target sets up what it needs in .venv. See docs/contributing.md.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip -qq --disable-pip-version-check
KERNELS := $(wildcard $(foreach folder,kernels kernels/*,$(addprefix src/deciban/$(folder)/*.,pyx pxd h)))
TICKET := My card was charged twice and the refund never came

.PHONY: demo test lint bench install bytecode clean
.NOTPARALLEL:

# Shows a command as a user would type it, and runs it.
show = printf '\n$$ deciban %s\n\n' '$(1)' && "$(BIN)/deciban" $(1)

demo: bytecode
	@$(call show,train examples/tickets.csv --label label -o demo.model --force)
	@$(call show,predict demo.model examples/new_tickets.csv)
	@$(call show,explain demo.model --text "$(TICKET)")
	@printf '\nTo go on:  . $(VENV)/bin/activate && deciban --help\n'

# The workers already fill the cores, so each gets one BLAS thread.
test: $(VENV)/.extra-test bytecode
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "$(BIN)/python" -m pytest -q -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(VENV)/.extra-lint $(VENV)/.extra-plot $(VENV)/.extra-serve
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo

bench: $(VENV)/.extra-bench bytecode
	PATH="$(BIN):$$PATH" python -m benchmarks $(ARGS)

install: $(EXTRAS:%=$(VENV)/.extra-%) bytecode

# pip does not compile an editable install, and Python may be set never to write bytecode.
bytecode: $(VENV)/.built
	@"$(BIN)/python" -m compileall -q src

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Deciban needs Python 3.11 or later. Name one, as in: make PYTHON=python3.13"; exit 1; }
	@$(PYTHON) -m venv "$(VENV)"
	@touch $@

$(VENV)/.built: $(VENV)/.created pyproject.toml setup.py $(KERNELS)
	@echo "Installing Deciban in $(VENV) and compiling its kernels. This takes a minute or two."
	@$(PIP) install --editable .
	@touch $@

# By name, pip finds the installed package and adds the extra without compiling again.
$(VENV)/.extra-%: pyproject.toml | $(VENV)/.built
	@echo "Installing the packages for $*."
	@$(PIP) install "deciban[$*]"
	@touch $@

clean:
	rm -rf "$(VENV)" build dist demo.model src/*.egg-info $(foreach folder,kernels kernels/*,src/deciban/$(folder)/*.c src/deciban/$(folder)/*.so)
