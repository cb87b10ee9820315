import json
import subprocess
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.conversation.secrets import Redactor
from tests.conversation.planted import ALNUM, HEX, PASSWORD_SETTINGS, TOKENS, WRAPPINGS, chars, planted

KEY = chars(Random(1), 40)
HASH = chars(Random(2), 40, HEX)
TOKEN = f"ghp_{KEY[:36]}"
UUID = "123e4567-e89b-42d3-a456-426614174000"
BEGIN, END = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))

ORDINARY = [
    f"commit {HASH}",
    f"cache-key-{HASH[:32]}",
    f"https://cdn.test/v1//0{KEY}",
    f"TASK{HASH[:32]} {HASH[8:]}",
    f'cache_key = "{HASH}"',
    f'{{"key": "{UUID}", "token_id": "{UUID}", "nextPageToken": "{KEY}"}}',
    f"src/auth/token.py: {UUID[:8]}",
    f'public_key = "{KEY}"',
    f'"integrity": "sha512-{KEY}=="',
    "API_KEY=${TOKEN}",
    "PASSWORD=$DB_PASSWORD",
    "PASSWORD=$(cat secret.txt)",
    "password: ${{ secrets.PASSWORD }}",
    "API_KEY=<your-key>",
    "API_KEY=your-api-key-here",
    'password = "xxxx"',
    'password = ""',
    "OPENAI_API_KEY=sk-...",
    f"ghp_{'x' * 36}",
    'password = os.environ["PASSWORD"]',
    'PASSWORD=os.getenv("PASSWORD")',
    "token = lexer.next_token()",
    "password: str",
    "password: string;",
    "password: Optional[str] = None",
    "secret: bytes32",
    "max_tokens=4096",
    "connect(user=user, password=password)",
    "connect(PASSWORD=pw, port=1)",
    "    password=pw,",
    "self.password = password1",
    "password = form.password2",
    "const apiKey = process.env.API_KEY_V2;",
    "{password:e.password,token:t.token}",
    'input("Password: ") + read("x")',
    'type={hidden ? "password" : "email"}',
    'fields = ["password", "email"]',
    'PASSWORD_FIELD = "user_password"',
    '"password": "Enter your password"',
    'STORAGE_KEY = "app-settings-v2"',
    "--- PASS: TestLogin2 (0.00s)",
    "--- PASS: TestHTTPConn_GETSends401AsIs (0.00s)",
    'vault.get_secret("prod-db-2")',
    'should_pass("test-2.txt")',
    'password = read("secret-2.txt")',
    "password:\n  type: string\n  minLength: 8",
    '"password":\n  "sha2_field": 1',
    "if not password:\n    retries2 += 1",
    '<label for="password">Passwort</label>',
    "| password | VARCHAR2 | required |",
    'variable "db_password" {\n  type = string\n}\nvariable "zone" {\n  default = "eu-west-1"\n}',
    '[{"name": "password"}, {"name": "zone", "value": "eu-west-1"}]',
    "gh secret set API_KEY --body $API_KEY",
    "echo $PASSWORD | docker login --password-stdin",
    "vault login -method=oidc",
    "%s:%s@tcp(db:3306)/shop",
    "PWD=/srv/app2",
    "private_key: ~/.ssh/id_ed25519",
    "the --password flag",
    "--password PASSWORD",
    "Bearer authentication is required",
    'headers = {"Authorization": f"Bearer {token}"}',
    'credentials: "same-origin"',
    "task-0123456789abcdef0123456789 disk-0123456789abcdef0123456789",
    "sk-learn-compatible-estimator-wrapper",
    "mkdir -p build2 && mysql -u root -p shop2",
    "docker run --name mysql -p3306:3306 -u 1000:1000 db",
    "postgres://user:${PASSWORD}@db/shop",
    "https://registry.test:8080/@scope/name@1.0.0",
    f'if text.startswith("{BEGIN}") and text.endswith("{END}"):',
    "al@corp.io in /home/al",
]


@pytest.mark.parametrize("seed", range(3))
def test_no_planted_secret_survives_and_a_second_pass_changes_nothing(seed):
    for case in planted(seed):
        redacted = Redactor().text(case.text)
        assert not case.survives_in(redacted), redacted
        assert Redactor().text(redacted) == redacted


