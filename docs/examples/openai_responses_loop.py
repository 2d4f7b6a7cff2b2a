"""Skills with the Responses API: python openai_responses_loop.py MODEL SKILLS_FOLDER TASK"""

import sys

from openai import OpenAI

from skillsurface import Router

model, folder, task = sys.argv[1:]
session = Router.load(folder, load_with="tool").session()
request, tools = session.prompt(task).for_openai_responses(), session.tools

client = OpenAI()
for _ in range(10):
    response = client.responses.create(model=model, tools=tools.for_openai_responses(), **request)
    calls = [item for item in response.output if item.type == "function_call"]
    if not calls:
        print(response.output_text)
        break
    request["input"] += response.output
    for call in calls:
        output = tools.call(call.name, call.arguments).text
        request["input"].append({"type": "function_call_output", "call_id": call.call_id, "output": output})
else:
    sys.exit("The model was still calling tools after 10 turns.")
