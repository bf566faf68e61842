# The tools come from the project's own environment: run `make lint` once to create it.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types_or: [python, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^workflow/emshower/
        pass_filenames: false
      - id: snakefmt
        name: snakefmt
        entry: sh -c 'PATH="$PWD/.venv/bin:$PATH" snakefmt "$@"' --
        language: system
        files: (^Snakefile|\.smk)$
      - id: config-reference
        name: config/README.md is current
        entry: .venv/bin/python docs/config_reference.py
        language: system
        files: ^(config|workflow/schemas)/
        pass_filenames: false
