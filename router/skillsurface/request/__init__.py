"""Message, history -> Request."""

from skillsurface.request.mask import Mask
from skillsurface.request.mentions import COMMAND, MAX_MENTIONS, find_mentions
from skillsurface.request.request import MAX_TASK_BYTES, Request, checked_task, read_message, read_request
