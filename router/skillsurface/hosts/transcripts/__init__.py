"""What agents recorded of their conversations. It is only read, and never leaves this machine."""

from skillsurface.hosts.transcripts.conversation import Conversation, Turn
