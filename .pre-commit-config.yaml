repos:
  - repo: local
    hooks:
      - id: statepin
        name: statepin
        # The checkout's own code, from the environment that `make test` sets up.
        entry: .venv/bin/statepin check
        # The faults in these two are deliberate.
        args: [--exclude, /examples/faults, --exclude, /tests]
        language: system
        pass_filenames: false
        always_run: true
