"""Speaks just enough of the Actions runner's protocol to give a job on the real Gitea a log and a result."""

from tests.support.waiting import until

NOW = "2025-01-01T00:00:00Z"


class Runner:
    def __init__(self, site):
        self.http, self.headers = site.server.http, {}
        token = site.api("POST", "/actions/runners/registration-token")["token"]
        runner = self._call("Register", {"name": "test", "token": token, "labels": ["test"]})["runner"]
        self.headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def fail_next_job(self, log_of):
        """`log_of(job_name)` gives the log's lines."""
        task = until("a job is queued", lambda: self._call("FetchTask", {}).get("task"))
        rows = [{"time": NOW, "content": line} for line in log_of(task["context"]["job"])]
        self._call("UpdateLog", {"taskId": task["id"], "rows": rows, "noMore": True})
        self._call("UpdateTask", {"state": {"id": task["id"], "result": "RESULT_FAILURE", "stoppedAt": NOW}})

    def _call(self, method, body):
        reply = self.http.post(f"/api/actions/runner.v1.RunnerService/{method}", json=body, headers=self.headers)
        return reply.raise_for_status().json()
