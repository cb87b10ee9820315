"""Tell secrets from ordinary code: by what a name suggests, and by how much a value looks like a secret."""

import re
from functools import cache, lru_cache

# How odd a value must be to count as a secret. The vaguer its name or setting, the more is asked of the value.
# Functions take one of these levels as `need`.
ANY = 0  # anything but a placeholder, a path or a stock word
ODD = 1  # letters mixed with digits or symbols
RANDOM = 2  # text that looks generated

# Stands in for what is already redacted, so that no rule matches it again.
HIDDEN = "\0"

# A value is judged by this many characters, so that text full of names takes linear time.
SAMPLE = 256

_MIN_LENGTH = 3
_MIN_ODD_LENGTH = 6
_MIN_RANDOM_LENGTH = 16
_MIN_RANDOM_VARIETY = 6  # different characters
_MIN_RANDOM_SWITCHES = 4  # changes between lower case, upper case and digits
_LOW_VOWEL_SHARE = 0.25
_RANDOM_PIECE_LENGTH = 3.2  # on average, random text switches at least this often
_RANDOM_PIECE_LENGTH_WITH_FEW_VOWELS = 4.5
_MIN_SENTENCE_SPACES = 3


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that make a following "key" or "token" a secret, as in API_KEY.
_KEY_OWNERS = (
    "api access secret private signing encryption master preshared license account client app auth subscription"
)
_TOKEN_OWNERS = "api access auth refresh bearer secret private session bot oauth"
_SECRET_ENDINGS = (
    "secret",
    *(f"{owner}key" for owner in _KEY_OWNERS.split()),
    *(f"{owner}token" for owner in _TOKEN_OWNERS.split()),
)
# Words that make a following "pass" a password, as in DB_PASS.
_PASS_OWNERS = _words("db database mysql pg redis smtp mail email ftp ssh admin root user proxy auth store key")
# Endings that say nothing about a name, as in API_KEY_PROD.
_QUALIFIERS = _words("prod production dev staging test live old new value base b64 base64 hex data")
# Words that may or may not mean a secret.
_VAGUE = _words("token secret secrets password pass auth credential credentials pat apikey")
# Words that show a key or token to be no secret, as in NEXT_PAGE_TOKEN.
_PUBLIC = _words("public pub publishable cache page next continuation idempotency primary foreign sort partition")
# Endings of names that describe a secret without holding it, as in TOKEN_FILE.
_ABOUT_A_SECRET = _words(
    "id ids uuid name names path file dir sock url uri endpoint host type kind hash digest sha sha256 checksum "
    "fingerprint arn ref version prefix pattern regex re chars alphabet address commit"
)
# Values that are never secrets.
_ORDINARY = _words(
    "true false none null nil undefined yes no on off empty unset set required optional default hidden redacted "
    "masked missing invalid include omit inherit write read str string text bytes bytes32 int bool boolean number any "
    "object unknown password passwd pass pwd secret token key changeme example placeholder todo test dummy fake "
    "value flag option options argument parameter and or the is to for with from instead not if in as was are will can"
)
# Settings of Redis and OpenLDAP, whose password follows after a space.
PASSWORD_DIRECTIVES = ("requirepass", "masterauth", "bindpw", "rootpw")
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "sshpass", "storepass", "keypass", "psk", *PASSWORD_DIRECTIVES)
_MASKS = (HIDDEN, "{{", "***", "...", "…", "xxxxx", "XXXXX", "EXAMPLE", "REDACTED")
_LOCATION_STARTS = ("~/", "./", "../", "http://", "https://", "op://", "arn:")

