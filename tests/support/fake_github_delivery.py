"""The fake GitHub's rulesets, tags, releases, milestones and issue dependencies."""

from tests.support.fake_host import Refusal, route

ORGANISATIONS_RULESET = 1


class Delivery:
    def __init__(self, *args):
        super().__init__(*args)
        self.rulesets = {}  # the repository's own, by id
        self.has_rulesets = True  # not so for a private repository on the free plan
        self.actions = {"enabled": True, "allowed_actions": "all"}

    @route("GET", "~/actions/permissions")
    def get_actions_permissions(self, request):
        if self.roles[request.user] != "admin":
            raise Refusal(403, "Must have admin rights to Repository.")
        return self.actions

    # Rulesets

    def rules_on(self, branch):
        rules = [rule | {"ruleset_id": ORGANISATIONS_RULESET} for rule in self.rules if branch == "main"]
        for number, ruleset in self.rulesets.items():
            covers = f"refs/heads/{branch}" in ruleset["conditions"]["ref_name"]["include"]
            if covers and ruleset["enforcement"] == "active":
                rules += [rule | {"ruleset_id": number} for rule in ruleset["rules"]]
        return rules

    def require_plan(self):
        if not self.has_rulesets:
            raise Refusal(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")

    @route("GET", "~/rules/branches/([^/]+)")
    def list_rules(self, request, name):
        self.require_plan()
        return self.page(request, self.rules_on(name))

    @route("GET", "~/rulesets")
    def list_rulesets(self, request):
        self.require_plan()
        return self.page(request, [{"id": number, "name": found["name"]} for number, found in self.rulesets.items()])

    @route("GET", r"~/rulesets/(\d+)")
    def get_ruleset(self, request, number):
        if int(number) == ORGANISATIONS_RULESET:
            return {"current_user_can_bypass": "always" if request.user == "owner" else "never"}
        return self.rulesets[int(number)] | {"id": int(number), "current_user_can_bypass": "never"}

    @route("POST", "~/rulesets")
    def post_ruleset(self, request):
        if any(found["name"] == request.json["name"] for found in self.rulesets.values()):
            raise Refusal(422, "Name must be unique")
        return self.put_ruleset(request, next(self.ids))

    @route("PUT", r"~/rulesets/(\d+)")
    def put_ruleset(self, request, number):
        self.require_plan()
        if self.roles[request.user] != "admin":
            raise Refusal(404, "Not Found")
        ruleset = self.rulesets[int(number)] = self.rulesets.get(int(number), {}) | request.json
        for ref in ruleset["conditions"]["ref_name"]["include"]:
            self.guard(ref.removeprefix("refs/heads/"))
        return self.get_ruleset(request, number)

    # Tags and releases

    def show_object(self, name):
        return {"object": {"type": self.git("cat-file", "-t", name), "sha": self.git("rev-parse", name)}}

    @route("GET", "~/git/ref/tags(?:/|%2F)(.+)")
    def get_tag_ref(self, request, tag):
        self.tagged(tag)
        return self.show_object(f"refs/tags/{tag}")

    @route("GET", r"~/git/tags/(\w+)")
    def get_annotated_tag(self, request, sha):
        return self.show_object(f"{sha}^{{}}")

    @route("POST", "~/git/refs")
    def post_ref(self, request):
        if self.git("for-each-ref", request.json["ref"]):
            raise Refusal(422, "Reference already exists")
        self.git("update-ref", request.json["ref"], request.json["sha"])
        return self.show_object(request.json["ref"])

    @route("GET", "~/releases/tags/([^/]+)")
    def get_release(self, request, tag):
        if tag not in self.releases:
            raise Refusal(404, "Not Found")
        return {"html_url": f"{self.url}/{self.path}/releases/tag/{tag}"}

    @route("POST", "~/releases")
    def post_release(self, request):
        if (tag := request.json["tag_name"]) in self.releases:
            raise Refusal(422, "Validation Failed")
        if not self.git("tag", "--list", tag):
            self.git("tag", tag, request.json.get("target_commitish", "main"))
        self.releases[tag] = request.json["body"]
        return self.get_release(request, tag)

    # Planning

    @route("GET", "~/milestones")
    def list_milestones(self, request):
        return self.page(
            request, [{"number": n, "title": title, "state": "open"} for title, n in self.milestones.items()]
        )

    @route("GET", r"~/issues/(\d+)/dependencies/blocked_by")
    def list_blockers(self, request, number):
        elsewhere = {"number": 1, "repository_url": f"{self.repository_url}-docs"}
        blockers = [self.show_issue(self.issues[n]) for n in self.item(number).blockers]
        return self.page(request, blockers and [elsewhere, *blockers])
