"""The fake GitLab's pipelines, jobs, commit statuses and external status checks."""

from tests.support.fake_host import Refusal, now, route
from tests.support.loopback import Response

WORST_FIRST = ("running", "pending", "failed", "canceled", "manual", "created", "success", "skipped")
PIPELINE_FIELDS = ("id", "project_id", "sha", "ref", "source", "web_url", "created_at")
PRIVATE = ("kind", "log", "child", "pipeline_id")
STATUS_FIELDS = ("id", "name", "status", "allow_failure", "description", "pipeline_id")


class Pipelines:
    def __init__(self, *args):
        super().__init__(*args)
        self.pipelines = {}
        self.check_responses = {}  # by SHA and name
        self.trigger_job_lists = {"trigger_jobs", "bridges"}  # the first is new in 19.2, where the second is deprecated

    def add_pipeline(self, sha, ref="feat/1", source="push", project_id=1, status=None, yaml_errors=None):
        """Without `status`, its jobs decide."""
        pipeline = {"id": next(self.ids), "project_id": project_id, "sha": sha, "ref": ref, "source": source}
        pipeline |= {"web_url": f"{self.url}/{self.path}/-/pipelines/{pipeline['id']}", "status": status, "jobs": {}}
        pipeline |= {"created_at": now().isoformat(), "yaml_errors": yaml_errors}
        return self.pipelines.setdefault(pipeline["id"], pipeline)

    def add_job(self, pipeline, name, status, kind="job", **more):
        """`kind` may also be "bridge", with a `child`, or "outside". A job of the same name is replaced."""
        job = {"id": next(self.ids), "name": name, "status": status, "allow_failure": False, "kind": kind, **more}
        pipeline["jobs"][name] = job | {"pipeline_id": pipeline["id"]}

    def pipeline_for(self, sha):
        with self.state_lock:
            return next((p for p in self.pipelines.values() if p["sha"] == sha), None) or self.add_pipeline(sha)

    def show_pipeline(self, pipeline):
        states = [job["status"] for job in pipeline["jobs"].values() if not job["allow_failure"]] or ["skipped"]
        status = pipeline["status"] or min(states, key=WORST_FIRST.index)
        return {key: pipeline[key] for key in PIPELINE_FIELDS} | {"status": status}

    def show_jobs(self, request, pipeline, kind):
        jobs = [job for job in pipeline["jobs"].values() if job["kind"] == kind]
        shown = [
            {key: value for key, value in job.items() if key not in PRIVATE}
            | ({"downstream_pipeline": job["child"] and self.show_pipeline(job["child"])} if "child" in job else {})
            for job in jobs
        ]
        return self.page(request, shown)

    def top_level(self):
        return [p for p in self.pipelines.values() if p["project_id"] == 1 and p["source"] != "parent_pipeline"]

    def head_pipeline(self, pull):
        """It stays the old one until the new head has a pipeline."""
        refs = (pull.branch, *(f"refs/merge-requests/{pull.number}/{end}" for end in ("head", "merge", "train")))
        own = [pipeline for pipeline in self.top_level() if pipeline["ref"] in refs]
        return self.show_pipeline(max(own, key=lambda p: (p["ref"] != pull.branch, p["id"]))) if own else None

    def job(self, job_id):
        return next(job for p in self.pipelines.values() for job in p["jobs"].values() if job["id"] == int(job_id))

    def required_checks(self):
        return [(name, branch) for branch, rule in self.protected.items() for name in rule.get("checks", ())]

    def status_checks(self, pull):
        names = [name for name, branch in self.required_checks() if branch == pull.base]
        return [{"name": name, "status": self.check_responses.get((pull.head, name), "pending")} for name in names]

    @route("GET", "~/pipelines")
    def list_pipelines(self, request):
        found = [self.show_pipeline(p) for p in reversed(self.top_level()) if p["sha"] == request.query["sha"]]
        return self.page(request, found)

    @route("GET", r"~/pipelines/(\d+)")
    def get_pipeline(self, request, number):
        return self.show_pipeline(pipeline := self.pipelines[int(number)]) | {"yaml_errors": pipeline["yaml_errors"]}

    @route("GET", r"~/pipelines/(\d+)/(jobs|bridges|trigger_jobs)")
    def list_jobs(self, request, number, name):
        if name not in ("jobs", *self.trigger_job_lists):
            raise Refusal(404, "404 Not Found")
        return self.show_jobs(request, self.pipelines[int(number)], "job" if name == "jobs" else "bridge")

    @route("GET", r"~/jobs/(\d+)")
    def get_job(self, request, number):
        return {"status": self.job(number)["status"]}

    @route("POST", r"~/jobs/(\d+)/retry")
    def post_retry(self, request, number):
        if (job := self.job(number))["status"] not in ("failed", "canceled", "success"):
            raise Refusal(403, "403 Forbidden - Job is not retryable")
        self.add_job(self.pipelines[job["pipeline_id"]], job["name"], "pending")
        return {"status": "pending"}

    @route("GET", r"~/jobs/(\d+)/trace")
    def get_trace(self, request, number):
        opening = "\x1b[0Ksection_start:1700000000:step_script\r\x1b[0K\x1b[36;1mExecuting the script\x1b[0;m\n"
        return Response(200, (opening + self.job(number).get("log", "")).encode(), {"Content-Type": "text/plain"})

    @route("GET", r"~/repository/commits/(\w+)")
    def get_commit(self, request, sha):
        return {"id": sha, "parent_ids": self.git("log", "-1", "--format=%P", sha).split()}

    @route("GET", r"~/repository/commits/(\w+)/statuses")
    def list_statuses(self, request, sha):
        jobs = [job for pipeline in self.top_level() if pipeline["sha"] == sha for job in pipeline["jobs"].values()]
        return self.page(request, [{key: job.get(key) for key in STATUS_FIELDS} for job in jobs])

    @route("GET", "~/external_status_checks")
    def list_external_checks(self, request):
        if self.levels[request.user] < 40:
            raise Refusal(401, "401 Unauthorized")
        checks = [{"name": name, "protected_branches": [{"name": branch}]} for name, branch in self.required_checks()]
        return self.page(request, checks)

    @route("GET", r"~/merge_requests/(\d+)/status_checks")
    def list_status_checks(self, request, number):
        return self.page(request, self.status_checks(self.pull(number)))