_PLACEHOLDER = (
    r"\\*\$(?:[{(]|[A-Z_][A-Z0-9_]*\b|[A-Za-z_]+\b|\d$)"  # ${x}, $(x), $NAME, $1
    r"|.*?[$#]\{\w+[}.:(]"  # text with ${name} or #{name} in it
    r"|[\w:-]*\{[\w.]*(?:\}[\w:-]*$|[\[(!:]\W)"  # a format field, such as user:{password}
    r"|<[\w .-]+>"  # <the key>
    r"|\[[\w .-]+\]$"  # [the key]
    r"|%(?:[sdrv]\b|\(\w+\)|\w+%$)"  # %s, %(name), %NAME%
    r"|(?i:(?:.*[_ -])?your[_ -]|.*[_ -]here$|change.?me$)"  # your-key, key-here, change-me
)
_CALL_OR_COLLECTION = r"[&*!@:+~-]*[\w$.:?!>-]*[(\[{<]"
_VARIABLE = (
    r"[&*!@:]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[\w$]+)+!?"  # a.b, a?.b, a::b, a->b
    r"|[&*!@:]+[A-Za-z_]+"  # &name, @name, :name
    r"|[A-Za-z_]+[!?]"  # name!, name?
    r"|(?i:\w*(?:pass|password|passwd|pwd?|secret|key|token)_?\d)"  # password2
)
_TECHNICAL_TERM = r"(?i)(?:sha|utf|base|argon|pbkdf|oauth|u?int|float|bytes|aes|[hr]s|v)-?\d{1,3}(?!\d)"  # sha256
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+|\d+"  # a word, a run of capitals or a number
_CONSONANT = r"[b-df-hj-np-tv-xz]"
_JUMBLE_IN_ONE_CASE = r"\d[a-z]+\d|" + _CONSONANT + "{6}"
_JUMBLE_IN_MIXED_CASE = _CONSONANT + "{8}"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use. Compiling every rule would take far longer than redacting a listing does."""
    return re.compile(pattern, re.ASCII)


@lru_cache(maxsize=4096)
def classify(name: str) -> tuple[str, int] | None:
    """Return the kind of secret that a name suggests and how odd its value must be, or None for an ordinary name."""
    words = _split_words(name)
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words or words[-1] in _ABOUT_A_SECRET or _PUBLIC.intersection(words):
        return None

    last = words[-1]
    if last in ("authorization", "bearer"):
        return "authz", ODD
    if last in ("cookie", "cookies"):
        return "cookie", RANDOM
    if "".join(words).endswith(_PASSWORD_ENDINGS):
        return "password", ANY
    if last in ("pass", "pwd", "pw"):
        if _PASS_OWNERS.intersection(words[:-1]):
            return "password", ANY
        return "password", RANDOM if name == "PASS" else ODD  # PASS is usually a test's result

    need = _need_for_key_or_token(name, words)
    return None if need is None else ("secret", need)


def is_secret(value: str, need: int, name: str = "") -> bool:
    """Say whether a literal value is at least as odd as `need`, and is not a stand-in for a secret."""
    if len(value) < _MIN_LENGTH or value.lower() in _ORDINARY or is_placeholder(value) or _is_location(value):
        return False
    if looks_random(value):
        return True
    if need == RANDOM or _is_label(value, name):
        return False
    return need == ANY or _is_odd(value)


def is_placeholder(value: str) -> bool:
    """Say whether a value is a variable, a template or a mask."""
    if any(mask in value for mask in _MASKS):
        return True
    is_one_character_repeated = len(set(value)) == 1
    if is_one_character_repeated and not value.isdigit():
        return True
    return compiled(_PLACEHOLDER).match(value) is not None


def looks_random(value: str) -> bool:
    """Say whether a value looks generated, rather than made of words."""
    if len(value) < _MIN_RANDOM_LENGTH or " " in value:
        return False
    if len(set(value)) < _MIN_RANDOM_VARIETY or not value.isascii():
        return False
    if compiled(r"[0-9a-fA-F]{16}").search(value) or _switches_often(value):
        return True
    long_runs = compiled(r"[A-Za-z0-9]{16,}").findall(value)
    return any(_is_jumble(run) for run in long_runs)


def is_code(value: str) -> bool:
    """Say whether an unquoted value is an expression: a call, an attribute, a collection or a numbered variable."""
    if compiled(_CALL_OR_COLLECTION).match(value):
        return True
    return compiled(_VARIABLE).fullmatch(value) is not None and not looks_random(value)


def _need_for_key_or_token(name: str, words: list[str]) -> int | None:
    """Return how odd the value of a name such as `api_key` must be, or None if the name suggests no secret."""
    last = words[-1]
    joined = "".join(words)
    is_constant = name.isupper() and len(words) > 1  # as in GITHUB_TOKEN
    if joined.endswith(_SECRET_ENDINGS):
        is_certain = is_constant or joined.endswith(("secret", "secretkey", "apikey"))
        return ANY if is_certain else ODD
    if is_constant and last == "token":
        return ODD
    if _VAGUE.intersection(words) or joined.endswith("token") or "apikey" in joined:
        return RANDOM
    if last == "key" and (is_constant or name == "KEY"):
        return RANDOM
    return None


def _split_words(name: str) -> list[str]:
    """Split a name in any casing into lower-case words, without its digits."""
    spaced = []
    previous = " "
    for char in name:
        if not char.isalpha():
            spaced.append(" ")
        elif char.isupper() and previous.islower():  # a new word in camelCase
            spaced.append(f" {char}")
        else:
            spaced.append(char)
        previous = char
    return "".join(spaced).lower().split()


def _switches_often(value: str) -> bool:
    """Say whether a value switches between cases and digits every few characters. Words make longer pieces."""
    pieces = compiled(_PIECE).findall(value)
    runs = compiled(r"[A-Za-z0-9]+").findall(value)
    switches = len(pieces) - len(runs)
    if switches < _MIN_RANDOM_SWITCHES:
        return False
    length = sum(map(len, pieces))
    vowels = sum(map(value.lower().count, "aeiou"))
    has_few_vowels = vowels < _LOW_VOWEL_SHARE * length
    piece_length = _RANDOM_PIECE_LENGTH_WITH_FEW_VOWELS if has_few_vowels else _RANDOM_PIECE_LENGTH
    return length < piece_length * len(pieces)


def _is_jumble(run: str) -> bool:
    """Say whether a run has more consonants in a row than words do, or digits among letters of one case."""
    is_one_case = run.islower() or run.isupper()
    pattern = _JUMBLE_IN_ONE_CASE if is_one_case else _JUMBLE_IN_MIXED_CASE
    return compiled(pattern).search(run.lower()) is not None


def _is_location(value: str) -> bool:
    """Say whether a value is a path or a URL."""
    is_windows_path = value.startswith(":\\", 1)
    if is_windows_path or value.startswith(_LOCATION_STARTS):
        return True
    # Base64 may start with a slash too.
    return value.startswith("/") and ("." in value or not looks_random(value))


def _is_label(value: str, name: str) -> bool:
    """Say whether a value names or describes a secret, as in `PASSWORD = "user_password"` or an error message."""
    if value.count(" ") < _MIN_SENTENCE_SPACES and any(map(str.isdigit, value)):
        return False
    words = _split_words(value)
    repeats_name = "".join(words) in name.lower().replace("_", "")
    is_constant_name = "_" in value and value.isupper()
    if not words or repeats_name or is_constant_name:
        return True
    if " " in value:
        starts_like_message = value[0].isupper() or not value[0].isalnum()
        return starts_like_message or bool(_ORDINARY.intersection(words))
    return not name.isupper() and len(words) > 1 and words[-1] in ("password", "key", "token", "secret")


def _is_odd(value: str) -> bool:
    """Say whether a value mixes letters with digits or symbols, and is not a technical term such as `sha256`."""
    if len(value) < _MIN_ODD_LENGTH or " " in value or not value.isascii():
        return False
    if compiled(_TECHNICAL_TERM).match(value):
        return False
    has_letter = any(map(str.isalpha, value))
    return has_letter and any(char in "0123456789!@#$%^&*" for char in value)
