"""Git without a checkout: the runner, the object reader, Forge's bare clone, history, diffs and leak scans."""
