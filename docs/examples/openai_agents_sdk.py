"""Skills in the OpenAI Agents SDK: python openai_agents_sdk.py MODEL SKILLS_FOLDER MESSAGE..."""

import asyncio
import sys

from agents import Agent, Runner, function_tool
from skillsurface import Router

model, folder, *messages = sys.argv[1:]
session = Router.load(folder, load_with="tool").session()
tools = [function_tool(function) for function in session.tools.functions()]
agent = Agent("Assistant", model=model, instructions=session.system, tools=tools)


async def main():
    history = []
    for message in messages:
        prompt = await asyncio.to_thread(session.prompt, message)
        result = await Runner.run(agent, [*history, {"role": "user", "content": prompt.message}])
        history = result.to_input_list()
        print(result.final_output)


asyncio.run(main())
