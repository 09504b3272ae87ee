- id: statepin
  name: statepin
  description: Check the state of checkpointed graphs
  entry: statepin check
  language: python
  # A change to one file, or its removal, can make an untouched file wrong, so each run covers the project.
  pass_filenames: false
  always_run: true
