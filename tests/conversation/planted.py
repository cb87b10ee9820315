"""Made-up secrets in many settings. They are built from a seed, so that no scanner finds one in the repository."""

import base64
import json
import string
import textwrap
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "_-"
HEX = "0123456789abcdef"


class Planted(NamedTuple):
    group: str
    text: str
    secret: str

    def survives_in(self, text: str) -> bool:
        """Whether any eight characters in a row of the secret are left, or all of a shorter one."""
        return any(line[at : at + 8] in text for line in self.secret.split() for at in range(max(len(line) - 7, 1)))


def chars(rng: Random, length: int, alphabet: str = ALNUM) -> str:
    return "".join(rng.choices(alphabet, k=length))


TOKENS = (
    ("anthropic", "sk-ant-api03-", 95, URL_SAFE),
    ("openai", "sk-", 48, ALNUM),
    ("openai", "sk-proj-", 120, URL_SAFE),
    ("openai", "sk-or-v1-", 64, HEX),
    ("gh_pat", "github_pat_", 82, ALNUM),
    ("gh_tok", "ghp_", 36, ALNUM),
    ("gh_tok", "ghs_", 36, ALNUM),
    ("aws", "AKIA", 16, string.ascii_uppercase + "234567"),
    ("aws", "ASIA", 16, string.ascii_uppercase + "234567"),
    ("slack", "xoxb-1-2-", 24, ALNUM),
    ("slackhook", "https://hooks.slack.com/services/T1/B2/", 24, ALNUM),
    ("webhook", "https://discord.com/api/webhooks/1/", 68, URL_SAFE),
    ("google", "AIza", 35, URL_SAFE),
    ("gcp_oauth", "ya29.", 140, URL_SAFE),
    ("stripe", "sk_live_", 24, ALNUM),
    ("jwt", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.", 43, URL_SAFE),
    ("sendgrid", f"SG.{ALNUM[:22]}.", 43, URL_SAFE),
    ("provider", "xai-", 80, ALNUM),
    ("provider", "gsk_", 52, ALNUM),
    ("provider", "pplx-", 48, HEX),
    ("provider", "hf_", 34, string.ascii_letters),
    ("provider", "glpat-", 20, URL_SAFE),
    ("provider", "npm_", 36, ALNUM),
    ("provider", "dapi", 32, HEX),
    ("provider", "doo_v1_", 64, HEX),
    ("provider", "shpss_", 32, HEX),
    ("provider", f"PMAK-{HEX}{HEX[:8]}-", 34, HEX),
    ("provider", "glsa_", 41, ALNUM),
    ("provider", "gldt-", 20, URL_SAFE),
    ("provider", "pscale_pw_", 43, URL_SAFE),
    ("provider", "dp.st.prd.", 43, ALNUM),
    ("provider", "dp.pt.", 43, ALNUM),
    ("provider", f"dt0c01.{ALNUM[:24]}.", 64, ALNUM),
    ("provider", "key-", 32, HEX),
    ("twilio", "SK", 32, HEX),
    ("gcp_oauth", "1//0", 100, URL_SAFE),
    ("provider", "ABSKQmVkcm9ja0FQSUtleS", 100, ALNUM + "+/"),
)
PASSWORD_SETTINGS = (
    "DB_PASSWORD=§",
    "export PGPASSWORD='§'",
    'password = "§"',
    "password = §",
    'password: str = "§"',
    "db:\n  password: §\n  port: 5432",
    '{"user": "al", "password": "§"}',
    "'password' => '§',",
    'connect(host="db", passwd="§")',
    'config["smtpPassword"] = "§"',
    'os.getenv("DB_PASS", "§")',
    "spring.datasource.password=§",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "<password>§</password>",
    "- name: DB_PASSWORD\n  value: §",
    "${DB_PASSWORD:-§}",
    "**Password:** `§`",
    "the password is § for now",
    "machine db login al password §",
    "tool --password § --verbose",
    "tool --db-password=§",
    "mysql -u root -p§ shop",
    "sshpass -p § ssh al@db",
    "docker login -u al -p §",
    "redis-cli -a § ping",
    "curl -s \\\n  -u al:§ https://api.test",
    "postgres://al:§@db:5432/shop",
    "redis://:§@cache",
    'var password string = "§"',
    'char password[32] = "§";',
    'NSString *password = @"§";',
    'password <- "§"',
    'client.setPassword("§")',
    '{"name":"db_password","value":"§"}',
    '{ name = "DB_PASSWORD", value = "§" }',
    '{\n "Name": "/prod/db/password",\n "Type": "SecureString",\n "Value": "§"\n}',
    "ParameterKey=DBPassword,ParameterValue=§",
    'variable "db_password" {\n  type      = string\n  sensitive = true\n  default   = "§"\n}',
    "password: |\n  §",
    'password = """\n§\n"""',
    'PASSWORD = (\n    "§"\n)',
    '<add key="password" value="§"/>',
    '<string name="password">§</string>',
    "<name>db.password</name>\n<value>§</value>",
    "<password><![CDATA[§]]></password>",
    "&quot;password&quot;:&quot;§&quot;",
    "aws ssm put-parameter --name /db/password --type SecureString --value §",
    "requirepass §",
    "rootpw §",
    "zip -P § a.zip",
    'Dim password As String = "§"',
    "SET PASSWORD FOR al = '§'",
    "DB_PW=§",
    'psk="§"',
    "ldapsearch -D al -w §",
    "htpasswd -b users al §",
    "echo § | docker login -u al --password-stdin",
    'ConvertTo-SecureString "§" -AsPlainText',
    'get(url, auth=("al", "§"))',
    "al:§@tcp(db:3306)/shop",
    "jdbc:oracle:thin:al/§@db:1521",
)
KEY_SETTINGS = (
    "SERVICE_TOKEN=§",
    "MAPS_KEY=§",
    'SECRET_KEY_BASE="§"',
    "aws_secret_access_key = §",
    "aws configure set aws_secret_access_key §",
    'const apiKey = "§";',
    '{"SecretAccessKey": "§"}',
    "token: §",
    "//registry.test/:_authToken=§",
    "https://api.test/v1?access_token=§&page=2",
    "https://api.test/v1?key=§",
    "curl -H 'X-Api-Key: §' https://api.test",
    "Authorization: Bearer §",
    '{"Authorization": "Basic §"}',
    "Cookie: theme=dark; sid=§",
    "Set-Cookie: sid=§; Path=/; HttpOnly",
    'const apiKey string = "§"',
    'apiKey := []byte("§")',
    'gh secret set API_KEY --body "§"',
    "PresharedKey = §",
    "Your API key is: §",
    'wrangler secret put API_KEY <<< "§"',
    "api_key:\n  §",
    "| `API_KEY` | `§` |",
    "<key>APIKey</key>\n<string>§</string>",
    "https://bucket.test/a?X-Amz-Signature=§",
    "next=%3Faccess_token%3D§",
)
WRAPPINGS: tuple[Callable[[str], str], ...] = (
    lambda text: text,
    lambda text: f"before\n{text}\nafter",
    lambda text: json.dumps({"output": f"before\n{text}\nafter"}),
    lambda text: json.dumps(json.dumps({"output": f"before\n{text}\nafter"})),
    lambda text: f"ok\x1b[32m{text}\x1b[0m",
    lambda text: json.dumps(f"ok\x1b[1;32m{text}\x1b[0m"),
    lambda text: "\n".join(f"{number:6}→{line}" for number, line in enumerate(text.split("\n"), 98)),
    lambda text: "\r\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.split("\n"), 98)),
)


def _password(rng: Random) -> str:
    word = chars(rng, rng.randint(5, 9), string.ascii_lowercase)
    return rng.choice(
        [f"{word}{rng.randrange(100)}", f"{word.title()}@{rng.randrange(2030)}!", f"{chars(rng, 6)}7#{chars(rng, 9)}"]
    )


def _key(rng: Random) -> str:
    return rng.choice([chars(rng, 32, HEX), chars(rng, 32), chars(rng, 43, URL_SAFE), chars(rng, 40, ALNUM + "+/")])


def _private_keys(rng: Random) -> Iterator[Planted]:
    for label in ("", "RSA ", "OPENSSH "):
        begin, end = (f"-----{edge} {label}PRIVATE KEY-----" for edge in ("BEGIN", "END"))
        body = "\n".join(textwrap.wrap(base64.b64encode(rng.randbytes(rng.randint(120, 600))).decode(), 64))
        yield Planted("private keys", f"{begin}\n{body}\n{end}", body)
        yield Planted("private keys", f"{body}\n{end}", body)
        yield Planted("private keys", f"Private-Lines: 4\n{body}\nPrivate-MAC: 00", body)
        cut = body[: rng.randint(8, 60) + 65]
        yield Planted("private keys", f"{begin}\n{cut}", cut)


def _unwrapped(rng: Random) -> Iterator[Planted]:
    for _, prefix, length, alphabet in TOKENS:
        secret = chars(rng, length, alphabet)
        yield Planted(
            "vendors' tokens", rng.choice(["§", "use § here", 'f("§")']).replace("§", prefix + secret), secret
        )
    for group, settings, make in (("passwords", PASSWORD_SETTINGS, _password), ("named keys", KEY_SETTINGS, _key)):
        for setting in settings:
            secret = make(rng)
            yield Planted(group, setting.replace("§", secret), secret)
    yield from _private_keys(rng)


def planted(seed: int) -> Iterator[Planted]:
    """A fresh secret for every setting in every wrapping."""
    rng = Random(seed)
    for wrap in WRAPPINGS:
        for case in _unwrapped(rng):
            yield case._replace(text=wrap(case.text))