@pytest.mark.parametrize(("kind", "prefix", "length", "alphabet"), TOKENS)
def test_a_token_is_named_by_its_kind(kind, prefix, length, alphabet):
    redactor = Redactor()
    assert redactor.text(f"({prefix}{chars(Random(0), length, alphabet)})").endswith(f"<REDACTED:{kind}>)")
    assert redactor.found == {kind: 1}


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_stays_intact(text):
    for wrap in WRAPPINGS:
        assert Redactor().text(wrap(text)) == wrap(text)


@pytest.mark.parametrize(
    ("setting", "secret", "kind"),
    [
        ("PASSWORD=§ make", "letmein", "password"),
        ("db:\n  password: §\n", "letmein", "password"),
        ("password = '§' # note", "correct horse battery", "password"),
        ('{"password": "§", "a": 1}', r"it\"s", "password"),
        ('{"password": "§', "hunter2", "password"),
        ("JWT_SECRET=§", "super-secret-key", "secret"),
        ('DB_PASSWORD="§"', "Sup3r Secret", "password"),
        ('password="§"', ".Ab1+x9z", "password"),
        ("CREATE USER al IDENTIFIED BY '§';", "letmein", "password"),
        ("alter role al with password '§';", "letmein", "password"),
        ("PASSWORD=§", "a(b&c)1!", "password"),
        ("SERVICE_TOKEN=§ make", KEY * 20, "secret"),
        ("GET /?token=§&page=2", KEY, "secret"),
        ("mysql -p'§' shop", "two words", "password"),
        ("curl -u §: https://api.test", KEY, "secret"),
        ("curl -b 'sid=§' https://api.test", KEY, "cookie"),
        ("Set-Cookie: sid=§; Path=/v1.2/a", KEY, "cookie"),
        ("Authorization: Basic §", "YWw6cHc=", "authz"),
        ("amqp://al:§@queue/", "p@ss/w#rd", "conn"),
        ("https://§@git.test/repo", HASH, "conn"),
        ("next=%22§%22", TOKEN, "gh_tok"),
        ("GITHUB_TOKEN=§", TOKEN, "gh_tok"),
        ("a\n§\nb", f"{BEGIN}\n{KEY}{KEY}\nAb==\n{END}", "pem"),
        ("a\n§\nand so on", f"{BEGIN}\n{KEY}{KEY}", "pem"),
        ("\x1b[31m§\x1b[0m", f"ghp_\x1b[m\x1b[K{KEY}", "gh_tok"),
        ('\x1b[34m"password"\x1b[0m: \x1b[32m"§"\x1b[0m', "hunter2", "password"),
    ],
)
def test_exactly_the_secret_is_replaced(setting, secret, kind):
    assert Redactor().text(setting.replace("§", secret)) == setting.replace("§", f"<REDACTED:{kind}>")


def test_an_aws_secret_is_known_by_the_id_beside_it():
    assert Redactor().text(f"al,AKIA{KEY[:16].upper()},{KEY}") == "al,<REDACTED:aws>,<REDACTED:aws>"


def test_json_stays_json():
    for case in planted(0):
        if case.text.startswith('{"output"'):
            assert json.loads(Redactor().text(case.text))["output"].endswith("\nafter")


