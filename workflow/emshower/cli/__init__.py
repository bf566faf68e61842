"""The `emshower` command."""
