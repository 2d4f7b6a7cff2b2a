"""Skills as LangChain middleware: python langchain_middleware.py PROVIDER:MODEL SKILLS_FOLDER MESSAGE..."""

import sys

from deepagents import create_deep_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.messages import HumanMessage
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from skillsurface import Router


class Skills(AgentMiddleware):
    def __init__(self, session):
        self.session, self.opening = session, None
        self.tools = [tool(function, parse_docstring=True) for function in session.tools.functions()]

    def before_agent(self, state, runtime):
        turn = self.session.prompt(state["messages"][-1].text).turn
        return {"messages": [HumanMessage(turn)]} if turn else None

    def wrap_model_call(self, request, handler):
        if self.opening not in (None, request.messages[0].text):  # a summary has replaced the first messages
            self.session.compacted()
        self.opening = request.messages[0].text
        return handler(request)


model, folder, *messages = sys.argv[1:]
session = Router.load(folder, load_with="tool").session()
agent = create_deep_agent(
    model, system_prompt=session.system, middleware=[Skills(session)], checkpointer=InMemorySaver()
)
for message in messages:
    print(agent.invoke({"messages": [message]}, {"configurable": {"thread_id": "1"}})["messages"][-1].text)
