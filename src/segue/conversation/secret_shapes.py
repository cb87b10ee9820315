"""Find secrets that their own shape gives away: vendors' tokens and private keys."""

import re
from collections.abc import Iterator

from segue.conversation.secret_values import compiled, is_placeholder, looks_random

Span = tuple[int, int, str]  # start, end, kind

# Each row has a kind, its prefixes, and the pattern of what follows a prefix.
# No pattern may fail after a long scan, because that would take quadratic time.
_TOKENS = (
    ("anthropic", "sk-ant-", r"[\w-]{16,}"),
    ("openai", "sk-", r"(?!ant-)[\w-]{20,}"),
    ("gh_pat", "github_pat_", r"\w{20,}"),
    ("gh_tok", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("aws", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("slack", "xox", r"[a-z](?:\.xox[a-z])?-[A-Za-z0-9-]{16,}"),
    ("slack", "xapp-", r"[A-Za-z0-9-]{16,}"),
    ("google", "AIza GOCSPX-", r"[\w-]{24,}"),
    ("gcp_oauth", "ya29.", r"(?:[a-z]\.)?[\w-]{20,}"),
    ("stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("jwt", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]*+(?:\.[\w-]++){1,3}"),
    ("sendgrid", "SG.", r"[\w-]{16,32}\.[\w-]{20,}"),
    ("provider", "xai- gsk_ pplx- hf_ npm_ r8_ dop_v1_ shpat_ lin_api_ ntn_ sbp_", r"[A-Za-z0-9]{30,}"),
    ("provider", "glpat- glrt- dckr_pat_ pypi-AgE hvs. tskey- sb_secret_", r"[\w-]{20,}"),
    ("provider", "ATATT sntrys_ AGE-SECRET-KEY-", r"[\w=+/-]{40,}"),
    # Databricks, Pulumi, RubyGems, Sentry, Buildkite, SonarQube, DigitalOcean, Shopify and Shippo
    ("provider", "dapi pul- rubygems_ sntryu_ bkua_ sqp_ squ_ sqa_ doo_v1_ dor_v1_", r"[0-9a-f]{32,}(?:-\d\b)?"),
    ("provider", "shpss_ shpca_ shppa_ shippo_live_", r"[0-9a-fA-F]{32,}"),
    # Postman, Brevo, Grafana, LangSmith, Sourcegraph, CircleCI, Pinecone, Netlify, Prefect, Tavily and Artifactory
    ("provider", "PMAK- xkeysib-", r"[0-9a-f]{24}[A-Za-z0-9-]{30,}"),
    ("provider", "glsa_ lsv2_pt_ lsv2_sk_ sgp_ CCIPAT_ pcsk_ nfp_ pnu_ tvly- tvly-dev- AKCp", r"\w{30,}"),
    # GitLab's other tokens, Square and New Relic
    ("provider", "gldt- glptt- glcbt- glft- glsoat- gloas- glagent- sq0atp- sq0csp- NRAK-", r"[\w-]{20,}"),
    # PlanetScale, Figma, NVIDIA, Vault, Terraform, Heroku, Fly.io, Doppler and Dynatrace
    ("provider", "pscale_tkn_ pscale_pw_ pscale_oauth_ figd_ nvapi- hvb. atlasv1. HRKU- fo1_", r"[\w-]{32,}"),
    ("provider", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{40,}"),
    ("provider", "dt0c01.", r"[A-Za-z0-9]{24}\.[A-Za-z0-9]{64}"),
    # Mailgun's older keys, but not a name such as cache-key-HASH
    ("provider", "key-", r"(?<![_-]key-)[0-9a-f]{32}(?![\w-])"),
    # The ids of Twilio's accounts and API keys
    ("twilio", "AC SK", r"[0-9a-f]{32}(?![A-Za-z0-9])"),
    # In base64: Grafana, 1Password, Fly.io and Amazon Bedrock
    ("provider", "glc_ eyJrIjoi ops_eyJ fm2_ ABSK bedrock-api-key-", r"[A-Za-z0-9+/]{40,}={0,2}"),
    # A private key in base64 once more, as Kubernetes keeps them: "-----BEGIN " and the start of its type.
    ("pem", "LS0tLS1CRUdJTiB", r"(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)[\w+/=]{20,}"),
)
_PREFIXES = [(prefix, kind, rest) for kind, prefixes, rest in _TOKENS for prefix in prefixes.split()]
_LONG_WORD = b"w" * 20  # the shortest token, as it appears in an outline
_BODY_SAMPLE = 200  # a token is judged by this many characters
_MIN_OF_EACH_CASE = 4

# Secrets that have no prefix, but usually stand near an id that has one. They are listed by the id's kind.
_SECRETS_BESIDE_IDS = {
    "aws": r"(?<![\w/+])[A-Za-z0-9/+]{40}(?![\w/+=])",
    "twilio": r"(?<![\w-])[A-Za-z0-9]{32}(?![\w-])",
}
_ID_REACH = 200  # how far from its id such a secret is looked for

# Tokens that start with several short words. Each row has a kind, a text that every such token has, and a pattern.
_SPLIT_TOKENS = (
    ("provider", ":AA", r":(?<=\d{6}:)(?P<token>AA[\w-]{32,34})(?![\w-])"),  # Telegram, after the bot's public id
    ("gcp_oauth", "//0", r"(?P<token>1(?<![\w.]1)/{2,4}0[\w-]{40,})"),  # Google's refresh tokens
)
_MAILGUN_KEY = r"(?<![\w-])(?P<token>[0-9a-f]{32}-[0-9a-f]{8}-[0-9a-f]{8})(?![\w-])"

_KEY_MARKER = r"-{4,5} ?(?P<edge>BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?(?: ?-{4,5})?"
_PUTTY_MARKER = r"Private-Lines: \d{1,4}"
_PUTTY_ENDING = r"Private-MAC: [0-9a-f]*"
_KEY_LINE = r"[A-Za-z0-9+/=]{16,}"
_FULL_KEY_LINE = 40  # characters
_KEY_GAP = 160  # room between a key's lines for line numbers, quotes, file names and encryption headers
_SHORT_LAST_KEY_LINE = (
    r"[\s\\]+(?:\d+[→\t])?"  # a line break, and perhaps a line number
    r"(?![A-Z]?[a-z]+(?![\w+/=]))"  # not a plain word
    r"[A-Za-z0-9+/=]{4,39}"
    r"""(?=$|[\r\n\v\\"'.…])"""  # with nothing else on its line
)


def tokens(text: str, outline: bytes) -> Iterator[Span]:
    """Find vendors' tokens. `outline` has a "w" for each character of `text` that belongs to a word.

    Long words are rare, so it is cheap to look for every prefix in those words alone.
    """
    long_words = set(_long_words(text, outline))
    if not long_words:
        return
    yield from _tokens_with_prefix(text, " ".join(long_words))
    for kind, sign, pattern in _SPLIT_TOKENS:
        if sign in text:
            yield from _tokens_matching(text, pattern, kind)
    if any(map(_has_mailgun_dashes, long_words)):
        yield from _tokens_matching(text, _MAILGUN_KEY, "provider")


def _has_mailgun_dashes(word: str) -> bool:
    return word[32:33] == word[41:42] == "-"


def _tokens_matching(text: str, pattern: str, kind: str) -> Iterator[Span]:
    for match in compiled(pattern).finditer(text):
        sample = match["token"][:_BODY_SAMPLE]
        if looks_random(sample) and not is_placeholder(sample):
            yield match.start("token"), match.end("token"), kind


def _tokens_with_prefix(text: str, long_words: str) -> Iterator[Span]:
    for prefix, kind, rest in _PREFIXES:
        if prefix not in long_words:
            continue
        for match in compiled(_token_pattern(prefix, rest)).finditer(text):
            body = match["body"][:_BODY_SAMPLE]
            if is_placeholder(body):
                continue
            if kind in _SECRETS_BESIDE_IDS:
                yield match.start(), match.end(), kind
                yield from _secrets_near(text, match.end(), kind)
            elif looks_random(body) or _has_both_cases(body):
                yield match.start(), match.end(), kind


def private_keys(text: str) -> Iterator[Span]:
    """Find private keys in PEM's or PuTTY's format. A marker with no key beside it is left alone."""
    if "PRIVATE KEY" in text:
        yield from _pem_keys(text)
    if "Private-Lines: " in text:
        yield from _putty_keys(text)


def _putty_keys(text: str) -> Iterator[Span]:
    markers = list(compiled(_PUTTY_MARKER).finditer(text))
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        limit = following.start() if following else len(text)
        length = _key_length(text[marker.end() : limit])
        if not length:
            continue
        end = marker.end() + length
        if ending := compiled(_PUTTY_ENDING).search(text, end, min(end + _KEY_GAP, limit)):
            end = ending.end()
        yield marker.start(), end, "pem"


def _pem_keys(text: str) -> Iterator[Span]:
    """Find keys in PEM, even with either end cut off."""
    markers = list(compiled(_KEY_MARKER).finditer(text))
    previous_markers = [None, *markers]
    next_markers = [*markers[1:], None]
    for previous, marker, following in zip(previous_markers, markers, next_markers, strict=False):
        if marker["edge"] == "BEGIN":
            yield from _key_after(text, marker, following)
        else:
            yield from _key_before(text, marker, previous)


def _token_pattern(prefix: str, rest: str) -> str:
    """Build a token's pattern. The prefix comes first, for speed, and the pattern then looks behind the prefix."""
    literal = prefix.replace(".", r"\.")
    starts_word = rf"(?<![A-Za-z0-9]{literal})"
    follows_url_escape = rf"(?<=%[0-9A-F]{{2}}{literal})"
    follows_json_escape = rf"(?<=\\u00..{literal})"
    return f"{literal}(?:{starts_word}|{follows_url_escape}|{follows_json_escape})(?P<body>{rest})"


def _long_words(text: str, outline: bytes) -> Iterator[str]:
    end = 0
    while (start := outline.find(_LONG_WORD, end)) >= 0:
        end = outline.index(b" ", start)
        yield text[start:end]


def _has_both_cases(body: str) -> bool:
    """Say whether both letter cases are common. They are not in a name that merely starts like a token."""
    upper = sum(map(str.isupper, body))
    lower = sum(map(str.islower, body))
    return min(upper, lower) >= _MIN_OF_EACH_CASE


def _secrets_near(text: str, position: int, kind: str) -> Iterator[Span]:
    """Find the secrets that belong to an id of this kind, which ends at `position`."""
    start = max(position - _ID_REACH, 0)
    for match in compiled(_SECRETS_BESIDE_IDS[kind]).finditer(text, start, position + _ID_REACH):
        key = match.group()
        is_commit_hash = kind == "aws" and key.islower()
        if not is_commit_hash and looks_random(key) and not is_placeholder(key):
            yield match.start(), match.end(), kind


def _key_after(text: str, begin: re.Match[str], following: re.Match[str] | None) -> Iterator[Span]:
    """Find the key after a BEGIN marker, including the END marker if that is near."""
    limit = following.start() if following else len(text)
    length = _key_length(text[begin.end() : limit])
    if not length:
        return
    end = begin.end() + length
    if following and following["edge"] == "END" and limit - end < _KEY_GAP:
        end = following.end()
    yield begin.start(), end, "pem"


def _key_before(text: str, end: re.Match[str], previous: re.Match[str] | None) -> Iterator[Span]:
    """Find the key before an END marker, by reading backwards."""
    limit = previous.end() if previous else 0
    backwards = text[limit : end.start()][::-1]
    length = _key_length(backwards)
    if length:
        yield end.start() - length, end.end(), "pem"


def _key_length(text: str) -> int:
    """Return how far lines of base64 run from the start of `text`."""
    end = 0
    for match in compiled(_KEY_LINE).finditer(text):
        gap = text[end : match.start()]
        if len(gap) > _KEY_GAP:
            break
        if _is_key_line(match.group(), gap, is_first=end == 0):
            end = match.end()
    if not end:
        return 0
    # The last line may be too short to look random.
    last_line = compiled(_SHORT_LAST_KEY_LINE).match(text, end)
    return last_line.end() if last_line else end


def _is_key_line(line: str, gap: str, is_first: bool) -> bool:
    """Judge a run of base64. `gap` is the text between the previous line of the key and this run."""
    is_full = len(line) >= _FULL_KEY_LINE and not line.islower()
    if is_full:
        return not is_first or looks_random(line)
    return looks_random(line) and not any(map(str.isalpha, gap))
