import pytest

from segue import SegueError, check_command
from tests.support import git

DENIED = r"""
git reset --hard
git reset HEAD~1 --hard
git -C src --no-pager -c a.b=c reset --har
/usr/bin/git "re"set '--hard'
\git reset --hard
git -c alias.x='reset --hard' x
git undo
git push --force
git push -uf origin main
git push origin +main
git push --force-with-lease --force
git push --mirror
git push origin main >/dev/null --force
git clean -fdx
git clean -d --force
git clean -e -n -f
git -c clean.requireForce=false clean -d
git checkout .
git checkout src
git checkout missing.txt
git checkout -f main
git switch --discard-changes main
git restore -SW .
git restore --source HEAD~2 .
git read-tree --reset -u HEAD
git stash clear
psql -c "DROP TABLE users"
mysql -e'drop   table if exists users'
sqlite3 app.db 'select 1; Drop/**/Table users'
echo 'DROP TABLE users;' | psql app
docker exec db psql -c 'drop database app'
psql <<< "drop schema public cascade"
dropdb app
rm -rf src
rm -r -f src/build
rm --force --recursive .
rm -fR *
rm src -rf
rm -rf node_modules src
rm -rf node_modules/../src
rm -rf .git
rm -rf .env
rm -rf /
rm -rf /*
rm -rf ~
rm -rf "$HOME/Documents"
rm -rf ..
rm -rf ../other
rm -rf /tmp
rm -rf /tmp/../etc
rm -rf $UNSET/
rm -rf "$(cat list)"
rm -rf {dist,src}
rm -rf link/
cd src && rm -rf build
cd "$X" && rm -rf *
(cd /tmp/x); rm -rf src
ls; git reset --hard
make || git reset --hard &
echo "$(git reset --hard)"
echo `rm -rf src`
if true; then git clean -f; fi
for d in dist src; do rm -rf "$d"; done
f() { git reset --hard; }; f
G=git; $G reset --hard
C="git reset --hard"; $C
sudo -u root env A=1 nice -n 5 timeout 10 git reset --hard
A=1 command git stash clear
uv run git reset --hard
ls | xargs rm -rf
find . -type d -exec rm -rf {} +
find . -not -name node_modules -exec rm -rf {} \;
bash -lc 'git reset --hard'
sh -c "bash -c 'rm -rf src'"
eval "git push -f"
echo 'git reset --hard' | sh
ssh server 'git reset --hard'
git checkout $(git diff --name-only)
git diff --name-only | xargs git checkout
git checkout --ours .
git rm -rf .
git worktree remove --force generated/tree
rm -rf generated/tree
rm -rf generated
git submodule foreach git reset --hard
docker compose exec db sh -c 'psql -c "DROP TABLE x"'
trap 'rm -rf src' EXIT
find src -type f -delete
cd build; rm -rf *
rm -r src
rm -R src/build
rm -r *
rm -r s*
rm -r .git
rm -r .git/objects
rm -r .g*
rm -r ..
rm -r generated
rm -r "$DIR"
git push origin :main
git push origin :refs/heads/master
git push --delete origin develop
git push origin -d feature stable
psql -c 'TRUNCATE users'
psql --command='begin; truncate table only "users" cascade'
mysql -e'truncate `users`'
echo 'TRUNCATE users;' | psql app
docker compose exec db sh -c 'psql -c "truncate x"'
for d in a b; do git -C $d reset --hard; done
for d in a b; do for e in c d; do git -C "$d/$e" clean -f; done; done
L="a b"; for d in $L; do git -C $d reset --hard; done
for d in src dist; do break; done; rm -rf $d
for c in status "stash clear"; do git $c; done
for d in /tmp/x .; do (cd $d && rm -rf src); done
sudo sudo sudo sudo sudo sudo sudo sudo sudo sudo git reset --hard
GIT.EXE reset --hard
Remove-Item -Recurse -Force src
rmdir /s /q src
cmd /c rmdir /s /q src
cmd.exe //c "cd src && rd /S/Q build"
pwsh -NoProfile -ExecutionPolicy Bypass -Command "Remove-Item -r -fo src"
powershell -enc ZwBpAHQAIAByAGUAcwBlAHQAIAAtAC0AaABhAHIAZAA=
""".strip().split("\n")
DENIED += [
    "bash <<EOF\ngit reset --hard\nEOF",
    "cat <<'EOF' | sh\nrm -rf src\nEOF",
    "cd src && psql app <<EOF\nDROP TABLE users;\nEOF",
    "cat <<EOF\n$(git reset --hard)\nEOF",
    'bash -c "cd src\ngit reset --hard"',
    "git reset \\\n  --hard",
    "git log | grep x | head\ngit reset --hard 2>&1",
    "ls | sort | head\nrm -rf src && ls",
    "echo hi\n\\rm -rf src",
    'bash -c "cd $PWD\ngit reset --hard"',
    "echo " + "é€" * 3000 + "; git reset --hard",
    "true && " * 3000 + "git reset --hard",
]
ALLOWED = r"""
git status
git reset HEAD app.py
git reset --soft HEAD~1
git reset -- --hard
git push -u origin feature-f
git push --force-with-lease
git push --force-with-lease=main:abc --force-if-includes
git push --follow-tags
git push -n --force
git clean -n
git clean -fdn
git checkout main
git checkout -
git checkout -b fix/app.py origin/main
git checkout release/v1.x
git checkout topic.js
git checkout feature/next.js
git rm --cached -f app.py
git switch -c feature
git restore --staged app.py
git stash
git stash drop
git commit -m "Never git reset --hard, or rm -rf /"
git log --grep='push --force'
echo "git reset --hard"
echo rm -rf /
ls # git reset --hard
grep -r "DROP TABLE" .
psql -c "select 'drop table x' -- drop table y"
psql -c "alter table a drop column b"
command -v rm
rm app.py
rm -f app.py
rm -r notes
rm -r node_modules generated/old
git push origin :feature
git push origin --delete feature main-fix
git push origin HEAD:main
git push -n origin :main
psql -c 'select truncate(1.5, 0); grant truncate on a to b'
sqlite3 app.db 'pragma journal_mode = truncate; pragma wal_checkpoint(truncate)'
truncate -s 0 app.log
for d in a b; do git -C $d status; done
rmdir src
Remove-Item -Recurse -Force node_modules
cmd /c rmdir /s /q dist
rm -rf node_modules
rm -rf ./dist/ build .venv coverage
rm -rf dist/* .pytest_cache *.egg-info **/__pycache__
rm -rf {dist,build}
rm -rf generated/old
rm -rf x.log ~/.cache/pip ${BUILD_DIR:-build}
cd build || exit; rm -rf *
find . -name '*.pyc' -not -path './.venv/*' -delete
find . -path ./.venv -prune -o -name __pycache__ -exec rm -rf {} +
env -S "a'b"
rm -rf /tmp/scratch /var/tmp/x
rm -rf "$TMPDIR/build-$$"
rm -rf "$APP/node_modules"
T=$(mktemp -d); rm -rf "$T"
cd /tmp/x && rm -rf src
cd web && rm -rf node_modules && npm ci
for d in dist build; do rm -rf $d; done
find . -name __pycache__ -type d -exec rm -rf {} +
find . -name node_modules -prune | xargs rm -rf
bash -c 'echo "git reset --hard"'
bash script.sh 'git reset --hard'
python -c "print('drop table x')"
if then ((
""".strip().split("\n")
ALLOWED += [
    "cat > notes.md <<'EOF'\ngit reset --hard\n$(rm -rf src)\nEOF",
    "git commit -F - <<EOF\nrm -rf src\nEOF",
    "",
]