def test_values_of_secret_variables_are_hidden_anywhere():
    redactor = Redactor({"A_TOKEN": KEY[:20], "B_TOKEN": KEY, "DB_PASSWORD": 'hun"ter22'})
    assert redactor.text(f"x{KEY[:20]}y") == "x<REDACTED:A_TOKEN>y"
    assert KEY[20:] not in redactor.text(KEY)
    assert redactor.text(json.dumps('hun"ter22')) == '"<REDACTED:DB_PASSWORD>"'


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SSH_KEY_PATH", "/srv/keys/id_ed25519"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Ab3dE6gH9jK2/agent.41"),
        ("GOOGLE_APPLICATION_CREDENTIALS", f"keys/app-{HASH[:12]}.json"),
        ("KEYBOARD_LAYOUT", "colemak-dh"),
        ("TOKENIZERS_PARALLELISM", "disabled"),
        ("MAX_THINKING_TOKENS", "10000000"),
        ("GIT_AUTHOR_DATE", "2030-01-02T03:04:05Z"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("API_KEY", "short1"),
        ("BUILD", KEY),
    ],
)
def test_other_variables_are_left(name, value):
    assert Redactor({name: value}).text(f"see {value}") == f"see {value}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Al <al.b+x@mail.corp.io>.", "Al <<REDACTED:email>>."),
        (r"to\nal@corp.io", r"to\n<REDACTED:email>"),
        ("cd /home/al/app; ls /Users/al.b.", "cd ~/app; ls ~."),
        (r"ls\n/home/al\n", r"ls\n~\n"),
        ("file:///home/al/a /mnt/c/Users/al/a", "file://~/a ~/a"),
        (r"C:\Users\nora b\app C:\\Users\\tom\\app", r"~\app ~\\app"),
        ("/home/al/.tool/-home-al-app/1", "~/.tool/~-app/1"),
    ],
)
def test_personal_details_are_hidden_on_request(text, expected):
    assert Redactor(personal=True).text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "git@github.com:org/repo.git ssh://deploy@host.io/repo",
        "@pytest.fixture\n+@app.route('/')",
        r"import a\n@pytest.fixture",
        "react@18.2.0 @scope/name@latest icon@2x.png a@b.transpose()",
        "al@example.com al@mail.example.org",
        "src/home/index.ts https://site.io/home/feed /home/$USER /Users/Shared",
    ],
)
def test_what_only_looks_personal_is_left(text):
    assert Redactor(personal=True).text(text) == text


FRAGMENTS = [
    *("password", "API_KEY", "Cookie", "Authorization", "Bearer ", "mysql -p", "curl -u ", "x://", "/home/", "a@b.io"),
    *("hunter2", KEY, TOKEN, BEGIN, END, "<REDACTED:jwt>", "\x1b[0m", "\\n", "é", "\ud800", *"=: \n\"'\\@,;<>"),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(ALNUM, max_size=3), max_size=30).map("".join))
def test_redacting_twice_is_redacting_once(text):
    redactor = Redactor({"A_TOKEN": KEY[5:25]}, personal=True)
    once = redactor.text(text)
    found = redactor.found.copy()
    assert redactor.text(once) == once
    assert redactor.found == found


def test_ordinary_lines_compile_nothing_and_load_nothing_heavy():
    script = """
import sys
from segue.conversation.secrets import Redactor, compiled
for line in ("Fix the auth token refresh", "Add a password reset page", "Rename parse_conversation_header"):
    Redactor({"A_TOKEN": "0123456789abcdef"}).text(line)
print(compiled.cache_info().currsize, {"msgspec", "dataclasses"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 set()\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"use 7712345678:AA{KEY[:33]} now", "use 7712345678:<REDACTED:provider> now"),
        (f"use {HASH[:32]}-{HASH[32:]}-{HASH[:8]}.", "use <REDACTED:provider>."),
        (f'Client("AC{HASH[:32]}", "{HASH[8:]}")', 'Client("<REDACTED:twilio>", "<REDACTED:twilio>")'),
        (f"SK{HASH[:32]} {KEY[:32]}", "<REDACTED:twilio> <REDACTED:twilio>"),
        (f'["1\\/\\/0{KEY}{KEY}"]', '["<REDACTED:gcp_oauth>"]'),
    ],
)
def test_bare_tokens_of_telegram_mailgun_twilio_and_google(text, expected):
    assert Redactor().text(text) == expected


@pytest.mark.parametrize("sign", "+-")
def test_a_password_is_found_in_the_lines_of_a_patch(sign):
    password = "Tr0ub4dor9x"
    for setting in (*PASSWORD_SETTINGS, "db:\n  password: letmein"):
        lines = setting.replace("§", password).split("\n")
        patch = "".join(f"{sign}{line}\n" for line in lines)
        redacted = Redactor().text(patch)
        assert password not in redacted and "letmein" not in redacted, patch
