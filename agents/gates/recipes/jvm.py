"""Maven, Gradle and sbt. Each fetches its dependencies when a gate runs, so there is no setup."""

from agents.gates.recipes.recipe import Recipe, recipe
from agents.gates.recipes.repository import Repository

GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def recipes(repository: Repository) -> list[Recipe]:
    if repository.has("pom.xml"):
        tests = _tests(repository, "mvn", "mvnw", whole="-B verify", plain="-B test")
    elif repository.has(*GRADLE_FILES):
        tests = _tests(repository, "gradle", "gradlew", whole="check", plain="test")
    else:
        tests = ["sbt -batch test"] if repository.has("build.sbt") else []
    return [recipe([], test) for test in tests]


def _tests(repository: Repository, program: str, wrapper: str, *, whole: str, plain: str) -> list[str]:
    if not repository.has(wrapper):
        return [f"{program} {whole}", f"{program} {plain}"]
    # A wrapper that was committed on Windows is not executable.
    return [f"./{wrapper} {whole}", f"bash {wrapper} {plain}", f"{program} {plain}"]