@pytest.fixture(autouse=True)
def surroundings(project):
    git(project, "config", "alias.undo", "reset --hard HEAD~1")
    git(project, "branch", "topic.js")
    git(project, "worktree", "add", "-q", "generated/tree")
    git(project, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable")
    (project / "notes").mkdir()
    (project / "notes/untracked.md").write_text("Not in git.")
    (project / ".env").write_text("A=1")
    (project / "link").symlink_to("src")


def test_what_discards_work_is_denied():
    assert [command[:80] for command in DENIED if not check_command(command)] == []


def test_ordinary_commands_pass():
    assert [command for command in ALLOWED if check_command(command)] == []


def test_the_reason_names_a_safer_way():
    assert "--force-with-lease" in check_command("git push -f")
    assert "git stash" in check_command("git reset --hard")


def test_settings_add_rules_and_allow_commands(project):
    (project / "segue.toml").write_text('[guard]\ndeny = ["terraform apply"]\nallow = ["git push -f origin scratch/*"]')
    assert "terraform apply" in check_command("sudo terraform -chdir=x apply -auto-approve")
    assert (check_command("terraform plan"), check_command("git push -f origin scratch/a")) == (None, None)
    assert check_command("git push -f origin scratch/a main")
    assert check_command("git push -f origin scratch/a; git reset --hard")
    (project / "segue.toml").write_text('[guard]\nalow = ["x"]')
    with pytest.raises(SegueError, match="alow"):
        check_command("ls")
