import json

import pytest

from segue import check_command
from segue.hooks.dispatch import handle

DENIED = r"""
Remove-Item -Recurse -Force src
remove-item .\src\build -rec -fo
Remove-Item -Path "src" -Recurse -Force -ErrorAction SilentlyContinue
Remove-Item -LiteralPath:src -Recurse:$true
Remove-Item -Recurse -Force dist, src
Remove-Item -Recurse -Force $folder
Remove-Item (Join-Path $PWD src) -Recurse -Force
Get-ChildItem | Remove-Item -Recurse -Force
Get-ChildItem | ForEach-Object { Remove-Item $_ -Recurse -Force }
rm -r -fo src
rm -rf src
ri -Recurse .git
del -Recurse -Force ~
$d = 'src'; Remove-Item -Recurse -Force $d
Set-Location src; Remove-Item -Recurse -Force build
if (Test-Path src) { Remove-Item src -Recurse -Force }
cmd /c rmdir /s /q src
cmd /c "if exist src rd /s /q src"
cmd /c 'echo a & del /f /s /q src\*'
git reset --hard 2>$null
$output = git clean -fd
& 'C:\Program Files\Git\bin\git.exe' push --force
git status; git stash clear
iex 'git reset --hard'
bash -c 'rm -rf src'
'DROP TABLE users' | psql
""".strip().split("\n")
DENIED += ["git reset `\n  --hard", "Write-Host 'it''s'\r\ngit reset --hard\r\n"]

ALLOWED = r"""
git status
Remove-Item app.py
Remove-Item -Force .\app.py
Remove-Item -Recurse -Force .\node_modules, .\dist
Remove-Item -Recurse -Force -ErrorAction SilentlyContinue generated\old 2>$null
Remove-Item -Recurse -Force "$env:TEMP\scratch"
$d = "dist"; Remove-Item -Recurse -Force $d
if (Test-Path dist) { Remove-Item dist -Recurse -Force }
cmd /c rmdir /s /q node_modules
cmd /c "if exist dist rd /s /q dist"
Write-Host "Remove-Item -Recurse -Force src; git reset --hard"
git commit -m 'Never git reset --hard'
Get-ChildItem # git reset --hard
git restore app.py
""".strip().split("\n")
ALLOWED += ["@'\ngit reset --hard\n'@ | Set-Content notes.md", "<#\ngit reset --hard\n#>", "echo 'not closed"]


def test_what_discards_work_is_denied(project):
    assert [command for command in DENIED if not check_command(command, powershell=True)] == []


def test_ordinary_commands_pass(project):
    assert [command for command in ALLOWED if check_command(command, powershell=True)] == []


@pytest.mark.parametrize(
    ("tool", "event", "name_key", "input_key", "call"),
    [
        ("claude", "PreToolUse", "tool_name", "tool_input", "PowerShell"),
        ("copilot", "preToolUse", "toolName", "toolArgs", "powershell"),
        ("pi", "tool_call", "tool_name", "tool_input", "powershell"),
    ],
)
def test_hooks_read_a_powershell_call_as_powershell(project, tool, event, name_key, input_key, call):
    def reply(command):
        payload = {"cwd": str(project), name_key: call, input_key: {"command": command}}
        return handle(tool, event, json.dumps(payload).encode())

    assert "may hold work" in json.dumps(reply(r"Remove-Item -Recurse -Force .\src"))
    assert reply(r"Remove-Item -Recurse -Force .\dist") is None
