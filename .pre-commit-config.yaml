# The quick linters of .ci/run. They come from your environment, so that their versions
# are pinned once, in pyproject.toml.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
      - id: clang-format
        name: clang-format
        entry: clang-format -i
        language: system
        files: ^cpp/.*\.[ch]pp$
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(python/|pyproject\.toml$)
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: env PYTHONPATH=python lint-imports --no-cache
        language: system
        files: ^(python/|pyproject\.toml$)
        pass_filenames: false
