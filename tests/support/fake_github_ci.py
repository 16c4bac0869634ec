"""The fake GitHub's two CI systems: commit statuses, and check runs with the Actions runs behind them."""

import base64
from datetime import datetime, timedelta

from tests.support.fake_host import Refusal, now, route
from tests.support.loopback import Response

UNFINISHED = ("queued", "in_progress", "waiting")
RUN_FIELDS = ("id", "name", "status", "conclusion", "html_url")
JOB_FIELDS = (*RUN_FIELDS, "started_at", "completed_at")
TIME = "%Y-%m-%dT%H:%M:%SZ"
UNPAID = (
    "The job was not started because recent account payments have failed or your spending limit needs to be increased."
)


def outcome(word):
    return {"status": word, "conclusion": None} if word in UNFINISHED else {"status": "completed", "conclusion": word}


class Actions:
    def __init__(self, *args):
        super().__init__(*args)
        self.statuses, self.runs, self.check_runs, self.logs, self.annotations = {}, [], [], {}, {}
        self.workflow_files = {}  # texts by path, on every commit
        self.never_started = set()  # the ids of jobs
        self.posted = set()  # the ids of check runs that a job has posted, which are no jobs themselves

    def in_an_hour(self):
        return int((now() + timedelta(hours=1)).timestamp())

    def moment(self):
        """Later each time, however fast the test."""
        return (now() + timedelta(seconds=next(self.ids))).strftime(TIME)

    def add_run(self, sha, workflow, result, jobs=None, event="pull_request", log="", path=".github/workflows/ci.yml"):
        """`result` and the values of `jobs` are each a conclusion, or the status of something unfinished."""
        run = {
            "id": next(self.ids),
            "check_suite_id": next(self.ids),
            "name": workflow,
            "head_sha": sha,
            "event": event,
            "path": path,
        }
        run |= {"workflow_id": sum(workflow.encode()), "head_branch": "feat", "run_started_at": self.moment()}
        run |= {"html_url": f"{self.url}/{self.path}/actions/runs/{run['id']}", **outcome(result)}
        for name, word in (jobs or {}).items():
            self.logs[self.add_check_run(sha, name, word, "github-actions", run["check_suite_id"])["id"]] = log
        self.runs.append(run)
        return run

    def add_check_run(self, sha, name, word, app, suite=1, summary=None, annotations=()):
        output = {"title": None, "summary": summary, "text": None, "annotations_count": len(annotations)}
        check = {"id": next(self.ids), "name": name, "head_sha": sha, "html_url": None, "output": output}
        check |= {"app": {"slug": app}, "check_suite": {"id": suite}, **outcome(word)}
        check["completed_at"] = None if word in UNFINISHED else self.moment()
        check["started_at"] = check["completed_at"] or self.moment()
        self.annotations[check["id"]] = [{"annotation_level": "failure"} | note for note in annotations]
        self.check_runs.append(check)
        return check

    def add_job(self, run, name, word, note, minutes=0):
        """An ended job with one annotation, which ran for a little over `minutes`."""
        annotation = {"path": ".github", "start_line": 1, "message": note}
        job = self.add_check_run(
            run["head_sha"], name, word, "github-actions", run["check_suite_id"], None, [annotation]
        )
        started = datetime.fromisoformat(job["completed_at"]) - timedelta(minutes=minutes, seconds=15)
        job["started_at"] = started.strftime(TIME)
        return job

    def add_timed_out_job(self, run, name):
        self.workflow_files[run["path"]] = f"jobs:\n  {name}:\n    timeout-minutes: 20\n"
        self.add_job(run, name, "cancelled", "The job has exceeded the maximum execution time of 20m0s", minutes=20)

    def add_unpaid_job(self, run, name):
        self.never_started.add(self.add_job(run, name, "failure", UNPAID)["id"])

    def passed(self, sha):
        statuses = {name for name, status in self.statuses.get(sha, {}).items() if status["state"] == "success"}
        return statuses | {c["name"] for c in self.check_runs if (c["head_sha"], c["conclusion"]) == (sha, "success")}

    def run(self, run_id):
        return next(run for run in self.runs if run["id"] == int(run_id))

    @route("GET", "~/commits/([^/]+)/status")
    def get_combined_status(self, request, sha):
        statuses = list(self.statuses.get(sha, {}).values())
        states = {status["state"] for status in statuses}
        state = "failure" if "failure" in states else "success" if states == {"success"} else "pending"
        return {"state": state, "statuses": self.page(request, statuses)}

    @route("GET", "~/commits/([^/]+)/check-runs")
    def list_check_runs(self, request, sha):
        latest = {(c["check_suite"]["id"], c["name"]): c for c in self.check_runs if c["head_sha"] == sha}
        return {"check_runs": self.page(request, list(latest.values())[::-1])}

    @route("GET", r"~/check-runs/(\d+)")
    def get_check_run(self, request, check_id):
        return next(check for check in self.check_runs if check["id"] == int(check_id))

    @route("GET", r"~/check-runs/(\d+)/annotations")
    def list_annotations(self, request, check_id):
        return self.page(request, self.annotations[int(check_id)])

    @route("GET", "~/actions/runs")
    def list_runs(self, request):
        runs = [run for run in reversed(self.runs) if run["head_sha"] == request.query["head_sha"]]
        return {"workflow_runs": self.page(request, runs)}

    @route("GET", r"~/actions/runs/(\d+)/jobs")
    def list_jobs(self, request, run_id):
        checks = [c for c in self.check_runs if c["check_suite"]["id"] == self.run(run_id)["check_suite_id"]]
        jobs = {check["name"]: {key: check[key] for key in JOB_FIELDS} for check in checks}
        return {"jobs": self.page(request, list(jobs.values()))}

    @route("GET", r"~/actions/jobs/(\d+)")
    def get_job(self, request, job_id):
        if int(job_id) in self.posted:
            raise Refusal(404, "Not Found")
        job = {key: self.get_check_run(request, job_id)[key] for key in JOB_FIELDS}
        if job["id"] in self.never_started:
            return job | {"steps": [], "runner_id": 0, "runner_name": ""}
        return job | {"steps": [{"name": "Set up job"}], "runner_id": 1, "runner_name": "GitHub Actions 1"}

    @route("GET", "~/contents/(.+)")
    def get_workflow_file(self, request, path):
        if path not in self.workflow_files:
            raise Refusal(404, "Not Found")
        return {"encoding": "base64", "content": base64.encodebytes(self.workflow_files[path].encode()).decode()}

    @route("POST", r"~/actions/runs/(\d+)/rerun-failed-jobs")
    def post_rerun(self, request, run_id):
        """The old attempt's jobs stay until a runner makes the new ones."""
        if self.run(run_id)["status"] != "completed":
            raise Refusal(403, "This workflow is already running")
        self.run(run_id).update(outcome("queued"), run_started_at=self.moment())
        return {}

    @route("GET", r"~/actions/jobs/(\d+)/logs")
    def get_log(self, request, job_id):
        if not self.logs.get(int(job_id)):
            raise Refusal(410, "The logs have expired")
        # Another name for this machine is another origin.
        return Response(302, headers={"Location": f"http://localhost:{self.server_port}/storage/{job_id}"})

    def _forward(self, request):
        if not request.path.startswith("/storage/"):
            return super()._forward(request)
        if "authorization" in request.headers:
            return Response(400)
        lines = self.logs[int(request.path.rpartition("/")[2])].splitlines()
        return Response(200, "".join(f"2025-01-01T00:00:00.0000000Z {line}\r\n" for line in lines).encode())
