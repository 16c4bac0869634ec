"""The environment of untrusted commands: an allow-list, the same with and without bubblewrap."""

import os
from collections.abc import Mapping
from pathlib import Path

from agents.sandbox import toolchains
from agents.secrets.redaction import remember_secrets_in

CLAUDE_PREFIXES = ("ANTHROPIC_", "CLAUDE_CODE_")
CODEX_PREFIXES = ("OPENAI_", "CODEX_")
AGENT_PREFIXES = (*CLAUDE_PREFIXES, *CODEX_PREFIXES)
BASICS = ("PATH", "LANG", "LANGUAGE", "TERM", "TZ", "USER", "LOGNAME")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
)
CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "CONDA_PKGS_DIRS": "conda",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "COREPACK_HOME": "corepack",
    "CARGO_HOME": "cargo",
    "GOMODCACHE": "go-modules",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "COMPOSER_CACHE_DIR": "composer",
    "FORGE_TOOLS": "tools",
}


def command_environment(home: Path, cache: Path, project: Mapping[str, str]) -> dict[str, str]:
    allowed = {*BASICS, *PROXIES, *CERTIFICATES, *toolchains.SELECTORS}
    remember_secrets_in(dict(project))
    return {
        "PATH": os.defpath,
        **{name: value for name, value in os.environ.items() if name in allowed or name.startswith("LC_")},
        **toolchains.roots(),
        **{name: str(cache / folder) for name, folder in CACHES.items()},
        "MAVEN_OPTS": f"-Dmaven.repo.local={cache / 'maven'}" if " " not in str(cache) else "",  # mvn splits on spaces
        "HOME": str(home),
        "CI": "true",  # test runners must not wait for input or watch for changes
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        **{name: value for name, value in project.items() if not name.startswith(AGENT_PREFIXES)},
    }


def agent_environment(project: Mapping[str, str], prefixes: tuple[str, ...] = CLAUDE_PREFIXES) -> dict[str, str]:
    """What an agent gets on top of `command_environment`, and a gate never does."""
    env = {name: value for name, value in {**os.environ, **project}.items() if name.startswith(prefixes)}
    remember_secrets_in(env)
    return env


def exempting_loopback(env: Mapping[str, str]) -> dict[str, str]:
    """What to add to `env` so that a call to 127.0.0.1 does not go to the owner's proxy."""
    exempt = env.get("no_proxy") or env.get("NO_PROXY", "")
    if exempt == "*" or not any(env.get(name) for name in PROXIES if name.upper() != "NO_PROXY"):
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), f"{exempt},127.0.0.1".lstrip(","))


def certificate_paths() -> list[Path]:
    return [Path(os.environ[name]) for name in CERTIFICATES if os.environ.get(name)]
