import { anthropic } from "@ai-sdk/anthropic";
import { createGoogle, google } from "@ai-sdk/google";
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, tool } from "ai";
import { description, execute, name, schema, task, variant } from "./shell.js";

const models = {
  openai: openai("gpt-5.6"),
  anthropic: anthropic("claude-opus-5-6"),
  google: createGoogle({ baseURL: process.env.GEMINI_API_BASE })("gemini-3.8-flash"),
  googleDefault: google("gemini-3.8-flash"),
};
const tools = { [name]: tool({ description, inputSchema: schema, execute }) };
const result = await generateText({ model: models[variant], prompt: task, tools, stopWhen: isStepCount(10) });
console.log(result.text);
