import { createAgent, initChatModel, tool } from "langchain";
import { description, execute, name, schema, task, variant } from "./shell.js";

const [model, options] = {
  openai: ["openai:gpt-5.4"],
  anthropic: ["anthropic:claude-opus-5-6"],
  google: ["google-genai:gemini-3.8-flash", { baseUrl: process.env.GOOGLE_GEMINI_BASE_URL }],
  googleDefault: ["google-genai:gemini-3.8-flash"],
}[variant];
const tools = [tool(execute, { name, description, schema })];
const agent = createAgent({ model: await initChatModel(model, options), tools });
const result = await agent.invoke({ messages: [{ role: "user", content: task }] });
console.log(result.messages.at(-1).text);
