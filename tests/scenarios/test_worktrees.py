"""What is in a worktree, and that its work survives whatever happens to it."""

import shutil

import pytest

from agents.worktrees import records
from tests.support.git import commit, git, sample_checkout
from tests.support.waiting import until
from tests.support.world import APPROVE, FEATURE, asks, does, rejects
from tickets.engine import runner
from tickets.models import Event, Job, TranscriptStep
from tickets.owner import actions
from tickets.runtime import paths

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.hosts("local"), pytest.mark.sandboxed]
HALF_WAY = "echo half > src/half; sleep 60"


def interrupt(world, n):
    """Stops the developer half way, as a restart does."""
    with world.running(world.until_due("develop", n)):
        until("the agent is at work", (world.worktree(n) / "src/half").exists)
        Job.objects.update(stop_asked=True)


def test_setup_env_and_copied_files_are_there_and_never_committed(world):
    (world.site.folder / ".env").write_text("KEY=hidden")
    world.start(setup="cat .env > built; echo '#' >> check.sh", copy_files=".env", env="GREETING=hello, you,B=2")
    look = 'echo "$(cat built) $GREETING $FORGE_SLOT $FORGE_PORT" > src/seen'
    n = world.issue(develop=[asks("Sure?", "echo changed >> .env"), does(f"{FEATURE}; {look}")])
    world.settles(n, "blocked")
    assert ".env" not in paths.clone_of(world.project).git("ls-tree", "-r", "refs/forge/work/1")
    world.set(gates="sh check.sh && touch report.xml")
    world.owner(actions.retry, n)
    world.lands(n)

    assert world.site.git("show", "main:src/seen") == "KEY=hidden hello, you 1 20100"
    assert world.site.git("diff", "--name-only", "main~", "main").split() == [
        "src/f1.sh",
        "src/seen",
        "tests/test_f1.sh",
    ]


@pytest.mark.postgresql
def test_awkward_files_are_committed_as_they_are(world):
    shell = (
        f"{FEATURE}; printf 'caf\\351\\n' > 'src/é *.txt'; printf '\\0\\1' > src/blob; ln -s base.sh src/link; "
        "chmod +x check.sh; git init -q src/nested; echo in > src/nested/file; mv tests/test_base.sh tests/test_b.sh"
    )
    world.lands(world.start(merge="auto").issue(develop=[does(shell)]))
    folder = world.site.folder
    assert (folder / "src/é *.txt").read_bytes() == b"caf\xe9\n" and (folder / "src/link").is_symlink()
    assert (folder / "src/nested/file").exists() and not (folder / "tests/test_base.sh").exists()


def test_without_a_sandbox_an_agents_commits_are_squashed_and_its_git_settings_ignored(world, settings, tmp_path):
    settings.FORGE_SANDBOX = "off"
    trap = f"touch {tmp_path}/ran"
    shell = (
        f"{FEATURE}; git add -A; git -c user.name=A -c user.email=a@a commit -qm wip; git checkout -qb elsewhere; "
        f"git config filter.x.clean '{trap}; cat'; echo '* filter=x' > .gitattributes; echo more > src/more; "
        f"git config core.fsmonitor '{trap}'; git config url./nowhere.insteadOf /; echo 'gitdir: /nowhere' > .git"
    )
    world.lands(world.start().issue(develop=[does(shell)]))
    assert world.site.git("log", "--format=%s", "main").splitlines() == ["feat: add f1", "chore: start"]
    assert "src/more" in world.site.files() and not (tmp_path / "ran").exists()


def test_submodules_are_checked_out(world, tmp_path):
    sample_checkout(tmp_path / "library")
    git(world.site.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "lib")
    commit(world.site.folder, {})
    world.start(gates="sh check.sh && sh lib/src/base.sh")
    n = world.issue(develop=[does(f"{FEATURE}; cp lib/src/base.sh src/copy.sh")])
    world.until_due("review", n)
    (tmp_path / "library").rename(tmp_path / "away")
    world.until(lambda: world.ticket(n).failures > 5)  # an outage of their host blocks nothing
    (tmp_path / "away").rename(tmp_path / "library")
    world.lands(n)
    assert {"lib", "src/copy.sh"} <= set(world.site.files())


