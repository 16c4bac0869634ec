import pytest

from agents.network.rules import Destination, Rule, index_rules, is_private


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("PyPI.org.", "pypi.org"),
        ("https://user:pw@Registry.npmjs.org/a/b/", "registry.npmjs.org"),
        (".example.com:8443", "*.example.com:8443"),
        ("*.Bücher.example", "*.xn--bcher-kva.example"),
        ("http://localhost/", "localhost:80"),
        ("postgres://127.0.0.1:5432/app", "127.0.0.1:5432"),
        ("[0:0::1]:5432", "[::1]:5432"),
        ("::ffff:10.0.0.1", "10.0.0.1"),
        ("5432", "127.0.0.1:5432"),
        ("http://0.0.0.0:8000/", "127.0.0.1:8000"),
        ("10.1.2.3/8", "10.0.0.0/8"),
    ],
)
def test_an_entry_has_one_spelling(written, stored):
    assert str(Rule.parse(written)) == stored == str(Rule.parse(stored))


@pytest.mark.parametrize(
    "written", ["*", "*example.com", "a.*.com", "a..b", "a:0", "a:99999", "a:b", "<b>", "10.0.0.0/99"]
)
def test_what_is_no_host_is_refused(written):
    with pytest.raises(ValueError):
        Rule.parse(written)


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("example.com", "EXAMPLE.com.:8080", "a.example.com:443"),
        ("*.example.com", "a.b.example.com:443", "example.com:443"),
        ("*.example.com", "a.example.com:80", "badexample.com:443"),
        ("example.com:443", "https://example.com/", "http://example.com/"),
        ("example.com", "http://example.com", "http://example.com@evil.test/"),
        ("10.0.0.0/8", "[::ffff:10.1.1.1]:22", "11.0.0.1:22"),
        ("*.0.0.1", "a.0.0.1:1", "127.0.0.1:1"),
    ],
)
def test_what_an_entry_allows(entry, allowed, refused):
    assert Rule.parse(entry).allows(Destination.of(allowed)) and not Rule.parse(entry).allows(Destination.of(refused))


def test_private_addresses_are_told_from_public_ones():
    private = "127.9.9.9 0.0.0.0 10.0.0.1 172.31.0.1 192.168.1.1 169.254.1.1 100.64.0.1 ::1 :: fe80::1 fd00::1"
    assert all(map(is_private, [*private.split(), "::ffff:10.0.0.1"]))
    assert not any(map(is_private, ["172.32.0.1", "198.18.0.1", "2001:db8::1", "example.com"]))


def test_only_a_package_tools_variables_name_an_index():
    env = {
        "PIP_EXTRA_INDEX_URL": "https://me:pw@a.test/simple http://b.test:81/",
        "npm_config_registry": "https://c.test",
        "GOPROXY": "https://d.test,direct",
        "CARGO_REGISTRIES_OWN_INDEX": "sparse+https://e.test/",
        "SEARCH_INDEX_URL": "http://127.0.0.1:9200",
        "PIPELINE_REPORT_URL": "https://f.test",
    }
    assert list(map(str, index_rules(env))) == ["a.test:443", "b.test:81", "c.test:443", "d.test:443", "e.test:443"]
