"""Write the CI job that runs `segue merge-check` for each pull request."""

from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.git import repository_of
from segue.core.workcopy import WorkCopy
from segue.forge.hosts import configured_hosts
from segue.forge.protocol import CI_JOB, STATUS
from segue.session.lease import Folder

GITHUB_WORKFLOW = f"""\
# Sets the commit status {STATUS}. No code from the pull request is checked out or run.
name: Segue
on:
  pull_request_target:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  pull_request_review:
  issue_comment:
permissions:
  contents: read
  pull-requests: read
  statuses: write
concurrency: segue-${{{{ github.event.pull_request.number || github.event.issue.number }}}}
jobs:
  {CI_JOB}:
    # A review of a fork's pull request gets a token that cannot set a status. A comment then starts the check.
    if: >-
      (github.event.pull_request.state == 'open' ||
      (github.event.issue.pull_request && github.event.issue.state == 'open')) &&
      (github.event_name != 'pull_request_review' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{{{ github.event.repository.default_branch }}}}
          persist-credentials: false
      - name: Install Segue
        run: pipx install "git+${{SEGUE_URL:?Set the repository variable SEGUE_URL}}"
        env:
          SEGUE_URL: ${{{{ vars.SEGUE_URL }}}}
      # The status carries the decision, so this step fails only if no status was set.
      - name: Set the status
        run: segue merge-check --pr "$PR" --apply --json | jq --exit-status '., .data.applied'
        env:
          GITHUB_TOKEN: ${{{{ github.token }}}}
          PR: ${{{{ github.event.pull_request.number || github.event.issue.number }}}}
"""
GITLAB_JOB = f"""\
# Fails until the merge request has the verdicts that it needs. GitLab starts no job for a comment, so retry it then.
{CI_JOB}:
  stage: .post
  needs: []
  image: python:3.12
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pip install "git+${{SEGUE_URL:?Set the variable SEGUE_URL}}"
    - segue merge-check --pr "$CI_MERGE_REQUEST_IID"
"""
SOURCE = "SEGUE_URL to the address of a Segue repository that you trust, with @COMMIT at its end."


class Recipe(NamedTuple):
    """A forge's file, and what is left for the user to do."""

    path: str
    text: str
    next_steps: list[str]


RECIPES = {
    "github": Recipe(
        ".github/workflows/segue.yml",
        GITHUB_WORKFLOW,
        [
            "Commit the file to the default branch.",
            f"Set the repository variable {SOURCE}",
            f"Make {STATUS} a required status of the default branch.",
        ],
    ),
    "gitlab": Recipe(
        ".gitlab/segue.yml",
        GITLAB_JOB,
        [
            "Add it to .gitlab-ci.yml, as in: include: [{local: .gitlab/segue.yml}]",
            f"Set the CI/CD variable {SOURCE}",
            "Set the masked CI/CD variable GITLAB_TOKEN to a token with only the read_api scope.",
            'Run your other jobs in merge request pipelines too, and turn on "Pipelines must succeed".',
        ],
    ),
}


class CiWorkflow(NamedTuple):
    """The result of `init_ci`. `changed` is false if the file has `text` already."""

    applied: bool
    forge: str
    path: str
    changed: bool
    text: str
    next_steps: list[str]


def init_ci(forge: str | None = None, *, apply: bool = False, cwd: Folder = None) -> CiWorkflow:
    """Write the CI job that runs `merge_check`. Without `apply`, only return a preview.

    `forge` is "github" or "gitlab", by default the origin's. A file that has other content is never replaced.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    kind = forge.strip().lower() if forge else _kind_of_origin(workcopy.root)
    if kind not in RECIPES:
        raise SegueError("usage", f"{forge} is not a forge that Segue knows.", "Give github or gitlab.")
    recipe = RECIPES[kind]
    path = workcopy.root / recipe.path
    if not path.resolve().is_relative_to(workcopy.root.resolve()):
        raise SegueError("unsafe_path", f"{path} leads out of the repository.", "Remove the link.")

    is_new = not path.exists()
    if not is_new and path.read_text(encoding="utf-8-sig", errors="replace") != recipe.text:
        raise SegueError("blocked", f"{path} exists, and has other content.", "To replace it, delete it first.")
    if apply and is_new:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(recipe.text, encoding="utf-8", newline="\n")
    return CiWorkflow(apply, kind, str(path), is_new, recipe.text, list(recipe.next_steps))


def _kind_of_origin(root: Path) -> str:
    """Tell the origin's forge from the user's settings, or else from its host's name. No token is needed."""
    host_name = (repository_of(root) or "").partition("/")[0]
    for host in configured_hosts():
        if host.address.name == host_name:
            return host.kind
    for kind in RECIPES:
        if kind in host_name:
            return kind
    hint = "Say which you use: segue init --ci github, or segue init --ci gitlab"
    raise SegueError("no_forge", "Segue cannot tell whether the origin is on GitHub or GitLab.", hint)
