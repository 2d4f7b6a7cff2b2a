"""One chat protocol over Anthropic, OpenAI, compatible servers and agent commands. SDKs load on first use."""

from skillsurface.models.chat import (
    DEFAULT_MAX_TOKENS,
    ChatModel,
    Message,
    Reply,
    Stop,
    Tool,
    ToolCall,
    ToolResult,
    ToolResults,
    UserMessage,
    ask,
)
from skillsurface.models.connection import anthropic_counter, connect, server_address
from skillsurface.models.failures import ContextLimitError, FatalProviderError, TransientProviderError
from skillsurface.models.usage import Prices, Usage, cost, how_to_price, prices_for
