"""Which tests `make test` leaves to `make test-all`, and which run a second time on PostgreSQL."""

DATABASE = {"db", "transactional_db", "django_db"}
MERGE_SAFETY = {
    f"test_{name}.py" for name in ("loop", "landing", "merging", "merged", "people", "undo", "random_owner")
}


def is_slow(item):
    """It needs Gitea, a real `serve` or a browser, or it is a scenario: but not one of merge safety on a folder."""
    if _host(item) == "gitea" or {"served", "browser"} & {*item.fixturenames}:
        return True
    is_merge_safety = item.path.name in MERGE_SAFETY and _host(item) == "local"
    return "world" in item.fixturenames and not (is_merge_safety or _host(item) in _marked(item, "quick_on"))


def for_postgresql(items):
    """Each on its first host, since the others make the same queries."""
    first_hosts = {}
    chosen = filter(_runs_on_postgresql, items)
    return [item for item in chosen if first_hosts.setdefault(item.function, _host(item)) == _host(item)]


def _runs_on_postgresql(item):
    """Scenarios repeat each other's queries at a high price, so they and the like need the mark."""
    if {"world", "served", "browser"} & {*item.fixturenames}:
        return bool(item.get_closest_marker("postgresql"))
    return bool(DATABASE & {*item.fixturenames, *item.keywords})


def _host(item):
    return item.callspec.params.get("site") if hasattr(item, "callspec") else None


def _marked(item, name):
    return [value for marker in item.iter_markers(name) for value in marker.args]
