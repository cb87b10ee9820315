"""What each provider's API refuses. A rule takes a request body and returns the reasons, so none means accepted.

The rules come from the providers' documents and from public bug reports; no live service was asked.
"""

from segue.scripted.rules.anthropic_messages import anthropic
from segue.scripted.rules.chat_completions import chat
from segue.scripted.rules.common import SIGNATURE
from segue.scripted.rules.gemini_content import gemini
from segue.scripted.rules.openai_responses import responses

__all__ = ["SIGNATURE", "anthropic", "chat", "gemini", "responses"]
