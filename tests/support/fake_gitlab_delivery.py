"""The fake GitLab's protected branches, settings, tags, releases, milestones and issue links."""

from tests.support.fake_host import Refusal, route
from tests.support.loopback import Response

MAINTAINER = 40
RULE = "~/protected_branches/([^/]+)"


class Delivery:
    def __init__(self, *args):
        super().__init__(*args)
        self.is_paid = True
        self.push_rule = None

    def require_maintainer(self, request):
        if (self.levels[request.user] or 0) < MAINTAINER:
            raise Refusal(403, "403 Forbidden")

    @route("PUT", "~")
    def put_project(self, request):
        self.require_maintainer(request)
        self.settings |= request.json
        return self.get_project(request)

    @route("GET", "~/push_rule")
    def get_push_rule(self, request):
        self.require_maintainer(request)
        if not self.is_paid:
            raise Refusal(404, "404 Not Found")
        return self.push_rule

    # Protected branches

    def merge_level(self, branch):
        return self.protected[branch].get("merge_level", MAINTAINER)

    @route("GET", RULE)
    def get_rule(self, request, name):
        if (rule := self.protected.get(name)) is None:
            raise Refusal(404, "404 Not found")
        return {
            "name": name,
            "allow_force_push": rule.get("force_push", False),
            "push_access_levels": [{"id": n + 1, "access_level": n} for n in rule.get("push_levels", [MAINTAINER])],
            "merge_access_levels": [{"id": 1, "access_level": self.merge_level(name)}],
        }

    @route("POST", "~/protected_branches")
    def post_rule(self, request):
        self.require_maintainer(request)
        fields = request.json
        if fields["name"] in self.protected:
            raise Refusal(409, f"Protected branch '{fields['name']}' already exists")
        levels = {"push_levels": [fields["push_access_level"]], "merge_level": fields["merge_access_level"]}
        self.protect(fields["name"], force_push=fields["allow_force_push"], **levels)
        return self.get_rule(request, fields["name"])

    @route("PATCH", RULE)
    def patch_rule(self, request, name):
        self.require_maintainer(request)
        before, rule = self.get_rule(request, name)["push_access_levels"], self.protected[name]
        rule["force_push"] = request.json["allow_force_push"]
        if self.is_paid:  # the free tier ignores this
            changes = request.json["allowed_to_push"]
            dropped = [change["id"] for change in changes if change.get("_destroy")]
            entries = [entry for entry in before if entry["id"] not in dropped] + [c for c in changes if "id" not in c]
            rule["push_levels"] = [entry["access_level"] for entry in entries]
            if not any(rule["push_levels"]):
                self.guard(name)
        return self.get_rule(request, name)

    @route("DELETE", RULE)
    def delete_rule(self, request, name):
        self.require_maintainer(request)
        del self.protected[name]
        return Response(204)

    # Tags and releases

    @route("GET", "~/repository/tags/([^/]+)")
    def get_tag(self, request, tag):
        return {"name": tag, "commit": {"id": self.tagged(tag)}}

    @route("POST", "~/repository/tags")
    def post_tag(self, request):
        if self.git("tag", "--list", tag := request.json["tag_name"]):
            raise Refusal(400, f"Tag {tag} already exists")
        self.git("tag", tag, request.json["ref"])
        return self.get_tag(request, tag)

    @route("GET", "~/releases/([^/]+)")
    def get_release(self, request, tag):
        if tag not in self.releases:
            raise Refusal(404, "404 Not Found")
        return {"tag_name": tag, "description": self.releases[tag]}

    @route("POST", "~/releases")
    def post_release(self, request):
        if (tag := request.json["tag_name"]) in self.releases:
            raise Refusal(409, "Release already exists")
        self.tagged(tag)
        self.releases[tag] = request.json["description"]
        return self.get_release(request, tag)

    # Planning

    @route("GET", "~/milestones")
    def list_milestones(self, request):
        return self.page(
            request, [{"id": n, "title": title, "state": "active"} for title, n in self.milestones.items()]
        )

    @route("GET", r"~/issues/(\d+)/links")
    def list_links(self, request, number):
        """On the free tier, issues are only ever related."""
        issue = self.item("issues", number)
        links = [(self.show_issue(self.issues[n]), "is_blocked_by") for n in issue.blockers]
        links += links and [({"iid": 1, "project_id": 2}, "is_blocked_by")]
        links += [
            (self.show_issue(other), "blocks") for other in self.issues.values() if issue.number in other.blockers
        ]
        return [shown | {"link_type": kind if self.is_paid else "relates_to"} for shown, kind in links]
