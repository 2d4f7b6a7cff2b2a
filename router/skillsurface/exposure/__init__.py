"""Library, Ranking -> Plan -> Prompt."""

from skillsurface.exposure.builder import PromptBuilder
from skillsurface.exposure.plan import DEFAULT_BUDGET, RANKED_MODES, SentSystem
from skillsurface.exposure.prompt import Prompt, Shown, Tokens
from skillsurface.exposure.surfaces import Surfaces
from skillsurface.exposure.tokens import Estimate, TokenCounter, load_counter, open_counter
