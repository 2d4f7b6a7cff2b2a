// Skills over HTTP, from `skillsurface serve` with load_with = "tool": node fetch_loop.mjs MODEL SERVER_URL MESSAGE...
const [model, server, ...texts] = process.argv.slice(2);
const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, SKILLSURFACE_TOKEN } = process.env;
const parameters = { type: "object", properties: { skill: { type: "string" } }, required: ["skill"] };
const tools = [{ type: "function", function: { name: "load_skill", description: "Get a skill's instructions.", parameters } }];

async function post(url, key, body) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

let session = {};
async function skills(path, body) {
  const answer = await post(`${server}/v1/${path}`, SKILLSURFACE_TOKEN, { ...body, session });
  session = answer.session;
  return answer;
}

const messages = [{ role: "system", content: (await skills("prompt", {})).system }];
for (const task of texts) {
  messages.push({ role: "user", content: `${task}\n\n${(await skills("prompt", { task })).turn}`.trim() });
  for (let turn = 0; turn < 10 && messages.at(-1).role !== "assistant"; turn++) {
    const { choices } = await post(`${OPENAI_BASE_URL}/chat/completions`, OPENAI_API_KEY, { model, tools, messages });
    const { content, tool_calls } = choices[0].message;
    messages.push({ role: "assistant", content, ...(tool_calls?.length && { tool_calls }) });
    for (const call of tool_calls ?? []) {
      messages.push({ role: "tool", tool_call_id: call.id, content: (await skills("tool", call.function)).text });
    }
  }
  console.log(messages.at(-1).content);
}
