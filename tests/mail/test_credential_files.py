import segue
from segue.mail.credential_files import is_credential_file
from tests.support import git

CREDENTIALS = """
.env .env.local deploy/prod.env .envrc .npmrc .pgpass .git-credentials credentials.json .credentials.json Secrets.YML
config/app.secrets.toml terraform.tfvars terraform.tfstate.backup cert.p12 AuthKey_1.p8 release.jks id_ecdsa work.ppk
.aws/config .kube/config .docker/config.json client_secret_12.json my-service-account-key.json
"""
WORK = """
.env.example secrets.yml.sample id_rsa.pub secrets.py credentials.go src/secrets/store.ts env.py main.tf package.json
docs/secrets.md tokenizer.json config.json keys.js
"""


def test_credential_files_are_told_from_work():
    paths = [*CREDENTIALS.split(), *WORK.split()]
    assert [path for path in paths if is_credential_file(path)] == CREDENTIALS.split()


def test_a_snapshot_leaves_them_out(project):
    for name in ("prod.env", ".npmrc", "secrets.py"):
        (project / name).write_text("x\n")
    segue.checkpoint("note")
    (snapshot,) = segue.list_snapshots()
    assert git(project, "show", "--format=", "--name-only", snapshot.id) == "secrets.py"
