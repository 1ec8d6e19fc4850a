# The hooks use the tools in .venv, so that they agree with `make lint`.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-order
        name: import order
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
