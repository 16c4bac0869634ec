"""Ruby with Bundler: RSpec, Rails and Rake."""

from agents.gates.recipes import ci
from agents.gates.recipes.commands import first
from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

# Bundler's global settings are in the private HOME. Without this one it installs into the owner's gems.
GEMS_IN_CACHE = 'bundle config set --global path "$FORGE_TOOLS/gems"'


def recipes(repository: Repository) -> list[Recipe]:
    if not repository.has("Gemfile", ".rspec"):
        return []
    install = "BUNDLE_FROZEN=true bundle install" if repository.has("Gemfile.lock") else "bundle install"
    own = first(ci.jobs(repository), r"bundle exec (rspec|rake (test|spec)|rails test)|bin/(rspec|rails test)")
    plain = _test(repository)
    lints = ["bundle exec rubocop"] if repository.has(".rubocop.yml") else []
    tries = [(install, own or plain), (install, plain or own), ("bundle install", plain or own)]
    return [recipe([GEMS_IN_CACHE, command], test, before=lints) for command, test in tries]


def _test(repository: Repository) -> str:
    if repository.has(".rspec") or repository.matching(r"spec/.*_spec\.rb"):
        return "bundle exec rspec"
    if not repository.matching(r"test/.*\.rb"):
        return ""
    if repository.has("bin/rails"):
        return "bin/rails test"
    if repository.has("Rakefile"):
        return "bundle exec rake test"
    return """bundle exec ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,*_test}.rb"].each { |file| require file }'"""
