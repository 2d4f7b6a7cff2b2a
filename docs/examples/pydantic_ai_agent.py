"""Skills in pydantic-ai: python pydantic_ai_agent.py PROVIDER:MODEL SKILLS_FOLDER MESSAGE..."""

import sys

from pydantic_ai import Agent

from skillsurface import Router

model, folder, *messages = sys.argv[1:]
session = Router.load(folder, load_with="tool").session()
agent = Agent(model, instructions=session.system, tools=session.tools.functions())

history = []
for message in messages:
    result = agent.run_sync(session.prompt(message).message, message_history=history)
    history = result.all_messages()
    print(result.output)
