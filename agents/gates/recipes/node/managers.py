"""Which package manager a Node repository uses, and how each installs without writing a lock file."""

import re
from dataclasses import dataclass, replace

from agents.gates.recipes.repository import Repository, string

LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
PNPM_BY_LOCK_FORMAT = {"5": "7", "6": "8", "9": "10"}
QUIET = "--no-audit --no-fund"


@dataclass(frozen=True)
class Manager:
    name: str
    frozen: str  # installs what the lock file says
    unlocked: str  # installs what package.json says
    lenient: str  # options that pass over install scripts, which often download, and over the version of Node
    in_workspaces: str  # runs a script in each workspace that has it
    prepare: tuple[str, ...] = ()
    is_berry: bool = False


NPM = Manager(
    "npm",
    frozen=f"npm ci {QUIET} --prefer-offline",
    unlocked=f"forge-cached npm install {QUIET} --no-package-lock",
    lenient="--ignore-scripts --legacy-peer-deps --engine-strict=false",
    in_workspaces="npm run {} --workspaces --if-present",
)
PNPM = Manager(
    "pnpm",
    frozen="pnpm install --frozen-lockfile",
    unlocked="pnpm install --no-lockfile",
    lenient="--ignore-scripts --config.engine-strict=false",
    in_workspaces="pnpm -r --if-present run {}",
)
# Yarn 1 corrupts a cache that two installs write at once. It also refuses a dependency that asks for a newer Node,
# where the others only warn.
YARN_OPTIONS = '--mutex "file:$FORGE_TOOLS/yarn.mutex" --ignore-engines'
YARN = Manager(
    "yarn",
    frozen=f"yarn install --frozen-lockfile {YARN_OPTIONS}",
    unlocked=f"yarn install --pure-lockfile {YARN_OPTIONS}",
    lenient="--ignore-scripts",
    in_workspaces=NPM.in_workspaces,  # Yarn 1 fails on a workspace that lacks the script
)
BERRY = Manager(
    "yarn",
    frozen="yarn install --immutable",
    unlocked="yarn install --no-immutable",
    lenient="--mode=skip-build",
    in_workspaces="yarn workspaces foreach -At run {}",
    is_berry=True,
)
BUN = Manager(
    "bun",
    frozen="bun install --frozen-lockfile",
    unlocked="bun install --no-save",
    lenient="--ignore-scripts",
    in_workspaces="bun run --filter '*' {}",
)
MANAGERS = {"npm": NPM, "pnpm": PNPM, "yarn": YARN, "bun": BUN}


def manager_of(repository: Repository) -> Manager:
    declared = re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)?", string(repository.json("package.json"), "packageManager"))
    name = declared[1] if declared else _name_by_files(repository)
    version = (declared and declared[2]) or _version_by_lock(repository, name)
    manager = BERRY if name == "yarn" and version.partition(".")[0] != "1" else MANAGERS[name]
    locks = [lock for lock, owner in LOCKS.items() if owner == name] or NPM_LOCKS
    if not repository.has(*locks):
        manager = replace(manager, frozen=manager.unlocked)
    if name == "npm":
        return manager
    return replace(manager, prepare=(f"forge-tool {name}@{version}".rstrip("@"),))


def _name_by_files(repository: Repository) -> str:
    by_file = LOCKS | {"pnpm-workspace.yaml": "pnpm", "bunfig.toml": "bun"}
    return next((name for file, name in by_file.items() if repository.has(file)), "npm")


def _version_by_lock(repository: Repository, name: str) -> str:
    if name == "pnpm":
        found = re.search(r"lockfileVersion: ['\"]?(\d+)", repository.text("pnpm-lock.yaml"))
        return PNPM_BY_LOCK_FORMAT.get(found[1], "") if found else "10"
    if name == "yarn":
        found = re.search(r"^__metadata:\s+version: (\d{1,3})", repository.text("yarn.lock"), re.MULTILINE)
        return "1" if not found else "4" if int(found[1]) > 6 else "3"
    return ""