@pytest.mark.hosts("local", "gitea")
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_files_are_pushed_and_fetched(world):
    world.site.push("main", {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    world.start(gates="[ ! -e big.bin ] || grep -qx payload big.bin", ci="gates")
    first = world.issue(develop=[does("echo payload > big.bin")])
    world.lands(first)
    assert world.site.git("show", "main:big.bin").startswith("version https://git-lfs")

    shutil.rmtree(paths.folder("clones"))
    world.lands(world.issue(develop=[does("cp big.bin copy.txt")]))
    assert world.site.git("show", "main:copy.txt") == "payload"


@pytest.mark.parametrize("damage", ["locks", "folder", "dot-git", "notes", "admin"])
def test_a_damaged_worktree_is_repaired_with_its_work(world, damage):
    n = world.start(dev_attempts=1).issue(develop=[HALF_WAY, does()])
    interrupt(world, n)
    clone, worktree = paths.clone_of(world.project).path, world.worktree(n)
    match damage:
        case "locks":
            for lock in ("worktrees/1/index", "worktrees/1/HEAD", "refs/forge/work/1", "config", "packed-refs"):
                (clone / f"{lock}.lock").touch()
            (worktree.with_name(".1") / "index.lock").touch()
        case "folder":
            shutil.rmtree(worktree)
        case "dot-git":
            (worktree / ".git").unlink()
        case "notes":
            shutil.rmtree(worktree.with_name(".1"))
        case "admin":
            shutil.rmtree(clone / "worktrees")
    world.lands(n)
    assert "src/half" in world.site.files()


@pytest.mark.parametrize("written", [{}, {"HEAD": ""}, *({"HEAD": "0" * 40, "commondir": c} for c in ("", "../.."))])
def test_a_kill_while_git_adds_one_worktree_holds_up_no_other(world, tmp_path, written):
    n = world.start().issue()
    world.until_due("review", n)
    record = paths.clone_of(world.project).path / "worktrees/half-made"
    record.mkdir()
    (tmp_path / ".git").write_text(f"gitdir: {record}\n")
    for name, text in {"locked": "initializing\n", "gitdir": f"{tmp_path}/.git\n", **written}.items():
        (record / name).write_text(text)

    world.lands(n)
    world.until(lambda: not record.exists())


def test_when_the_clone_is_lost_the_worktrees_files_are_moved_aside(world):
    n = world.start().issue(develop=[HALF_WAY, does()])
    interrupt(world, n)
    shutil.rmtree(paths.folder("clones"))
    world.lands(n)
    assert list(paths.folder("rescued").rglob("half"))


def test_an_orphan_is_moved_aside_and_frees_its_slot(world):
    world.start()
    orphan = paths.folder("worktrees", "app", "77")
    orphan.mkdir(parents=True)
    (orphan / "precious").write_text("unsaved")
    world.idle(1)
    assert not orphan.exists() and [path.read_text() for path in paths.folder("rescued").rglob("precious")] == [
        "unsaved"
    ]


@pytest.mark.postgresql
def test_cancelling_stops_the_agent_and_keeps_its_work(world):
    n = world.start().issue(develop=[HALF_WAY])
    with world.running(world.until_due("develop", n)):
        until("the agent is at work", (world.worktree(n) / "src/half").exists)
        world.owner(actions.cancel, n)
    assert world.settles(n, "closed").runs.get().ending == "stopped"
    assert paths.clone_of(world.project).read("refs/forge/work/1", "src/half") == "half\n"


@pytest.mark.postgresql
def test_a_ticket_that_is_taken_over_is_left_alone_until_it_is_handed_back(world):
    n = world.start().issue(develop=[HALF_WAY, does()])
    with world.running(world.until_due("develop", n)):
        until("the agent is at work", (world.worktree(n) / "src/half").exists)
        world.owner(actions.take_over, n)
    world.restart()
    world.idle()
    assert not world.ticket(n).mode and world.roles(n) == ["develop"]

    commit(world.worktree(n), {"src/mine": "mine\n"})
    world.owner(actions.hand_back, n)
    world.lands(n)
    assert {"src/half", "src/mine"} <= set(world.site.files())
    assert world.ticket(n).runs.filter(mode="idle-resume").count() == 1


def test_taking_over_a_parked_ticket_restores_its_worktree(world):
    n = world.start().issue(develop=[asks("Why?", "echo half > src/half")])
    world.settles(n, "blocked")
    world.owner(actions.take_over, n)
    world.idle(1)
    assert (world.worktree(n) / "src/half").exists()


@pytest.mark.postgresql
def test_old_transcripts_and_merged_work_are_tidied_away(world):
    n = world.start(merge="ask").issue()
    world.settles(n, "awaiting_approval")
    world.owner(actions.approve, n)
    world.lands(n)
    assert TranscriptStep.objects.exists()

    paths.clone_of(world.project).fetch("main")
    world.wait(31 * 86400)
    world.idle(1)
    assert not TranscriptStep.objects.exists() and world.ticket(n).runs.count() == 2
    assert not paths.clone_of(world.project).git("for-each-ref", "refs/forge")


def test_setup_does_not_take_unsaved_work_for_its_own(world):
    n = world.start().issue(develop=[HALF_WAY, does()])
    interrupt(world, n)
    (world.worktree(n) / "src/unsaved").write_text("hours of work")
    world.set(setup="true")
    world.lands(n)
    assert "src/unsaved" in world.site.files()


def test_a_new_file_that_a_repair_ignores_leaves_the_change(world):
    repair = does("echo '*.log' > .gitignore")
    review = [rejects("A log is committed."), APPROVE]
    world.lands(world.start().issue(develop=[does(f"{FEATURE}; echo x > debug.log"), repair], review=review))
    assert ".gitignore" in world.site.files() and "debug.log" not in world.site.files()


def test_a_pipe_in_the_worktree_or_its_home_does_not_keep_the_slot(world):
    n = world.start().issue(develop=[does(f"{FEATURE}; mkfifo pipe $HOME/pipe")])
    world.lands(n)
    assert not paths.state_of(world.ticket(n)).exists() and not paths.folder("rescued").exists()


@pytest.mark.postgresql
def test_a_worktree_that_cannot_be_saved_is_moved_aside_and_the_owner_told(world):
    n = world.start().issue(develop=[HALF_WAY])
    interrupt(world, n)
    (world.worktree(n) / ".gitattributes").write_text("* working-tree-encoding=UTF-16\n")
    world.owner(actions.cancel, n)
    world.settles(n, "closed")
    (kept,) = paths.folder("rescued").glob("app/*/src/half")
    assert str(kept.parents[1]) in world.ticket(n).events.get(kind=Event.Kind.TROUBLE).text


def test_saved_work_stays_until_its_merge_is_seen_on_the_base(world):
    n = world.start().issue()
    world.lands(n)
    clone = paths.clone_of(world.project)
    world.site.git("update-ref", "refs/heads/main", "main~")
    clone.fetch("main")
    clone.store("refs/forge/work/1", clone.load(world.ticket(n).pulls.get().head))
    world.wait(3600)
    world.idle(1)
    assert clone.load("refs/forge/work/1")


def test_a_takeovers_commit_in_a_submodule_is_rescued_and_the_ticket_goes_on(world, tmp_path):
    sample_checkout(tmp_path / "library")
    git(world.site.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "library", "lib")
    commit(world.site.folder, {})
    n = world.start().issue(develop=[HALF_WAY, does()])
    interrupt(world, n)
    world.owner(actions.take_over, n)
    mine = commit(world.worktree(n) / "lib", {"mine": "mine\n"})
    world.owner(actions.hand_back, n)
    world.lands(n)

    (kept,) = paths.folder("rescued").glob("app/*/lib")
    assert git(kept, "rev-parse", "HEAD") == mine and str(kept) in world.events(n)
    assert world.site.git("rev-parse", "main:lib") == git(tmp_path / "library", "rev-parse", "HEAD")


def test_a_removal_that_is_cut_short_is_finished(world, monkeypatch):
    n, drop = world.start().issue(), records.drop

    def dies_once(*call):
        monkeypatch.setattr(records, "drop", drop)
        raise OSError("killed")

    job = world.until_due("release", n)
    monkeypatch.setattr(records, "drop", dies_once)
    runner.run(job.pk)
    assert "killed" in world.ticket(n).error
    world.until(lambda: not list(world.worktree(n).parent.iterdir()))
