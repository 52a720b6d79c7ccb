# Orca runs this in every new worktree. Add what agents need before they can build and test,
# such as installing the project's dependencies.
scripts:
  setup: |
    git submodule update --init --recursive
